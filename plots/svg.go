package plots

import (
	"bytes"
	"fmt"
	"html"
	"image/color"
	"io"
	"math"
	"strconv"
	"strings"
)

// writeSVG does without vgsvg, which can give a mark no title and a text no fallback font.
func (s *scene) writeSVG(w io.Writer) error {
	out := new(bytes.Buffer)
	fmt.Fprintf(out, `<svg xmlns="http://www.w3.org/2000/svg" width="%[1]g" height="%[2]s"`+
		` viewBox="0 0 %[1]g %[2]s" role="img" aria-label="%[3]s"`+
		` font-family="Liberation Sans, Arial, Helvetica, sans-serif" stroke-linejoin="round">`+"\n"+
		`<rect width="100%%" height="100%%"%[4]s/>`+"\n",
		pageWidth, appendLength(nil, s.height), escape(s.title), svgPaint("fill", paper))
	for _, m := range s.marks {
		if m.hover != "" {
			lines := strings.Split(m.hover, "\n")
			for i := range lines {
				lines[i] = escape(lines[i])
			}
			fmt.Fprintf(out, "<g><title>%s</title>", strings.Join(lines, "\n"))
		}
		if m.text != nil {
			writeSVGText(out, m.text)
		} else {
			writeSVGFigure(out, m.figure)
		}
		if m.hover != "" {
			out.WriteString("</g>")
		}
		out.WriteByte('\n')
	}
	out.WriteString("</svg>\n")
	_, err := out.WriteTo(w)
	return err
}

func escape(value string) string { return html.EscapeString(printable(value)) }

func appendLength(b []byte, v float64) []byte {
	return strconv.AppendFloat(b, math.Round(v*10)/10, 'f', -1, 64)
}

func svgPaint(attribute string, c color.NRGBA) string {
	if c.A == 0 {
		return " " + attribute + `="none"`
	}
	paint := fmt.Sprintf(` %s="#%02x%02x%02x"`, attribute, c.R, c.G, c.B)
	if c.A < 255 {
		paint += fmt.Sprintf(` %s-opacity="%.2f"`, attribute, float64(c.A)/255)
	}
	return paint
}

func writeSVGFigure(out *bytes.Buffer, f *figure) {
	path := append(out.AvailableBuffer(), `<path d="`...)
	separator := byte('M')
	for _, p := range f.points {
		path = appendLength(append(appendLength(append(path, separator), p.x), ','), p.y)
		separator = ' '
	}
	if f.closed {
		path = append(path, 'Z')
	}
	out.Write(append(path, '"'))
	out.WriteString(svgPaint("fill", f.fill))
	if f.stroke.A > 0 {
		fmt.Fprintf(out, `%s stroke-width="%g"`, svgPaint("stroke", f.stroke), f.width)
	}
	if f.dashed {
		out.WriteString(` stroke-dasharray="4 3"`)
	}
	out.WriteString("/>")
}

func writeSVGText(out *bytes.Buffer, t *text) {
	b := t.box
	share := float64(t.align)
	if t.upright {
		fmt.Fprintf(out, `<text transform="translate(%.1f %.1f) rotate(-90)"`, b.left+t.baseline(),
			b.bottom-share*(b.bottom-b.top))
	} else {
		fmt.Fprintf(out, `<text x="%.1f" y="%.1f"`, b.left+share*(b.right-b.left), b.top+t.baseline())
	}
	switch t.align {
	case alignMiddle:
		out.WriteString(` text-anchor="middle"`)
	case alignEnd:
		out.WriteString(` text-anchor="end"`)
	}
	if t.bold {
		out.WriteString(` font-weight="bold"`)
	}
	fmt.Fprintf(out, ` font-size="%g"%s>%s</text>`, t.size, svgPaint("fill", t.color), escape(t.value))
}
