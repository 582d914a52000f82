package plots

import "slices"

// An Ascent follows the best result of a search as its cost grows.
type Ascent struct {
	Frame
	X, Y Axis
	// Best holds until the next one, and the last until End. Tried are all that the search looked at.
	Best, Tried []Mark
	End         float64
	// Tests are independent measurements, each with a key of its own, and alone have bars. The first 8 are drawn.
	Tests []Mark
	// BestLabel and TriedLabel are for the legend.
	BestLabel, TriedLabel string
}

// A Mark is one estimate of an [Ascent]: the result Y, once X had been spent.
type Mark struct {
	Label string
	X     float64
	Y     Estimate
}

func (c Ascent) draw(s *scene) error {
	keep := func(marks []Mark) []Mark {
		return slices.DeleteFunc(slices.Clone(marks), func(m Mark) bool { return !known(m.X) || !known(m.Y.Mean) })
	}
	best := keep(c.Best)
	tried := keep(c.Tried)
	tests := keep(c.Tests)
	tests = tests[:min(len(tests), len(palette)-1)]
	if len(best)+len(tests) == 0 {
		return ErrEmpty
	}
	var heights []Estimate
	end := 0.0
	if known(c.End) {
		end = c.End
	}
	for i, m := range slices.Concat(tried, best, tests) {
		if i < len(tried)+len(best) {
			m.Y = Estimate{m.Y.Mean, m.Y.Mean, m.Y.Mean}
		}
		heights = append(heights, m.Y)
		end = max(end, m.X)
	}
	keys := []key{{c.BestLabel, func(at point) { s.fill(palette[0], shapes[0](at, 4.5)) }}}
	if len(tried) > 0 {
		keys = append(keys, key{c.TriedLabel, func(at point) { s.fill(faint, shapes[0](at, 3.5)) }})
	}
	testShape := func(i int, at point) []point { return shapes[(i+1)%len(shapes)](at, 5.5) }
	for i, m := range tests {
		keys = append(keys, key{m.Label, func(at point) { s.fill(palette[i+1], testShape(i, at)) }})
	}
	top := s.legend(keys, s.header(c.Frame))
	area := box{margin, top + 6, pageWidth - margin, max(s.slideBottom(c.Frame), top+240)}
	y := fitScale(c.Y.Unit, heights)
	y.from = area.bottom - 8
	y.to = area.top + 8
	area = s.yAxis(y, c.Y.Label, area)
	const testGap = 14 // so that the tests' bars do not hide each other
	x := scale{unit: c.X.Unit, hi: max(end, smallest), from: area.left + 12, to: area.right - testGap*float64(len(tests)+1)}
	s.xAxis(x, c.X.Label, area)
	describe := func(m Mark) { s.hover(m.Label + "\n" + s.estimate(c.Y.Unit, m.Y)) }
	for i, m := range best {
		next := Mark{X: max(m.X, min(c.End, end)), Y: m.Y}
		if i+1 < len(best) {
			next = best[i+1]
		}
		if !known(next.X) {
			continue
		}
		corner := point{x.at(next.X), y.at(m.Y.Mean)}
		s.line(palette[0], 1.8, point{x.at(m.X), corner.y}, corner)
		s.line(palette[0], 1.8, corner, point{corner.x, y.at(next.Y.Mean)})
	}
	for _, m := range tried {
		s.marker(faint, shapes[0](point{x.at(m.X), y.at(m.Y.Mean)}, 3.5))
		describe(m)
	}
	for _, m := range best {
		s.marker(palette[0], shapes[0](point{x.at(m.X), y.at(m.Y.Mean)}, 4.5))
		describe(m)
	}
	for i, m := range tests {
		at := point{x.at(m.X) + testGap*float64(i), y.at(m.Y.Mean)}
		if m.Y.hasInterval() {
			s.line(palette[i+1], 1.5, point{at.x, y.at(m.Y.Low)}, point{at.x, y.at(m.Y.High)})
		}
		s.marker(palette[i+1], testShape(i, at))
		describe(m)
	}
	s.footer(c.Frame, area.bottom+xAxisHeight)
	return nil
}
