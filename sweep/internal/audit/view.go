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

	"github.com/go-json-experiment/json/jsontext"

	"github.com/charmbracelet/x/ansi"

	"github.com/sweep/sweep/sweep/internal/audit/catalogue"
	"github.com/sweep/sweep/sweep/internal/dataset"
	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/internal/view/text"
	"github.com/sweep/sweep/sweep/result"
)

//go:embed pages.html
var pageSource string

var pages = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"text": text.Safe, "count": format.Count, "link": url.PathEscape, "passages": passagesOf,
		"usd":      func(n result.Number) string { return format.USD(n.Float()) },
		"ms":       func(ms float64) string { return format.Duration(time.Duration(ms * float64(time.Millisecond))) },
		"json":     func(data json.RawMessage) string { return text.Safe(string(data)) },
		"perMille": func(usd result.Number) string { return format.USD(1000 * usd.Float()) },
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
	decoder := dataset.NewJSONDecoder(bytes.NewReader(answer))
	if decoder.PeekKind() != '{' {
		return []passage{{"answer", linesOf(answer)}}
	}
	var passages []passage
	// What comes before a mistake is still worth showing.
	_ = dataset.EachJSONMember(decoder, func(key string, value jsontext.Value) error {
		if lines := linesOf(json.RawMessage(value)); len(lines) > 0 {
			passages = append(passages, passage{strings.ReplaceAll(key, "_", " "), lines})
		}
		return nil
	})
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
	if f.Test != nil && (note == "" || f.Outcome == Skipped && f.Test.Problem != "") {
		note = cmp.Or(f.Test.Problem, strings.Join(f.Test.Warnings, "; "))
		if f.Test.Problem != "" {
			note = "tester: " + note
		}
	}
	const longest = 160
	return text.Brief(note, longest)
}

// Figures are a finding's tools, catalogue tokens and start-up time, as tables show them.
func (f *Finding) Figures() []string {
	if f.CatalogueTokens == nil {
		return []string{"-", "-", "-"}
	}
	return []string{
		format.Count(len(f.Tools)), "~" + format.Count(*f.CatalogueTokens),
		format.Duration(time.Duration(f.StartupMS.Float() * float64(time.Millisecond))),
	}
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
func (r *Report) WriteText(w io.Writer, look text.Options) error {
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
			row = append(row, ansi.Truncate(text.Safe(f.Verdict()), 40, "…"))
		}
		rows = append(rows, row)
		if f.Note() != "" {
			notes.WriteString(text.Paragraph(format.OneLine(f.Name)+": "+f.Note(), look))
		}
	}
	if len(rows) > 0 {
		if err := text.Grid(w, headers, rows, look); err != nil {
			return err
		}
	}
	if notes.Len() > 0 {
		notes.WriteString("\n")
	}
	summary := r.Summary() + " Tokens are estimates of what the tools add to every request."
	switch spent := format.USD(r.SpentUSD.Float()); {
	case spent == "$0":
	case r.Simulated():
		summary += " The tester is simulated, and so is the " + spent + " that it spent."
	default:
		summary += " The tester's spend: " + spent + "."
	}
	_, err := fmt.Fprint(w, "\n", notes.String(), text.Paragraph(summary, look))
	return err
}

// String says what the tester will try, and what that may cost.
func (bill Bill) String() string {
	said := fmt.Sprintf("Targets for the tester to try: %d, on the model %q.", bill.Targets, bill.Model)
	if bill.Simulated {
		said += " It is simulated, so no real money is spent; name a real one with --agent or an audit block."
	}
	if bill.RoughUSD.IsKnown() {
		said += fmt.Sprintf(" At a guess of %d requests each, that is about %s.",
			GuessedRequests, format.USD(bill.RoughUSD.Float()))
	} else {
		said += " Its model has no price, so the cost is unknown."
	}
	if bill.BudgetUSD.IsKnown() {
		return said + " The budget allows " + format.USD(bill.BudgetUSD.Float()) + "."
	}
	return said + " There is no budget; --budget sets one."
}
