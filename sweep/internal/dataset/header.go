package dataset

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// headerSearchRows is how far down a header is looked for.
const headerSearchRows = 50

// Column finds a column. Where none has exactly that name, case and the spaces, hyphens,
// underscores and brackets around words do not matter. A name that fits two columns equally finds neither.
func (t *Table) Column(name string) (int, bool) {
	if i := slices.Index(t.Columns, name); i >= 0 && name != "" {
		return i, !slices.Contains(t.Columns[i+1:], name)
	}
	found := matches(t.Columns, name)
	if len(found) != 1 {
		return 0, false
	}
	return found[0], true
}

func matches(columns []string, name string) []int {
	var found []int
	name = fold(name)
	if name == "" {
		return nil
	}
	for i, column := range columns {
		if fold(column) == name {
			found = append(found, i)
		}
	}
	return found
}

func fold(name string) string {
	const longestName = 1024 // longer cells are data, and not worth the work
	if len(name) > longestName {
		return name
	}
	return strings.Join(strings.FieldsFunc(strings.ToLower(norm.NFC.String(name)), func(r rune) bool {
		return r == '_' || r == '-' || r == '(' || r == ')' || isPadding(r)
	}), "_")
}

func isPadding(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' || r == '\u200b' }

// countWanted counts the names in want that cells hold.
func countWanted(cells, want []string) int {
	if len(want) == 0 {
		return 0
	}
	held := make(map[string]bool, len(cells))
	for _, cell := range cells {
		held[fold(cell)] = true
	}
	n := 0
	for _, name := range want {
		if held[fold(name)] {
			n++
		}
	}
	return n
}

// A headerGuess is a row that may be the header, with the evidence for it.
type headerGuess struct {
	index  int // among the rows given, or -1 if all are empty
	wanted int
	width  int
	agree  int // rows below it that have as many cells
}

func (g headerGuess) beats(other headerGuess) bool {
	rank := func(g headerGuess) []int {
		if g.width < 2 { // any separator that the file lacks gives one tidy column
			return []int{g.wanted}
		}
		return []int{g.wanted, g.agree, g.width}
	}
	return slices.Compare(rank(g), rank(other)) > 0
}

// findHeader picks the row with the most wanted names, or else the first below any titles.
func findHeader(rows []Row, want []string) headerGuess {
	rows = rows[:min(len(rows), headerSearchRows)]
	best := headerGuess{index: belowTitles(rows)}
	if best.index < 0 {
		return best
	}
	for i, row := range rows {
		// Among equals the first counts, unless it is a title of one word.
		n := countWanted(row.Cells, want)
		if n > best.wanted ||
			n > 0 && n == best.wanted && filled(rows[best.index].Cells) == 1 && filled(row.Cells) > 1 {
			best.index = i
			best.wanted = n
		}
	}
	header := rows[best.index].Cells
	best.width = usedWidth(header)
	for _, row := range rows[best.index+1:] {
		if len(row.Cells) == len(header) {
			best.agree++
		}
	}
	return best
}

// belowTitles skips rows of one cell, and narrow rows that an empty one sets apart.
func belowTitles(rows []Row) int {
	first := slices.IndexFunc(rows, func(row Row) bool { return !blank(row.Cells) })
	widest := 0 // of the rows above
	for i := max(first, 0); first >= 0 && i < len(rows)-1; i++ {
		n := filled(rows[i].Cells)
		if i > first && n > widest && (widest == 1 || blank(rows[i-1].Cells)) && filled(rows[i+1].Cells) > 1 {
			return i
		}
		widest = max(widest, n)
		if widest > 2 {
			break
		}
	}
	return first
}

func filled(cells []string) int {
	n := 0
	for _, cell := range cells {
		if strings.TrimSpace(cell) != "" {
			n++
		}
	}
	return n
}

// setHeader names the columns. Columns that nobody wants may share a name.
func (r *Reader) setHeader(header Row, opts Options) error {
	for _, cell := range header.Cells[:usedWidth(header.Cells)] {
		r.Columns = append(r.Columns, strings.TrimFunc(cell, isPadding))
	}
	if len(r.Columns) > maxColumns {
		return &lineError{header.Line, errTooManyColumns}
	}
	r.MayLackHeader = !r.Keyed && opts.Columns == nil && len(opts.Want) > 0 && countWanted(r.Columns, opts.Want) == 0
	want := slices.Concat(opts.Want, opts.Numbers)
	if len(want) == 0 {
		want = r.Columns
	}
	for _, name := range want {
		if _, ok := r.Column(name); ok {
			continue
		}
		if found := matches(r.Columns, name); len(found) > 1 {
			return errorAt(header.Line, "columns %d and %d are both named %q; rename one", found[0]+1, found[1]+1, name)
		}
	}
	return nil
}

// isGivenHeader reports a first row that spells the names which the caller has given, and so is no data.
func isGivenHeader(cells, columns []string) bool {
	return slices.EqualFunc(cells[:usedWidth(cells)], columns, func(cell, column string) bool {
		return fold(cell) == fold(column)
	})
}

// repeatsHeader reports a header in the middle of the rows, as joining two files leaves.
func (r *Reader) repeatsHeader(cells []string) bool {
	return len(r.Columns) > 1 && slices.EqualFunc(cells, r.Columns, func(cell, column string) bool {
		return strings.TrimFunc(cell, isPadding) == column
	})
}
