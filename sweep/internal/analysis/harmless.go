package analysis

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/sweep/sweep/stats"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// A rehearsal imagines runs in which a variant and its baseline are the same agent.
type rehearsal struct {
	design
	random *rand.Rand
	cells  []trial.Tally
	// The beta distribution of questions' pass rates, as imaginary passes and failures.
	passes, failures float64
	costs            [][]float64 // of the questions with two or more trials of known cost
}

// harmlessPass returns the chance that a change that does nothing passes a gate, or NaN if the evidence cannot tell.
func (e evidence) harmlessPass(rule result.Gate, d design) float64 {
	r := rehearsal{design: d, random: rand.New(rand.NewPCG(1, 0)), cells: e.cells()}
	if rule.MaxCostIncrease != nil {
		r.costs = e.repeatedCosts()
	}
	if len(r.cells) == 0 || d.questions == 0 || rule.MaxCostIncrease != nil && len(r.costs) < min(minEvidence, d.questions) {
		return math.NaN()
	}
	r.fit()
	// Fewer runs of a large design keep a plan quick, and its chance is seldom far from 0 or 1.
	runs := min(max(1_000_000/(d.questions*d.repetitions), 20), 1000)
	passed := 0
	for range runs {
		if r.passesQuality(rule) && (rule.MaxCostIncrease == nil || r.passesCost(*rule.MaxCostIncrease)) {
			passed++
		}
	}
	return float64(passed) / float64(runs)
}

func (e evidence) repeatedCosts() (costs [][]float64) {
	for _, s := range e.series {
		for q := range s.Tallies {
			if values := s.view(costUSD).appendValues(nil, q); len(values) >= 2 && !slices.ContainsFunc(values, math.IsNaN) {
				costs = append(costs, values)
			}
		}
	}
	return costs
}

// fit matches the beta distribution to the mean pass rate and to how alike a
// question's repetitions are. Without repetitions it takes a correlation of a half.
func (r *rehearsal) fit() {
	rate := 0.0
	for _, cell := range r.cells {
		rate += float64(cell.Passed) / float64(cell.Graded())
	}
	rate /= float64(len(r.cells))
	correlation := 0.5
	if noise, ok := meanNoise(r.cells); ok && rate > 0 && rate < 1 {
		correlation = max(1-noise/(rate*(1-rate)), 0.01)
	}
	strength := 1/correlation - 1
	r.passes, r.failures = rate*strength, (1-rate)*strength
}

// source picks which of n earlier questions stands in for question q: each once, if there are just as many.
func (r *rehearsal) source(q, n int) int {
	if n == r.questions {
		return q
	}
	return r.random.IntN(n)
}

func (r *rehearsal) passesQuality(rule result.Gate) bool {
	if rule.Margin == nil && rule.MaxBroken == nil {
		return true
	}
	differences, broken := make([]float64, r.units()), 0
	units := unitsIn(r.scope, r.repetitions)
	for q := range r.questions {
		// Pólya's urn draws trials as if from one pass rate, itself drawn given the question's record.
		cell := r.cells[r.source(q, len(r.cells))]
		passes, all := r.passes+float64(cell.Passed), r.passes+r.failures+float64(cell.Graded())
		draw := func() (outcome float64) {
			if r.random.Float64()*all < passes {
				outcome = 1
			}
			passes, all = passes+outcome, all+1
			return outcome
		}
		lost := 0.0
		for i := range r.repetitions {
			difference := draw()
			difference -= draw()
			differences[q*units+i%units] += difference * float64(units) / float64(r.repetitions)
			lost -= difference
		}
		if lost == float64(r.repetitions) {
			broken++
		}
	}
	if rule.MaxBroken != nil && broken > *rule.MaxBroken {
		return false
	}
	if rule.Margin == nil {
		return true
	}
	bounds := stats.OneSided(differences, nil)
	return marginVerdict(bounds.Low, bounds.High, *rule.Margin) == result.GatePass
}

// passesCost gives the two sides different earlier trials of each question, so that they differ as repetitions did.
func (r *rehearsal) passesCost(limit float64) bool {
	s := sample{x: make([]float64, r.units()), y: make([]float64, r.units())}
	units := unitsIn(r.scope, r.repetitions)
	for q := range r.questions {
		costs := r.costs[r.source(q, len(r.costs))]
		for i := range r.repetitions {
			first := r.random.IntN(len(costs))
			second := (first + 1 + r.random.IntN(len(costs)-1)) % len(costs)
			s.x[q*units+i%units] += costs[first]
			s.y[q*units+i%units] += costs[second]
		}
	}
	return costVerdict(costIncrease(s, r.scope == result.ScopeSuite && slices.Equal(s.x, s.y)), limit) == result.GatePass
}
