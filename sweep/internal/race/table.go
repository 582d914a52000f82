package race

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/sweep/sweep/sweep/internal/analysis"
	"github.com/sweep/sweep/sweep/result"
)

// A table is a complete grid of results.
type table struct {
	names    []string
	grid     shape
	outcomes []Outcome // by index
	dollars  []float64 // likewise: all that the trial was billed, the judge included

	bill         float64
	rates, costs []float64 // each variant's means
}

func (t *table) index(c Cell) int {
	return (c.Variant*t.grid.questions+c.Question)*t.grid.repetitions + c.Repetition
}

func newTable(in analysis.Input, minimize string) (*table, error) {
	measure := slices.Index(result.MeasurementNames(), minimize)
	if measure < 0 {
		return nil, fmt.Errorf("cannot minimize %q: name a measurement, such as cost_usd", minimize)
	}
	if len(in.Trials) == 0 {
		return nil, errors.New("there are no trials to replay: give the results of a finished run")
	}
	variants, questions, repetitions := dimensions(in)
	t := &table{names: variants.names, grid: shape{len(questions.names), repetitions}}
	// Checked in floats and before allocating, as a stray repetition number can be huge.
	if cells := float64(len(t.names)) * float64(t.grid.questions) * float64(repetitions); cells != float64(len(in.Trials)) {
		return nil, fmt.Errorf("replay needs a complete grid, but there are %d trials where %d variants, %d questions and %d repetitions make %.0f: finish the run, without racing",
			len(in.Trials), len(t.names), t.grid.questions, repetitions, cells)
	}
	t.outcomes, t.dollars = make([]Outcome, len(in.Trials)), make([]float64, len(in.Trials))
	filled := make([]bool, len(in.Trials))
	for i := range in.Trials {
		trial := &in.Trials[i]
		if err := usable(trial, measure); err != nil {
			return nil, err
		}
		at := t.index(Cell{variants.indexes[trial.Variant], questions.indexes[trial.Question], trial.Repetition - 1})
		if filled[at] {
			return nil, fmt.Errorf("replay needs each trial once, but %s is there twice: number its repetitions", describe(trial))
		}
		filled[at] = true
		t.outcomes[at] = Outcome{Pass: trial.Outcome == result.Pass, Cost: trial.All()[measure].Float()}
		t.dollars[at] = trial.CostUSD.Float()
		if trial.JudgeCostUSD.IsKnown() {
			t.dollars[at] += trial.JudgeCostUSD.Float()
		}
	}
	t.total()
	return t, nil
}

// A roll numbers names in the order that it meets them.
type roll struct {
	names   []string
	indexes map[string]int
}

func (r *roll) add(name string) {
	if _, ok := r.indexes[name]; !ok {
		r.indexes[name] = len(r.names)
		r.names = append(r.names, name)
	}
}

func dimensions(in analysis.Input) (variants, questions roll, repetitions int) {
	variants.indexes, questions.indexes, repetitions = map[string]int{}, map[string]int{}, max(in.Repetitions, 1)
	for _, v := range in.Variants {
		variants.add(v.Name)
	}
	for _, q := range in.Questions {
		questions.add(q)
	}
	for i := range in.Trials {
		variants.add(in.Trials[i].Variant)
		questions.add(in.Trials[i].Question)
		repetitions = max(repetitions, in.Trials[i].Repetition)
	}
	return variants, questions, repetitions
}

func usable(trial *result.Trial, measure int) error {
	switch {
	case trial.Repetition < 1:
		return fmt.Errorf("%s is out of range: repetitions count from 1", describe(trial))
	case trial.Outcome != result.Pass && trial.Outcome != result.Fail:
		return fmt.Errorf("replay needs a complete grid, but %s ended in error: apply again to retry it", describe(trial))
	case !(trial.CostUSD.Float() >= 0):
		return fmt.Errorf("replay needs every trial's cost, but %s has none: give its model a price, or the file a cost_usd column", describe(trial))
	case !(trial.All()[measure].Float() >= 0):
		return fmt.Errorf("replay needs every trial's %s, but %s has none: minimize another measurement", result.MeasurementNames()[measure], describe(trial))
	}
	return nil
}

func describe(trial *result.Trial) string {
	return fmt.Sprintf("repetition %d of question %q for variant %q", trial.Repetition, trial.Question, trial.Variant)
}

func (t *table) total() {
	cells := t.grid.cells()
	t.rates, t.costs = make([]float64, len(t.names)), make([]float64, len(t.names))
	for at, outcome := range t.outcomes {
		t.bill += t.dollars[at]
		t.costs[at/cells] += outcome.Cost
		if outcome.Pass {
			t.rates[at/cells]++
		}
	}
	for v := range t.names {
		t.rates[v] /= float64(cells)
		t.costs[v] /= float64(cells)
	}
}

// answer is the winner or the front, by means, among the variants that are in.
func (t *table) answer(config Config, in func(variant int) bool) []int {
	var field []int
	for v := range t.names {
		if in(v) {
			field = append(field, v)
		}
	}
	if config.Pareto {
		return t.front(field)
	}
	return t.winner(config.Goal, field)
}

func (t *table) winner(goal result.Goal, field []int) []int {
	bar := math.Inf(-1)
	if goal.AtLeast != nil {
		bar = *goal.AtLeast
	}
	if goal.Within != nil {
		for _, v := range field {
			bar = max(bar, t.rates[v]-*goal.Within)
		}
	}
	var winner []int
	for _, v := range field {
		if t.rates[v] >= bar-tolerance && (winner == nil || t.beats(v, winner[0])) {
			winner = []int{v}
		}
	}
	return winner
}

func (t *table) front(field []int) []int {
	var front []int
	for _, v := range field {
		if !slices.ContainsFunc(field, func(u int) bool { return t.dominates(u, v) }) {
			front = append(front, v)
		}
	}
	return front
}

// beats reports whether u is cheaper than v, or as cheap and passes more.
func (t *table) beats(u, v int) bool {
	if math.Abs(t.costs[u]-t.costs[v]) > tolerance*t.costs[v] {
		return t.costs[u] < t.costs[v]
	}
	return t.rates[u] > t.rates[v]
}

func (t *table) dominates(u, v int) bool { return t.rates[u] >= t.rates[v] && t.beats(u, v) }

func (t *table) namesOf(variants []int) []string {
	names := make([]string, len(variants))
	for i, v := range variants {
		names[i] = t.names[v]
	}
	return names
}
