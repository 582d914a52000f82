package plots

import (
	"image"
	"image/color"
	"io"
	"math"

	"git.sr.ht/~sbinet/gg"
	"golang.org/x/image/font/sfnt"
	"golang.org/x/image/math/fixed"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgpdf"
)

const pngDPI = 144

func (s *scene) writePNG(w io.Writer) error {
	// Left to itself, vgimg makes the image twice.
	pixels := func(points float64) int { return int(math.Round(points * pngDPI / vg.Inch.Points())) }
	picture := image.NewRGBA(image.Rect(0, 0, pixels(pageWidth), pixels(s.height)))
	context := gg.NewContextForRGBA(picture)
	context.SetLineCapButt()
	context.InvertY()
	canvas := vgimg.NewWith(vgimg.UseImageWithContext(picture, context), vgimg.UseDPI(pngDPI))
	s.paint(canvas)
	_, err := vgimg.PngCanvas{Canvas: canvas}.WriteTo(w)
	return err
}

func (s *scene) writePDF(w io.Writer) error {
	canvas := vgpdf.New(pageWidth, vg.Length(s.height))
	s.paint(pdfCanvas{canvas})
	_, err := canvas.WriteTo(w)
	return err
}

// pdfCanvas makes up for vgpdf, which would darken a translucent colour by applying its alpha twice.
type pdfCanvas struct{ *vgpdf.Canvas }

func (c pdfCanvas) SetColor(value color.Color) {
	c.Canvas.SetColor(color.RGBA(color.NRGBAModel.Convert(value).(color.NRGBA)))
}

func (s *scene) paint(c vg.Canvas) {
	for _, m := range s.marks {
		if m.text != nil {
			c.SetColor(m.text.color)
			if path := s.outline(m.text); len(path) > 0 {
				c.Fill(path)
			}
			continue
		}
		s.paintFigure(c, m.figure)
	}
}

func (s *scene) flip(p point) vg.Point {
	return vg.Point{X: vg.Length(p.x), Y: vg.Length(s.height - p.y)}
}

func (s *scene) paintFigure(c vg.Canvas, f *figure) {
	var path vg.Path
	path.Move(s.flip(f.points[0]))
	for _, p := range f.points[1:] {
		path.Line(s.flip(p))
	}
	if f.closed {
		path.Close()
	}
	if f.fill.A > 0 {
		c.SetColor(f.fill)
		c.Fill(path)
	}
	if f.stroke.A > 0 {
		var dashes []vg.Length
		if f.dashed {
			dashes = []vg.Length{4, 3}
		}
		c.SetColor(f.stroke)
		c.SetLineWidth(vg.Length(f.width))
		c.SetLineDash(dashes, 0)
		c.Stroke(path)
	}
}

// outline returns a text's glyphs as a path. A canvas's own text would be
// limited to one font, and in a PDF to Western European letters.
func (s *scene) outline(t *text) vg.Path {
	var path vg.Path
	pen := 0.0
	place := func(p fixed.Point26_6) vg.Point {
		along := (pen + float64(p.X)/float64(em)) * t.size
		down := t.baseline() + float64(p.Y)/float64(em)*t.size
		if t.upright {
			return s.flip(point{t.box.left + down, t.box.bottom - along})
		}
		return s.flip(point{t.box.left + along, t.box.top + down})
	}
	for _, g := range s.fonts.glyphs(t.value, t.bold) {
		for _, segment := range g.outline {
			first := place(segment.Args[0])
			switch segment.Op {
			case sfnt.SegmentOpMoveTo:
				path.Move(first)
			case sfnt.SegmentOpLineTo:
				path.Line(first)
			case sfnt.SegmentOpQuadTo: // PDF has only cubic curves
				start := path[len(path)-1].Pos
				end := place(segment.Args[1])
				pull := first.Scale(2.0 / 3)
				path.CubeTo(start.Scale(1.0/3).Add(pull), end.Scale(1.0/3).Add(pull), end)
			case sfnt.SegmentOpCubeTo:
				path.CubeTo(first, place(segment.Args[1]), place(segment.Args[2]))
			}
		}
		pen += g.advance
	}
	return path
}
