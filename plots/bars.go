package plots

import (
	"math"
	"slices"
)

// Bars shows amounts split into parts. It draws up to 250 bars.
// Parts beyond the ninth are grey.
type Bars struct {
	Frame
	X     Axis
	Parts []string
	// Beside, if set, names an amount that is drawn under each bar and is not in its total.
	Beside string
	Bars   []Bar
}

// A Bar is one row of [Bars]. If a part is unknown, so is the whole.
type Bar struct {
	Label  string
	Values []float64 // one for each part, none negative
	Beside float64
}

func (b Bar) total() float64 {
	total := 0.0
	for _, v := range b.Values {
		if v < 0 || !known(v) {
			return math.NaN()
		}
		total += v
	}
	return total
}

func (c Bars) draw(s *scene) error {
	bars, note := firstRows(c.Bars, mostRows, "bars")
	if len(c.Parts) == 0 || !slices.ContainsFunc(bars, func(b Bar) bool { return known(b.total()) }) {
		return ErrEmpty
	}
	x := scale{unit: c.X.Unit}
	var names, figures []string
	for _, b := range bars {
		figure := s.amount(c.X.Unit, b.total())
		if known(b.total()) {
			x.hi = max(x.hi, b.total())
		}
		if c.Beside != "" && known(b.Beside) {
			x.hi = max(x.hi, b.Beside)
			figure += " + " + s.amount(c.X.Unit, b.Beside)
		}
		names = append(names, b.Label)
		figures = append(figures, figure)
	}
	if x.hi < smallest {
		x.hi = 1
	}
	t := s.rowLayout(s.legend(c.keys(s), s.header(c.Frame)), names, figures, nil)
	x.from = t.area.left
	x.to = t.area.right
	s.xAxis(x, c.X.Label, t.area)
	for i, b := range bars {
		c.drawBar(s, b, x, t.middle(i), t.step*0.34)
	}
	s.footer(c.Frame, t.area.bottom+xAxisHeight, note)
	return nil
}

func (c Bars) keys(s *scene) []key {
	var keys []key
	for i, part := range c.Parts[:min(len(c.Parts), len(palette))] {
		keys = append(keys, s.swatch(part, palette[i]))
	}
	if len(c.Parts) > len(palette) {
		keys = append(keys, s.swatch("others", faint))
	}
	if c.Beside != "" {
		keys = append(keys, key{c.Beside, func(at point) {
			s.fill(muted, box{at.x - 7, at.y - 2, at.x + 7, at.y + 2}.corners())
		}})
	}
	if len(keys) == 1 {
		return nil
	}
	return keys
}

func (c Bars) drawBar(s *scene, b Bar, x scale, y, half float64) {
	bottom := y + half
	if c.Beside != "" {
		bottom -= half * 0.55
		if known(b.Beside) && b.Beside > 0 {
			s.fill(muted, box{x.from, bottom + 1, x.at(b.Beside), y + half + 1}.corners())
			s.hover(b.Label + "\n" + c.Beside + ": " + s.amount(c.X.Unit, b.Beside))
		}
	}
	if !known(b.total()) {
		return
	}
	sum := 0.0
	for i, v := range b.Values[:min(len(b.Values), len(c.Parts))] {
		if v > 0 {
			s.fill(seriesColor(i), box{x.at(sum), y - half, x.at(sum + v), bottom}.corners())
			share := Share.text(v / b.total())
			s.hover(b.Label + "\n" + c.Parts[i] + ": " + s.amount(c.X.Unit, v) + " (" + share + ")")
		}
		sum += v
	}
}
