package plots

import (
	"strings"
)

const (
	textWidth     = pageWidth - 2*margin
	captionLeads  = 13.0
	xAxisHeight   = 46.0 // of the tick labels and the title under a plot
	bottomPadding = 20.0
)

// header draws the titles, and returns where the chart may begin.
func (s *scene) header(f Frame) float64 {
	s.title = f.Title
	y := 40.0
	room := textWidth
	if f.Simulated {
		s.title += " (simulated)"
		badge := box{pageWidth - margin - 96, y - 11, pageWidth - margin, y + 11}
		s.add(figure{points: badge.corners(), closed: true, fill: fade(orange, 0.2), stroke: orange, width: 1})
		s.write("simulated", textStyle{size: 13, bold: true, color: ink}, point{badge.left + 48, y}, alignMiddle)
		room -= 112
	}
	s.write(s.fonts.shorten(f.Title, titleStyle, room), titleStyle, point{margin, y}, alignStart)
	y += 7
	for _, line := range s.fonts.wrap(f.Subtitle, subtitleStyle, textWidth, 2) {
		y += 18
		s.write(line, subtitleStyle, point{margin, y}, alignStart)
	}
	return y + 20
}

func (s *scene) captionLines(f Frame, notes []string) []string {
	return s.fonts.wrap(f.Caption+" "+strings.Join(notes, " "), captionStyle, textWidth, 4)
}

// footer draws the caption below y, and ends the picture there.
func (s *scene) footer(f Frame, y float64, notes ...string) {
	for _, line := range s.captionLines(f, notes) {
		s.write(line, captionStyle, point{margin, y + captionLeads/2 + 4}, alignStart)
		y += captionLeads
	}
	s.height = y + bottomPadding
}

// slideBottom returns where a plot must end for its axis and caption to fill a slide.
func (s *scene) slideBottom(f Frame, notes ...string) float64 {
	return slideHeight - bottomPadding - xAxisHeight - captionLeads*float64(len(s.captionLines(f, notes)))
}

// xAxis draws grid lines through the area, and labels and a title under it.
func (s *scene) xAxis(x scale, title string, area box) {
	s.xTicks(x, area)
	s.xTitle(x.title(title), area)
}

func (s *scene) xTicks(x scale, area box) {
	edge := 0.0
	for _, tick := range x.ticks(72) {
		at := x.at(tick.value)
		s.line(rule, 0.75, point{at, area.top}, point{at, area.bottom})
		if half := s.fonts.width(tick.label, quietStyle) / 2; at-half > edge && at+half < pageWidth {
			edge = s.write(tick.label, quietStyle, point{at, area.bottom + 12}, alignMiddle).right + 6
		}
	}
}

func (s *scene) xTitle(title string, area box) {
	s.line(faint, 0.75, point{area.left, area.bottom}, point{area.right, area.bottom})
	title = s.fonts.shorten(title, axisStyle, area.right-area.left)
	s.write(title, axisStyle, point{(area.left + area.right) / 2, area.bottom + 32}, alignMiddle)
}

// yAxis draws the title and labels at the left of the area, and grid lines
// through it. It returns what is left of the area.
func (s *scene) yAxis(y scale, title string, area box) box {
	title = s.fonts.shorten(y.title(title), axisStyle, area.bottom-area.top)
	s.writeUpright(title, axisStyle, point{area.left + 6, (area.top + area.bottom) / 2}, alignMiddle)
	ticks := y.ticks(34)
	widest := 0.0
	for _, tick := range ticks {
		widest = max(widest, s.fonts.width(tick.label, quietStyle))
	}
	area.left += 30 + widest
	for _, tick := range ticks {
		at := y.at(tick.value)
		s.line(rule, 0.75, point{area.left, at}, point{area.right, at})
		s.write(tick.label, quietStyle, point{area.left - 8, at}, alignEnd)
	}
	return area
}

// A key is one entry of a legend. One without a symbol is a heading.
type key struct {
	label  string
	symbol func(at point)
}

// legend draws keys in rows below top, and returns where they end.
func (s *scene) legend(keys []key, top float64) float64 {
	if len(keys) == 0 {
		return top
	}
	labels := make([]string, len(keys))
	for i, k := range keys {
		labels[i] = k.label
	}
	labels = s.fonts.shortenAll(labels, quietStyle, 200)
	at := point{margin, top + 8}
	for i, k := range keys {
		width := 20 + s.fonts.width(labels[i], strongStyle)
		for j := i + 1; k.symbol == nil && j < len(keys) && keys[j].symbol != nil; j++ {
			width += 32 + s.fonts.width(labels[j], quietStyle) // a heading stays with its keys
		}
		if at.x > margin && at.x+width > pageWidth-margin {
			at = point{margin, at.y + 19}
		}
		if k.symbol == nil {
			if at.x > margin {
				at.x += 8
			}
			if labels[i] != "" {
				at.x = s.write(labels[i], strongStyle, at, alignStart).right + 8
			}
			continue
		}
		k.symbol(point{at.x + 8, at.y})
		at.x = s.write(labels[i], quietStyle, point{at.x + 21, at.y}, alignStart).right + 11
	}
	return at.y + 20
}
