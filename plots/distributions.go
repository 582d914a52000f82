package plots

import (
	"fmt"
	"math"
	"slices"
)

// Distributions shows how values spread: for each sample the median, the
// middle half, the range and the 90th and 99th percentiles. It draws up to 250.
type Distributions struct {
	Frame
	X       Axis
	Samples []Sample
}

// A Sample is one row of [Distributions]. Its values may be in any order, and are not changed.
type Sample struct {
	Label  string
	Values []float64
}

type spread struct {
	count                                int
	least, p25, p50, p75, p90, p99, most float64
	leastPositive                        float64
}

func spreadOf(values []float64) spread {
	sorted := slices.DeleteFunc(slices.Clone(values), func(v float64) bool { return !known(v) })
	if len(sorted) == 0 {
		return spread{p50: math.NaN()}
	}
	slices.Sort(sorted)
	at := func(share float64) float64 { // interpolated, as spreadsheets and NumPy do
		rank, part := math.Modf(share * float64(len(sorted)-1))
		below, above := sorted[int(rank)], sorted[min(int(rank)+1, len(sorted)-1)]
		return below + part*(above-below)
	}
	first, _ := slices.BinarySearch(sorted, smallest)
	return spread{len(sorted), at(0), at(0.25), at(0.5), at(0.75), at(0.9), at(0.99), at(1),
		sorted[min(first, len(sorted)-1)]}
}

func (c Distributions) draw(s *scene) error {
	samples, note := firstRows(c.Samples, mostRows, "rows")
	var names, figures []string
	var spreads []spread
	var ends []Estimate
	for _, sample := range samples {
		d := spreadOf(sample.Values)
		figure := "unknown"
		if d.count > 0 {
			ends = append(ends, Estimate{Mean: d.least}, Estimate{Mean: d.leastPositive}, Estimate{Mean: d.most})
			figure = "median " + s.amount(c.X.Unit, d.p50)
		}
		names = append(names, sample.Label)
		figures = append(figures, figure)
		spreads = append(spreads, d)
	}
	if len(ends) == 0 {
		return ErrEmpty
	}
	t := s.rowLayout(s.legend(spreadKeys(s), s.header(c.Frame)), names, figures, nil)
	x := s.gutteredAxis(c.X, ends, t.area)
	for i, d := range spreads {
		if d.count == 0 {
			continue
		}
		y := t.middle(i)
		half := min(t.step*0.3, 8)
		text := func(v float64) string { return s.amount(c.X.Unit, v) }
		s.line(faint, 1, point{x.at(d.least), y}, point{x.at(d.most), y})
		s.marker(vermilion, shapes[3](point{x.at(d.p99), y}, 3.4))
		s.marker(orange, circle(point{x.at(d.p90), y}, 3.6))
		s.fill(palette[4], box{x.at(d.p25) - 2, y - half, x.at(d.p75) + 2, y + half}.corners())
		s.hover(fmt.Sprintf("%s\nmedian %s, p90 %s, p99 %s\n%d values from %s to %s",
			names[i], text(d.p50), text(d.p90), text(d.p99), d.count, text(d.least), text(d.most)))
		s.line(ink, 2, point{x.at(d.p50), y - half}, point{x.at(d.p50), y + half})
	}
	s.footer(c.Frame, t.area.bottom+xAxisHeight, note)
	return nil
}

func spreadKeys(s *scene) []key {
	return []key{
		{"median", func(at point) { s.line(ink, 2, point{at.x + 4, at.y - 6}, point{at.x + 4, at.y + 6}) }},
		s.swatch("middle half", palette[4]),
		{"90th percentile", func(at point) { s.marker(orange, circle(at, 4)) }},
		{"99th percentile", func(at point) { s.marker(vermilion, shapes[3](at, 4)) }},
		{"range", func(at point) { s.line(faint, 1, point{at.x - 8, at.y}, point{at.x + 8, at.y}) }},
	}
}
