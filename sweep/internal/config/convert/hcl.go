package convert

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/hashicorp/hcl/v2/hclwrite"

	"github.com/sweep/sweep/loop"
)

// A document is an experiment file being written.
type document struct{ strings.Builder }

func (d *document) line(format string, args ...any) { fmt.Fprintf(d, format+"\n", args...) }

func (d *document) open(kind, label string) { d.line("\n%s %s {", kind, quote(label)) }

func (d *document) close() { d.line("}") }

// set writes an attribute, unless its expression is empty.
func (d *document) set(name, expression string) {
	if expression != "" {
		d.line("%s = %s", name, expression)
	}
}

func (d *document) bytes() []byte { return hclwrite.Format([]byte(d.String())) }

// escape writes text so that nothing in it is evaluated, whatever follows it.
func escape(text string) string {
	var out strings.Builder
	for i, r := range text {
		rest := text[min(i+1, len(text)):]
		switch {
		case (r == '$' || r == '%') && strings.HasPrefix(rest, "{"), r == '$' && rest == "":
			fmt.Fprintf(&out, `\u%04x`, r)
		case r == '"' || r == '\\':
			out.WriteString(`\` + string(r))
		case r == '\n':
			out.WriteString(`\n`)
		case !unicode.IsPrint(r):
			fmt.Fprintf(&out, `\U%08x`, r)
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}

func quote(text string) string {
	escaped := escape(text + " ") // so that a last $ is left as it is
	return `"` + escaped[:len(escaped)-1] + `"`
}

// connection writes a text that may refer to secrets.
func connection(text string) string {
	var out strings.Builder
	done := 0
	for _, at := range reference().FindAllStringSubmatchIndex(text, -1) {
		call := "secret(" + quote(text[at[2]:at[3]]) + ")"
		if at[1]-at[0] == len(text) {
			return call
		}
		out.WriteString(escape(text[done:at[0]]) + "${" + call + "}")
		done = at[1]
	}
	return `"` + out.String() + quote(text[done:])[1:]
}

func number(value float64) string { return strconv.FormatFloat(value, 'g', 12, 64) }

func listOf(items []string, write func(string) string) string {
	written := make([]string, len(items))
	for i, item := range items {
		written[i] = write(item)
	}
	return "[" + strings.Join(written, ", ") + "]"
}

func references(kind string, labels []string) string {
	return listOf(labels, func(label string) string { return kind + "." + label })
}

// tableOf writes a map, or nothing for an empty one.
func tableOf[T any](table map[string]T, write func(T) string) string {
	if len(table) == 0 {
		return ""
	}
	var out strings.Builder
	for _, key := range sortedKeys(table) {
		fmt.Fprintf(&out, "%s = %s\n", quote(key), write(table[key]))
	}
	return "{\n" + out.String() + "}"
}

func (d *document) server(s loop.Server) {
	d.open("server", s.Name)
	if s.URL != "" {
		d.set("url", connection(s.URL))
	} else {
		d.set("command", listOf(s.Command, connection))
	}
	if s.Workdir != "" {
		d.set("workdir", quote(s.Workdir))
	}
	d.set("env", tableOf(s.Env, connection))
	d.set("headers", tableOf(s.Headers, connection))
	if s.Timeout > 0 {
		d.set("timeout", quote(time.Duration(s.Timeout).String()))
	}
	d.set("tool_prices", tableOf(s.ToolPrices, number))
	d.close()
}
