package plots

import (
	"cmp"
	"fmt"
	"image/color"
	"slices"
	"strings"
)

// A Pareto chart sets two measurements of each variant against each other.
// An axis is logarithmic where the range calls for it. Points whose X is unknown
// get a column of their own, as do those at zero on a logarithmic X axis.
// Beyond 24 points, only the winner, the baseline and ten on the front are labelled.
type Pareto struct {
	Frame
	X, Y   Axis
	Points []Point
	// Colors and Shapes explain Point.Color and Point.Shape. There are
	// 9 colours and 6 shapes: a legend with more levels is not used.
	Colors, Shapes Legend
	// Threshold, if set, is a level of Y to mark, such as a goal's.
	Threshold *Threshold
	// WinnerLabel is what the winning point is called. The default is "winner".
	WinnerLabel string
}

// A Point is one variant of a [Pareto] chart.
type Point struct {
	Label        string
	Name         string // shown on hover, if the label is short for it
	X, Y         Estimate
	Color, Shape int // indexes of levels
	Front        bool
	Baseline     bool
	Winner       bool
}

// A Legend names an axis of the matrix and its levels.
type Legend struct {
	Title  string
	Levels []string
}

// A Threshold is a named level.
type Threshold struct {
	Label string
	Value float64
}

const (
	mostLabels  = 24
	frontLabels = 10
	gutterWidth = 64.0
	ringRadius  = 11.0
)

// A dot is a Point in its place.
type dot struct {
	Point
	at     point
	radius float64
}

func (p Point) rank() int {
	return slices.Index([]bool{p.Winner, p.Baseline, p.Front, true}, true)
}

func (c Pareto) draw(s *scene) error {
	points := slices.DeleteFunc(slices.Clone(c.Points), func(p Point) bool { return !known(p.Y.Mean) })
	if len(points) == 0 {
		return ErrEmpty
	}
	slices.SortStableFunc(points, func(a, b Point) int { return a.rank() - b.rank() })
	if len(c.Colors.Levels) > len(palette) {
		c.Colors = Legend{}
	}
	if len(c.Shapes.Levels) > len(shapes) {
		c.Shapes = Legend{}
	}
	if c.Threshold != nil && !known(c.Threshold.Value) {
		c.Threshold = nil
	}
	var notes []string
	if missing := len(c.Points) - len(points); missing > 0 {
		notes = append(notes, fmt.Sprintf("Not shown, for lack of a result: %d of %d.", missing, len(c.Points)))
	}
	top := s.legend(c.keys(s, points), s.header(c.Frame))
	bottom := s.slideBottom(c.Frame, notes...)
	area := box{margin, top + 6, pageWidth - margin, max(bottom, top+240)}
	area, dots, bars := c.plot(s, points, area)

	labels := c.labels(s, notable(dots))
	// Labels may reach a little into the margins, since the best variants tend to lie in a corner.
	room := box{area.left + 1, area.top - 2, area.right + margin/2, area.bottom - 1}
	placer := placer{area: room, labels: labels, lines: c.drawFront(s, dots)}
	if len(dots) <= mostLabels { // in a crowd, bars are faint and everywhere
		placer.bars = bars
	}
	for _, d := range slices.Backward(dots) {
		s.ring(d)
	}
	for _, d := range slices.Backward(dots) {
		c.drawDot(s, d)
		placer.avoid(around(d.at, d.reach()-1))
	}
	placer.place()
	s.drawLabels(labels)
	if named := len(slices.DeleteFunc(labels, func(l *label) bool { return !l.placed })); named < len(dots) {
		s.write(fmt.Sprintf("%d of %d labelled", named, len(dots)), captionStyle, point{area.right, top - 3}, alignEnd)
	}
	s.footer(c.Frame, area.bottom+xAxisHeight, notes...)
	return nil
}

// plot draws the axes and the interval bars. It returns the area within the axes, the dots and the bars.
func (c Pareto) plot(s *scene, points []Point, area box) (box, []dot, []segment) {
	var xs, ys []Estimate
	for _, p := range points {
		xs = append(xs, p.X)
		ys = append(ys, p.Y)
	}
	if c.Threshold != nil {
		ys = append(ys, Estimate{Mean: c.Threshold.Value})
	}
	y := fitScale(c.Y.Unit, ys)
	if y.log && slices.ContainsFunc(ys, func(e Estimate) bool { return e.Mean < smallest }) {
		y.log = false
		y.lo = 0
	}
	y.from = area.bottom - ringRadius - 1
	y.to = area.top + 3*ringRadius
	area = s.yAxis(y, c.Y.Label, area)
	x := s.gutteredAxis(c.X, xs, area)
	var bars []segment
	if c.Threshold != nil {
		at := y.at(c.Threshold.Value)
		bars = append(bars, segment{point{area.left, at}, point{area.right, at}})
		s.dashes(muted, 0.9, bars[0].a, bars[0].b)
	}
	radius := 6.0
	opacity := 0.4
	if len(points) > mostLabels {
		radius = 4
		opacity = 0.13
	}
	var dots []dot
	for _, p := range points {
		d := dot{Point: p, at: point{x.at(p.X.Mean), y.at(p.Y.Mean)}, radius: radius}
		first := len(bars)
		strength := opacity
		if p.rank() < 3 {
			d.radius = 6
			strength = 0.55
		}
		if p.Y.hasInterval() {
			bars = append(bars, segment{point{d.at.x, y.at(p.Y.Low)}, point{d.at.x, y.at(p.Y.High)}})
		}
		if known(p.X.Mean) && p.X.hasInterval() {
			bars = append(bars, segment{point{x.at(p.X.Low), d.at.y}, point{x.at(p.X.High), d.at.y}})
		}
		for _, bar := range bars[first:] {
			s.line(fade(c.color(p), strength), 1.2, bar.a, bar.b)
		}
		dots = append(dots, d)
	}
	return area, dots, bars
}

// A gutteredScale has places beside its scale for the values that it cannot hold.
type gutteredScale struct {
	scale
	zero, unknown float64
}

func (g gutteredScale) at(v float64) float64 {
	switch {
	case !known(v):
		return g.unknown
	case g.log && v < smallest:
		return g.zero
	}
	return g.scale.at(v)
}

func (s *scene) gutteredAxis(axis Axis, values []Estimate, area box) gutteredScale {
	x := gutteredScale{scale: fitScale(axis.Unit, values)}
	x.from = area.left + ringRadius + 1
	x.to = area.right - ringRadius - 1
	x.zero = x.from
	gutter := func(left, right float64, name string) float64 {
		s.fill(fade(faint, 0.12), box{left, area.top, right, area.bottom}.corners())
		s.write(name, quietStyle, point{(left + right) / 2, area.bottom + 12}, alignMiddle)
		return (left + right) / 2
	}
	if !slices.ContainsFunc(values, func(e Estimate) bool { return known(e.Mean) }) {
		x.unknown = gutter(area.left, area.right, "unknown")
		s.xTitle(axis.Label, area)
		return x
	}
	if x.log && slices.ContainsFunc(values, func(e Estimate) bool { return known(e.Mean) && e.Mean < smallest }) {
		x.zero = gutter(area.left, area.left+gutterWidth, s.amount(axis.Unit, 0))
		x.from += gutterWidth + 16
	}
	if slices.ContainsFunc(values, func(e Estimate) bool { return !known(e.Mean) }) {
		x.unknown = gutter(area.right-gutterWidth, area.right, "unknown")
		x.to -= gutterWidth + 16
	}
	s.xAxis(x.scale, axis.Label, area)
	return x
}

func (c Pareto) drawFront(s *scene, dots []dot) []segment {
	var front []point
	for _, d := range dots {
		if d.Front && known(d.X.Mean) {
			front = append(front, d.at)
		}
	}
	slices.SortFunc(front, func(a, b point) int { return cmp.Compare(a.x, b.x) })
	var segments []segment
	for i := 1; i < len(front); i++ {
		segments = append(segments, segment{front[i-1], front[i]})
	}
	if len(front) > 1 {
		s.line(fade(ink, 0.75), 1.6, front...)
	}
	return segments
}

func (c Pareto) color(p Point) color.NRGBA {
	switch {
	case len(c.Colors.Levels) > 0:
		return seriesColor(p.Color)
	case p.rank() < 3:
		return blue
	}
	return faint
}

// reach is the radius of all that is drawn for a dot.
func (d dot) reach() float64 {
	if d.Winner || d.Baseline {
		return ringRadius + 2
	}
	return d.radius + 2
}

func (c Pareto) drawDot(s *scene, d dot) {
	shape := circle
	if d.Shape > 0 && d.Shape < len(c.Shapes.Levels) {
		shape = shapes[d.Shape]
	}
	s.marker(c.color(d.Point), shape(d.at, d.radius))
	s.hover(fmt.Sprintf("%s\n%s: %s\n%s: %s", cmp.Or(d.Name, d.Label),
		c.Y.Label, s.estimate(c.Y.Unit, d.Y), c.X.Label, s.estimate(c.X.Unit, d.X)))
}

// ring goes under all the markers, so that it hides none.
func (s *scene) ring(d dot) {
	if d.Winner || d.Baseline {
		s.add(figure{
			points: circle(d.at, ringRadius), closed: true, fill: paper,
			stroke: ink, width: 1.1 + when(d.Winner, 0.7), dashed: !d.Winner,
		})
	}
}

// notable thins out a crowd of dots to those worth a label: the winner, the baseline, and some along the front.
func notable(dots []dot) []dot {
	if len(dots) <= mostLabels {
		return dots
	}
	var chosen, front []dot
	for _, d := range dots {
		if (d.Winner || d.Baseline) && len(chosen) < mostLabels {
			chosen = append(chosen, d)
		} else if d.Front {
			front = append(front, d)
		}
	}
	slices.SortStableFunc(front, func(a, b dot) int { return cmp.Compare(a.at.x, b.at.x) })
	n := min(len(front), frontLabels)
	for i := range n {
		chosen = append(chosen, front[i*(len(front)-1)/max(n-1, 1)])
	}
	return chosen
}

func (c Pareto) labels(s *scene, dots []dot) []*label {
	names := make([]string, len(dots))
	for i, d := range dots {
		names[i] = d.Label
	}
	var labels []*label
	for i, name := range s.fonts.shortenAll(names, strongStyle, 250) {
		d := dots[i]
		l := &label{anchor: d.at, radius: d.reach(), text: name, style: quietStyle}
		if d.Front {
			l.style = labelStyle
		}
		if d.Winner || d.Baseline {
			l.style = strongStyle
			l.note = c.note(s, d.Point)
		}
		l.width = max(s.fonts.width(l.text, l.style), s.fonts.width(l.note, captionStyle))
		l.height = l.style.height() + when(l.note != "", captionStyle.height()+0.5)
		labels = append(labels, l)
	}
	return labels
}

func (c Pareto) note(s *scene, p Point) string {
	var roles []string
	if p.Winner {
		roles = append(roles, cmp.Or(c.WinnerLabel, "winner"))
	}
	if p.Baseline {
		roles = append(roles, "baseline")
	}
	note := strings.Join(roles, " and ") + ": " + s.amount(c.Y.Unit, p.Y.Mean)
	if known(p.X.Mean) {
		note += " at " + s.amount(c.X.Unit, p.X.Mean)
	}
	return note
}

func (c Pareto) keys(s *scene, points []Point) []key {
	var keys []key
	front := slices.DeleteFunc(slices.Clone(points), func(p Point) bool { return !p.Front })
	if len(front) > 1 {
		keys = append(keys, key{"Pareto front", func(at point) {
			s.line(fade(ink, 0.75), 1.6, point{at.x - 8, at.y}, point{at.x + 8, at.y})
		}})
	}
	if c.Threshold != nil {
		keys = append(keys, key{c.Threshold.Label, func(at point) {
			s.dashes(muted, 0.9, point{at.x - 9, at.y}, point{at.x + 9, at.y})
		}})
	}
	var levels []key
	for i, level := range c.Colors.Levels {
		if i == 0 {
			levels = append(levels, key{label: c.Colors.Title})
		}
		levels = append(levels, key{level, func(at point) { s.fill(palette[i], circle(point{at.x + 3, at.y}, 5)) }})
	}
	for i, level := range c.Shapes.Levels {
		if i == 0 {
			levels = append(levels, key{label: c.Shapes.Title})
		}
		levels = append(levels, key{level, func(at point) { s.fill(muted, shapes[i](point{at.x + 3, at.y}, 4.5)) }})
	}
	return append(keys, levels...)
}
