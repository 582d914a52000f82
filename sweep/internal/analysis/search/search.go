// Package search looks for the goal's winner, within a budget, among more variants than can be run.
//
// Every variant works through the same shuffled questions. Some or all are tried on a few, a surrogate picks more
// where that leaves most untried, and successive halving takes the best of them further. A search is a pure
// function of its Config and the trials recorded, so a run that is given the same trials takes the same path.
package search

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// Config describes the grid, and the money.
type Config struct {
	// Set gives the variants, the questions and the quality. Its trials are not read.
	Set      *trial.Set
	Goal     result.Goal
	Baseline int // goes along with the best, to be compared with; -1 for none
	Seed     uint64
	// BudgetUSD also covers ReservedTrials each of the leader and the baseline, which run after the search.
	BudgetUSD      float64
	ReservedTrials int
	// Known, if set, returns a trial that was paid for before the search began, or nil.
	Known func(Cell) *result.Trial
}

// A Cell is one trial. Its fields count from 0.
type Cell struct{ Variant, Question, Repetition int }

// A Search hands out rounds of trials. It is not safe for concurrent use.
type Search struct {
	config    Config
	minimized trial.Measurement
	random    *rand.Rand
	space     *space
	order     []int // the questions
	lanes     []lane
	waiting   []int // variants in a random order, to be tried
	recorded  int
	graded    int

	paidUSD    float64
	limitUSD   float64 // the budget, less what is reserved
	plannedUSD float64 // a little less again, so that a costly trial or a request that was lost changes nothing

	stage     func() []Cell // returns the next round, or else moves on; nil at the end
	ruledOut  []bool        // by the goal's where; nil if there is none
	prices    []float64     // of a trial, by variant; nil until one is known
	surrogate *surrogate    // nil unless it is used
	shortlist []int
}

// A lane holds one variant's trials. It has always run the first so many cells of the one order.
type lane struct {
	trials  []*result.Trial
	quality []float64 // an error counts as 0, so that a variant which cannot run goes no further
	paidUSD float64
}

// New starts a search. The goal's measurement must exist.
func New(config Config) *Search {
	s := &Search{config: config, random: rand.New(rand.NewPCG(config.Seed, 0)), space: newSpace(config.Set)}
	s.minimized, _ = trial.MeasurementNamed(cmp.Or(config.Goal.Minimize, "cost_usd"))
	s.order = questionOrder(config.Set, config.Seed)
	s.lanes = make([]lane, len(config.Set.Variants))
	s.waiting = s.withBaseline(s.random.Perm(len(s.lanes)))
	for v := range s.lanes {
		s.takeKnown(v)
	}
	s.stage = s.probe
	return s
}

// questionOrder takes one question from each group in turn, since a second from one source tells less.
func questionOrder(set *trial.Set, seed uint64) []int {
	seeded := *set
	seeded.Seed = seed
	units := seeded.ShuffledUnits()
	random := rand.New(rand.NewPCG(seed, 1))
	for _, unit := range units {
		random.Shuffle(len(unit), func(i, j int) { unit[i], unit[j] = unit[j], unit[i] })
	}
	var order []int
	for turn := 0; len(units) > 0; turn++ {
		for _, unit := range units {
			order = append(order, unit[turn])
		}
		units = slices.DeleteFunc(units, func(unit []int) bool { return len(unit) == turn+1 })
	}
	return order
}

// withBaseline puts the baseline first.
func (s *Search) withBaseline(variants []int) []int {
	baseline := s.config.Baseline
	if baseline < 0 {
		return variants
	}
	others := slices.DeleteFunc(slices.Clone(variants), func(v int) bool { return v == baseline })
	return append([]int{baseline}, others...)
}

func (s *Search) depth(variant int) int { return len(s.lanes[variant].trials) }

func (s *Search) fullDepth() int { return len(s.order) * s.config.Set.Repetitions }

func (s *Search) cell(variant, depth int) Cell {
	return Cell{Variant: variant, Question: s.order[depth%len(s.order)], Repetition: depth / len(s.order)}
}

func (s *Search) takeKnown(variant int) {
	for s.config.Known != nil && s.depth(variant) < s.fullDepth() {
		known := s.config.Known(s.cell(variant, s.depth(variant)))
		if known == nil {
			return
		}
		s.add(variant, known)
	}
}

func (s *Search) add(variant int, t *result.Trial) {
	quality := 0.0
	if trial.IsGraded(t) {
		quality = s.config.Set.Quality.Of(t)
		s.graded++
	}
	if math.IsNaN(quality) {
		quality = 0
	}
	l := &s.lanes[variant]
	l.trials = append(l.trials, t)
	l.quality = append(l.quality, quality)
}

// Record gives the trial of a cell, and what was paid for it. A round's cells must all be recorded, in their order.
func (s *Search) Record(cell Cell, t *result.Trial, paidUSD float64) {
	s.add(cell.Variant, t)
	s.lanes[cell.Variant].paidUSD += paidUSD
	s.paidUSD += paidUSD
	s.recorded++
}

// Next returns the next round's trials, or nil when the search is over.
func (s *Search) Next() []Cell {
	// So many errors, and nothing else, say that something is wrong with the whole experiment.
	const hopeless = 24
	if s.graded == 0 && s.recorded >= hopeless && s.stage != nil {
		s.stage = nil
	}
	if s.stage != nil {
		s.ruledOut = s.findRuledOut()
		s.prices = s.predict(trial.Billed)
	}
	for s.stage != nil {
		const plannedShare = 0.98
		s.limitUSD = s.config.BudgetUSD - s.ReservedUSD()
		s.plannedUSD = plannedShare * s.limitUSD
		if round := s.stage(); len(round) > 0 {
			return round
		}
	}
	return nil
}

// ExpectedUSD is what some cells are likely to cost.
func (s *Search) ExpectedUSD(cells []Cell) (usd float64) {
	for _, cell := range cells {
		usd += s.price(cell.Variant)
	}
	return usd
}

// TrialsAhead guesses how many more trials the money buys.
func (s *Search) TrialsAhead() int {
	ahead := float64(len(s.lanes)*s.fullDepth() - s.recorded)
	if s.paidUSD > 0 {
		ahead = min(ahead, float64(s.recorded)*(s.plannedUSD-s.paidUSD)/s.paidUSD)
	}
	return max(int(ahead), 0)
}

// ReservedUSD is what the trials that follow the search may cost, if the most expensive variant in the running wins.
func (s *Search) ReservedUSD() float64 {
	if s.config.ReservedTrials == 0 {
		return 0
	}
	const margin = 1.25
	price := s.meanPrice(s.waiting)
	if len(s.shortlist) > 0 {
		price = 0
		for _, v := range s.rank(slices.Clone(s.shortlist), afterExplored/2) {
			price = max(price, s.price(v))
		}
	}
	return margin * float64(s.config.ReservedTrials) * (price + s.price(max(s.config.Baseline, 0)))
}

func (s *Search) tried() (variants []int) {
	for v := range s.lanes {
		if s.depth(v) > 0 {
			variants = append(variants, v)
		}
	}
	return variants
}
