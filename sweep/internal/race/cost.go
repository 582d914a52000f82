package race

import "math"

// meanCost is the lane's cost a trial so far, over trials of known cost.
func (l *lane) meanCost() float64 { return l.spent / float64(max(l.costed, 1)) }

// cheaper is the claim that one priced lane's mean cost on the full grid is
// below another's. It tests the logarithm of their ratio, as costs are skewed.
func cheaper(cheap, dear *lane) claim {
	c := claim{z: math.Inf(-1), lanes: [2]*lane{cheap, dear}, model: errorModel{units: cheap.grid.cells(), grid: cheap.grid}}
	shallow, deep, sign := dear, cheap, 1.0
	if cheap.depth < dear.depth {
		shallow, deep, sign = cheap, dear, -1
	}
	m := pairCosts(shallow, deep)
	// Errors hide costs. If no trial is shared, or the dear lane's are free, nothing is shown.
	if m.n < 2 && !(shallow.complete() && m.n == 1) || dear.spent == 0 {
		c.model.residual, c.model.paired = 1, 1
		return c
	}
	// A lane that has cost nothing yet is taken to have one dear trial to come.
	floor := max(m.x, m.y, dear.meanCost()) / float64(max(cheap.costed, 2))
	x, y, deepMean := m.x, m.y, deep.meanCost()
	vx, vy, cov := m.vx/square(x, floor), m.vy/square(y, floor), m.cov/math.Sqrt(square(x, floor)*square(y, floor))
	slope := 0.0
	if vy > 0 {
		slope = min(max(cov/vy, 0), 1)
	}
	ratio := math.Log(positive(x, floor) / positive(deepMean, floor))
	ratio += slope * math.Log(positive(deepMean, floor)/positive(y, floor))

	// One imaginary trial on which the two differ by their whole mean.
	padding := 1 / m.n
	c.model.residual = max(vx-2*slope*cov+slope*slope*vy, 0) + padding
	c.model.paired = max(vx-2*cov+vy+padding, c.model.residual)
	const rounding = 1e-9
	c.z = zScore(sign*ratio-rounding, c.model.variance([2]int{cheap.depth, dear.depth}))
	return c
}

func positive(mean, floor float64) float64 {
	if mean > 0 {
		return mean
	}
	return floor
}

func square(mean, floor float64) float64 { return positive(mean, floor) * positive(mean, floor) }

// costPairs are the moments of two lanes' costs on the cells that both have run.
type costPairs struct{ n, x, y, vx, vy, cov float64 }

func pairCosts(shallow, deep *lane) costPairs {
	var n, sx, sy, sxx, syy, sxy float64
	for at, a := range shallow.outcomes[:shallow.depth] {
		if b := deep.outcomes[at]; !a.Error && !b.Error {
			n, sx, sy = n+1, sx+a.Cost, sy+b.Cost
			sxx, syy, sxy = sxx+a.Cost*a.Cost, syy+b.Cost*b.Cost, sxy+a.Cost*b.Cost
		}
	}
	if n == 0 {
		return costPairs{}
	}
	df := max(n-1, 1)
	return costPairs{n, sx / n, sy / n, max(sxx-sx*sx/n, 0) / df, max(syy-sy*sy/n, 0) / df, (sxy - sx*sy/n) / df}
}
