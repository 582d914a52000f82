package analysis

import (
	"fmt"
	"math"
	"sort"

	"gonum.org/v1/gonum/stat"

	"github.com/sweep/sweep/stats"
	"github.com/sweep/sweep/sweep/result"
)

// A spread is the variance of a question's difference in pass rate, in two
// parts: one that is the question's own, and one that repetitions average away.
type spread struct {
	between, within float64
	// apart says that some question had repetitions. If none had, it is all put down to between.
	apart bool
}

// assumedSpread stands in for evidence: two variants disagree on one trial in five.
var assumedSpread = spread{between: 0.05, within: 0.15, apart: true}

// noise estimates the variance of one trial's outcome on this question, from two or more.
func (c Cell) noise() float64 {
	n := float64(c.graded())
	return float64(c.Passed) * float64(c.Failed) / (n * (n - 1))
}

// spreadOf estimates a match's spread, from two or more shared questions.
func spreadOf(m match) (s spread, ok bool) {
	differences := pairUp(result.ScopeQuestions, pairsOf(passRate, []match{m})...).differences()
	var averaged, repeated float64
	for q, a := range m.variant.cells {
		if b := m.against.cells[q]; a.graded() >= 2 && b.graded() >= 2 {
			s.within += a.noise() + b.noise()
			averaged += a.noise()/float64(a.graded()) + b.noise()/float64(b.graded())
			repeated++
		}
	}
	if s.apart = repeated > 0; s.apart {
		s.within, averaged = s.within/repeated, averaged/repeated
	}
	if len(differences) < 2 {
		return s, false
	}
	s.between = max(stat.Variance(differences, nil)-averaged, 0)
	return s, true
}

// A design is the size of an experiment.
type design struct {
	scope                               result.Scope
	questions, repetitions, comparisons int
}

func (d design) units() int { return d.questions * unitsIn(d.scope, d.repetitions) }

// detects reports whether the design finds a difference four times in five.
// Trials that showed little spread cannot promise as little once there is a
// difference, so it is at least that of so many whole questions changing.
func (d design) detects(difference float64, s spread) bool {
	variance := s.between + s.within
	if d.scope == result.ScopeQuestions {
		variance = s.between + s.within/float64(d.repetitions)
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
func (t *table) settle(m match, observed float64) *result.Settle {
	s, ok := spreadOf(m)
	if !ok {
		s = assumedSpread
	}
	now := design{t.scope, 0, min(m.variant.repetitions, m.against.repetitions), 1}
	for q := range t.questions {
		now.questions += min(m.variant.cells[q].graded(), m.against.cells[q].graded(), 1)
	}
	settle := &result.Settle{Difference: worthDetecting(observed, now, s)}
	settle.MoreQuestions = fewest(maxMoreQuestions, func(more int) bool {
		return design{now.scope, now.questions + more, now.repetitions, 1}.detects(settle.Difference, s)
	})
	// Repetitions alone cannot be the cure for questions that would have been enough by the estimate.
	if now.scope == result.ScopeSuite || ok && !now.detects(settle.Difference, s) {
		settle.MoreRepetitions = fewest(maxMoreRepetitions, func(more int) bool {
			return design{now.scope, now.questions, now.repetitions + more, 1}.detects(settle.Difference, s)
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

// trialCost includes the judge where its cost is known.
func trialCost(v *result.Variant) float64 {
	cost := mean(v, costUSD)
	if v.CostSplit.JudgeUSD.IsKnown() {
		cost += v.CostSplit.JudgeUSD.Float()
	}
	return cost
}

func describeSettle(s *result.Settle, repeated bool) string {
	option := func(n int, noun string, cost result.Number) string {
		text := counted(n, "more "+noun, "more "+noun+"s")
		if cost.IsKnown() {
			text += " (" + dollars(cost.Float()) + ")"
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
