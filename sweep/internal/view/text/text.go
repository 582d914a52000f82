// Package text writes reports for people: in the terminal, as Markdown and as JUnit.
// Whatever comes from users or models stays text in each of them.
package text

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"github.com/sweep/sweep/sweep/internal/format"
)

// Safe makes text harmless in a terminal: escapes, other control characters and
// the marks that reorder text are spelled out. Newlines and tabs are kept.
func Safe(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, isUnsafe) {
		return text
	}
	var safe strings.Builder
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		switch {
		case !isUnsafe(r):
			safe.WriteRune(r)
		case r <= unicode.MaxLatin1:
			fmt.Fprintf(&safe, `\x%02x`, r)
		default:
			fmt.Fprintf(&safe, `\u%04x`, r)
		}
	}
	return safe.String()
}

func isUnsafe(r rune) bool {
	if r <= unicode.MaxLatin1 {
		return unicode.IsControl(r) && r != '\n' && r != '\t'
	}
	return unicode.Is(unicode.Bidi_Control, r) || r == '\u2028' || r == '\u2029' || r == '\ufffe' || r == '\uffff'
}

var lineBreaks = strings.NewReplacer("\n", `\n`, "\t", `\t`)

// oneLine is [Safe] for names and cells, which must not start a line of their own.
func oneLine(text string) string { return lineBreaks.Replace(Safe(text)) }

// Brief is the start of a text, on one line.
func Brief(text string, width int) string {
	return ansi.Truncate(Safe(format.OneLine(text)), width, "…")
}

// wrap breaks safe text into lines that fit, between words where it can. Names
// such as gpt-4 are not broken at their hyphens, so that they can be copied.
func wrap(text string, width int) []string {
	var lines []string
	for paragraph := range strings.SplitSeq(strings.ReplaceAll(text, "\t", "    "), "\n") {
		line, used := "", 0
		for word := range strings.SplitAfterSeq(paragraph, " ") {
			for _, piece := range pieces(word, width) {
				if used > 0 && used+ansi.StringWidth(strings.TrimRight(piece, " ")) > width {
					lines = append(lines, strings.TrimRight(line, " "))
					line = ""
					used = 0
				}
				line = line + piece
				used = used + ansi.StringWidth(piece)
			}
		}
		lines = append(lines, strings.TrimRight(line, " "))
	}
	return lines
}

// pieces cuts a word that is too long for a line, after its commas if it can.
func pieces(word string, width int) []string {
	if ansi.StringWidth(strings.TrimRight(word, " ")) <= width {
		return []string{word}
	}
	var parts []string
	for part := range strings.SplitAfterSeq(word, ",") {
		parts = append(parts, strings.Split(ansi.Hardwrap(part, width, true), "\n")...)
	}
	return parts
}
