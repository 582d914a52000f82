package race

import "math"

// A gap estimates by how much one lane's pass rate on the full grid exceeds
// another's, or zero. Errors count against the first lane and for the second, so
// a claim that the gap is large holds however they turn out.
type gap struct {
	lanes [2]*lane
	mean  float64
	fit   fit
	// The shallower lane's own rate, and +1 or -1 as it is the first or the second.
	rate, sign float64
}

// lead estimates ahead's pass rate less behind's. Either may be nil, for zero.
func (p *pool) lead(ahead, behind *lane) gap {
	g := gap{lanes: [2]*lane{ahead, behind}, sign: 1}
	var near, far []float64
	if ahead != nil {
		near = ahead.low
	}
	if behind != nil {
		far = behind.high
	}
	shallow, deep := ahead, behind
	if ahead == nil || behind != nil && behind.depth < ahead.depth {
		shallow, deep, near, far, g.sign = behind, ahead, far, near, -1
	}
	if deep == nil {
		far = p.zeros[:p.deepest]
	}
	ease := p.ease(len(far))
	g.fit = regress(near, far, ease, shallow)
	g.mean, g.rate = g.sign*g.fit.mean, g.fit.rate
	if deep == nil {
		g.lanes = [2]*lane{shallow, nil}
	}
	return g
}

// exceeds is the claim that the gap is above a bound. Its variance is that which
// the gap would have at the bound, as in a score test: a short run of identical
// results is then not mistaken for certainty.
func (g gap) exceeds(bound float64) claim {
	f, lead := g.fit, g.mean-bound
	nullRate := min(max(g.rate-g.sign*lead, 0), 1)
	extra := max(0, nullRate*(1-nullRate)-g.rate*(1-g.rate))
	pairedExtra := extra
	if g.lanes[1] != nil {
		pairedExtra = max(0, f.varianceAt(g.sign*bound)-f.varianceAt(f.difference))
		extra = max(extra, pairedExtra)
	}
	grid := g.lanes[0].grid
	m := errorModel{units: grid.questions, grid: grid, residual: f.residual + extra, paired: f.paired + pairedExtra}
	m.paired = max(m.paired, m.residual)
	depths := [2]int{g.lanes[0].depth, f.far}
	if g.lanes[1] != nil {
		depths[1] = g.lanes[1].depth
	}
	for side, l := range g.lanes {
		if l != nil {
			m.repetition[side] = l.repetitionVariance(m.residual, math.Abs(lead))
		}
	}
	return claim{z: zScore(lead, m.variance(depths)), lanes: g.lanes, model: m}
}

// repetitionVariance estimates the variance between repetitions of one question.
// Until some have run it is the most that it could be: all that the fit leaves
// unexplained. It is never less than would let the lane move by shift.
func (l *lane) repetitionVariance(unexplained, shift float64) float64 {
	const priorWeight, oneFlip, most = 4, 0.5, 0.25
	seen := l.repeats / (l.repeats + priorWeight)
	estimate := (l.scatter + oneFlip*seen + priorWeight*min(unexplained, most)) / (l.repeats + priorWeight)
	return max(estimate, min(shift/2, most))
}

// A fit describes the difference near − far over the questions that far has seen.
type fit struct {
	mean             float64 // with the questions that near lacks predicted
	residual, paired float64 // variances about the prediction and about the mean
	far              int     // questions
	// Over the questions that both have seen.
	rate, difference, square float64
}

// regress predicts near − far from far and from how easy others found each question.
func regress(near, far []float64, ease ease, own *lane) fit {
	var sy, sd, sa, sb, sdd, saa, sbb, sab, sad, sbd float64
	for q, y := range near {
		a, b := far[q], ease.without(own, q)
		d := y - a
		sy, sd, sa, sb = sy+y, sd+d, sa+a, sb+b
		sdd, saa, sbb = sdd+d*d, saa+a*a, sbb+b*b
		sab, sad, sbd = sab+a*b, sad+a*d, sbd+b*d
	}
	n, m := float64(len(near)), float64(len(far))
	f := fit{far: len(far), rate: sy / n, difference: sd / n, square: sdd / n}
	shiftA, shiftB := sa/m-sa/n, sb/m-sb/n
	for q := len(near); q < len(far); q++ {
		shiftA = shiftA + far[q]/m
		shiftB = shiftB + ease.without(own, q)/m
	}
	// A ridge of about one question's worth keeps the slopes finite.
	const ridge = 0.25
	sdd = sdd - sd*sd/n
	saa = saa - sa*sa/n + ridge
	sbb = sbb - sb*sb/n + ridge
	sab, sad, sbd = sab-sa*sb/n, sad-sa*sd/n, sbd-sb*sd/n
	det := saa*sbb - sab*sab
	slopeA := (sad*sbb - sbd*sab) / det
	slopeB := (sbd*saa - sad*sab) / det
	f.mean = f.difference + slopeA*shiftA + slopeB*shiftB

	// One imaginary disagreement, and the usual allowances for estimated slopes.
	const disagreement = 0.5
	unexplained := max(sdd-slopeA*sad-slopeB*sbd, 0)
	f.residual = (unexplained + disagreement) / max(n-3, 1) * (1 + 2/max(n-4, 1))
	f.paired = (max(sdd, 0) + disagreement) / max(n-1, 1)
	return f
}

// varianceAt is the likeliest variance of a paired difference of passes, given
// that its mean is delta (Tango, Statistics in Medicine, 1998).
func (f fit) varianceAt(delta float64) float64 {
	delta = min(max(delta, -1), 1)
	disagree := max(f.square, math.Abs(f.difference))
	losses := (disagree - f.difference) / 2
	b := -disagree + (2-f.difference)*delta
	c := -losses * delta * (1 - delta)
	lossRate := (math.Sqrt(max(b*b-8*c, 0)) - b) / 4
	return 2*lossRate + delta*(1-delta)
}
