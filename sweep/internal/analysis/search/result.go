package search

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/internal/where"
	"github.com/sweep/sweep/sweep/result"
)

// End ends the search before its time, with the best of the variants that have got furthest.
// It first takes in whatever stored is not nil for, which may be more than the rounds asked for.
func (s *Search) End(stored func(Cell) *result.Trial) {
	s.config.Known = stored
	for v := range s.lanes {
		s.takeKnown(v)
	}
	s.ruledOut = s.findRuledOut()
	field := s.rank(s.tried(), len(s.lanes))
	s.shortlist = s.rank(s.farAlong(field), s.fewestFinalists())
	s.chooseFinalists()
	s.stage = nil
}

// farAlong leaves out the variants with under half the trials of another, the baseline aside.
func (s *Search) farAlong(variants []int) []int {
	deepest := 1
	for _, v := range variants {
		if v != s.config.Baseline {
			deepest = max(deepest, s.depth(v))
		}
	}
	return slices.DeleteFunc(slices.Clone(variants), func(v int) bool { return 2*s.depth(v) < deepest })
}

// chooseFinalists leaves out a variant that the money could not bring near the others,
// since all are compared on the trials that they share.
func (s *Search) chooseFinalists() {
	s.shortlist = s.farAlong(s.withBaseline(s.shortlist))
	if len(s.shortlist) == 0 {
		s.shortlist = s.farAlong(s.tried())
	}
}

// finalDepth is how many trials the finalists have in common.
func (s *Search) finalDepth() int {
	depth := s.fullDepth()
	for _, v := range s.shortlist {
		depth = min(depth, s.depth(v))
	}
	return s.whole(depth)
}

// Finalists are the variants that a finished search chooses among, in the order of the set.
func (s *Search) Finalists() []int { return slices.Sorted(slices.Values(s.shortlist)) }

// Leader is the finalist that wins the goal on the trials that all have run, or -1 if none meets it there.
func (s *Search) Leader() int {
	const rounding = 1e-9
	if s.graded == 0 {
		return -1
	}
	depth := s.finalDepth()
	quality := func(v int) float64 { return floats.Sum(s.lanes[v].quality[:depth]) / float64(depth) }
	truths := s.askWhere()
	field := slices.DeleteFunc(s.rank(slices.Clone(s.shortlist), len(s.shortlist)), func(v int) bool {
		allowed := s.config.Goal.Where == "" || truths != nil && truths[v] == where.True
		return !allowed || !slices.ContainsFunc(s.lanes[v].trials, trial.IsGraded)
	})
	best := math.Inf(-1)
	for _, v := range field {
		best = max(best, quality(v))
	}
	bar := s.bar(best)
	if floor := s.config.Goal.AtLeast; floor != nil {
		bar = max(bar, *floor)
	}
	field = slices.DeleteFunc(field, func(v int) bool { return quality(v) < bar-rounding })
	if len(field) == 0 {
		return -1
	}
	if !s.hasMargin() { // a tie on some questions is better broken by all that is known than by cost
		return field[0]
	}
	return slices.MinFunc(field, func(a, b int) int { return cmp.Compare(s.cost(a, depth), s.cost(b, depth)) })
}

// cost is a variant's mean of what the goal minimizes, over so many trials, or +Inf if none shows it.
func (s *Search) cost(variant, depth int) float64 {
	var amounts []float64
	for _, t := range s.lanes[variant].trials[:depth] {
		if amount := s.minimized.Of(t); trial.IsGraded(t) && !math.IsNaN(amount) {
			amounts = append(amounts, amount)
		}
	}
	if len(amounts) == 0 {
		return math.Inf(1)
	}
	return floats.Sum(amounts) / float64(len(amounts))
}
