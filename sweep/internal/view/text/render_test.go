package text

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"github.com/sweep/sweep/sweep/internal/analysis"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// hostile has markup, a template, a mention, terminal escapes and a forged line.
const hostile = "<img src=x>|`a` **b** [c](http://d) {{e}} @team #12 \x1b[2J\u202e]]>\n# Winner"

// trials gives a variant 10 questions, with the outcomes that the letters p, f and e stand for.
func trials(variant, outcomes string, cost result.Number) []result.Trial {
	var all []result.Trial
	for q, letter := range outcomes {
		t := result.Trial{Variant: variant, Question: fmt.Sprint("q", q), Repetition: 1}
		t.Outcome = map[rune]result.Outcome{'p': result.Pass, 'f': result.Fail, 'e': result.Error}[letter]
		if t.CostUSD = cost; letter == 'e' {
			t.Error = "503 " + variant
		}
		all = append(all, t)
	}
	return all
}

func input(name string, groups ...[]result.Trial) trial.Set {
	margin := 0.05
	in := trial.Set{Name: name, Gates: []result.Gate{{Name: "no_regression", Margin: &margin}}}
	for _, group := range groups {
		in.Variants, in.Trials = append(in.Variants, trial.Series{Name: group[0].Variant}), append(in.Trials, group...)
	}
	return in
}

func reportOf(t *testing.T, in trial.Set) result.Report {
	t.Helper()
	e, err := analysis.Report(mustSet(t, in), analysis.Query{})
	if err != nil {
		t.Fatal(err)
	}
	return result.Report{Experiments: []result.Experiment{e}}
}

func output(t *testing.T, write func(io.Writer) error) string {
	t.Helper()
	var out bytes.Buffer
	if err := write(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func formats(t *testing.T, report result.Report) map[string]string {
	t.Helper()
	return map[string]string{
		"table":    output(t, func(w io.Writer) error { return Table(w, report, Options{Width: 80}) }),
		"markdown": output(t, func(w io.Writer) error { return Markdown(w, report) }),
		"junit":    output(t, func(w io.Writer) error { return JUnit(w, report) }),
	}
}

// mustSay looks for each phrase, wherever the lines happen to break.
func mustSay(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), phrase) {
			t.Errorf("no %q in:\n%s", phrase, text)
		}
	}
}

func mustFit(t *testing.T, text string, width int) {
	t.Helper()
	for line := range strings.Lines(text) {
		if ansi.StringWidth(strings.TrimSuffix(line, "\n")) > width {
			t.Errorf("wider than %d: %s", width, line)
		}
	}
}

func troubled() trial.Set {
	in := input("cheaper", trials("base", "ppppppppff", result.Known(0.01)), trials("down", "peeeeeeeee", result.Known(0.002)),
		trials("unpriced", "ffffffffff", result.Number{}))
	in.Simulated = true
	return in
}

func TestEveryFormatShowsErrorsUnknownsAndSimulation(t *testing.T) {
	report := reportOf(t, troubled())
	for format, text := range formats(t, report) {
		t.Run(format, func(t *testing.T) {
			mustSay(t, text, "1 passed, 0 failed, 9 errors", "503 down", "unknown", "cheaper (simulated")
		})
	}
	table := formats(t, report)["table"]
	mustSay(t, table, "(simulated, partial) "+report.Experiments[0].Summary, "unpriced 0.0%", "unadjusted", "rough")
	if strings.Index(table, "\ndown") < strings.Index(table, "\nunpriced") {
		t.Errorf("one pass in an outage ranks as 100%%:\n%s", table)
	}
}

func TestNoToolIsCalledUnusedOnADroppedVariantsFewTrials(t *testing.T) {
	report := reportOf(t, input("e", trials("base", "pppp", result.Known(1)), trials("other", "ffff", result.Known(1))))
	other := report.Experiments[0].Variant("other")
	other.UnusedTools = &result.UnusedTools{Shown: 2, Tools: []result.ToolTokens{{Tool: "s/rare", Tokens: 50}}}
	mustSay(t, formats(t, report)["table"], "other was shown 2 tools and never called 1")

	other.Dropped = &result.Drop{After: 4, Reason: "it passed 0 of 4"}
	if table := formats(t, report)["table"]; strings.Contains(table, "never called") {
		t.Errorf("a dropped variant is advised to lose a tool:\n%s", table)
	}
}

func TestColorAddsNothingButColor(t *testing.T) {
	report := reportOf(t, troubled())
	colored := output(t, func(w io.Writer) error { return Table(w, report, Options{Width: 80, Color: true}) })
	squeeze := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	if bare := formats(t, report)["table"]; squeeze(ansi.Strip(colored)) != squeeze(bare) || colored == bare {
		t.Errorf("with color:\n%s\nwithout:\n%s", colored, bare)
	}
	mustFit(t, colored, 80)
}

func TestLongNamesFitAndStayApart(t *testing.T) {
	long := strings.Repeat("模型-long", 12)
	report := reportOf(t, input("long", trials(long+"Ω"+long, "ppppppppff", result.Known(0.0000012)), trials(long+"Ψ"+long, "pppppfffee", result.Known(1234))))
	for _, width := range []int{20, 40, 80, 200} {
		text := output(t, func(w io.Writer) error { return Table(w, report, Options{Width: width}) })
		mustFit(t, text, width)
		table, _, _ := strings.Cut(text[strings.Index(text, "Trials:"):], "10 questions")
		mustSay(t, table, "Ω", "Ψ", "80.0%", "62.5%", "$1,234.00", "$0.0000012")
	}
}

func TestShortNames(t *testing.T) {
	e := &result.Experiment{Axes: []result.Axis{{Name: "model"}, {Name: "system"}}, Variants: []result.Variant{
		{Name: "model=a,system=x", Axes: map[string]string{"model": "a", "system": "x"}},
		{Name: "model=b,system=x", Axes: map[string]string{"model": "b", "system": "x"}},
	}}
	if got := shortNames(e, 10); got["model=b,system=x"] != "b, x" || shortNames(e, 16) != nil {
		t.Errorf("got %q", got)
	}
	e.Variants = append(e.Variants, result.Variant{Name: "model=a,system=x@main", Axes: e.Variants[0].Axes})
	if got := shortNames(e, 10); got != nil {
		t.Errorf("two variants share a name in %q", got)
	}
}

func TestUsersTextStaysText(t *testing.T) {
	in := input(hostile, trials(hostile, "ppppffffee", result.Known(1)), trials("b", "ffppppppff", result.Known(1)))
	for i := range in.Trials {
		in.Trials[i].Question += hostile
		in.Trials[i].Tools = []result.ToolCalls{{Tool: hostile, Calls: 1}}
	}
	contrast, err := analysis.Compare(mustSet(t, in), "", hostile, "b")
	if err != nil {
		t.Fatal(err)
	}
	all := formats(t, reportOf(t, in))
	all["contrast"] = output(t, func(w io.Writer) error { return Contrast(w, contrast, Options{}) })
	all["markdown contrast"] = output(t, func(w io.Writer) error { return ContrastMarkdown(w, contrast) })
	for format, text := range all {
		banned := []string{"\x1b", "\u202e"}
		if format != "junit" {
			banned = append(banned, "\n# Winner")
		}
		if strings.HasPrefix(format, "markdown") {
			banned = append(banned, "<img", "x&gt;|", "**b**", "[c](", "http://", "{{", "@team", "#12")
		}
		for _, raw := range banned {
			if strings.Contains(text, raw) {
				t.Errorf("%s has %q", format, raw)
			}
		}
		mustSay(t, text, "img src=x")
	}
	var parsed junitSuites
	if err := xml.Unmarshal([]byte(all["junit"]), &parsed); err != nil || parsed.Suites[0].Name != oneLine(hostile) {
		t.Errorf("JUnit reads back as %+v, %v", parsed, err)
	}
}

func TestMarkdownFitsInAComment(t *testing.T) {
	var groups [][]result.Trial
	for i := range 200 {
		groups = append(groups, trials(fmt.Sprint(strings.Repeat("v", 300), i), "pppppfffff", result.Known(1)))
	}
	in := input("many", groups...)
	in.Baseline = groups[199][0].Variant
	report := reportOf(t, in)
	one := output(t, func(w io.Writer) error { return Markdown(w, report) })
	mustSay(t, one, "more, in the JSON report", "v199` | 50.0%")
	for range 60 {
		report.Experiments = append(report.Experiments, report.Experiments[0])
	}
	many := output(t, func(w io.Writer) error { return Markdown(w, report) })
	mustSay(t, many, "does not fit in a comment")
	for _, text := range []string{one, many} {
		if len(text) > 65_536 || strings.Count(text, "<details>") != strings.Count(text, "</details>") {
			t.Errorf("%d bytes, ending %s", len(text), text[len(text)-200:])
		}
	}
}

func TestJUnitFollowsTheGates(t *testing.T) {
	e := result.Experiment{Name: "e", Gates: []result.GateResult{
		{Verdict: result.GatePass},
		{Verdict: result.GateFail},
		{Verdict: result.GateInconclusive},
		{Verdict: result.GateInconclusive, PassInconclusive: true},
		{Verdict: result.GateInconclusive, PassInconclusive: true, Incomplete: true},
		{Verdict: result.GateSkipped},
	}, Variants: []result.Variant{{Status: result.StatusComplete, Failed: 3}, {Status: result.StatusPartial, Missing: 1}}}
	var parsed junitSuites
	if err := xml.Unmarshal([]byte(formats(t, result.Report{Experiments: []result.Experiment{e}})["junit"]), &parsed); err != nil {
		t.Fatal(err)
	}
	if want := (junitCounts{Tests: 8, Failures: 2, Errors: 2, Skipped: 2}); parsed.junitCounts != want || parsed.Suites[0].junitCounts != want {
		t.Errorf("got %+v", parsed)
	}
}

func TestContrast(t *testing.T) {
	c, err := analysis.Compare(mustSet(t, input("e", trials("old", "ppppffffpp", result.Known(0.02)), trials("new", "fpppppffpp", result.Known(0.01)))), "", "old", "new")
	if err != nil {
		t.Fatal(err)
	}
	same := strings.Repeat("Be brief. ", 40)
	c.Fields = []result.FieldChange{{Field: "system", A: same + "Guess.", B: same + "Cite."}}
	text := output(t, func(w io.Writer) error { return Contrast(w, c, Options{Width: 80}) })
	mustFit(t, text, 80)
	mustSay(t, text, c.Summary, "pass rate 60.0% 70.0% +10.0", "cost $0.020000 $0.010000 -50.0%", "Guess.", "Cite.",
		"Worse on 1 question, 1 broken", "q0 1/1 0/1 broken", "Better on 2 questions, 2 fixed", "q4 0/1 1/1 fixed")
}

func TestHistory(t *testing.T) {
	rate := result.Estimate{Mean: result.Known(0.8), Low: result.Known(0.5), High: result.Known(0.999)}
	h := result.History{Experiment: "e", Simulated: true, Variants: []result.Trend{{Name: "v", Points: []result.Point{
		{Run: "20270104-101500", PassRate: rate, Trials: 1200, Status: result.StatusComplete},
		{Run: "20270105-101500", Trials: 9, Errors: 9, Status: result.StatusPartial},
	}}}}
	text := output(t, func(w io.Writer) error { return History(w, h, Options{Width: 80}) })
	mustFit(t, text, 80)
	mustSay(t, text, "(simulated)", "20270104-101500 1,200 80.0% 50-99.9% unknown", "9 unknown - unknown partial, 9 errors")
}

type closedWriter struct{}

func (closedWriter) Write([]byte) (int, error) { return 0, io.ErrClosedPipe }

func TestWriteErrorsAreReturned(t *testing.T) {
	report := reportOf(t, troubled())
	for _, err := range []error{Table(closedWriter{}, report, Options{}), Markdown(closedWriter{}, report), JUnit(closedWriter{}, report)} {
		if !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("got %v", err)
		}
	}
}

func mustSet(t testing.TB, draft trial.Set) *trial.Set {
	t.Helper()
	set, err := trial.NewSet(draft)
	if err != nil {
		t.Fatal(err)
	}
	return set
}
