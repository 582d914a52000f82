package search

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/sweep/sweep/sweep/internal/analysis"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/internal/where"
)

// hasMargin reports whether a variant other than the best may win, for costing less.
func (s *Search) hasMargin() bool {
	goal := s.config.Goal
	return goal.AtLeast != nil || goal.Within != nil && *goal.Within > 0
}

// bar is the quality that meets the goal. Where no variant reaches its floor, the best comes nearest.
func (s *Search) bar(best float64) float64 {
	bar := math.Inf(-1)
	if within := s.config.Goal.Within; within != nil {
		bar = best - *within
	}
	if floor := s.config.Goal.AtLeast; floor != nil {
		bar = max(bar, *floor)
	}
	if !s.hasMargin() || bar > best {
		return best
	}
	return bar
}

func (s *Search) isRuledOut(variant int) bool { return s.ruledOut != nil && s.ruledOut[variant] }

// findRuledOut rules out nothing rather than everything.
func (s *Search) findRuledOut() []bool {
	var ruledOut []bool
	for _, truth := range s.askWhere() {
		ruledOut = append(ruledOut, truth == where.False)
	}
	if !slices.Contains(ruledOut, false) {
		return nil
	}
	return ruledOut
}

// askWhere answers the goal's where for each variant, on the trials so far. It is nil if there is none, or no answer.
func (s *Search) askWhere() []where.Truth {
	if s.config.Goal.Where == "" {
		return nil
	}
	all := s.config.Set
	seen := trial.Set{
		Axes: all.Axes, Variants: all.Variants, Questions: all.Questions, Repetitions: all.Repetitions,
		Groups: all.Groups, Baseline: all.Baseline, Scope: all.Scope, Vars: all.Vars,
	}
	for _, l := range s.lanes {
		for _, t := range l.trials {
			seen.Trials = append(seen.Trials, *t)
		}
	}
	set, err := trial.NewSet(seen)
	if err != nil {
		return nil // the search then names no leader
	}
	truths, _ := analysis.Truths(set, s.config.Goal.Where) // likewise
	return truths
}

// candidates are the variants that may win. One that is untried is left out if those like it were ruled out.
func (s *Search) candidates() (variants []int) {
	var likeRuledOut *additive
	if s.ruledOut != nil {
		verdicts := make([][]float64, len(s.lanes))
		for _, v := range s.tried() {
			verdicts[v] = []float64{0}
			if s.ruledOut[v] {
				verdicts[v][0] = 1
			}
		}
		likeRuledOut = s.space.fitAdditive(verdicts, costShrinkage)
	}
	const likely = 0.7
	var doubtful []int
	for v := range s.lanes {
		switch {
		case s.isRuledOut(v):
		case likeRuledOut != nil && s.depth(v) == 0 && likeRuledOut.variants[v] > likely:
			doubtful = append(doubtful, v)
		default:
			variants = append(variants, v)
		}
	}
	if len(variants) == 0 {
		return doubtful
	}
	return variants
}

func (s *Search) outcomes() [][]float64 {
	outcomes := make([][]float64, len(s.lanes))
	for v, l := range s.lanes {
		outcomes[v] = l.quality
	}
	return outcomes
}

// costs are the expected means of what the goal minimizes.
func (s *Search) costs() []float64 {
	if costs := s.predict(s.minimized.Of); costs != nil {
		return costs
	}
	return make([]float64, len(s.lanes))
}

// draw returns the winner of each of a round's draws from the surrogate. Where
// the winner must be near the best, every third draw gives the best instead.
func (s *Search) draw(chooseKernel bool) (picks []int) {
	choices := []kernel{s.surrogate.kernel}
	if chooseKernel {
		choices = kernels
	}
	outcomes := s.outcomes()
	s.surrogate.fit(outcomes, noiseOf(outcomes), choices)
	candidates := s.candidates()
	var costs []float64
	if s.hasMargin() {
		costs = s.costs()
	}
	for i := range drawsInRound {
		quality := s.surrogate.draw(s.random)
		pick := slices.MaxFunc(candidates, func(a, b int) int { return cmp.Compare(quality[a], quality[b]) })
		if s.hasMargin() && (s.config.Goal.Within == nil || i%3 != 0) {
			bar := s.bar(quality[pick])
			for _, v := range candidates {
				if quality[v] >= bar && costs[v] < costs[pick] {
					pick = v
				}
			}
		}
		picks = append(picks, pick)
	}
	return picks
}

// standings say what each variant's mean quality over the whole grid would be, give or take, and its cost.
type standings struct{ means, errors, costs []float64 }

func (s *Search) standings() standings {
	outcomes := s.outcomes()
	noise := noiseOf(outcomes)
	st := standings{means: make([]float64, len(s.lanes)), errors: make([]float64, len(s.lanes)), costs: s.costs()}
	model := s.space.fitAdditive(outcomes, qualityShrinkage)
	if model == nil {
		return st
	}
	expected := model.variants
	if s.surrogate != nil {
		s.surrogate.fit(outcomes, noise, kernels)
		expected = s.surrogate.means()
	}
	// Only the trials that are not run are in doubt. Their questions are as hard as others have found them.
	cells := float64(s.fullDepth())
	ease := floats.CumSum(make([]float64, len(model.questions)), model.questions)
	meanPrice := s.meanPrice(s.waiting)
	for v, own := range outcomes {
		run := float64(len(own))
		rest := (cells-run)*expected[v] + ease[len(ease)-1]
		if len(own) > 0 {
			rest -= ease[len(own)-1]
		}
		st.means[v] = (floats.Sum(own) + rest) / cells
		st.means[v] += s.priceHint(v, meanPrice) * (cells - run) / cells
		st.errors[v] = math.Sqrt(noise*(cells-run)*(1+(cells-run)/(run+qualityShrinkage.variant))) / cells
	}
	return st
}

// priceHint favours a more expensive variant by enough to break ties, which are common near a perfect score.
// It fades as the variant's own trials come in.
func (s *Search) priceHint(variant int, meanPrice float64) float64 {
	const perDoubling, least = 0.002, 0.01
	if meanPrice == 0 {
		return 0
	}
	fade := qualityShrinkage.variant / (qualityShrinkage.variant + float64(s.depth(variant)))
	return fade * perDoubling * math.Log2(max(s.price(variant)/meanPrice, least))
}

// chanceOf is the chance that a variant's quality reaches a bar.
func (st standings) chanceOf(variant int, bar float64) float64 {
	const rounding = 1e-9
	return distuv.UnitNormal.CDF((st.means[variant] - bar + rounding) / (st.errors[variant] + rounding/10))
}

// rank returns the most promising of a field, up to so many.
func (s *Search) rank(field []int, most int) []int {
	return s.rankBy(s.standings(), field, most)
}

// pick is rank for a rung, where it also spreads the bets. Variants that share a level make the same
// mistakes, so a few questions can favour all of them at once. Each that is kept counts against its like.
func (s *Search) pick(field []int, most int) (kept []int) {
	const aversion = 0.5 // in standard errors, for one that is alike on every axis
	st := s.standings()
	if s.hasMargin() {
		return s.rankBy(st, field, most)
	}
	field = s.rankBy(st, field, len(field))
	alike := make([]float64, len(s.lanes))
	merit := func(v int) float64 { return st.means[v] - aversion*st.errors[v]*math.Sqrt(alike[v]) }
	for len(kept) < most && len(field) > 0 {
		next := slices.MaxFunc(field, func(a, b int) int { return cmp.Compare(merit(a), merit(b)) })
		kept = append(kept, next)
		field = slices.DeleteFunc(field, func(v int) bool { return v == next })
		for _, v := range field {
			alike[v] += float64(s.space.agreement(v, next)) / float64(max(len(s.space.axes), 1))
		}
	}
	return kept
}

func (s *Search) rankBy(st standings, field []int, most int) []int {
	if allowed := slices.DeleteFunc(slices.Clone(field), s.isRuledOut); len(allowed) > 0 {
		field = allowed
	}
	slices.SortStableFunc(field, func(a, b int) int {
		return cmp.Or(cmp.Compare(st.means[b], st.means[a]), cmp.Compare(st.costs[a], st.costs[b]))
	})
	if s.hasMargin() && len(field) > 0 {
		field = s.bySaving(st, field)
	}
	return field[:min(most, len(field))]
}

// bySaving reorders a field that has the best first. The cheapest that is likely to meet the goal leads. The others
// follow by what they may save on that one, and every fourth place goes by quality, which sets the bar.
func (s *Search) bySaving(st standings, byQuality []int) []int {
	const likely = 0.8
	bar := s.bar(st.means[byQuality[0]])
	safe := byQuality[0]
	for _, v := range byQuality {
		if st.costs[v] < st.costs[safe] && st.chanceOf(v, bar) >= likely {
			safe = v
		}
	}
	savings := make([]float64, len(s.lanes))
	for _, v := range byQuality {
		savings[v] = st.chanceOf(v, bar) * max(st.costs[safe]-st.costs[v], 0)
	}
	savings[safe] = math.Inf(1)
	bySaving := slices.Clone(byQuality)
	slices.SortStableFunc(bySaving, func(a, b int) int { return cmp.Compare(savings[b], savings[a]) })

	var order []int
	taken := make([]bool, len(s.lanes))
	for place := range len(byQuality) {
		from := &bySaving
		if place%4 == 1 && s.config.Goal.Within != nil {
			from = &byQuality
		}
		for taken[(*from)[0]] {
			*from = (*from)[1:]
		}
		taken[(*from)[0]] = true
		order = append(order, (*from)[0])
	}
	return order
}

// hopefuls are the variants that were tried and could still meet the goal, the most promising first.
func (s *Search) hopefuls() []int {
	const slim = 0.01
	st := s.standings()
	field := s.rankBy(st, s.tried(), len(s.lanes))
	best := math.Inf(-1)
	for _, v := range field {
		best = max(best, st.means[v])
	}
	return slices.DeleteFunc(field, func(v int) bool { return st.chanceOf(v, s.bar(best)) < slim })
}
