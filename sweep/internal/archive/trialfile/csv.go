package trialfile

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sweep/sweep/sweep/result"
)

// csvFormat writes text that is harmless in a spreadsheet and in a terminal.
type csvFormat struct{}

func (f csvFormat) header(buf []byte, columns []string) []byte {
	for i, column := range columns {
		buf = f.text(f.before(buf, i), column)
	}
	return append(buf, '\n')
}

func (csvFormat) before(buf []byte, column int) []byte {
	if column == 0 {
		return buf
	}
	return append(buf, ',')
}

func (csvFormat) unknown(buf []byte) []byte { return buf }

func (csvFormat) end(buf []byte, _ *result.Record) ([]byte, error) { return append(buf, '\n'), nil }

func (csvFormat) text(buf []byte, text string) []byte {
	quote, inspect := false, false
	for i := range len(text) {
		switch c := text[i]; {
		// Some locales split at semicolons, which would start a new cell, and so perhaps a formula.
		case c == ',' || c == ';' || c == '\n' || c == '\t':
			quote = true
		case c == '"' || c == '\r':
			quote, inspect = true, true
		case c < ' ' || c > '~':
			inspect = true
		}
	}
	if quote {
		buf = append(buf, '"')
	}
	if isFormula(text) {
		buf = append(buf, '\'')
	}
	if inspect {
		buf = appendEscaped(buf, text)
	} else {
		buf = append(buf, text...)
	}
	if quote {
		buf = append(buf, '"')
	}
	return buf
}

// appendEscaped doubles quotes, and spells out the characters that a terminal would obey.
func appendEscaped(buf []byte, text string) []byte {
	for i, r := range text {
		switch {
		case r == '"':
			buf = append(buf, `""`...)
		case unicode.IsControl(r) && r != '\n' && r != '\t' && !strings.HasPrefix(text[i:], "\r\n"):
			buf = fmt.Appendf(buf, `\x%02x`, r)
		default:
			buf = utf8.AppendRune(buf, r)
		}
	}
	return buf
}

// isFormula reports whether a spreadsheet might run text. Leading apostrophes
// are passed over, so that text which only looks escaped is escaped too.
func isFormula(text string) bool {
	text = strings.TrimLeft(strings.TrimLeft(text, "'"), " \n")
	switch first, _ := utf8.DecodeRuneInString(text); first {
	case '-':
		return len(text) == 1 || strings.Trim(text[1:], "0123456789.") != "" // a plain number is not
	case '=', '+', '@', '\t', '\r', '＝', '＋', '－', '＠':
		return true
	}
	return false
}

// unescapeFormula undoes the escaping of a formula.
func unescapeFormula(cell string) string {
	if rest, ok := strings.CutPrefix(cell, "'"); ok && isFormula(rest) {
		return rest
	}
	return cell
}
