package check

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// plainCharacters writes each character as the plainest one that a reader would take it for, and drops the invisible.
// Full compatibility folding would go too far: it makes 102 of 10².
func plainCharacters(text string) string {
	if isASCII(text) {
		return text
	}
	var plain strings.Builder
	for _, r := range text {
		switch {
		case strings.ContainsRune("‘’‚‛ʼʻʹ′´", r):
			plain.WriteByte('\'')
		case strings.ContainsRune("“”„‟″ʺ", r):
			plain.WriteByte('"')
		case strings.ContainsRune("‐‑‒–−﹣", r): // an em dash is plainly longer
			plain.WriteByte('-')
		case r == '⁄' || r == '∕':
			plain.WriteByte('/')
		case unicode.Is(unicode.Zs, r):
			plain.WriteByte(' ')
		case unicode.In(r, unicode.Zl, unicode.Zp):
			plain.WriteByte('\n')
		case unicode.In(r, unicode.Cf, unicode.Variation_Selector):
		case unicode.Is(restyled, r):
			plain.WriteString(norm.NFKC.String(string(r)))
		default:
			plain.WriteRune(r)
		}
	}
	return plain.String()
}

// restyled are the characters that are others in another width or typeface, or joined.
var restyled = &unicode.RangeTable{
	R16: []unicode.Range16{
		{Lo: 'µ', Hi: 'µ', Stride: 1},
		{Lo: '․', Hi: '…', Stride: 1},
		{Lo: '℃', Hi: '℉', Stride: '℉' - '℃'},
		{Lo: 'Ⅰ', Hi: 'ⅿ', Stride: 1},
		{Lo: 'ﬀ', Hi: 'ﬆ', Stride: 1},
		{Lo: '！', Hi: '￦', Stride: 1},
	},
	R32: []unicode.Range32{{Lo: '𝐀', Hi: '𝟿', Stride: 1}},
}

// latinLetters writes the Cyrillic and Greek letters that have a Latin twin as that.
func latinLetters(text string) string {
	if isASCII(text) {
		return text
	}
	return strings.Map(func(r rune) rune {
		if twin, ok := latinTwins[r]; ok {
			return twin
		}
		return r
	}, text)
}

var latinTwins = func() map[rune]rune {
	const (
		others = "АВСЕНІЈКМОРЅТХУасеіјорѕху" + "ΑΒΕΗΙΚΜΝΟΡΤΧΥΖο"
		latin  = "ABCEHIJKMOPSTXYaceijopsxy" + "ABEHIKMNOPTXYZo"
	)
	twins := map[rune]rune{}
	for i, r := range []rune(others) {
		twins[r] = rune(latin[i])
	}
	return twins
}()

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}

// isUnspaced reports whether a character is of a script that is written without spaces between words.
func isUnspaced(r rune) bool {
	return unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer,
		unicode.Myanmar) || r == 'ー'
}

// inWord reports whether a character joins with its neighbours into a word or a number.
func inWord(r rune) bool {
	return (unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)) && !isUnspaced(r)
}

func firstRune(text string) rune {
	r, _ := utf8.DecodeRuneInString(text)
	return r
}

func lastRune(text string) rune {
	r, _ := utf8.DecodeLastRuneInString(text)
	return r
}
