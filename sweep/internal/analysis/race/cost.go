package race

import (
	"cmp"
	"math"
)

// meanCost is the lane's cost a trial so far, over trials of known cost.
func (l *lane) meanCost() float64 { return l.spent / float64(max(l.costed, 1)) }

// cheaper is the claim that one priced lane's mean cost on the full grid is
// below another's. It tests the logarithm of their ratio, as costs are skewed.
func cheaper(cheap, dear *lane) claim {
	c := claim{
		lanes: [2]*lane{cheap, dear},
		model: errorModel{units: cheap.grid.cells(), grid: cheap.grid, residual: 1, paired: 1},
	}
	shallow, deep, sign := dear, cheap, 1.0
	if cheap.depth < dear.depth {
		shallow, deep, sign = cheap, dear, -1
	}
	p := pairCosts(shallow, deep)
	// Errors hide costs. With no trials in common, or nothing spent, nothing is shown either way.
	if p.n == 0 || dear.spent == 0 {
		return c
	}
	// A lane that has cost nothing yet is taken to have one dear trial to come.
	floor := dear.meanCost() / float64(max(cheap.costed, 2))
	x := cmp.Or(p.x, floor)
	y := cmp.Or(p.y, floor)
	whole := cmp.Or(deep.meanCost(), floor)
	vx, vy, cov := p.vx/(x*x), p.vy/(y*y), p.cov/(x*y)

	// If the deep lane found the shared cells dearer than the rest, so did the other, in part.
	slope := 0.0
	if vy > 0 {
		slope = min(max(cov/vy, 0), 1)
	}
	ratio := math.Log(x/whole) + slope*math.Log(whole/y)

	// One imaginary trial on which the two differ by their whole mean.
	padding := 1 / p.n
	// The model counts cells run, of which only some may have costs.
	// Few of them also give a poor variance, as with Student's t.
	allowance := float64(shallow.depth) / max(p.n-3, 1)
	c.model.residual = (max(vx-2*slope*cov+slope*slope*vy, 0) + padding) * allowance
	c.model.paired = max((vx-2*cov+vy+padding)*allowance, c.model.residual)
	c.z = zScore(sign*ratio-tolerance, c.model.variance([2]int{cheap.depth, dear.depth}))

	// Early trials can be dearer than later ones, as when caches are cold, so the shared cells must agree by themselves.
	if !shallow.complete() {
		level := c.model.variance([2]int{shallow.depth, shallow.depth})
		c.z = min(c.z, zScore(sign*math.Log(x/y)-tolerance, level))
	}
	return c
}

// costPairs are the moments of two lanes' costs on the cells that both have run.
type costPairs struct{ n, x, y, vx, vy, cov float64 }

func pairCosts(shallow, deep *lane) costPairs {
	var n, sx, sy, sxx, syy, sxy float64
	for at, a := range shallow.outcomes[:shallow.depth] {
		if b := deep.outcomes[at]; !a.Error && !b.Error {
			n, sx, sy = n+1, sx+a.Cost, sy+b.Cost
			sxx = sxx + a.Cost*a.Cost
			syy = syy + b.Cost*b.Cost
			sxy = sxy + a.Cost*b.Cost
		}
	}
	if n == 0 {
		return costPairs{}
	}
	df := max(n-1, 1)
	return costPairs{n, sx / n, sy / n, max(sxx-sx*sx/n, 0) / df, max(syy-sy*sy/n, 0) / df, (sxy - sx*sy/n) / df}
}
