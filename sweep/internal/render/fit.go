package render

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
	widths, floors := make([]int, len(g)), make([]int, len(g))
	over := gap*(len(g)-1) - width
	for i, c := range g {
		cells := 1
		for _, x := range c.cells {
			cells = max(cells, ansi.StringWidth(x.text))
		}
		widths[i] = min(max(cells, ansi.StringWidth(c.header)), width)
		if floors[i] = cells; !c.right {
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
		for i, c := range g {
			// Wrapping a header costs one line; wrapping text costs one a row.
			if widths[i] > floors[i] && (next < 0 || c.right && !g[next].right || c.right == g[next].right && widths[i] > widths[next]) {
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
