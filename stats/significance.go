package stats

import (
	"cmp"
	"math"
	"slices"
)

// P returns the two-sided p-value of "the mean is zero", for paired differences
// from -1 to 1. It is below 0.05 just when the interval of [Difference] leaves out zero.
func P(differences, weights []float64) float64 {
	if len(differences) == 0 || slices.ContainsFunc(differences, math.IsNaN) {
		return math.NaN()
	}
	up := new(bracket).load(padded{differences, weights, 1, -1}, 0, 0).tail(0)
	down := new(bracket).load(padded{differences, weights, -1, -1}, 0, 0).tail(0)
	return min(1, 2*min(up, down))
}

// Holm adjusts p-values so that the chance of any false claim among them is
// no more than the level that they are held to. A NaN is no test, and stays NaN.
func Holm(p []float64) []float64 {
	adjusted := slices.Clone(p)
	var order []int
	for i, v := range p {
		if !math.IsNaN(v) {
			order = append(order, i)
		}
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(p[a], p[b]) })
	highest := 0.0
	for rank, i := range order {
		highest = max(highest, min(1, float64(len(order)-rank)*p[i]))
		adjusted[i] = highest
	}
	return adjusted
}

const (
	// sameSum is how close two sums of differences must be to count as equal.
	sameSum = 1e-9
	// exactWork bounds the steps of an exact sign-flip test: a few milliseconds.
	exactWork = 500_000
)

// SignFlip returns the share of ways to flip the signs of paired differences
// that put their sum at least as far from zero as it is. A small share shows
// that behaviour changed, but not that the mean did: use [P] for that.
//
// It is exact for a few hundred differences that are not zero, if they are
// multiples of one step, as pass rates are; beyond that it is the normal approximation.
func SignFlip(differences []float64) float64 {
	var sizes []float64
	sum := 0.0
	for _, d := range differences {
		sum += d
		if math.Abs(d) > sameSum {
			sizes = append(sizes, math.Abs(d))
		}
	}
	if len(differences) == 0 || math.IsNaN(sum) || math.IsInf(sum, 0) {
		return math.NaN()
	}
	if math.Abs(sum) <= sameSum {
		return 1
	}
	if p, ok := exactSignFlip(sizes, math.Abs(sum)); ok {
		return p
	}
	squares, step := 0.0, 0.0
	for _, size := range sizes {
		squares += size * size
		step = commonStep(size, step)
	}
	// The sum moves by twice the step, so the step corrects for continuity.
	return min(1, math.Erfc((math.Abs(sum)-step)/math.Sqrt(2*squares)))
}

func exactSignFlip(sizes []float64, observed float64) (p float64, ok bool) {
	if len(sizes) > int(math.Sqrt(2*exactWork)) {
		return 0, false
	}
	sums, spare := []point{{0, 1}}, []point(nil)
	work := 0
	for _, size := range sizes {
		if work += len(sums); work > exactWork {
			return 0, false
		}
		sums, spare = flip(spare[:0], sums, size), sums
	}
	for _, s := range sums {
		if math.Abs(s.value) >= observed-sameSum {
			p += s.weight
		}
	}
	return min(p, 1), true
}

// flip appends to out the sorted distribution of a sum after adding or subtracting size.
func flip(out, sums []point, size float64) []point {
	for down, up := 0, 0; up < len(sums); {
		next := point{sums[up].value + size, sums[up].weight / 2}
		if down < len(sums) && sums[down].value-size <= next.value {
			next = point{sums[down].value - size, sums[down].weight / 2}
			down++
		} else {
			up++
		}
		if last := len(out) - 1; last >= 0 && next.value-out[last].value < sameSum {
			out[last].weight += next.weight
		} else {
			out = append(out, next)
		}
	}
	return out
}

// commonStep is the greatest common divisor, allowing for rounding.
func commonStep(a, b float64) float64 {
	for b > sameSum {
		a, b = b, math.Abs(a-b*math.Round(a/b))
	}
	return a
}
