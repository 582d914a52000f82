package plots

import (
	"image/color"
	"math"
	"slices"
)

// A HeatMap shows a share, from 0 to 1, for each row and column.
// It draws the first 250 rows and the first 40 columns.
type HeatMap struct {
	Frame
	Legend  string // what the shares are
	Rows    []string
	Columns []string
	Shares  [][]float64 // by row, then column; what is missing is unknown
}

const mostColumns = 40

// heat runs from vermilion through a pale middle to blue.
func heat(share float64) color.NRGBA {
	middle := rgb(0xf3e9d8)
	end := blue
	if share < 0.5 {
		end = vermilion
	}
	weight := min(math.Abs(share-0.5)*2, 1)
	mix := func(a, b uint8) uint8 { return uint8(math.Round(float64(a) + (float64(b)-float64(a))*weight)) }
	return color.NRGBA{R: mix(middle.R, end.R), G: mix(middle.G, end.G), B: mix(middle.B, end.B), A: 255}
}

func (c HeatMap) share(row, column int) float64 {
	if row >= len(c.Shares) || column >= len(c.Shares[row]) {
		return math.NaN()
	}
	return c.Shares[row][column]
}

func (c HeatMap) draw(s *scene) error {
	rows, rowNote := firstRows(c.Rows, mostRows, "rows")
	columns, columnNote := firstRows(c.Columns, mostColumns, "columns")
	someKnown := func(shares []float64) bool { return slices.ContainsFunc(shares, known) }
	if len(rows) == 0 || len(columns) == 0 || !slices.ContainsFunc(c.Shares, someKnown) {
		return ErrEmpty
	}
	keys := []key{{label: c.Legend}}
	for _, share := range []float64{0, 0.25, 0.5, 0.75, 1} {
		keys = append(keys, s.swatch(Share.text(share), heat(share)))
	}
	keys = append(keys, key{"no result", func(at point) { s.fill(faint, around(at, 1.2).corners()) }})
	t := s.rowLayout(s.legend(keys, s.header(c.Frame)), rows, nil, nil)
	width := min((t.area.right-t.area.left)/float64(len(columns)), 64)
	style := textStyle{size: 10, color: muted}
	short := s.fonts.shortenAll(columns, style, 140)
	for j, column := range columns {
		left := t.area.left + width*float64(j)
		s.writeUpright(short[j], style, point{left + width/2, t.area.bottom + 6}, alignEnd)
		for i, row := range rows {
			share := c.share(i, j)
			y := t.middle(i)
			if known(share) {
				s.fill(heat(share), box{left, y - t.step/2, left + width, y + t.step/2}.grow(-0.75).corners())
			} else {
				s.fill(faint, around(point{left + width/2, y}, 1.2).corners())
			}
			s.hover(row + "\n" + column + ": " + Share.text(share))
		}
	}
	s.footer(c.Frame, t.area.bottom+s.fonts.widest(short, style)+16, rowNote, columnNote)
	return nil
}
