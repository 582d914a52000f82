package plots

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"codeberg.org/go-fonts/liberation/liberationsansbold"
	"codeberg.org/go-fonts/liberation/liberationsansregular"
	"github.com/flopp/go-findfont"
	"golang.org/x/image/font/sfnt"
	"golang.org/x/image/math/fixed"
)

// em is the size at which glyphs are measured.
const em = fixed.Int26_6(1000 << 6)

var (
	regularFont = sync.OnceValue(func() *sfnt.Font { return builtIn(liberationsansregular.TTF) })
	boldFont    = sync.OnceValue(func() *sfnt.Font { return builtIn(liberationsansbold.TTF) })
)

func builtIn(data []byte) *sfnt.Font {
	font, err := sfnt.Parse(data)
	if err != nil {
		panic("plots: the built-in font is broken: " + err.Error())
	}
	return font
}

// systemFonts are opened one by one, and only for characters that the built-in font lacks.
var systemFonts = sync.OnceValue(func() []func() *sfnt.Font {
	paths := findfont.List()
	slices.Sort(paths)
	slices.SortStableFunc(paths, func(a, b string) int { return fontRank(a) - fontRank(b) })
	const mostFonts = 400
	var fonts []func() *sfnt.Font
	for _, path := range paths[:min(len(paths), mostFonts)] {
		fonts = append(fonts, sync.OnceValue(func() *sfnt.Font { return openFont(path) }))
	}
	return fonts
})

// fontRank puts plain sans-serif faces with many scripts first.
func fontRank(path string) int {
	name := strings.ToLower(filepath.Base(path))
	has := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(name, word) })
	}
	switch {
	case has("bold", "italic", "oblique", "light", "thin", "black", "condensed", "mono"):
		return 3
	case has("dejavusans.", "notosanscjk", "arial unicode", "pingfang", "hiragino", "msyh", "yugoth", "malgun",
		"segoeui", "wqy"):
		return 0
	case has("sans", "gothic", "arial"):
		return 1
	}
	return 2
}

// openFont returns nil for a file that is of no use. A font reads its file for as long as the process lives.
func openFont(path string) *sfnt.Font {
	if strings.Contains(strings.ToLower(path), "lastresort") { // its glyphs are all boxes
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	if collection, err := sfnt.ParseCollectionReaderAt(file); err == nil {
		if font, err := collection.Font(0); err == nil {
			return font
		}
	}
	file.Close()
	return nil
}

// A glyph's measures are in ems.
type glyph struct {
	outline sfnt.Segments
	advance float64
}

func loadGlyph(font *sfnt.Font, buffer *sfnt.Buffer, r rune) *glyph {
	if font == nil {
		return nil
	}
	index, err := font.GlyphIndex(buffer, r)
	if err != nil || index == 0 {
		return nil
	}
	advance, err := font.GlyphAdvance(buffer, index, em, 0)
	if err != nil {
		return nil
	}
	outline, err := font.LoadGlyph(buffer, index, em, nil)
	if err != nil || len(outline) == 0 && r != ' ' { // colour emoji have no outline
		return nil
	}
	return &glyph{outline: slices.Clone(outline), advance: float64(advance) / float64(em)}
}
