package race

import (
	"fmt"
	"math"
	"slices"

	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// A finished is a complete grid of results, to race over again.
type finished struct {
	set     *trial.Set
	measure trial.Measurement // what the goal minimizes

	bill         float64
	rates, costs []float64 // each variant's means
}

func newFinished(set *trial.Set, minimize string) (*finished, error) {
	measure, known := trial.MeasurementNamed(minimize)
	if !known {
		return nil, fmt.Errorf("cannot minimize %q: name a measurement, such as cost_usd", minimize)
	}
	if err := set.CheckQuality(); err != nil {
		return nil, err
	}
	trials, repetitions := 0, set.Repetitions
	for _, t := range set.All() {
		trials++
		repetitions = max(repetitions, t.Repetition)
	}
	// In floats, as a stray repetition number can be huge.
	cells := float64(len(set.Variants)) * float64(len(set.Questions)) * float64(repetitions)
	if cells != float64(trials) {
		return nil, fmt.Errorf("replay needs a complete grid, but there are %d trials where %d variants, "+
			"%d questions and %d repetitions make %.0f: finish the run, without racing",
			trials, len(set.Variants), len(set.Questions), repetitions, cells)
	}
	for _, t := range set.All() {
		if err := usable(t, measure); err != nil {
			return nil, err
		}
	}
	f := &finished{set: set, measure: measure}
	f.total()
	return f, nil
}

func (f *finished) trial(c Cell) *result.Trial {
	return &f.set.Trials[f.set.Variants[c.Variant].Of(c.Question)[c.Repetition]]
}

func usable(t *result.Trial, measure trial.Measurement) error {
	switch {
	case t.Repetition < 1:
		return fmt.Errorf("%s is out of range: repetitions count from 1", describe(t))
	case !trial.IsGraded(t):
		return fmt.Errorf("replay needs a complete grid, but %s ended in error: apply again to retry it", describe(t))
	case !(t.CostUSD.Float() >= 0):
		return fmt.Errorf("replay needs every trial's cost, but %s has none: "+
			"give its model a price, or the file a cost_usd column", describe(t))
	case !(measure.Of(t) >= 0):
		return fmt.Errorf("replay needs every trial's %s, but %s has none: minimize another measurement",
			measure.Name, describe(t))
	}
	return nil
}

func describe(t *result.Trial) string {
	return fmt.Sprintf("repetition %d of question %q for variant %q", t.Repetition, t.Question, t.Variant)
}

func (f *finished) total() {
	for v := range f.set.Variants {
		variant := &f.set.Variants[v]
		var cost, quality float64
		for _, cell := range variant.Cells() {
			f.bill += trial.Billed(&f.set.Trials[cell])
			quality += f.set.Quality.Of(&f.set.Trials[cell])
			cost += f.measure.Of(&f.set.Trials[cell])
		}
		f.rates = append(f.rates, quality/float64(len(variant.Cells())))
		f.costs = append(f.costs, cost/float64(len(variant.Cells())))
	}
}

// answer is the winner or the front, by means, among the variants that are in.
func (f *finished) answer(config Config, in func(variant int) bool) []int {
	if config.Pareto {
		return f.front(f.field(in))
	}
	return f.winner(config.Goal, f.field(in))
}

func (f *finished) field(in func(variant int) bool) (variants []int) {
	for v := range f.set.Variants {
		if in(v) {
			variants = append(variants, v)
		}
	}
	return variants
}

// bar is the quality that meets the goal.
func (f *finished) bar(goal result.Goal, field []int) float64 {
	bar := math.Inf(-1)
	if goal.AtLeast != nil {
		bar = *goal.AtLeast
	}
	if goal.Within != nil {
		for _, v := range field {
			bar = max(bar, f.rates[v]-*goal.Within)
		}
	}
	return bar
}

func (f *finished) winner(goal result.Goal, field []int) []int {
	bar := f.bar(goal, field)
	var winner []int
	for _, v := range field {
		if f.rates[v] >= bar-tolerance && (winner == nil || f.beats(v, winner[0])) {
			winner = []int{v}
		}
	}
	return winner
}

func (f *finished) front(field []int) []int {
	var front []int
	for _, v := range field {
		if !slices.ContainsFunc(field, func(u int) bool { return f.dominates(u, v) }) {
			front = append(front, v)
		}
	}
	return front
}

// beats reports whether u is cheaper than v, or as cheap and passes more.
func (f *finished) beats(u, v int) bool {
	if math.Abs(f.costs[u]-f.costs[v]) > tolerance*f.costs[v] {
		return f.costs[u] < f.costs[v]
	}
	return f.rates[u] > f.rates[v]
}

func (f *finished) dominates(u, v int) bool { return f.rates[u] >= f.rates[v] && f.beats(u, v) }

func (f *finished) namesOf(variants []int) []string {
	names := make([]string, len(variants))
	for i, v := range variants {
		names[i] = f.set.Variants[v].Name
	}
	return names
}

// OutcomeOf is what a race needs to know of a trial.
func OutcomeOf(t *result.Trial, quality trial.Quality, minimized trial.Measurement) Outcome {
	value := quality.Of(t)
	return Outcome{Pass: value == 1, Part: value, Cost: minimized.Of(t), Error: !trial.IsGraded(t)}
}
