package plots

import (
	"image/color"
	"math"
)

// A point is measured from the top left.
type point struct{ x, y float64 }

type box struct{ left, top, right, bottom float64 }

func around(p point, r float64) box { return box{p.x - r, p.y - r, p.x + r, p.y + r} }

func (b box) grow(by float64) box { return box{b.left - by, b.top - by, b.right + by, b.bottom + by} }

func (b box) overlaps(o box) bool {
	return b.left < o.right && o.left < b.right && b.top < o.bottom && o.top < b.bottom
}

func (b box) holds(o box) bool {
	return b.left <= o.left && o.right <= b.right && b.top <= o.top && o.bottom <= b.bottom
}

func (b box) nearest(p point) point {
	return point{min(max(p.x, b.left), b.right), min(max(p.y, b.top), b.bottom)}
}

func (b box) corners() []point {
	return []point{{b.left, b.top}, {b.right, b.top}, {b.right, b.bottom}, {b.left, b.bottom}}
}

func distance(a, b point) float64 { return math.Sqrt((a.x-b.x)*(a.x-b.x) + (a.y-b.y)*(a.y-b.y)) }

// A scene is a chart laid out, ready to be painted in any format.
type scene struct {
	height float64
	title  string
	fonts  *typesetter
	marks  []mark

	writeUSD func(float64) string // nil writes dollars as an axis does
}

// A mark is a figure or a text.
type mark struct {
	figure *figure
	text   *text
	hover  string
}

type figure struct {
	points       []point
	closed       bool
	fill, stroke color.NRGBA // unset for none
	width        float64
	dashed       bool
}

type textStyle struct {
	size  float64
	bold  bool
	color color.NRGBA
}

func (t textStyle) height() float64 { return 1.2 * t.size }

type text struct {
	textStyle
	value   string
	box     box
	align   alignment
	upright bool // reads from bottom to top
}

// baseline is the distance from the top of a text's box to the foot of its letters.
func (t *text) baseline() float64 { return 0.94 * t.size }

// An alignment is the share of a text that lies before its position.
type alignment float64

const (
	alignStart  alignment = 0
	alignMiddle alignment = 0.5
	alignEnd    alignment = 1
)

func newScene(format Format) *scene {
	return &scene{height: slideHeight, fonts: newTypesetter(format == SVG)}
}

func (s *scene) add(f figure) { s.marks = append(s.marks, mark{figure: &f}) }

func (s *scene) line(c color.NRGBA, width float64, points ...point) {
	s.add(figure{points: points, stroke: c, width: width})
}

func (s *scene) dashes(c color.NRGBA, width float64, points ...point) {
	s.add(figure{points: points, stroke: c, width: width, dashed: true})
}

func (s *scene) fill(c color.NRGBA, points []point) {
	s.add(figure{points: points, closed: true, fill: c})
}

// marker draws a shape with a rim, which keeps it apart from what lies under it.
func (s *scene) marker(c color.NRGBA, points []point) {
	s.add(figure{points: points, closed: true, fill: c, stroke: paper, width: 0.9})
}

// hover gives the latest mark a text for the pointer.
func (s *scene) hover(value string) { s.marks[len(s.marks)-1].hover = value }

// write puts one line of text with its middle at the height of at.
func (s *scene) write(value string, style textStyle, at point, align alignment) box {
	width := s.fonts.width(value, style)
	left := at.x - width*float64(align)
	return s.addText(text{textStyle: style, value: value, align: align,
		box: box{left, at.y - style.height()/2, left + width, at.y + style.height()/2}})
}

func (s *scene) writeUpright(value string, style textStyle, at point, align alignment) box {
	width := s.fonts.width(value, style)
	bottom := at.y + width*float64(align)
	return s.addText(text{textStyle: style, value: value, align: align, upright: true,
		box: box{at.x - style.height()/2, bottom - width, at.x + style.height()/2, bottom}})
}

func (s *scene) addText(t text) box {
	s.marks = append(s.marks, mark{text: &t})
	return t.box
}
