package plots

import (
	"slices"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// visualOrder returns the characters of a left-to-right line as they are
// drawn, with Hebrew and Arabic reversed and Arabic letters joined.
func visualOrder(line string) []rune {
	runes := []rune(line)
	for start := 0; start < len(runes); start++ {
		if !rightToLeft(runes[start]) {
			continue
		}
		end := start
		for i := start; i < len(runes) && (rightToLeft(runes[i]) || runes[i] == ' '); i++ {
			if runes[i] != ' ' {
				end = i
			}
		}
		joinArabic(runes[start : end+1])
		slices.Reverse(runes[start : end+1])
		start = end
	}
	return runes
}

func rightToLeft(r rune) bool {
	return r >= 0x590 && !unicode.IsDigit(r) && unicode.In(r, unicode.Hebrew, unicode.Arabic)
}

// arabicForms holds each letter's isolated and final forms, then its initial
// and medial ones if it joins the next letter. Unicode lists them in that order.
var arabicForms = sync.OnceValue(func() map[rune][]rune {
	forms := map[rune][]rune{}
	for _, block := range [][2]rune{{0xfb50, 0xfbb1}, {0xfbfc, 0xfbff}, {0xfe81, 0xfef4}} {
		for form := block[0]; form <= block[1]; form++ {
			letter, _ := utf8.DecodeRuneInString(norm.NFKC.String(string(form)))
			forms[letter] = append(forms[letter], form)
		}
	}
	return forms
})

func joinArabic(word []rune) {
	joined := false
	for i, letter := range word {
		forms := arabicForms()[letter]
		form := 0
		if joined {
			form = 1
		}
		joined = len(forms) == 4 && i+1 < len(word) && len(arabicForms()[word[i+1]]) > 1
		if joined {
			form += 2
		}
		if form < len(forms) {
			word[i] = forms[form]
		}
	}
}
