package stats

import (
	"math"
	"sync"

	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat"
)

// negligible is the size below which a sum is rounding error, for values of about 1.
const negligible = 1e-12

// A padded sample is some values and one imaginary value, floor, with the
// largest of their weights. The values are read times factor, which if negative
// mirrors them, so that one routine finds both bounds.
type padded struct {
	values, weights []float64
	factor, floor   float64
}

// moments sum weighted distances from a point. Every term is positive, so
// moving the point away loses no precision.
type moments struct {
	w, wd        float64 // Σw, Σwd
	ww, wwd, wwq float64 // Σw², Σw²d, Σw²d²
}

func (m *moments) add(distance, weight float64) {
	wd := weight * distance
	m.w += weight
	m.wd += wd
	m.ww += weight * weight
	m.wwd += weight * wd
	m.wwq += wd * wd
}

// moved returns the moments about a point that is further from every value by d.
func (m moments) moved(d float64) moments {
	m.wwq += d * (2*m.wwd + d*m.ww)
	m.wwd += d * m.ww
	m.wd += d * m.w
	return m
}

// A bracket is a padded sample as seen from between low and high. Values
// outside are folded into moments, so a search reads each of them only once.
type bracket struct {
	low, high    float64
	below, above moments
	inside       []point
}

type point struct{ value, weight float64 }

// brackets are reused, or their lists of values would be most of a large report's garbage.
var brackets = sync.Pool{New: func() any { return new(bracket) }}

// load makes b the sample as seen from between low and high.
func (b *bracket) load(p padded, low, high float64) *bracket {
	*b = bracket{low: low, high: high, inside: b.inside[:0]}
	scale := 1.0
	if p.weights != nil {
		scale = 1 / largest(p.weights)
	}
	for i, v := range p.values {
		weight := 1.0
		if p.weights != nil {
			weight = p.weights[i] * scale
		}
		b.place(p.factor*v, weight)
	}
	b.place(p.floor, 1)
	return b
}

func (b *bracket) place(value, weight float64) {
	switch {
	case value <= b.low:
		b.below.add(b.low-value, weight)
	case value >= b.high:
		b.above.add(value-b.high, weight)
	default:
		b.inside = append(b.inside, point{value, weight})
	}
}

func (b *bracket) narrow(low, high float64) {
	b.below, b.above = b.below.moved(low-b.low), b.above.moved(b.high-high)
	b.low, b.high = low, high
	inside := b.inside
	b.inside = inside[:0]
	for _, p := range inside {
		b.place(p.value, p.weight)
	}
}

// tail returns the p-value of "the mean is at most t", for t within the bracket.
func (b *bracket) tail(t float64) float64 {
	below, above := b.below.moved(t-b.low), b.above.moved(b.high-t)
	for _, p := range b.inside {
		if p.value > t {
			above.add(p.value-t, p.weight)
		} else {
			below.add(t-p.value, p.weight)
		}
	}
	switch {
	case above.wd <= negligible:
		return 1
	case below.wd <= negligible:
		return 0
	}
	// Each side's randomly weighted sum is close to a gamma variable of this scale.
	scaleAbove, scaleBelow := above.wwq/above.wd, below.wwq/below.wd
	return mathext.RegIncBeta(above.wd/scaleAbove, below.wd/scaleBelow, scaleBelow/(scaleAbove+scaleBelow))
}

// lower returns the t between floor and mean at which the tail is alpha.
// spread is the standard error, which tells where to look first.
func (p padded) lower(mean, spread, alpha float64) float64 {
	if mean <= p.floor {
		return p.floor
	}
	guess := mean - 4*spread - 8*(mean-p.floor)/float64(len(p.values))
	b := brackets.Get().(*bracket)
	defer brackets.Put(b)
	if guess <= p.floor || b.load(p, guess, mean).tail(guess) >= alpha {
		b.load(p, p.floor, mean)
	}
	return b.solve(alpha)
}

// solve finds where the tail crosses alpha. On the normal scale the tail is
// nearly straight, so false position (the Illinois kind) takes a few steps
// where halving takes dozens.
func (b *bracket) solve(alpha float64) float64 {
	target := mathext.NormalQuantile(alpha)
	excess := func(t float64) float64 { return mathext.NormalQuantile(min(max(b.tail(t), 0), 1)) - target }
	atLow, atHigh := excess(b.low), excess(b.high)
	if atHigh < 0 {
		return b.high
	}
	lastMoved := 0
	for step := 0; step < 100 && b.high-b.low > negligible; step++ {
		t := b.low - atLow*(b.high-b.low)/(atHigh-atLow)
		if !(t > b.low && t < b.high) || step >= 30 {
			t = (b.low + b.high) / 2
		}
		switch at := excess(t); {
		case math.Abs(at) < 1e-9:
			return t
		case at < 0:
			if lastMoved < 0 {
				atHigh /= 2
			}
			b.narrow(t, b.high)
			atLow, lastMoved = at, -1
		default:
			if lastMoved > 0 {
				atLow /= 2
			}
			b.narrow(b.low, t)
			atHigh, lastMoved = at, 1
		}
	}
	return b.low
}

// bounds returns the mean of values in [floor, ceiling], with a bound on each side that fails with chance alpha.
func bounds(values, weights []float64, floor, ceiling, alpha float64) Interval {
	if len(values) == 0 {
		return meanOnly(math.NaN())
	}
	mean := stat.Mean(values, weights)
	squares := 0.0
	for _, v := range values {
		if !(v >= floor-negligible && v <= ceiling+negligible) {
			return meanOnly(mean)
		}
		squares += (v - mean) * (v - mean)
	}
	// The search's tolerances suit values of about 1.
	unit := max(math.Abs(floor), math.Abs(ceiling))
	mean = min(max(mean, floor), ceiling)
	spread := math.Sqrt(squares) / float64(len(values)) / unit
	return Interval{
		Mean: mean,
		Low:  unit * padded{values, weights, 1 / unit, floor / unit}.lower(mean/unit, spread, alpha),
		High: 0 - unit*padded{values, weights, -1 / unit, -ceiling / unit}.lower(-mean/unit, spread, alpha),
	}
}

func largest(values []float64) float64 {
	most := math.Inf(-1)
	for _, v := range values {
		if v > most {
			most = v
		}
	}
	return most
}
