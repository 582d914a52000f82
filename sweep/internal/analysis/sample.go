package analysis

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/sweep/sweep/stats"
	"github.com/sweep/sweep/sweep/result"
)

// A sample holds a scope's independent units: questions, or else trials,
// weighted so that every question counts equally. y pairs with x, if there is one.
type sample struct {
	x, y, weights []float64
	questions     int
}

// A pair is a variant's values and those that they are compared against.
type pair struct{ variant, against view }

// sample returns v's own units.
func (v view) sample(scope result.Scope) sample {
	if v.even(scope) > 0 {
		return sample{x: v.evenUnits(scope), questions: len(v.cells)}
	}
	s := sample{x: make([]float64, 0, v.units(scope))}
	var values []float64
	for q := range v.cells {
		if size := v.size(q); size > 0 {
			values = v.addTo(s.grow(unitsIn(scope, size), false), q, 1, values)
		}
	}
	return s
}

func (v view) units(scope result.Scope) int { return len(v.cells) * unitsIn(scope, v.repetitions) }

func unitsIn(scope result.Scope, repetitions int) int {
	if scope == result.ScopeSuite {
		return repetitions
	}
	return min(repetitions, 1)
}

// pairUp returns the units of a comparison. With several pairs, each unit is
// the mean over those pairs in which both sides have the question.
func pairUp(scope result.Scope, pairs ...pair) sample {
	if p := pairs[0]; len(pairs) == 1 && p.variant.even(scope) > 0 && p.variant.even(scope) == p.against.even(scope) {
		return sample{x: p.variant.evenUnits(scope), y: p.against.evenUnits(scope), questions: len(p.variant.cells)}
	}
	most := pairs[0].variant.units(scope)
	s := sample{x: make([]float64, 0, most), y: make([]float64, 0, most)}
	var values []float64
	for q := range pairs[0].variant.cells {
		shared, fewest := 0, math.MaxInt
		for i := range pairs {
			if size := pairs[i].size(q); size > 0 {
				shared, fewest = shared+1, min(fewest, size)
			}
		}
		if shared == 0 {
			continue
		}
		x := s.grow(unitsIn(scope, fewest), true)
		y := s.y[len(s.y)-len(x):]
		for i := range pairs {
			if p := &pairs[i]; p.size(q) > 0 {
				values = p.variant.addTo(x, q, 1/float64(shared), values)
				values = p.against.addTo(y, q, 1/float64(shared), values)
			}
		}
	}
	return s
}

func (p *pair) size(q int) int { return min(p.variant.size(q), p.against.size(q)) }

// grow adds a question of so many units, and returns their place in x.
func (s *sample) grow(units int, paired bool) []float64 {
	from := len(s.x)
	if s.weights == nil && from != s.questions*units {
		// The first question of another size: until now, equal weights would do.
		s.weights = slices.Repeat([]float64{float64(s.questions) / float64(from)}, from)
	}
	for range units {
		s.x = append(s.x, 0)
		if paired {
			s.y = append(s.y, 0)
		}
		if s.weights != nil {
			s.weights = append(s.weights, 1/float64(units))
		}
	}
	s.questions++
	return s.x[from:]
}

// addTo adds scale times question q's values to units. It returns scratch, for the next call.
func (v view) addTo(units []float64, q int, scale float64, scratch []float64) []float64 {
	if len(units) == 1 && v.measure != passRate && !v.filled {
		units[0] += scale * v.measuredMeans()[v.measure][q]
		return scratch
	}
	scratch = v.appendValues(scratch[:0], q)
	addShares(units, scratch, scale)
	return scratch
}

// addShares spreads values evenly and in order over no more units than there
// are values, keeping their mean, and adds scale times the result.
func addShares(units, values []float64, scale float64) {
	n, m := len(units), len(values)
	switch n {
	case 1:
		units[0] += scale * (floats.Sum(values) / float64(m))
	case m:
		floats.AddScaled(units, scale, values)
	default:
		// On a line of length n·m, a value covers n and a unit covers m.
		for i, value := range values {
			unit := i * n / m
			inside := min(n, (unit+1)*m-i*n)
			units[unit] += scale * value * float64(inside) / float64(m)
			if inside < n {
				units[unit+1] += scale * value * float64(n-inside) / float64(m)
			}
		}
	}
}

// differences returns x less y.
func (s sample) differences() []float64 { return floats.SubTo(make([]float64, len(s.x)), s.x, s.y) }

// supports reports whether the sample can bear a claim: one question says nothing of others like it.
func (s sample) supports(scope result.Scope) bool {
	return s.questions > 1 || s.questions == 1 && scope == result.ScopeSuite
}

// estimate returns in, without its bounds if the sample cannot bear them.
func (s sample) estimate(scope result.Scope, in stats.Interval) result.Estimate {
	if !s.supports(scope) {
		return result.Estimate{Mean: result.Known(in.Mean)}
	}
	return result.Estimate{Mean: result.Known(in.Mean), Low: result.Known(in.Low), High: result.Known(in.High)}
}
