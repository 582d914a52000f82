package race

import (
	"math"
	"slices"
)

// Pass rates are whole numbers of trials, so a bound lies halfway between the
// last count that meets it and the first that does not. Scores have no such steps.
const tolerance = 1e-9

func (r *Race) marginBound(margin float64) float64 {
	if !r.config.Quality.IsPassRate() {
		return margin + tolerance
	}
	cells := float64(r.grid.cells())
	return (math.Floor((margin+tolerance)*cells) + 0.5) / cells
}

func (r *Race) floorBound(floor float64) float64 {
	if !r.config.Quality.IsPassRate() {
		return floor - tolerance
	}
	cells := float64(r.grid.cells())
	return (math.Ceil((floor-tolerance)*cells) - 0.5) / cells
}

// goal picks the likely winner, and makes the case against each other variant.
func (j *assessor) goal(s *standings) {
	s.winner = j.likelyWinner()
	weakest := j.weakestContender(s.winner)
	for _, l := range j.lanes {
		if l == s.winner {
			s.keep[l.index] = true
			continue
		}
		s.cases[l.index] = j.against(l, s.winner, weakest)
		s.keep[l.index] = s.cases[l.index] == nil
	}
	if floor := j.config.Goal.AtLeast; floor != nil && s.winner != nil {
		s.support = append(s.support, j.pool.lead(s.winner, nil).exceeds(j.floorBound(*floor)))
	}
}

// bar is the pass rate to be exceeded, given the best one.
func (j *assessor) bar(best float64) float64 {
	bar := math.Inf(-1)
	if within := j.config.Goal.Within; within != nil {
		bar = best - j.marginBound(*within)
	}
	if floor := j.config.Goal.AtLeast; floor != nil {
		bar = max(bar, j.floorBound(*floor))
	}
	return bar
}

// likelyWinner is the cheapest variant that meets the goal however errors and eligibility turn out.
func (j *assessor) likelyWinner() *lane {
	best := 0.0
	for _, l := range j.lanes {
		if !l.excluded {
			best = max(best, j.rates[l.index].high)
		}
	}
	bar := j.bar(best)
	var winner *lane
	for _, l := range j.witnesses {
		if l.priced() && j.rates[l.index].low > bar && (winner == nil || l.meanCost() < winner.meanCost()) {
			winner = l
		}
	}
	return winner
}

// weakestContender is the winner, unless errors or doubts about eligibility leave a
// cheaper and weaker variant in the running. A report may choose that one, which
// is right only if no dropped variant is too far above it.
func (j *assessor) weakestContender(winner *lane) *lane {
	if winner == nil {
		return nil
	}
	best := 0.0
	for _, l := range j.witnesses {
		best = max(best, j.rates[l.index].low)
	}
	bar := j.bar(best)
	weakest := winner
	for _, l := range j.lanes {
		contends := !l.excluded && l.priced() && l.meanCost() <= winner.meanCost() && j.rates[l.index].high > bar
		if contends && j.rates[l.index].low < j.rates[weakest.index].low {
			weakest = l
		}
	}
	return weakest
}

// against returns the strongest case that a variant neither wins nor unseats the winner.
func (j *assessor) against(l, winner, weakest *lane) *argument {
	if l.excluded {
		return &argument{ground: excluded}
	}
	goal := j.config.Goal
	var best *argument
	// A variant below the floor may be the best, but then nobody wins.
	if goal.AtLeast != nil {
		best = &argument{ground: belowFloor}
		best.add(j.pool.lead(nil, l).exceeds(-j.floorBound(*goal.AtLeast)), j.sure)
	}
	if goal.Within != nil && !best.stands() {
		best = stronger(best, j.tooLow(l, j.marginBound(*goal.Within)))
	}
	if best.stands() || !l.priced() {
		return best
	}
	if winner == nil {
		return stronger(best, j.beaten(l))
	}
	b := &argument{ground: dearer, by: winner}
	b.add(cheaper(winner, l), j.surest)
	if goal.Within != nil {
		b.add(j.pool.lead(weakest, l).exceeds(-j.marginBound(*goal.Within)), j.sure)
	}
	return stronger(best, b)
}

// tooLow is the case that a variant is more than a margin below another.
func (j *assessor) tooLow(l *lane, margin float64) *argument {
	var best *argument
	for _, witness := range j.witnesses[:min(rivals, len(j.witnesses))] {
		if witness != l && !best.stands() {
			b := &argument{ground: belowBest, by: witness}
			b.add(j.pool.lead(witness, l).exceeds(margin), j.surest)
			best = stronger(best, b)
		}
	}
	return best
}

// beaten is the case that another variant is cheaper and passes at least as often.
func (j *assessor) beaten(l *lane) *argument {
	var best *argument
	tried := 0
	for _, rival := range j.witnesses {
		if !l.priced() || tried == rivals || best.stands() {
			break
		}
		if rival.priced() && rival.meanCost() < l.meanCost() {
			tried++
			b := &argument{ground: dominated, by: rival}
			b.add(cheaper(rival, l), j.surest)
			b.add(j.pool.lead(rival, l).exceeds(-j.marginBound(0)), j.surest)
			best = stronger(best, b)
		}
	}
	return best
}

// front makes the case against each variant that it is off the Pareto front.
func (j *assessor) front(s *standings) {
	for _, l := range j.lanes {
		b := j.beaten(l)
		s.cases[l.index] = b
		s.keep[l.index] = b == nil || slices.ContainsFunc(b.claims, func(c claim) bool { return c.z < 0 })
	}
}
