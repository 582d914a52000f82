package analysis

import (
	"fmt"
	"math"
	"sort"

	"gonum.org/v1/gonum/stat"

	"github.com/sweep/sweep/stats"
	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// A spread is the variance of a question's difference in quality, in two
// parts: one that is the question's own, and one that repetitions average away.
type spread struct {
	between, within float64
	// apart says that some question had repetitions. If none had, it is all put down to between.
	apart bool
}

// assumedSpread stands in for evidence: two variants disagree on one trial in five.
var assumedSpread = spread{between: 0.05, within: 0.15, apart: true}

// noiseOf estimates the variance of one trial's outcome on this question, from two or more.
func noiseOf(c trial.Tally) float64 {
	n := float64(c.Graded())
	return float64(c.Passed) * float64(c.Failed) / (n * (n - 1))
}

// noise estimates the variance of one trial's value on a question, from two or more.
func (v view) noise(q int) float64 {
	if v.measure == passRate {
		return noiseOf(v.Tallies[q])
	}
	return stat.Variance(v.appendValues(nil, q), nil)
}

// spreadOf estimates a match's spread, from two or more shared units. Where questions
// come in groups, between is that of a group.
func spreadOf(m match, quality measure) (s spread, ok bool) {
	p := pairsOf(quality, []match{m})[0]
	shared := pairUp(result.ScopeQuestions, p)
	differences := shared.differences()
	var averaged, repeated float64
	for q, a := range m.variant.Tallies {
		if b := m.against.Tallies[q]; a.Graded() >= 2 && b.Graded() >= 2 {
			s.within += p.variant.noise(q) + p.against.noise(q)
			averaged += p.variant.noise(q)/float64(a.Graded()) + p.against.noise(q)/float64(b.Graded())
			repeated++
		}
	}
	s.apart = repeated > 0
	if s.apart {
		s.within /= repeated
		averaged /= repeated
	}
	if len(differences) < 2 {
		return s, false
	}
	perUnit := float64(shared.questions) / float64(len(differences))
	s.between = max(stat.Variance(differences, nil)-averaged/perUnit, 0)
	return s, !math.IsNaN(s.between)
}

// A design is the size of an experiment.
type design struct {
	scope                               result.Scope
	questions, repetitions, comparisons int
	perGroup                            float64 // questions, on average; 1 if they are not in groups
}

func (t *study) design(questions, repetitions, comparisons int) design {
	d := design{t.scope, questions, repetitions, comparisons, 1}
	if t.groups != nil && t.scope == result.ScopeQuestions {
		d.perGroup = float64(len(t.set.Questions)) / float64(len(t.groups))
	}
	return d
}

func (d design) units() int {
	return int(math.Round(float64(d.questions)/d.perGroup)) * unitsIn(d.scope, d.repetitions)
}

// detects reports whether the design finds a difference four times in five.
// Trials that showed little spread cannot promise as little once there is a
// difference, so it is at least that of so many whole questions changing.
func (d design) detects(difference float64, s spread) bool {
	variance := s.between + s.within
	if d.scope == result.ScopeQuestions {
		variance = s.between + s.within/(float64(d.repetitions)*d.perGroup)
	}
	return difference >= stats.Detectable(d.units(), max(variance, difference*(1-difference)), d.comparisons)
}

// detectable returns the smallest difference that the design detects, to a tenth of a point, or NaN.
func (d design) detectable(s spread) float64 {
	const steps = 1000
	for step := 1; step <= steps; step++ {
		if difference := float64(step) / steps; d.detects(difference, s) {
			return difference
		}
	}
	return math.NaN()
}

// The most that is worth suggesting.
const (
	maxMoreQuestions   = 1_000_000
	maxMoreRepetitions = 100
)

// fewest returns the smallest n from 1 to most that is enough, or 0.
func fewest(most int, enough func(n int) bool) int {
	return (sort.Search(most, func(i int) bool { return enough(i + 1) }) + 1) % (most + 1)
}

// settle says what it would take to tell an observed difference from none.
func (t *study) settle(m match, observed float64) *result.Settle {
	s, ok := spreadOf(m, t.quality)
	if !ok {
		s = assumedSpread
	}
	now := t.design(0, min(m.variant.Repetitions, m.against.Repetitions), 1)
	for q := range t.set.Questions {
		now.questions += min(m.variant.Tallies[q].Graded(), m.against.Tallies[q].Graded(), 1)
	}
	settle := &result.Settle{Difference: worthDetecting(observed, now, s)}
	settle.MoreQuestions = fewest(maxMoreQuestions, func(more int) bool {
		return t.design(now.questions+more, now.repetitions, 1).detects(settle.Difference, s)
	})
	// Repetitions alone cannot be the fix for questions that would have been enough by the estimate.
	if now.scope == result.ScopeSuite || ok && !now.detects(settle.Difference, s) {
		settle.MoreRepetitions = fewest(maxMoreRepetitions, func(more int) bool {
			return t.design(now.questions, now.repetitions+more, 1).detects(settle.Difference, s)
		})
	}
	each := trialCost(m.variant.summary) + trialCost(m.against.summary)
	if settle.MoreQuestions > 0 {
		settle.QuestionsCostUSD = result.Known(each * float64(settle.MoreQuestions*now.repetitions))
	}
	if settle.MoreRepetitions > 0 {
		settle.RepetitionsCostUSD = result.Known(each * float64(settle.MoreRepetitions*now.questions))
	}
	settle.Summary = describeSettle(settle, s.apart)
	if settle.MoreQuestions > 0 && !t.set.StopEarly {
		settle.Summary += " Fix the size first and look once, or set stop_early: " +
			"adding more until a verdict appears gives false ones."
	}
	return settle
}

// worthDetecting is the observed difference or, if that is next to nothing,
// the largest round one that the design is still too small for.
func worthDetecting(observed float64, d design, s spread) float64 {
	if observed >= 0.02 {
		return observed
	}
	for _, round := range []float64{0.05, 0.02, 0.01} {
		if !d.detects(round, s) {
			return round
		}
	}
	return 0.005
}

// trialCost includes the judge and a simulated user, where their costs are known.
func trialCost(v *result.Variant) float64 {
	cost := mean(v, costUSD)
	if v.CostSplit.JudgeUSD.IsKnown() {
		cost += v.CostSplit.JudgeUSD.Float()
	}
	if v.CostSplit.UserUSD.IsKnown() {
		cost += v.CostSplit.UserUSD.Float()
	}
	return cost
}

func describeSettle(s *result.Settle, repeated bool) string {
	option := func(n int, noun string, cost result.Number) string {
		text := format.Counted(n, "more "+noun, "more "+noun+"s")
		if cost.IsKnown() {
			text += " (" + format.USD(cost.Float()) + ")"
		}
		return text
	}
	text := fmt.Sprintf("To detect a difference of %s four times in five would take ", withPoints(rough(s.Difference)))
	if s.MoreQuestions == 0 {
		return text + "over a million more questions."
	}
	text += "about " + option(s.MoreQuestions, "question", s.QuestionsCostUSD)
	switch {
	case s.MoreRepetitions > 0:
		return text + " or " + option(s.MoreRepetitions, "repetition", s.RepetitionsCostUSD) + "."
	case repeated:
		return text + "; more repetitions alone would not do."
	}
	return text + "; one repetition cannot show whether more would help."
}
