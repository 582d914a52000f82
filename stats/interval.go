package stats

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// The chance that one bound fails, in a 95% interval and in a one-sided 95% bound.
const (
	twoSided = 0.025
	oneSided = 0.05
)

// MinAmounts is the fewest values for which [Amount] and [Ratio] give bounds.
const MinAmounts = 5

// An Interval is a mean and its bounds.
type Interval struct{ Mean, Low, High float64 }

func meanOnly(mean float64) Interval { return Interval{mean, math.NaN(), math.NaN()} }

// Rate returns the mean of values from 0 to 1, such as pass rates or scores, with its 95% interval.
func Rate(values, weights []float64) Interval {
	return bounds(values, weights, 0, 1, twoSided)
}

// Difference returns the mean of paired differences from -1 to 1, with its 95% interval.
func Difference(differences, weights []float64) Interval {
	return bounds(differences, weights, -1, 1, twoSided)
}

// OneSided is like [Difference], but each bound holds 95% of the time on its
// own. A change is no worse than a margin if Low is above minus that margin.
func OneSided(differences, weights []float64) Interval {
	return bounds(differences, weights, -1, 1, oneSided)
}

// Bounds is like [OneSided], but each bound fails with chance alpha, for claims that must hold together.
func Bounds(differences, weights []float64, alpha float64) Interval {
	return bounds(differences, weights, -1, 1, alpha)
}

// Amount returns the mean of values that have no upper limit, such as costs,
// with a 95% interval that allows for an unseen value twice the largest. With
// heavy tails it needs about 50 values to hold its 95%. It gives no bounds for
// fewer than [MinAmounts] values, a negative value, or a mean of zero.
func Amount(values, weights []float64) Interval {
	mean := stat.Mean(values, weights)
	if len(values) < MinAmounts || !(mean > 0) || math.IsInf(mean, 0) {
		return meanOnly(mean)
	}
	return bounds(values, weights, 0, 2*largest(values), twoSided)
}

// Ratio returns the mean of x over the mean of y, for paired amounts, with a
// 95% interval as good as that of [Amount]. It gives no bounds for fewer than
// [MinAmounts] pairs, a mean of zero, or pairs that all have the same ratio.
// It panics if the lengths differ.
func Ratio(x, y, weights []float64) Interval {
	if len(x) != len(y) {
		panic("stats: slice length mismatch")
	}
	meanX, meanY := stat.Mean(x, weights), stat.Mean(y, weights)
	if !(meanY > 0) {
		return meanOnly(math.NaN())
	}
	ratio := meanX / meanY
	if len(x) < MinAmounts || !(ratio > 0) || math.IsInf(ratio, 0) {
		return meanOnly(ratio)
	}
	// Each pair's influence on the ratio's logarithm.
	influence := make([]float64, len(x))
	for i := range x {
		influence[i] = x[i]/meanX - y[i]/meanY
	}
	limit := 2 * floats.Norm(influence, math.Inf(1))
	if limit < 1e-9 {
		return meanOnly(ratio)
	}
	in := bounds(influence, weights, -limit, limit, twoSided)
	return Interval{ratio, ratio * math.Exp(in.Low), ratio * math.Exp(in.High)}
}

// StandardError returns the standard error of the mean of two or more values.
// Given each question's mean, it is the clustered standard error.
func StandardError(values []float64) float64 {
	if len(values) < 2 {
		return math.NaN()
	}
	return math.Sqrt(max(stat.Variance(values, nil), 0) / float64(len(values)))
}
