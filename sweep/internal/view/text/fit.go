package text

import (
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// fit chooses the columns that a width has room for, and how wide each is.
// The widths are nil if even the necessary columns do not fit.
func fit(g grid, width int) (grid, []int) {
	const roomy, cramped = 24, 10 // what columns of text are wrapped down to
	g = slices.Clone(g)
	for _, attempt := range []struct {
		textWidth int
		spare     need
	}{{width, extra}, {roomy, useful}, {cramped, useful}} {
		for {
			if widths := share(g, width, attempt.textWidth); widths != nil {
				return g, widths
			}
			last := len(g) - 1
			for last >= 0 && g[last].need < attempt.spare {
				last--
			}
			if last < 0 {
				break
			}
			g = slices.Delete(g, last, last+1)
		}
	}
	return g, nil
}

// share narrows the widest columns until all fit, but wraps no figure, and no text below textWidth.
func share(g grid, width, textWidth int) []int {
	const short = 12
	widths, floors := make([]int, len(g)), make([]int, len(g))
	cheap := make([]bool, len(g)) // narrowing it wraps only its header, or a few cells
	over := gap*(len(g)-1) - width
	for i, c := range g {
		cells, long := 1, 0
		for _, x := range c.cells {
			n := ansi.StringWidth(x.text)
			cells = max(cells, n)
			if n > short {
				long++
			}
		}
		widths[i] = min(max(cells, ansi.StringWidth(c.header)), width)
		switch cheap[i] = c.right || !c.name && 3*long < len(c.cells); {
		case c.right:
			floors[i] = cells
		case cheap[i]:
			floors[i] = min(cells, textWidth, short)
		default:
			floors[i] = min(cells, textWidth)
		}
		for word := range strings.FieldsSeq(c.header) {
			floors[i] = max(floors[i], min(ansi.StringWidth(word), textWidth))
		}
		if textWidth >= width {
			floors[i] = widths[i]
		}
		over += widths[i]
	}
	for ; over > 0; over-- {
		next := -1
		for i := range g {
			if widths[i] > floors[i] &&
				(next < 0 || cheap[i] && !cheap[next] || cheap[i] == cheap[next] && widths[i] > widths[next]) {
				next = i
			}
		}
		if next < 0 {
			return nil
		}
		widths[next]--
	}
	return widths
}
