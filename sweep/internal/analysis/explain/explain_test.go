package explain

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// A play is one made-up trial. It starts as a pass, with one good call.
type play struct {
	variant     string
	q           int
	luck        *rand.Rand
	answer      string
	stop        loop.StopReason
	calls       []loop.Call
	failed      []string
	formatAlone bool
}

func (p *play) fail()                 { p.failed = append(p.failed, "right") }
func (p *play) chance(x float64) bool { return p.luck.Float64() < x }

func (p *play) call(tool, arguments, failure string) {
	call := loop.Call{Server: "s", Tool: tool, Arguments: json.RawMessage(arguments), Result: failure}
	call.IsError = failure != ""
	p.calls = append(p.calls, call)
}

type world struct {
	set   *trial.Set
	plays []*play
	reads int
}

// newWorld has 3 repetitions, and tags question q with "t" and q%10. Only variant "full" is shown s/policy.
func newWorld(t *testing.T, seed uint64, questions int, variants []string, act func(*play)) *world {
	t.Helper()
	w := &world{}
	draft := trial.Set{Repetitions: 3, Transcripts: w}
	for q := range questions {
		draft.Questions = append(draft.Questions, fmt.Sprint("q", q))
		draft.Tags = append(draft.Tags, []string{"all", fmt.Sprint("t", q%10)})
	}
	luck := rand.New(rand.NewPCG(seed, 1))
	for _, name := range variants {
		series := trial.Series{Name: name, Definition: &loop.Definition{}, ToolTokens: map[string]int{"s/find": 1, "s/more": 1}}
		if name == "full" {
			series.ToolTokens["s/policy"] = 1
		}
		if name == "cutting" {
			series.Definition.MaxToolResult = 10
		}
		draft.Variants = append(draft.Variants, series)
		for i := range 3 * questions {
			p := &play{variant: name, q: i / 3, luck: luck, answer: fmt.Sprint(luck.Int()), stop: loop.StopAnswered}
			p.call("find", "1", "")
			act(p)
			w.plays = append(w.plays, p)
			draft.Trials = append(draft.Trials, p.trial(i%3+1))
		}
	}
	draft.FailedChecks = func(c trial.Cell) ([]string, bool) { return w.plays[c].failed, w.plays[c].formatAlone }
	draft.Grades = func(c trial.Cell, visit func(string, result.Outcome, float64)) {
		for _, check := range append([]string{"right"}, w.plays[c].failed...) {
			visit(check, "", 0)
		}
	}
	var err error
	if w.set, err = trial.NewSet(draft); err != nil {
		t.Fatal(err)
	}
	return w
}

func (p *play) trial(repetition int) result.Trial {
	t := result.Trial{Variant: p.variant, Question: fmt.Sprint("q", p.q), Repetition: repetition, StopReason: p.stop, Outcome: result.Pass}
	if len(p.failed) > 0 || p.stop.Short() {
		t.Outcome = result.Fail
	}
	t.ToolCalls = result.Known(float64(len(p.calls)))
	for _, call := range p.calls {
		i := slices.IndexFunc(t.Tools, func(c result.ToolCalls) bool { return c.Tool == toolName(&call) })
		if i < 0 {
			i = len(t.Tools)
			t.Tools = append(t.Tools, result.ToolCalls{Tool: toolName(&call)})
		}
		t.Tools[i].Calls++
		if call.IsError {
			t.Tools[i].Errors++
		}
	}
	return t
}

func (w *world) Record(c trial.Cell) (*result.Record, error) {
	w.reads++
	record := &result.Record{Trial: w.set.Trials[c], Answer: w.plays[c].answer}
	for _, call := range w.plays[c].calls {
		record.Steps = append(record.Steps, loop.Step{Kind: loop.StepTool, Call: &call})
	}
	return record, nil
}

func (w *world) Answers(cells []trial.Cell) ([]string, error) {
	return []string{w.plays[cells[0]].answer}, nil
}

func (w *world) group(t *testing.T, limits Limits) Grouping {
	t.Helper()
	grouping, err := New(w.set, limits).Group(Alone(&w.set.Variants[0]))
	if err != nil {
		t.Fatal(err)
	}
	return grouping
}

func causes(groups []result.FailureGroup) []string {
	var names []string
	for _, g := range groups {
		names = append(names, strings.TrimSpace(g.Kind+" "+g.Subject))
	}
	return names
}

// Each fault is planted in the trials of variant "cutting" alone.
var faults = map[string]func(*play){
	"format":                   func(p *play) { p.fail(); p.formatAlone = true },
	"tool_error s/more":        func(p *play) { p.call("more", "1", "locked"); p.answer = "I cannot say."; p.fail() },
	"unknown_tool guess":       func(p *play) { p.calls = append(p.calls, loop.Call{Tool: "guess", IsError: true}); p.fail() },
	"repeated_calls s/find":    func(p *play) { p.call("find", "1", ""); p.stop = loop.StopMaxIterations },
	"result_cut s/find":        func(p *play) { p.calls[0].CutFrom = 99; p.answer = "I cannot say."; p.fail() },
	"stop max_iterations":      func(p *play) { p.call("find", "2", ""); p.stop = loop.StopMaxIterations },
	"stop refusal":             func(p *play) { p.calls = nil; p.stop = loop.StopRefusal },
	"tool_not_called s/find":   func(p *play) { p.calls = nil; p.fail() },
	"empty_answer":             func(p *play) { p.answer = " "; p.fail() },
	"same_answer Ask a human.": func(p *play) { p.answer = "Ask a human."; p.fail() },
	"check polite":             func(p *play) { p.failed = []string{"polite"} },
	"tool_called s/stale":      func(p *play) { p.call("stale", "1", ""); p.fail() },
	"answer_pattern No … here": func(p *play) { p.answer = fmt.Sprintf("No B%d here", p.q); p.fail() },
}

func TestAnyThreePlantedFaultsAreTheTopThreeGroups(t *testing.T) {
	var names []string
	for name := range faults {
		names = append(names, name)
	}
	slices.Sort(names)
	for seed := range uint64(80) {
		var planted []string
		for _, i := range rand.New(rand.NewPCG(seed, 2)).Perm(len(names))[:3] {
			planted = append(planted, names[i])
		}
		w := newWorld(t, seed, 70, []string{"cutting", "other"}, func(p *play) {
			if p.chance(0.3) {
				p.call("flaky", "1", "try again") // harmless
			}
			switch third := p.q / 10; {
			case third < 3 && p.variant == "cutting":
				faults[planted[third]](p)
			case p.chance(0.05):
				p.fail()
			}
		})
		grouping := w.group(t, Thorough)
		got := causes(grouping.Failures.Groups)
		if !slices.Equal(slices.Sorted(slices.Values(got[:min(len(got), 3)])), slices.Sorted(slices.Values(planted))) {
			t.Errorf("seed %d: planted %q, found %q", seed, planted, got)
		}
		all := slices.Concat(grouping.Cells...)
		slices.Sort(all)
		if len(all) != grouping.Failures.Failed || len(slices.Compact(all)) != len(all) {
			t.Errorf("seed %d: the groups do not hold each failure once", seed)
		}
	}
}

func TestFailuresByChanceAreRarelyGivenACause(t *testing.T) {
	explained := 0
	for seed := range uint64(100) {
		difficulty := rand.New(rand.NewPCG(seed, 3)).Perm(60)
		w := newWorld(t, seed, 60, []string{"a"}, func(p *play) {
			if p.chance(0.3) {
				p.call("flaky", "1", "try again")
			}
			if p.chance(0.5) {
				p.call("more", "1", "")
			}
			if p.chance(float64(difficulty[p.q]) / 100) {
				p.fail()
			}
		})
		if groups := w.group(t, Thorough).Failures.Groups; len(groups) > 0 {
			explained++
			t.Log(causes(groups))
		}
	}
	if explained > 5 {
		t.Errorf("%d of 100 runs of pure noise had a group", explained)
	}
}

func TestManyFailingTagsDoNotHideEachOther(t *testing.T) {
	w := newWorld(t, 1, 50, []string{"a"}, func(p *play) {
		if p.q%10 < 8 {
			p.fail()
		}
	})
	if f := w.group(t, Thorough).Failures; len(f.Groups) != 8 || f.Groups[0].Kind != "tag" || f.Unexplained != nil {
		t.Errorf("got %q", causes(f.Groups))
	}
}

func TestAnAgentThatAlwaysPicksOneOption(t *testing.T) {
	w := newWorld(t, 1, 40, []string{"a"}, func(p *play) {
		p.answer = "B"
		if p.q >= 10 {
			p.fail()
		}
	})
	if got := causes(w.group(t, Thorough).Failures.Groups); !slices.Equal(got, []string{"same_answer B"}) {
		t.Errorf("got %q", got)
	}
}

func lackingPolicy(p *play) {
	switch {
	case p.q%10 < 3 && p.variant == "full":
		p.call("policy", "1", "")
	case p.q%10 < 3:
		p.calls = nil
		p.answer = "I don't know."
		p.fail()
	case p.q == 5 && p.variant == "full":
		p.stop = loop.StopTimeout
	}
}

func TestTwoVariantsShowWhichCausesChanged(t *testing.T) {
	w := newWorld(t, 1, 50, []string{"lean", "full"}, lackingPolicy)
	explanation, err := Explain(w.set, []Subject{Alone(&w.set.Variants[0]), Alone(&w.set.Variants[1])}, true)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, c := range explanation.Changes {
		got = append(got, fmt.Sprintf("%s %s %.2f %.2f %s %t", c.Kind, c.Subject, c.A, c.B, c.Direction, c.Clear))
	}
	want := []string{"tool_not_shown s/policy 0.30 0.00 shrank true", "stop timeout 0.00 0.02 grew false"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	if tags := explanation.Variants[0].Groups[0].Tags; !slices.Equal(tags, []string{"t0", "t1", "t2"}) {
		t.Errorf("tags %q", tags)
	}
}

func TestALargeRunIsSampled(t *testing.T) {
	w := newWorld(t, 1, 3000, []string{"lean", "full"}, func(p *play) {
		lackingPolicy(p)
		if p.q%10 == 9 {
			p.stop = loop.StopTimeout
		}
	})
	f := w.group(t, Limits{Trials: 900, Transcripts: 3}).Failures
	if f.Failed != 3600 || f.Examined != 900 || len(f.Groups) != 2 || math.Abs(f.Groups[0].Share-0.75) > 0.07 || w.reads > 2 {
		t.Errorf("after %d reads: %+v", w.reads, f)
	}
}

func TestNothingIsReadOfAVariantWithNoFailure(t *testing.T) {
	w := newWorld(t, 1, 10, []string{"a"}, func(*play) {})
	w.plays = nil // so that any reading panics
	if f := w.group(t, Thorough).Failures; f.Passed != 30 || len(f.Groups) > 0 || f.Unexplained != nil {
		t.Errorf("got %+v", f)
	}
}
