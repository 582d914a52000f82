package plots

import (
	"fmt"
	"strings"
	"unicode"

	"golang.org/x/image/font/sfnt"
	"golang.org/x/text/unicode/norm"
)

// A typesetter turns text into glyphs.
type typesetter struct {
	// viewerDraws is true of SVG, whose viewer may have fonts that this machine lacks.
	viewerDraws bool
	fallbacks   func() []func() *sfnt.Font
	buffer      sfnt.Buffer
	cache       map[glyphKey]*glyph
}

type glyphKey struct {
	r    rune
	bold bool
}

func newTypesetter(viewerDraws bool) *typesetter {
	return &typesetter{viewerDraws: viewerDraws, fallbacks: systemFonts, cache: map[glyphKey]*glyph{}}
}

// glyph returns nil if no font has r.
func (t *typesetter) glyph(r rune, bold bool) *glyph {
	key := glyphKey{r, bold}
	g, seen := t.cache[key]
	if seen {
		return g
	}
	font := regularFont
	if bold {
		font = boldFont
	}
	g = loadGlyph(font(), &t.buffer, r)
	if g == nil {
		for _, open := range t.fallbacks() {
			g = loadGlyph(open(), &t.buffer, r)
			if g != nil {
				break
			}
		}
	}
	t.cache[key] = g
	return g
}

// glyphs returns value from left to right. A character that no font has is
// spelled by its code point, since empty boxes would make names look alike.
func (t *typesetter) glyphs(value string, bold bool) []*glyph {
	var glyphs []*glyph
	for _, r := range visualOrder(printable(value)) {
		switch g := t.glyph(r, bold); {
		case g != nil:
			glyphs = append(glyphs, g)
		case t.viewerDraws:
			glyphs = append(glyphs, &glyph{advance: 1.1})
		default:
			for _, digit := range codePoint(r) {
				glyphs = append(glyphs, t.glyph(digit, bold))
			}
		}
	}
	return glyphs
}

func (t *typesetter) width(value string, style textStyle) float64 {
	width := 0.0
	for _, g := range t.glyphs(value, style.bold) {
		width += g.advance
	}
	return width * style.size
}

func codePoint(r rune) string { return fmt.Sprintf("‹%04X›", r) }

// printable makes value one line in which every character shows.
func printable(value string) string {
	var b strings.Builder
	for _, r := range norm.NFC.String(value) {
		switch {
		case unicode.IsSpace(r):
			b.WriteByte(' ')
		case unicode.IsGraphic(r):
			b.WriteRune(r)
		default:
			b.WriteString(codePoint(r))
		}
	}
	return b.String()
}
