package html

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/analysis"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// regression is a run of two variants against their older selves, on questions that have no ids.
// max_iterations=10 breaks the returns, and max_iterations=1 has an error with a long cause.
func regression(t testing.TB, query analysis.Query) Experiment {
	t.Helper()
	const (
		before = "You answer questions about orders.\nAlways look the order up first.\nBe brief.\nBe kind."
		after  = "You answer questions about orders.\nNever look the order up first.\nBe kind.\nBe brief."
	)
	in := trial.Set{
		Name: "regression", Run: "20270104-101500", Baseline: "max_iterations=1@main", Repetitions: 3,
		Gates: []result.Gate{{Name: "nothing_broke", MaxBroken: new(0)}},
	}
	for q := range 12 {
		in.Questions = append(in.Questions, fmt.Sprintf("%012x", 0xabc000+q))
		in.Prompts = append(in.Prompts, fmt.Sprintf("Where is parcel %d?", q))
		in.Tags = append(in.Tags, []string{"delivery"})
		in.Rubrics = append(in.Rubrics, []trial.Rubric{{Check: "judge", Rubric: "Gives the delivery date."}})
		if q >= 1 && q <= 3 {
			in.Prompts[q] = fmt.Sprintf("Can I return lamp %d?", q)
			in.Tags[q] = []string{"returns"}
		}
	}
	for _, v := range []struct {
		name, against, system string
		cost                  float64
		outcomes              []string // of the first questions; the rest pass
	}{
		{"max_iterations=1@main", "", before, 0.004, []string{"fff", "fpp"}},
		{"max_iterations=10@main", "", before, 0.004, []string{"fff", "fpp", "ppp", "ppp", "ppf"}},
		{"max_iterations=1", "max_iterations=1@main", before, 0.004, []string{"fff", "fpp", "ppe"}},
		{"max_iterations=10", "max_iterations=10@main", after, 0.001, []string{"fff", "fff", "fff", "fff", "ppf"}},
	} {
		in.Variants = append(in.Variants, trial.Series{
			Name: v.name, Against: v.against, Reference: v.against == "", Definition: &loop.Definition{System: v.system},
		})
		outcomes := slices.Concat(v.outcomes, slices.Repeat([]string{"ppp"}, 12-len(v.outcomes)))
		for q, initials := range outcomes {
			for r, initial := range initials {
				one := result.Trial{Variant: v.name, Question: in.Questions[q], Repetition: r + 1}
				in.Trials = append(in.Trials, ended(one, initial, q == 3, v.cost*(1+float64(q)/10)))
			}
		}
	}
	set := mustSet(t, in)
	set.Transcripts = &madeUp{set: set}
	set.Grades = func(cell trial.Cell, visit func(string, result.Outcome, float64)) {
		if one := &set.Trials[cell]; one.StopReason == loop.StopAnswered {
			visit("judge", one.Outcome, trial.ByPassRate.Of(one))
		}
	}
	report, err := analysis.Report(set, query)
	if err != nil {
		t.Fatal(err)
	}
	return Experiment{Report: &report, Set: set}
}

func ended(one result.Trial, initial rune, atLimit bool, cost float64) result.Trial {
	one.Outcome = map[rune]result.Outcome{'p': result.Pass, 'f': result.Fail, 'e': result.Error}[initial]
	one.StopReason = loop.StopAnswered
	switch {
	case initial == 'e':
		one.StopReason = ""
		one.Error = "the provider refused the request: " + strings.Repeat("overloaded_", 12)
	case initial == 'f' && atLimit:
		one.StopReason = loop.StopMaxIterations
	}
	one.CostUSD = result.Known(cost)
	one.DurationMS = result.Known(1250)
	one.InputTokens = result.Known(21650)
	one.OutputTokens = result.Known(1085)
	one.ToolCalls = result.Known(2)
	return one
}

func TestThePageIsAboutTheChangeAndNeverItsCounterpart(t *testing.T) {
	for name, c := range map[string]struct {
		query analysis.Query
		want  string
	}{
		"the one that fails a gate": {analysis.Query{}, "max_iterations=10"},
		"the winner":                {analysis.Query{AtLeast: new(0.8)}, "max_iterations=1"},
	} {
		if got := featured(regression(t, c.query).Report); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
	report := regression(t, analysis.Query{}).Report
	report.Gates = nil
	report.Variants = slices.DeleteFunc(report.Variants, func(v result.Variant) bool { return v.Name == "max_iterations=1" })
	if got := featured(report); got != "max_iterations=10" {
		t.Errorf("with no gate: got %s", got)
	}
}

func TestAPageWithLittleRoomKeepsBothSidesOfWhatBroke(t *testing.T) {
	most := fileLimits
	most.transcriptCount = 2
	s, err := newSection(regression(t, analysis.Query{}), most)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, r := range recordsOf(t, s) {
		got = append(got, fmt.Sprint(r.Variant, " ", r.Question, " ", r.Outcome))
	}
	want := []string{"max_iterations=10 000000abc002 fail", "max_iterations=10@main 000000abc002 pass"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestPromptsThatAManifestLacksComeFromTranscripts(t *testing.T) {
	e := regression(t, analysis.Query{})
	e.Set.Prompts = e.Set.Prompts[:1]
	s := dataOf(t, written(t, e)).Experiments[0]
	if got := s.Wording.Prompts[:2]; !slices.Equal(got, []string{"Where is parcel 0?", "Where is 000000abc001?"}) {
		t.Errorf("got %q", got)
	}
}
