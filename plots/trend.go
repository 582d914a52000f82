package plots

import (
	"cmp"
	"math"
	"slices"
)

// A Trend follows estimates from run to run. It draws the first 9 series.
type Trend struct {
	Frame
	Y      Axis
	Runs   []string // the oldest first
	Series []Series
	// XLabel says what Runs are, where they are other steps than runs.
	XLabel string
}

// A Series is one line of a [Trend], broken where a value is unknown.
type Series struct {
	Label  string
	Values []Estimate // one for each run
}

func (c Trend) draw(s *scene) error {
	series, note := firstRows(slices.Clone(c.Series), len(palette), "lines")
	var all []Estimate
	var keys []key
	for i := range series {
		series[i].Values = series[i].Values[:min(len(series[i].Values), len(c.Runs))]
		all = append(all, series[i].Values...)
		keys = append(keys, key{series[i].Label, func(at point) { s.fill(palette[i], shapes[i%len(shapes)](at, 4.5)) }})
	}
	if !slices.ContainsFunc(all, func(e Estimate) bool { return known(e.Mean) }) {
		return ErrEmpty
	}
	top := s.legend(keys, s.header(c.Frame))
	area := box{margin, top + 6, pageWidth - margin, max(s.slideBottom(c.Frame, note), top+240)}
	y := fitScale(c.Y.Unit, all)
	if y.log && slices.ContainsFunc(all, func(e Estimate) bool { return e.Mean < smallest }) {
		y.log = false
		y.lo = 0
	}
	y.from = area.bottom - 8
	y.to = area.top + 8
	area = s.yAxis(y, c.Y.Label, area)
	step := (area.right - area.left) / float64(len(c.Runs))
	c.drawRuns(s, area, step)
	for i, line := range series {
		// Series stand a little apart, so that their bars do not hide each other.
		shift := (float64(i) - float64(len(series)-1)/2) * min(5, step/2/float64(len(series)))
		c.drawSeries(s, line, i, y, func(run int) float64 { return area.left + (float64(run)+0.5)*step + shift })
	}
	s.footer(c.Frame, area.bottom+xAxisHeight, note)
	return nil
}

// drawRuns names as many runs as there is room for, counting back from the latest.
func (c Trend) drawRuns(s *scene, area box, step float64) {
	names := s.fonts.shortenAll(c.Runs, quietStyle, 130)
	width := s.fonts.widest(names, quietStyle)
	for run := len(names) - 1; run >= 0; run -= int(math.Ceil((width + 44) / step)) {
		x := area.left + (float64(run)+0.5)*step
		s.line(faint, 0.75, point{x, area.bottom}, point{x, area.bottom + 4})
		s.write(names[run], quietStyle, point{min(x, pageWidth-width/2-8), area.bottom + 13}, alignMiddle)
	}
	s.xTitle(cmp.Or(c.XLabel, "Run"), area)
}

func (c Trend) drawSeries(s *scene, line Series, index int, y scale, x func(run int) float64) {
	tint := palette[index]
	for run, e := range line.Values {
		if !known(e.Mean) {
			continue
		}
		at := point{x(run), y.at(e.Mean)}
		if e.hasInterval() {
			s.line(fade(tint, 0.4), 1.2, point{at.x, y.at(e.Low)}, point{at.x, y.at(e.High)})
		}
		if run+1 < len(line.Values) && known(line.Values[run+1].Mean) {
			s.line(tint, 1.8, at, point{x(run + 1), y.at(line.Values[run+1].Mean)})
		}
		s.marker(tint, shapes[index%len(shapes)](at, 4.5))
		s.hover(line.Label + "\n" + c.Runs[run] + ": " + s.estimate(c.Y.Unit, e))
	}
}
