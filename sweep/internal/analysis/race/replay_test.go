package race

import (
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

func (t *table) trial(c Cell) result.Trial {
	outcome := t.outcomes[t.index(c)]
	trial := result.Trial{Variant: t.names[c.Variant], Question: strconv.Itoa(c.Question), Repetition: c.Repetition + 1, Outcome: result.Fail}
	if outcome.Pass {
		trial.Outcome = result.Pass
	}
	trial.CostUSD = result.Known(outcome.Cost)
	return trial
}

func (t *table) input() trial.Set {
	var in trial.Set
	for at := range t.outcomes {
		cell := at % t.grid.cells()
		in.Trials = append(in.Trials, t.trial(Cell{at / t.grid.cells(), cell / t.grid.repetitions, cell % t.grid.repetitions}))
	}
	return in
}

func TestReplayJSON(t *testing.T) {
	summary, err := replayDraft(ladder.input(), ReplayOptions{Goal: atLeast(0.6), Shuffles: 5})
	if err != nil {
		t.Fatal(err)
	}
	text, err := json.Marshal(summary)
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{`{"format":1,"shuffles":5,"agreement":1,"trial_share":0.`, `"cost_share":0.`, `"winner":"v1","chosen":[{"variants":["v1"],"shuffles":5}],"simulated":false}`} {
		if !strings.Contains(string(text), want) {
			t.Errorf("%s lacks %s", text, want)
		}
	}
}

func TestReplayCountsAllThatARunWouldPay(t *testing.T) {
	summary, err := replayDraft(ladder.input(), ReplayOptions{Goal: atLeast(0.6), Shuffles: 1, Baseline: "v3"})
	if err != nil {
		t.Fatal(err)
	}
	config := ladder.config(atLeast(0.6), 0)
	config.Baseline = 3
	paid := 0.0
	ladder.play(config, func(_ Cell, outcome *Outcome) { paid += outcome.Cost })
	finishing := (ladder.costs[1] + ladder.costs[3]) * 300
	if math.Abs(summary.CostShare-paid/ladder.bill) > 1e-9 || paid <= finishing {
		t.Errorf("the share is %v, but the run paid %v of %v, with %v for the winner and the baseline", summary.CostShare, paid, ladder.bill, finishing)
	}
}

func TestReplayOfTheFrontAndOfNoWinner(t *testing.T) {
	front, err := replayDraft(ladder.input(), ReplayOptions{Pareto: true, Shuffles: 5})
	if err != nil || !slices.Equal(front.Front, []string{"v0", "v1", "v2"}) || front.Agreement != 1 {
		t.Errorf("got %+v, %v", front, err)
	}
	none, err := replayDraft(ladder.input(), ReplayOptions{Goal: atLeast(0.99), Shuffles: 5})
	if err != nil || none.Winner != "" || none.Agreement != 1 {
		t.Errorf("got %+v, %v", none, err)
	}
}

func TestReplayRefuses(t *testing.T) {
	for want, spoil := range map[string]func(*trial.Set, *ReplayOptions){
		"no trials":          func(in *trial.Set, _ *ReplayOptions) { in.Trials = nil },
		"there are 1199":     func(in *trial.Set, _ *ReplayOptions) { in.Trials = in.Trials[1:] },
		"complete grid":      func(in *trial.Set, _ *ReplayOptions) { in.Trials[0].Repetition = math.MaxInt },
		"count from 1":       func(in *trial.Set, _ *ReplayOptions) { in.Trials[0].Repetition = 0 },
		"twice":              func(in *trial.Set, _ *ReplayOptions) { in.Trials[0] = in.Trials[1] },
		"ended in error":     func(in *trial.Set, _ *ReplayOptions) { in.Trials[0].Outcome = result.Error },
		"every trial's cost": func(in *trial.Set, _ *ReplayOptions) { in.Trials[0].CostUSD = result.Number{} },
		"duration_ms, but":   func(_ *trial.Set, o *ReplayOptions) { o.Goal.Minimize = "duration_ms" },
		"cannot minimize":    func(_ *trial.Set, o *ReplayOptions) { o.Goal.Minimize = "fun" },
		"no goal":            func(_ *trial.Set, o *ReplayOptions) { o.Goal = result.Goal{} },
		"between 0 and 1":    func(_ *trial.Set, o *ReplayOptions) { o.Goal = within(5) },
		"with where":         func(_ *trial.Set, o *ReplayOptions) { o.Goal.Where = "true" },
		"-1 shuffles":        func(_ *trial.Set, o *ReplayOptions) { o.Shuffles = -1 },
		`variant "nobody"`:   func(_ *trial.Set, o *ReplayOptions) { o.Baseline = "nobody" },
	} {
		in, options := ladder.input(), ReplayOptions{Goal: within(0.1), Shuffles: 1}
		spoil(&in, &options)
		if _, err := replayDraft(in, options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

// A real run has a baseline, by default the first variant, and pays for all of it.
func TestReplayOfHumanEval(t *testing.T) {
	in := humanEval(t)
	for _, c := range []struct {
		goal   result.Goal
		winner string
		atMost float64
	}{
		{within(0.05), "zeroshot/gpt-4-turbo", 0.45},
		{atLeast(0.8), "warming/gpt-3.5-0613", 0.03},
	} {
		s, err := replayDraft(in, ReplayOptions{Goal: c.goal, Baseline: in.Trials[0].Variant})
		if err != nil {
			t.Fatal(err)
		}
		t.Logf("agreement %.1f%%, dollars %.1f%%", 100*s.Agreement, 100*s.CostShare)
		if s.Shuffles != 200 || string(s.Winner) != c.winner || s.Agreement < 0.95 || s.CostShare > c.atMost {
			t.Errorf("got %+v, want %s for at most %v of the dollars", s, c.winner, c.atMost)
		}
	}
}
