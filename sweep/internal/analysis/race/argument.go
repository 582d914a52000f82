package race

import "math"

// A ground is a kind of reason to drop a variant.
type ground int

const (
	belowFloor ground = iota
	belowBest
	dearer
	dominated
	excluded
)

// An argument is the case for dropping a variant: it stands if all its claims do.
type argument struct {
	ground ground
	by     *lane // the variant that it is measured against, if any
	claims []claim
	needed []float64 // the z that each claim must reach
}

// margin is by how much the weakest claim passes the z that it needs.
func (a *argument) margin() float64 {
	least := math.Inf(1)
	for i, c := range a.claims {
		least = min(least, c.z-a.needed[i])
	}
	return least
}

func (a *argument) stands() bool { return a != nil && a.margin() >= 0 }

// fails reports whether one of the claims is as surely false as it had to be true.
func (a *argument) fails() bool {
	if a == nil {
		return true
	}
	for i, c := range a.claims {
		if c.z <= -a.needed[i] {
			return true
		}
	}
	return false
}

func stronger(a, b *argument) *argument {
	if a == nil || b != nil && b.margin() > a.margin() {
		return b
	}
	return a
}

func (a *argument) add(c claim, needed float64) {
	a.claims = append(a.claims, c)
	a.needed = append(a.needed, needed)
}
