package analysis

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/sweep/sweep/stats"
	"github.com/sweep/sweep/sweep/result"
)

// A sample holds a scope's independent units: questions or their groups, or else trials,
// weighted so that every question counts equally. y pairs with x, if there is one.
type sample struct {
	x, y, weights []float64
	questions     int
	asked         []int // which questions, in order, where they are not all there
}

// A pair is a variant's values and those that they are compared against.
type pair struct{ variant, against view }

// sample returns v's own units.
func (v view) sample(scope result.Scope) sample {
	if v.even(scope) > 0 {
		return sample{x: v.evenUnits(scope), questions: len(v.Tallies)}
	}
	every := make([]int, len(v.Tallies))
	for q := range every {
		every[q] = q
	}
	return v.sampleOf(scope, every)
}

// sampleOf returns v's units on some questions, which come in order.
func (v view) sampleOf(scope result.Scope, questions []int) sample {
	var s sample
	var values []float64
	for _, q := range questions {
		if size := v.size(q); size > 0 {
			values = v.addTo(s.grow(unitsIn(scope, size), false), q, 1, values)
			s.asked = append(s.asked, q)
		}
	}
	return s.grouped(v.groupsIn(scope))
}

// groupsIn is nil where each question stands alone. A claim about exactly these questions does not rest on their being many.
func (s *series) groupsIn(scope result.Scope) [][]int {
	if scope == result.ScopeSuite {
		return nil
	}
	return s.groups
}

// grouped turns a sample of questions into one of their groups' means, each weighted by its questions.
func (s sample) grouped(groups [][]int) sample {
	if groups == nil {
		return s
	}
	out := sample{questions: s.questions, weights: []float64{}}
	for _, group := range groups {
		var x, y, size float64
		for _, q := range group {
			if at, found := slices.BinarySearch(s.asked, q); found {
				size++
				x += s.x[at]
				if s.y != nil {
					y += s.y[at]
				}
			}
		}
		if size == 0 {
			continue
		}
		out.x = append(out.x, x/size)
		out.weights = append(out.weights, size)
		if s.y != nil {
			out.y = append(out.y, y/size)
		}
	}
	return out
}

func (v view) units(scope result.Scope) int { return len(v.Tallies) * unitsIn(scope, v.Repetitions) }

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
		return sample{x: p.variant.evenUnits(scope), y: p.against.evenUnits(scope), questions: len(p.variant.Tallies)}
	}
	most := pairs[0].variant.units(scope)
	s := sample{x: make([]float64, 0, most), y: make([]float64, 0, most)}
	var values []float64
	for q := range pairs[0].variant.Tallies {
		shared, fewest := 0, math.MaxInt
		for i := range pairs {
			if size := pairs[i].size(q); size > 0 {
				shared, fewest = shared+1, min(fewest, size)
			}
		}
		if shared == 0 {
			continue
		}
		s.asked = append(s.asked, q)
		x := s.grow(unitsIn(scope, fewest), true)
		y := s.y[len(s.y)-len(x):]
		for i := range pairs {
			if p := &pairs[i]; p.size(q) > 0 {
				values = p.variant.addTo(x, q, 1/float64(shared), values)
				values = p.against.addTo(y, q, 1/float64(shared), values)
			}
		}
	}
	return s.grouped(pairs[0].variant.groupsIn(scope))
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
	if len(units) == 1 && !v.filled {
		units[0] += scale * v.questionMeans()[q]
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
	return len(s.x) > 1 || len(s.x) == 1 && scope == result.ScopeSuite
}

// estimate returns in, without its bounds if the sample cannot bear them.
func (s sample) estimate(scope result.Scope, in stats.Interval) result.Estimate {
	if !s.supports(scope) {
		return result.Estimate{Mean: result.Known(in.Mean)}
	}
	return estimateOf(in)
}

func estimateOf(in stats.Interval) result.Estimate {
	return result.Estimate{Mean: result.Known(in.Mean), Low: result.Known(in.Low), High: result.Known(in.High)}
}
