package race

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"
)

var (
	kRisk    = 0.025
	kLenient = 1.0
	kRivals  = 3
	kMult    = 0.5
)

// A ground is a kind of reason to drop a variant.
type ground int

const (
	belowFloor ground = iota
	belowBest
	dearer
	dominated
)

// A brief is the case for dropping a variant: it stands if all its claims do.
type brief struct {
	ground ground
	by     *lane // the variant that it is measured against, if any
	claims []claim
	needed []float64 // the z that each claim must reach
}

// margin is by how much the weakest claim passes the z that it needs.
func (b *brief) margin() float64 {
	least := math.Inf(1)
	for i, c := range b.claims {
		least = min(least, c.z-b.needed[i])
	}
	return least
}

func (b *brief) stands() bool { return b != nil && b.margin() >= 0 }

// standings are what the results so far point to.
type standings struct {
	winner *lane    // nil if there is none, or the front is wanted
	keep   []bool   // the variants expected to finish
	briefs []*brief // the strongest against each variant; nil if there is none
	// support are the claims behind the choice of winner. They steer trials, but
	// need no proof, as the winner finishes.
	support []claim
}

// A judge weighs the lanes at one moment.
type judge struct {
	*Race
	pool      *pool
	rates     []rate
	witnesses []*lane // eligible lanes, the surest to be good first
	sure      float64 // the z that a claim needs
	surest    float64 // likewise, where its rival was picked from many
}

// A rate is a lane's estimated pass rate on the full grid.
type rate struct{ low, high, spread float64 } // errors as failures, as passes; the standard error

func (r *Race) assess() *standings {
	j := r.newJudge()
	s := &standings{keep: make([]bool, len(r.lanes)), briefs: make([]*brief, len(r.lanes))}
	if r.wantsFront() {
		j.front(s)
	} else {
		j.goal(s)
	}
	if b := r.config.Baseline; b >= 0 && b < len(r.lanes) {
		s.keep[b] = true
	}
	return s
}

func (r *Race) wantsFront() bool {
	return r.config.Pareto || r.config.Goal.Within == nil && r.config.Goal.AtLeast == nil
}

func (r *Race) newJudge() *judge {
	j := &judge{Race: r, pool: newPool(r.lanes), rates: make([]rate, len(r.lanes))}
	// Looks within one doubling of the sample are nearly the same look.
	looks := max(math.Log2(float64(r.grid.cells())/firstDepth), 1)
	risk := kRisk / looks
	if r.wantsFront() {
		risk /= math.Sqrt(float64(len(r.lanes)))
	}
	j.sure = distuv.UnitNormal.Quantile(1 - risk)
	j.surest = distuv.UnitNormal.Quantile(1 - risk/math.Pow(float64(len(r.lanes)), kMult))
	for _, l := range r.lanes {
		g := j.pool.lead(l, nil)
		c := g.exceeds(g.mean)
		j.rates[l.index] = rate{
			low:    g.mean,
			high:   g.mean + float64(l.errors)/float64(l.depth),
			spread: math.Sqrt(c.model.variance([2]int{l.depth, g.fit.far})),
		}
		if l.eligible {
			j.witnesses = append(j.witnesses, l)
		}
	}
	slices.SortStableFunc(j.witnesses, func(a, b *lane) int { return cmp.Compare(j.atLeast(b), j.atLeast(a)) })
	return j
}

// atLeast is a lane's rate less a standard error, since the best of many estimates flatters.
func (j *judge) atLeast(l *lane) float64 {
	return j.rates[l.index].low - kLenient*j.rates[l.index].spread
}

// Pass rates are whole numbers of trials, so a bound lies halfway between the
// last count that meets it and the first that does not.
const tolerance = 1e-9

func (s shape) marginBound(margin float64) float64 {
	cells := float64(s.cells())
	return (math.Floor((margin+tolerance)*cells) + 0.5) / cells
}

func (s shape) floorBound(floor float64) float64 {
	cells := float64(s.cells())
	return (math.Ceil((floor-tolerance)*cells) - 0.5) / cells
}

// goal picks the likely winner, and makes the case against each other variant.
func (j *judge) goal(s *standings) {
	s.winner = j.likelyWinner()
	for _, l := range j.lanes {
		if l == s.winner {
			s.keep[l.index] = true
			continue
		}
		s.briefs[l.index] = j.against(l, s.winner)
		s.keep[l.index] = s.briefs[l.index] == nil
	}
	if floor := j.config.Goal.AtLeast; floor != nil && s.winner != nil {
		s.support = append(s.support, j.pool.lead(s.winner, nil).exceeds(j.grid.floorBound(*floor)))
	}
}

func (j *judge) likelyWinner() *lane {
	bar := math.Inf(-1)
	if within := j.config.Goal.Within; within != nil {
		for _, r := range j.rates {
			bar = max(bar, r.high-kLenient*r.spread-j.grid.marginBound(*within))
		}
	}
	if floor := j.config.Goal.AtLeast; floor != nil {
		bar = max(bar, j.grid.floorBound(*floor))
	}
	var winner *lane
	for _, l := range j.witnesses {
		if l.priced() && j.rates[l.index].low > bar && (winner == nil || l.meanCost() < winner.meanCost()) {
			winner = l
		}
	}
	return winner
}

// against returns the strongest case that a variant neither wins nor unseats the winner.
func (j *judge) against(l, winner *lane) *brief {
	var best *brief
	consider := func(b *brief) {
		if best == nil || b.margin() > best.margin() {
			best = b
		}
	}
	goal := j.config.Goal
	if goal.AtLeast != nil {
		b := &brief{ground: belowFloor}
		b.add(j.pool.lead(nil, l).exceeds(-j.grid.floorBound(*goal.AtLeast)), j.sure)
		consider(b)
	}
	if goal.Within != nil {
		for _, witness := range j.witnesses[:min(kRivals, len(j.witnesses))] {
			if witness != l && !best.stands() {
				b := &brief{ground: belowBest, by: witness}
				b.add(j.pool.lead(witness, l).exceeds(j.grid.marginBound(*goal.Within)), j.surest)
				consider(b)
			}
		}
	}
	// Being below the floor does not rule out being the best, but then nobody wins.
	if winner != nil && l.priced() && !best.stands() {
		b := &brief{ground: dearer, by: winner}
		b.add(cheaper(winner, l), j.sure)
		if goal.Within != nil {
			b.add(j.pool.lead(winner, l).exceeds(-j.grid.marginBound(*goal.Within)), j.sure)
		}
		consider(b)
	}
	return best
}

func (b *brief) add(c claim, needed float64) {
	b.claims, b.needed = append(b.claims, c), append(b.needed, needed)
}

// front makes the case that each variant is beaten on both counts by another.
func (j *judge) front(s *standings) {
	for _, l := range j.lanes {
		var best *brief
		tried := 0
		for _, rival := range j.witnesses {
			if !l.priced() || tried == kRivals || best.stands() {
				break
			}
			if !rival.priced() || rival.meanCost() >= l.meanCost() {
				continue
			}
			tried++
			b := &brief{ground: dominated, by: rival}
			b.add(cheaper(rival, l), j.sure)
			b.add(j.pool.lead(rival, l).exceeds(-j.grid.marginBound(0)), j.surest)
			if best == nil || b.margin() > best.margin() {
				best = b
			}
		}
		s.briefs[l.index] = best
		s.keep[l.index] = best == nil || best.claims[1].z < 0
	}
}
