package plots

import (
	"image/color"
	"slices"
)

// A Forest plot shows differences with their intervals, around zero. It draws up to 250.
type Forest struct {
	Frame
	X           Axis
	Differences []Difference
}

// A Difference is one row of a [Forest] plot.
type Difference struct {
	Group string // a heading over the neighbouring rows that share it
	Label string
	Estimate
	Verdict Verdict
}

// A Verdict says whether a difference is established.
type Verdict int

// The verdicts.
const (
	Inconclusive Verdict = iota
	Better
	Worse
	Observed // seen, with too little evidence for a test
)

func (v Verdict) look() (name string, c color.NRGBA, shape func(point, float64) []point) {
	switch v {
	case Better:
		return "better", blue, shapes[2]
	case Worse:
		return "worse", vermilion, shapes[4]
	case Observed:
		return "observed, not tested", ink, shapes[1]
	}
	return "inconclusive", muted, circle
}

func (c Forest) draw(s *scene) error {
	rows, note := firstRows(c.Differences, mostRows, "rows")
	if !slices.ContainsFunc(rows, func(d Difference) bool { return known(d.Mean) }) {
		return ErrEmpty
	}
	var names, figures []string
	headings := map[int]bool{}
	lines := make([]int, len(rows))
	values := []Estimate{{}}
	for i, d := range rows {
		if d.Group != "" && (i == 0 || d.Group != rows[i-1].Group) {
			headings[len(names)] = true
			names = append(names, d.Group)
			figures = append(figures, "")
		}
		lines[i] = len(names)
		names = append(names, d.Label)
		figures = append(figures, c.figure(s, d.Estimate))
		values = append(values, d.Estimate)
	}
	t := s.rowLayout(s.legend(verdictKeys(s, rows), s.header(c.Frame)), names, figures, headings)
	x := fitScale(c.X.Unit, values)
	if x.log {
		x.log = false
		x.lo = 0
	}
	x.from = t.area.left + 8
	x.to = t.area.right - 8
	s.xAxis(x, c.X.Label, t.area)
	s.line(ink, 1, point{x.at(0), t.area.top}, point{x.at(0), t.area.bottom})
	for i, d := range rows {
		if !known(d.Mean) {
			continue
		}
		verdict, tint, shape := d.Verdict.look()
		y := t.middle(lines[i])
		if d.hasInterval() {
			s.line(fade(tint, 0.7), 2.2, point{x.at(d.Low), y}, point{x.at(d.High), y})
		}
		s.marker(tint, shape(point{x.at(d.Mean), y}, 5))
		s.hover(d.Label + "\n" + s.estimate(c.X.Unit, d.Estimate) + "\n" + verdict)
	}
	s.footer(c.Frame, t.area.bottom+xAxisHeight, note)
	return nil
}

func (c Forest) figure(s *scene, e Estimate) string {
	unit := c.X.Unit
	if !e.hasInterval() {
		return s.columnAmount(unit, e.Mean)
	}
	return s.columnAmount(unit, e.Mean) +
		" (" + s.columnAmount(unit, e.Low) + " to " + s.columnAmount(unit, e.High) + ")"
}

func verdictKeys(s *scene, rows []Difference) []key {
	var keys []key
	for _, v := range []Verdict{Better, Inconclusive, Worse, Observed} {
		if slices.ContainsFunc(rows, func(d Difference) bool { return d.Verdict == v }) {
			name, tint, shape := v.look()
			keys = append(keys, key{name, func(at point) { s.fill(tint, shape(at, 4.5)) }})
		}
	}
	return keys
}
