package config

import (
	"os"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/sweep/sweep/sweep/internal/dataset"
)

const dotEnvName = ".env"

func (l *loader) readDotEnv() {
	// Python users give their virtual environment's folder this name.
	if info, err := os.Stat(l.locate(dotEnvName)); err != nil || !info.Mode().IsRegular() {
		return
	}
	data, err := l.readBytes(dotEnvName, maxSourceBytes)
	text := ""
	if err == nil {
		text, err = dataset.DecodeText(data)
	}
	if err != nil {
		l.report.add(hcl.Range{}, "Unreadable .env", sentence(err.Error()))
		return
	}
	var skipped []int
	l.secrets.dotEnv, skipped = parseDotEnv(withUnixLineEnds(text))
	if len(skipped) > 0 {
		l.warn("%s line %d is not NAME=value, and was skipped; mend it, or start it with #", dotEnvName, skipped[0])
	}
}

// parseDotEnv gives the variables, and the numbers of the lines that set none.
// Unlike the usual libraries it never expands $NAME, which would corrupt keys
// that hold a dollar, and never quotes a line in an error.
func parseDotEnv(text string) (vars map[string]string, skipped []int) {
	vars = map[string]string{}
	for number := 1; text != ""; number++ {
		line, rest, _ := strings.Cut(text, "\n")
		name, raw, isPair := strings.Cut(line, "=")
		name = strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(name), "export "))
		raw = strings.TrimLeft(raw, " \t")
		switch {
		case name == "" && !isPair, strings.HasPrefix(name, "#"):
		case !isPair || name == "" || strings.ContainsAny(name, " \t"):
			skipped = append(skipped, number)
		case strings.HasPrefix(raw, `"`) || strings.HasPrefix(raw, "'"):
			quoted := text[len(line)-len(raw):]
			value, after, closed := unquote(quoted)
			if !closed {
				skipped = append(skipped, number)
				break
			}
			vars[name] = value
			number += strings.Count(quoted[:len(quoted)-len(after)], "\n")
			_, rest, _ = strings.Cut(after, "\n")
		default:
			raw, _, _ = strings.Cut(raw, " #")
			raw, _, _ = strings.Cut(raw, "\t#")
			vars[name] = strings.TrimSpace(raw)
		}
		text = rest
	}
	return vars, skipped
}

// unquote reads up to the closing quote. Double quotes know \n, \" and \\.
func unquote(text string) (value, rest string, closed bool) {
	var out strings.Builder
	for i := 1; i < len(text); i++ {
		c := text[i]
		if c == text[0] {
			return out.String(), text[i+1:], true
		}
		if c == '\\' && text[0] == '"' && i+1 < len(text) {
			if escape := strings.IndexByte(`n"\`, text[i+1]); escape >= 0 {
				c = "\n\"\\"[escape]
				i++
			}
		}
		out.WriteByte(c)
	}
	return "", "", false
}
