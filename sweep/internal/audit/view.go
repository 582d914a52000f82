package audit

import (
	"bytes"
	"cmp"
	_ "embed"
	"encoding/json"
	"fmt"
	"html/template"
	"io"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/sweep/sweep/sweep/internal/catalogue"
	"github.com/sweep/sweep/sweep/internal/render"
	"github.com/sweep/sweep/sweep/result"
)

//go:embed pages.html
var pageSource string

var pages = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"text": render.Safe, "count": render.Count, "usd": render.USD, "link": url.PathEscape, "passages": passagesOf,
		"ms":       func(ms float64) string { return render.Duration(time.Duration(ms * float64(time.Millisecond))) },
		"json":     func(data json.RawMessage) string { return render.Safe(string(data)) },
		"perMille": func(usd result.Number) string { return render.USD(result.Known(1000 * usd.Float())) },
		"isOn":     func(setting *bool) bool { return *setting },
		"largestFirst": func(tools []catalogue.Tool) []catalogue.Tool {
			return slices.SortedStableFunc(slices.Values(tools), func(a, b catalogue.Tool) int { return b.Tokens - a.Tokens })
		},
	}).Parse(pageSource))
})

type indexPage struct {
	*Report
	HasChart bool
}

// A passage is one member of the tester's answer.
type passage struct {
	Title string
	Lines []string
}

// passagesOf lays out an answer to any contract, in its own order.
func passagesOf(answer json.RawMessage) []passage {
	decoder := json.NewDecoder(bytes.NewReader(answer))
	if open, _ := decoder.Token(); open != json.Delim('{') {
		return []passage{{"answer", linesOf(answer)}}
	}
	var passages []passage
	for decoder.More() {
		var value json.RawMessage
		key, err := decoder.Token()
		if err != nil || decoder.Decode(&value) != nil {
			break
		}
		if lines := linesOf(value); len(lines) > 0 {
			passages = append(passages, passage{strings.ReplaceAll(fmt.Sprint(key), "_", " "), lines})
		}
	}
	return passages
}

func linesOf(value json.RawMessage) (lines []string) {
	var items []json.RawMessage
	if json.Unmarshal(value, &items) != nil {
		items = []json.RawMessage{value}
	}
	for _, item := range items {
		text := string(item)
		_ = json.Unmarshal(item, &text) // what is not a string stays as it is written
		lines = append(lines, text)
	}
	return lines
}

// Note is the gist of whatever went wrong, on one line.
func (f *Finding) Note() string {
	note := f.Cause
	if head, tail, found := strings.Cut(note, "; its stderr ends:\n"); found {
		lines := strings.Split(tail, "\n")
		at := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(strings.ToLower(line), "error") })
		if at < 0 {
			at = len(lines) - 1
		}
		head, _, _ = strings.Cut(head, " in its sandbox")
		note = head + ": " + lines[at]
	}
	if f.Outcome == Failed {
		note = f.Stage + ": " + note
	}
	if note == "" && f.Test != nil {
		note = cmp.Or(f.Test.Problem, strings.Join(f.Test.Warnings, "; "))
		if f.Test.Problem != "" {
			note = "tester: " + note
		}
	}
	const longest = 160
	return ansi.Truncate(render.Safe(strings.Join(strings.Fields(note), " ")), longest, "…")
}

// Figures are a finding's tools, catalogue tokens and start-up time, as tables show them.
func (f *Finding) Figures() []string {
	if f.CatalogueTokens == nil {
		return []string{"-", "-", "-"}
	}
	return []string{render.Count(len(f.Tools)), "~" + render.Count(*f.CatalogueTokens), render.Duration(time.Duration(f.StartupMS.Float() * float64(time.Millisecond)))}
}

// Summary counts the outcomes.
func (r *Report) Summary() string {
	var parts []string
	for _, outcome := range []Outcome{Tested, Measured, Skipped, Failed} {
		if n := r.Count(outcome); n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, outcome))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "Nothing was finished") + "."
}

// HasVerdicts reports whether a table needs a column for them.
func (r *Report) HasVerdicts() bool {
	return slices.ContainsFunc(r.Findings, func(f *Finding) bool { return f.Verdict() != "" })
}

// WriteText writes the report for the terminal.
func (r *Report) WriteText(w io.Writer, look render.Options) error {
	headers := []string{"server", "outcome", "tools", "tokens", "start-up"}
	verdicts := r.HasVerdicts()
	if verdicts && r.Simulated() {
		headers = append(headers, "simulated tester says")
	} else if verdicts {
		headers = append(headers, "tester says")
	}
	var rows [][]string
	var notes strings.Builder
	for _, f := range r.Findings {
		row := append([]string{f.Name, string(f.Outcome)}, f.Figures()...)
		if verdicts {
			row = append(row, ansi.Truncate(render.Safe(f.Verdict()), 40, "…"))
		}
		if rows = append(rows, row); f.Note() != "" {
			notes.WriteString(render.Paragraph(strings.Join(strings.Fields(f.Name), " ")+": "+f.Note(), look))
		}
	}
	if len(rows) > 0 {
		if err := render.Grid(w, headers, rows, look); err != nil {
			return err
		}
	}
	if notes.Len() > 0 {
		notes.WriteString("\n")
	}
	summary := r.Summary() + " Tokens are estimates of what the tools add to every request."
	switch spent := render.USD(r.SpentUSD); {
	case spent == "$0":
	case r.Simulated():
		summary += " The tester is simulated, and so is the " + spent + " that it spent."
	default:
		summary += " The tester's spend: " + spent + "."
	}
	_, err := fmt.Fprint(w, "\n", notes.String(), render.Paragraph(summary, look))
	return err
}
