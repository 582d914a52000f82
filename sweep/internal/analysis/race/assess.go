package race

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"
)

const (
	// risk is the chance allowed of accepting one false claim, over all the looks at it.
	risk = 0.025
	// rivals is how many of the best variants each one is measured against.
	rivals = 3
)

// standings are what the results so far point to.
type standings struct {
	winner *lane       // nil if there is none, or the front is wanted
	keep   []bool      // the variants expected to finish
	cases  []*argument // the strongest against each variant; nil if there is none
	// support are the claims behind the choice of winner. They steer trials, but
	// need no proof, as the winner finishes.
	support []claim
}

// A assessor weighs the lanes at one moment.
type assessor struct {
	*Race
	pool      *pool
	rates     []rate
	witnesses []*lane // eligible lanes, the surest to be good first
	sure      float64 // the z that a claim needs
	surest    float64 // likewise, where there are many chances to be wrong
}

// A rate is a lane's estimated pass rate on the full grid.
type rate struct{ low, high, spread float64 } // errors as failures, as passes; the standard error

func (r *Race) assess() *standings {
	j := r.newReferee()
	s := &standings{keep: make([]bool, len(r.lanes)), cases: make([]*argument, len(r.lanes))}
	if r.config.Pareto {
		j.front(s)
	} else {
		j.goal(s)
	}
	if b := r.config.Baseline; b >= 0 && b < len(r.lanes) {
		s.keep[b] = true
	}
	return s
}

func (r *Race) newReferee() *assessor {
	j := &assessor{Race: r, pool: newPool(r.lanes), rates: make([]rate, len(r.lanes))}
	// Looks within one doubling of the sample are nearly the same look.
	looks := max(math.Log2(float64(r.grid.cells())/firstDepth), 1)
	// Comparisons among many variants share their trials, and are far from independent.
	many := math.Sqrt(float64(len(r.lanes)))
	each := risk / looks
	if r.config.Pareto {
		each /= many // a front has many members to lose
	}
	j.sure = distuv.UnitNormal.Quantile(1 - each)
	j.surest = distuv.UnitNormal.Quantile(1 - each/many)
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
func (j *assessor) atLeast(l *lane) float64 {
	return j.rates[l.index].low - j.rates[l.index].spread
}
