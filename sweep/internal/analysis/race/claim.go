package race

import "math"

// A claim is a statement about what the full grid would show, and how sure it is.
type claim struct {
	z float64 // standard errors by which it holds; infinite if all its trials have run
	// The lanes that it is about; the second is nil for a claim about one.
	lanes [2]*lane
	model errorModel
}

// An errorModel gives the variance of a paired difference at any two depths.
// Where only one lane has run, its results predict the other's, which leaves the
// residual variance; where neither has, the whole paired variance counts.
type errorModel struct {
	units            int // the questions, or cells, that are sampled
	residual, paired float64
	grid             shape
	repetition       [2]float64 // each lane's variance between repetitions
}

func (m errorModel) variance(depths [2]int) float64 {
	near := float64(min(depths[0], depths[1], m.units))
	far := float64(min(max(depths[0], depths[1]), m.units))
	sampling := m.residual*(1/near-1/far) + m.paired*(1/far-1/float64(m.units))
	return sampling + m.repetition[0]*m.grid.repetitionError(depths[0]) + m.repetition[1]*m.grid.repetitionError(depths[1])
}

// zScore allows for a variance of zero, where the sign of the lead is certain.
func zScore(lead, variance float64) float64 {
	switch {
	case variance > 0:
		return lead / math.Sqrt(variance)
	case lead > 0:
		return math.Inf(1)
	}
	return math.Inf(-1)
}

// relief is the share of the claim's variance that would go if one of its lanes
// ran on to a depth.
func (c claim) relief(side, depth int) float64 {
	now := [2]int{c.lanes[0].depth, c.model.grid.cells()}
	if c.lanes[1] != nil {
		now[1] = c.lanes[1].depth
	}
	before := c.model.variance(now)
	if before <= 0 {
		return 0
	}
	next := now
	next[side] = depth
	gain := before - c.model.variance(next)
	// Lanes that are level gain little alone and much together: each gets its half.
	if other := 1 - side; now[other] >= now[side] && now[other] < depth {
		next[other] = depth
		gain = max(gain, (before-c.model.variance(next))/2)
	}
	return gain / before
}
