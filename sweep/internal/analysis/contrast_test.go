package analysis

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

func mustCompare(t *testing.T, in input, a, b string) result.Contrast {
	t.Helper()
	c, err := in.compare(a, b)
	if err != nil {
		t.Fatal(err)
	}
	checkWellFormed(t, c)
	return c
}

func TestSentences(t *testing.T) {
	for _, c := range []struct {
		before, after string
		ratio         float64
		want          string
	}{
		{times(99, "P") + "F", times(100, "P"), 0.66, "v2 answers as well as v1 (+1 point, -3 to +5) for 34% less (32 to 36%)."},
		{times(20, "P"), times(10, "P F"), 1.5, "v2 answers worse than v1 (-50 points, -73 to -18) for 50% more (roughly 38 to 63%)."},
		{times(10, "P F"), times(20, "P"), 10, "v2 answers better than v1 (+50 points, +18 to +73) for 10.0 times the cost (roughly 9.2 to 10.8)."},
		{times(20, "P"), times(20, "P"), 1, "v2 is not shown to answer better or worse than v1 (0 points, -17 to +17) with no clear change in cost (roughly 0%, -8 to +8%)."},
	} {
		in := inputOf(trialsOf("v1", 1, c.before), trialsOf("v2", 1, c.after))
		for i := len(in.Trials) / 2; i < len(in.Trials); i++ {
			in.Trials[i].CostUSD = result.Known(c.ratio * []float64{0.85, 1.15}[i%2])
		}
		equal(t, "summary", mustCompare(t, in, "v1", "v2").Summary, c.want)
	}
}

func TestCompareListsQuestions(t *testing.T) {
	in := inputOf(trialsOf("other", 1, "PP"), trialsOf("a", 1, "PF PP FF PP PP"), trialsOf("b", 1, "PP FF PP PF PP"))
	in.Variants = []trial.Series{{Name: "other"}, {Name: "a"}, {Name: "b", Aliases: []trial.Alias{{Name: "twin"}}}}
	c := mustCompare(t, in, "a", "twin")
	equal(t, "names", c.Against+c.Variant+c.A.Name+c.B.Name, "abab")
	equal(t, "broken and fixed", fmt.Sprint(c.Broken.IDs, c.Fixed.IDs), "[q2] [q3]")
	equal(t, "changes", fmt.Sprint(c.Changes), "[{q2 2 2 0 2 1 0} {q4 2 2 1 2 1 0.5} {q1 1 2 2 2 0.5 1} {q3 0 2 2 2 0 1}]")
	equal(t, "adjusted p", c.PassRate.PAdjusted, c.PassRate.P)
	equal(t, "warnings, with no word of the other variant", len(c.Warnings), 0)
	for want, names := range map[string][2]string{
		`did you mean "other"`: {"a", "ohter"}, `Choose one of`: {"zzzzzzzz", "b"}, "the same variant": {"b", "twin"},
	} {
		_, err := in.compare(names[0], names[1])
		mentions(t, want, fmt.Sprint(err))
	}
}

func TestCompareListsFields(t *testing.T) {
	long := strings.Repeat("é", 9000)
	a := loop.Definition{
		Model: loop.Model{Name: "m", ID: "one", APIKey: "canary-plum-71"}, System: long + "<a>", Loop: "sequential",
		Servers: []loop.Server{{Name: "files", Command: []string{"x"}, Env: map[string]string{"KEY": "canary-plum-71"}}},
	}
	b := loop.Definition{
		Model: loop.Model{Name: "m", ID: "two"}, System: long + "<b>", Temperature: new(0.0), MaxIterations: 4, AllowTools: []string{},
		Servers: []loop.Server{{Name: "files", Command: []string{"y"}}, {Name: "web", URL: "http://127.0.0.1"}},
	}
	in := inputOf(trialsOf("a", 1, "P"), trialsOf("b", 1, "P"))
	in.Variants = []trial.Series{{Name: "a", Definition: &a}, {Name: "b", Definition: &b}}
	context := "…" + strings.Repeat("é", 399)
	want := []result.FieldChange{
		{Field: "allow_tools", A: "unset", B: "[]"},
		{Field: "max_iterations", A: "10", B: "4"},
		{Field: "model.api_key", A: "(not shown)", B: "unset"},
		{Field: "model.id", A: "one", B: "two"},
		{Field: "server.files.command", A: `["x"]`, B: `["y"]`},
		{Field: "server.files.env", A: "(not shown)", B: "unset"},
		{Field: "servers", A: "files", B: "files+web"},
		{Field: "system", A: context + "<a>", B: context + "<b>"},
		{Field: "temperature", A: "unset", B: "0"},
	}
	if diff := cmp.Diff(want, mustCompare(t, in, "a", "b").Fields); diff != "" {
		t.Error(diff)
	}
	fromFile := mustCompare(t, inputOf(trialsOf("x=1,y=1", 1, "P"), trialsOf("x=1,y=2", 1, "P")), "x=1,y=1", "x=1,y=2")
	equal(t, "fields of a file's variants", fmt.Sprint(fromFile.Fields), "[{y 1 2}]")
}

func TestSettle(t *testing.T) {
	before, after := times(17, "PP")+times(3, "FF"), times(16, "PP")+"FF "+times(3, "PP")
	s := mustCompare(t, inputOf(trialsOf("a", 0.01, before), trialsOf("b", 0.02, after)), "a", "b").Settle
	// var(d) is 0.2, so 181 questions are the fewest with 0.1 ≥ 1/Q + 2.8·√((0.2+1/Q)/Q).
	equal(t, "summary", s.Summary, "To detect a difference of 10 points four times in five would take about "+
		"161 more questions ($9.66); more repetitions alone would not do. "+
		"Fix the size first and look once, or set stop_early: adding more until a verdict appears gives false ones.")

	noisy := inputOf(trialsOf("a", 0.01, times(25, "PF PF PP FF PF")), trialsOf("b", 0.01, times(25, "PP FF PP PP PF")))
	noisy.Scope, noisy.Trials = result.ScopeSuite, append(noisy.Trials[:20:20], noisy.Trials[250:270]...)
	s = mustCompare(t, noisy, "a", "b").Settle
	if s.MoreRepetitions == 0 {
		t.Fatalf("repetitions are the evidence about a suite, but: %s", s.Summary)
	}
	near(t, "cost of the repetitions", s.RepetitionsCostUSD, float64(s.MoreRepetitions)*10*0.02, 1e-9)

	decided := mustCompare(t, inputOf(trialsOf("a", 1, times(20, "P")), trialsOf("b", 1, times(20, "F"))), "a", "b")
	equal(t, "what would settle a decided result", decided.Settle, nil)
}
