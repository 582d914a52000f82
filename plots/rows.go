package plots

import (
	"fmt"
	"image/color"
)

// mostRows is where a chart with a row for each name stops.
const mostRows = 250

// firstRows returns no more than most rows, and a note if that leaves some out.
func firstRows[T any](rows []T, most int, what string) ([]T, string) {
	if len(rows) <= most {
		return rows, ""
	}
	return rows[:most], fmt.Sprintf("Shows the first %d of %d %s.", most, len(rows), what)
}

// A rowLayout lays out a chart with names at the left, and perhaps figures at the right.
type rowLayout struct {
	area box // between the names and the figures
	step float64
}

func (t rowLayout) middle(row int) float64 { return t.area.top + (float64(row)+0.5)*t.step }

// rowLayout draws the names and the figures. Rows that are headings are bold.
func (s *scene) rowLayout(top float64, names, figures []string, headings map[int]bool) rowLayout {
	t := rowLayout{step: min(max(380/float64(len(names)), 17), 34)}
	short := s.fonts.shortenAll(names, strongStyle, 330)
	t.area = box{
		left:   margin + s.fonts.widest(short, strongStyle) + 10,
		top:    top,
		right:  pageWidth - margin - s.fonts.widest(figures, quietStyle) - when(len(figures) > 0, 16),
		bottom: top + t.step*float64(len(names)),
	}
	for i, name := range short {
		style := labelStyle
		y := t.middle(i)
		if headings[i] {
			style = strongStyle
		} else if i%2 == 1 && len(headings) == 0 && len(figures) > 0 {
			s.fill(wash, box{margin - 6, y - t.step/2, pageWidth - margin + 6, y + t.step/2}.corners())
		}
		s.write(name, style, point{margin, y}, alignStart)
		if name != names[i] {
			s.hover(names[i])
		}
		if i < len(figures) {
			s.write(figures[i], quietStyle, point{pageWidth - margin, y}, alignEnd)
		}
	}
	return t
}

func (s *scene) swatch(name string, c color.NRGBA) key {
	return key{name, func(at point) { s.fill(c, around(point{at.x + 1, at.y}, 5.5).corners()) }}
}
