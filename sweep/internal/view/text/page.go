package text

import "slices"

// A page lays a report out in one format. It is given raw text, and makes it harmless.
type page interface {
	title(text string)
	// section starts a part. A format may fold away one that is a detail.
	section(heading string, detail bool)
	say(t tone, text string)
	list(items []string)
	grid(g grid)
	// diff shows a patch line by line, unwrapped.
	diff(lines []string)
	// nameWidth is how wide a variant's name can be without crowding a table.
	nameWidth() int
}

// A tone is how text should strike the reader. The words alone must always suffice.
type tone int

const (
	plain tone = iota
	strong
	quiet
	good
	bad
	caution
)

type cell struct {
	text string
	tone tone
}

// A need says how readily a column is left out of a narrow table.
type need int

const (
	always need = iota
	useful      // left out rather than squeeze the others hard
	extra       // left out rather than wrap anything
)

type column struct {
	header string
	right  bool
	name   bool // it holds identifiers
	need   need
	cells  []cell
}

// A grid is a table, column by column.
type grid []column

func (g grid) height() int { return len(g[0].cells) }

// fill gives a column a cell for each item.
func fill[T any](c column, items []T, text func(T) string) column {
	return fillToned(c, items, func(item T) cell { return cell{text: text(item)} })
}

func fillToned[T any](c column, items []T, of func(T) cell) column {
	for _, item := range items {
		c.cells = append(c.cells, of(item))
	}
	return c
}

// figures starts a column of numbers.
func figures(header string, n need) column { return column{header: header, right: true, need: n} }

// withoutEmpty leaves out the optional columns that say nothing.
func (g grid) withoutEmpty() grid {
	return slices.DeleteFunc(g, func(c column) bool {
		return !slices.ContainsFunc(c.cells, func(x cell) bool {
			return x.text != "" && (c.need == always || x.text != unknown && x.text != "-")
		})
	})
}
