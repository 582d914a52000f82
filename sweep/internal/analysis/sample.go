package analysis

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/sweep/sweep/stats"
	"github.com/sweep/sweep/sweep/result"
)

// A measure is the pass rate, or an index into [result.MeasurementNames].
type measure int

const passRate measure = -1

var measureNames = result.MeasurementNames()

var (
	score        = mustMeasure("score")
	costUSD      = mustMeasure("cost_usd")
	uncachedUSD  = mustMeasure("uncached_cost_usd")
	durationMS   = mustMeasure("duration_ms")
	inputTokens  = mustMeasure("input_tokens")
	outputTokens = mustMeasure("output_tokens")
	iterations   = mustMeasure("iterations")
	toolCalls    = mustMeasure("tool_calls")
)

func mustMeasure(name string) measure {
	m, ok := measureNamed(name)
	if !ok {
		panic("analysis: no measurement " + name)
	}
	return m
}

func measureNamed(name string) (measure, bool) {
	i := slices.Index(measureNames, name)
	return measure(i), i >= 0 || name == result.PassRate
}

func (m measure) String() string {
	if m == passRate {
		return result.PassRate
	}
	return measureNames[m]
}

// isRate reports whether m runs from 0 to 1.
func (m measure) isRate() bool { return m == passRate || m == score }

// A view is a variant's values of one measure. The trials that are missing or
// in error are left out, or else count as fill.
type view struct {
	*series
	measure measure
	filled  bool
	fill    float64
}

func (s *series) view(m measure) view { return view{series: s, measure: m} }

func (v view) filledWith(fill float64) view {
	v.filled, v.fill = true, fill
	return v
}

// size is the number of values that question q has.
func (v view) size(q int) int {
	if v.filled {
		return v.repetitions
	}
	return v.cells[q].graded()
}

// appendValues appends question q's values, by repetition. An unknown one is NaN.
func (v view) appendValues(out []float64, q int) []float64 {
	from, graded := int(v.start[q]), v.cells[q].graded()
	gaps, first := v.size(q)-graded, len(out)
	for i := from; i < from+graded; i++ {
		for ; gaps > 0 && len(out)-first+1 < v.all[v.order[i]].Repetition; gaps-- {
			out = append(out, v.fill)
		}
		switch {
		case v.measure != passRate:
			out = append(out, v.all[v.order[i]].All()[v.measure].Float())
		case v.passes[i]:
			out = append(out, 1)
		default:
			out = append(out, 0)
		}
	}
	for range gaps {
		out = append(out, v.fill)
	}
	return out
}

// trialValues returns the value of every trial.
func (v view) trialValues() []float64 {
	values := make([]float64, 0, v.graded())
	for q := range v.cells {
		values = v.appendValues(values, q)
	}
	return values
}

// questionMeans returns each question's mean, or NaN where it has none.
func (v view) questionMeans() []float64 {
	means := make([]float64, len(v.cells))
	var values []float64
	for q := range means {
		values = v.appendValues(values[:0], q)
		means[q] = floats.Sum(values) / float64(len(values))
	}
	return means
}

// steady reports whether question q has two or more values, all the same.
func (v view) steady(q int) bool {
	values := v.appendValues(nil, q)
	return len(values) >= 2 && !slices.ContainsFunc(values, func(x float64) bool {
		return !(math.Abs(x-values[0]) <= 1e-12*math.Abs(x))
	})
}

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
	s := sample{x: make([]float64, 0, v.units(scope))}
	var values []float64
	for q := range v.cells {
		if values = v.appendValues(values[:0], q); len(values) > 0 {
			units := unitsIn(scope, len(values))
			addShares(s.grow(units, false), values, 1)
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
				values = p.variant.appendValues(values[:0], q)
				addShares(x, values, 1/float64(shared))
				values = p.against.appendValues(values[:0], q)
				addShares(y, values, 1/float64(shared))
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

// differences returns x less y, in the place of x.
func (s sample) differences() []float64 {
	floats.Sub(s.x, s.y)
	return s.x
}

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

// estimate returns the mean of v with its interval. One unknown value makes it all unknown.
func (v view) estimate(scope result.Scope) result.Estimate {
	s := v.sample(scope)
	if v.measure.isRate() {
		return s.estimate(scope, stats.Rate(s.x, s.weights))
	}
	return s.estimate(scope, stats.Amount(s.x, s.weights))
}

// percentiles interpolates between the nearest two trials. For the pass rate, whose trials are all 0 or 1, it ranks questions.
func (v view) percentiles() result.Percentiles {
	var values []float64
	if v.measure == passRate {
		values = v.sample(result.ScopeQuestions).x
	} else {
		values = v.trialValues()
	}
	if len(values) == 0 || floats.HasNaN(values) {
		return result.Percentiles{}
	}
	slices.Sort(values)
	at := func(share float64) result.Number {
		rank, part := math.Modf(share * float64(len(values)-1))
		low, high := values[int(rank)], values[min(int(rank)+1, len(values)-1)]
		return result.Known(low + part*(high-low))
	}
	return result.Percentiles{Min: at(0), P50: at(0.5), P90: at(0.9), P99: at(0.99), Max: at(1)}
}

// ceiling is what an unseen trial is taken to measure at most: as in
// [stats.Amount], twice the largest seen.
func ceiling(m measure, all ...*series) float64 {
	if m.isRate() {
		return 1
	}
	most := 0.0
	for _, s := range all {
		for _, value := range s.view(m).trialValues() {
			most = max(most, value)
		}
	}
	return 2 * most
}
