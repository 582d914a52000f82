package analysis

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/stats"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// A measure is the pass rate, the score of the check that the quality names, or an index into [result.MeasurementNames].
type measure int

const (
	checkScore measure = -2
	passRate   measure = -1
)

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

func measureOf(quality trial.Quality) measure {
	switch {
	case quality.IsPassRate():
		return passRate
	case quality == trial.ByScore:
		return score
	}
	return checkScore
}

// isRate reports whether m runs from 0 to 1.
func (m measure) isRate() bool { return m < 0 || trial.Measurements[m].Most == 1 }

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

// value is a trial's measurement. Where a timeout cut off its only request, the variant's mean stands
// in: zero would reward timing out, and unknown would lose the variant's cost for one trial.
func (s *series) value(at trial.Cell, m measure) float64 {
	value := s.trials[at].All()[m]
	if value.IsKnown() || !wasCutOff(&s.trials[at]) {
		return value.Float()
	}
	if s.standIns == nil {
		s.standIns = make([]float64, len(measureNames))
		count := 0.0
		for _, other := range s.Cells() {
			if t := &s.trials[other]; trial.IsGraded(t) && !wasCutOff(t) {
				count++
				for m, value := range t.All() {
					s.standIns[m] += value.Float()
				}
			}
		}
		floats.Scale(1/count, s.standIns)
	}
	return s.standIns[m]
}

func wasCutOff(t *result.Trial) bool {
	return t.StopReason == loop.StopTimeout && !t.InputTokens.IsKnown()
}

// size is the number of values that question q has.
func (v view) size(q int) int {
	if v.filled {
		return v.Repetitions
	}
	return v.Tallies[q].Graded()
}

// appendValues appends question q's values, by repetition. An unknown one is NaN.
func (v view) appendValues(out []float64, q int) []float64 {
	gaps := v.size(q) - v.Tallies[q].Graded()
	first := len(out)
	inError := v.ErrorsOf(q)
	for _, at := range v.GradedOf(q) {
		for ; gaps > 0 && len(out)-first+1 < v.trials[at].Repetition; gaps-- {
			out = append(out, v.filling(inError, gaps-1))
		}
		switch {
		case v.measure == checkScore:
			out = append(out, v.trials[at].CheckScore.Float())
		case v.measure != passRate:
			out = append(out, v.value(at, v.measure))
		case v.trials[at].Outcome == result.Pass:
			out = append(out, 1)
		default:
			out = append(out, 0)
		}
	}
	for ; gaps > 0; gaps-- {
		out = append(out, v.filling(inError, gaps-1))
	}
	return out
}

// filling is what one of a question's open trials counts as. One in error has consumed at least
// what it shows, and exactly that if only its judge broke.
func (v view) filling(inError []trial.Cell, gap int) float64 {
	if gap < len(inError) && !v.measure.isRate() {
		if consumed := v.trials[inError[gap]].All()[v.measure]; consumed.IsKnown() {
			return max(v.fill, consumed.Float())
		}
	}
	return v.fill
}

// trialValues returns the value of every trial.
func (v view) trialValues() []float64 {
	values := make([]float64, 0, v.graded())
	if v.measure >= 0 && !v.filled && v.errors() == 0 {
		// A loop this tight lets the processor fetch many trials at once.
		for _, at := range v.Cells() {
			values = append(values, v.value(at, v.measure))
		}
		return values
	}
	for q := range v.Tallies {
		values = v.appendValues(values, q)
	}
	return values
}

// questionMeans returns each question's mean, or NaN where it has none. The caller must not change it.
func (v view) questionMeans() []float64 {
	switch {
	case v.filled:
		return v.averageQuestions()
	case v.measure == passRate:
		return v.rates
	case v.measure >= 0:
		return v.measuredMeans()[v.measure]
	case v.checkMeans == nil:
		v.checkMeans = v.averageQuestions()
	}
	return v.checkMeans
}

func (v view) averageQuestions() []float64 {
	means := make([]float64, len(v.Tallies))
	var values []float64
	for q := range means {
		values = v.appendValues(values[:0], q)
		means[q] = floats.Sum(values) / float64(len(values))
	}
	return means
}

// measuredMeans averages all the measurements at once, because a variant's
// trials lie far apart in memory and fetching them is most of the work.
func (s *series) measuredMeans() [][]float64 {
	if s.means != nil {
		return s.means
	}
	s.means = make([][]float64, len(measureNames))
	for m := range s.means {
		s.means[m] = make([]float64, len(s.Tallies))
	}
	sums := make([]float64, len(s.means))
	for q, cell := range s.Tallies {
		clear(sums)
		for _, at := range s.GradedOf(q) {
			for m, value := range s.trials[at].All() {
				if value.IsKnown() {
					sums[m] += value.Float()
				} else {
					sums[m] += s.value(at, measure(m))
				}
			}
		}
		for m, sum := range sums {
			s.means[m][q] = sum / float64(cell.Graded())
		}
	}
	return s.means
}

// even returns the number of units that every question has in a scope, or 0 if they differ.
func (v view) even(scope result.Scope) int {
	units := unitsIn(scope, v.Repetitions)
	if v.groupsIn(scope) != nil {
		return 0
	}
	if v.filled || v.open() == 0 || units == 1 && v.answered == len(v.Tallies) {
		return units
	}
	return 0
}

// evenUnits returns the units of a view that is even in a scope. The caller must not change them.
func (v view) evenUnits(scope result.Scope) []float64 {
	if v.even(scope) == 1 {
		return v.questionMeans()
	}
	return v.trialValues()
}

// steady reports whether question q has two or more values, all the same.
func (v view) steady(q int) bool {
	values := v.appendValues(nil, q)
	return len(values) >= 2 && !slices.ContainsFunc(values, func(x float64) bool {
		return !(math.Abs(x-values[0]) <= 1e-12*math.Abs(x))
	})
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
		values = slices.DeleteFunc(slices.Clone(v.questionMeans()), math.IsNaN)
	} else {
		values = v.trialValues()
	}
	if len(values) == 0 || floats.HasNaN(values) {
		return result.Percentiles{}
	}
	slices.Sort(values)
	at := func(share float64) result.Number {
		rank, part := math.Modf(share * float64(len(values)-1))
		low := values[int(rank)]
		high := values[min(int(rank)+1, len(values)-1)]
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
