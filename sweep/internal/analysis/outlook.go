package analysis

import (
	"fmt"
	"math"
	"slices"

	"github.com/sweep/sweep/stats"
	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// Outlook says what an experiment of a set's size can show, judging by its trials or else by
// history, which holds earlier trials of like variants and may be nil. With neither it assumes.
func Outlook(set, history *trial.Set) result.Outlook {
	o := result.Outlook{Scope: set.Scope, Basis: "assumed", Gates: []result.GateOutlook{}, Warnings: []string{}}
	t, err := newStudy(set, Query{})
	if err != nil {
		o.Warnings = append(o.Warnings, fmt.Sprintf("What the experiment can detect is not known: %v.", err))
		return o
	}
	if set.Search != nil { // it tests nothing
		o.Scope = t.scope
		return o
	}
	d := t.design(len(set.Questions), set.Repetitions, len(matchesOf(t.series)))
	past := t.evidence(history)
	s, measured := past.spread(t.quality)
	o.Scope = t.scope
	if measured {
		o.Basis = "history"
	}
	if d.comparisons > 0 && d.questions > 0 && (d.units() > 1 || d.scope == result.ScopeSuite) {
		o.Detectable = result.Known(d.detectable(s))
	}
	o.Summary = describeOutlook(d, o.Detectable.Float(), measured, set.Quality.Label())
	for _, rule := range set.Gates {
		gate, warning := t.gateOutlook(rule, d, past)
		o.Gates = append(o.Gates, gate)
		if warning != "" {
			o.Warnings = append(o.Warnings, warning)
		}
	}
	return o
}

func describeOutlook(d design, detectable float64, measured bool, quality string) string {
	size := format.Plural(d.questions, "question") + " and " + format.Plural(d.repetitions, "repetition")
	if d.perGroup > 1 {
		size = format.Plural(d.questions, "question") + " in " + format.Plural(d.units(), "group") +
			" and " + format.Plural(d.repetitions, "repetition")
	}
	switch {
	case d.comparisons == 0:
		return "There is no variant to compare with the baseline."
	case math.IsNaN(detectable):
		return fmt.Sprintf("With %s, no difference in %s can be detected reliably: add questions.", size, quality)
	}
	basis := "assuming that variants disagree on one trial in five"
	if measured {
		basis = "judging by earlier trials"
	}
	return fmt.Sprintf("With %s, a difference of %s in %s is detected four times in five, %s.",
		size, withPoints(rough(detectable)), quality, basis)
}

// gateOutlook says how a gate would treat a harmless change, and warns if it is of no use at this size.
func (t *study) gateOutlook(rule result.Gate, d design, past evidence) (o result.GateOutlook, warning string) {
	o = result.GateOutlook{Name: rule.Name, Possible: true}
	g, err := t.compileGate(rule)
	if err != nil {
		o.Summary = err.Error()
		return o, ""
	}
	if d.comparisons == 0 && g.compares() {
		o.Summary = "it will be skipped, as there is no variant to compare with the baseline"
		return o, fmt.Sprintf("Gate %q will be skipped: there is no variant to compare with the baseline. "+
			"Add a matrix, or use `sweep apply --against REF`.", rule.Name)
	}
	if fix := fixFor(rule, d); fix != "" {
		o.Possible = false
		o.HarmlessPass = result.Known(0)
		o.Summary = "a harmless change can never pass it at this size"
		return o, fmt.Sprintf("Gate %q can never pass a harmless change with %s and %s: %s.",
			rule.Name, format.Plural(d.questions, "question"), format.Plural(d.repetitions, "repetition"), fix)
	}
	if rule.MaxBroken != nil && *rule.MaxBroken >= d.questions {
		warning = fmt.Sprintf("Gate %q allows every question to break: set max_broken below %d.", rule.Name, d.questions)
	}
	if rule.Expr != "" {
		o.Summary = "how often its expr will hold cannot be told in advance"
		return o, warning
	}
	if t.quality != passRate && rule.Margin != nil || d.perGroup > 1 {
		o.Summary = "it can pass at this size"
		return o, warning
	}
	chance := past.harmlessPass(rule, d)
	o.HarmlessPass = result.Known(chance)
	if math.IsNaN(chance) {
		o.Summary = "it can pass at this size; there are too few earlier trials to say how often"
		return o, warning
	}
	o.Summary = fmt.Sprintf("a harmless change passes it about %s%% of the time", hundredths(chance, 0))
	if chance < 0.5 {
		warning = fmt.Sprintf("Gate %q would pass a harmless change only about %s%% of the time: %s.",
			rule.Name, hundredths(chance, 0), advice(rule))
	}
	return o, warning
}

func advice(rule result.Gate) string {
	if rule.Margin != nil {
		return "add questions or repetitions, widen the margin, or use max_broken = 0 instead"
	}
	if rule.MaxCostIncrease != nil {
		return "add questions or repetitions, or raise max_cost_increase"
	}
	return "add repetitions, so that a flaky question is less often taken for a broken one"
}

// unitsToPass returns how many identical results pass a margin: the fewest n for which (1-margin)^n is below 5%.
func unitsToPass(margin float64) float64 {
	return math.Floor(math.Log(significance)/math.Log1p(-margin)) + 1
}

// fixFor says how to mend a gate that identical results could not pass, or returns "".
func fixFor(rule result.Gate, d design) string {
	if rule.Margin != nil {
		needed := unitsToPass(*rule.Margin)
		if *rule.Margin == 0 || needed > trial.MaxPlanned {
			return "no number of questions can prove so small a margin; use max_broken = 0 instead"
		}
		if float64(d.units()) < needed || d.questions < 2 && d.scope == result.ScopeQuestions {
			return fmt.Sprintf("even identical results need %s, or use max_broken = 0 instead",
				sizeFix(d, int(needed), "a margin of "+points(*rule.Margin)))
		}
	}
	// In the suite's scope, a cost that is the same in two repetitions needs no interval.
	if rule.MaxCostIncrease != nil && d.units() < stats.MinAmounts && (d.scope == result.ScopeQuestions || d.repetitions < 2) {
		return "it needs " + sizeFix(d, stats.MinAmounts, "max_cost_increase")
	}
	return ""
}

func sizeFix(d design, units int, purpose string) string {
	repetitions := format.Plural((units+d.questions-1)/max(d.questions, 1), "repetition")
	if d.scope == result.ScopeSuite {
		return fmt.Sprintf("%s for %s. Add questions, or set %s", format.Plural(units, "trial"), purpose, repetitions)
	}
	if d.perGroup > 1 {
		return fmt.Sprintf(`%s for %s. Add questions from other sources, or set scope = "suite"`,
			format.Plural(units, "group"), purpose)
	}
	return fmt.Sprintf(`%s for %s. Add questions, or set scope = "suite" with at least %s`,
		format.Plural(max(units, 2), "question"), purpose, repetitions)
}

// evidence is earlier trials, from which to judge a design.
type evidence struct {
	matches []match   // between variants that differ
	series  []*series // like the baseline
}

// minEvidence is the fewest questions from which a design is judged, if it has as many.
const minEvidence = 5

// evidence prefers the experiment's own trials to its history, and the baseline's to the others'.
func (t *study) evidence(history *trial.Set) evidence {
	studies := []*study{t}
	if history != nil {
		if earlier, err := newStudy(history, Query{}); err == nil {
			studies = append(studies, earlier)
		}
	}
	var e evidence
	for _, from := range studies {
		thin := func(s *series) bool { return s.answered < max(min(minEvidence, len(t.set.Questions)), 1) }
		if len(e.matches) == 0 {
			e.matches = slices.DeleteFunc(matchesOf(from.series), func(m match) bool {
				return thin(m.variant) || thin(m.against)
			})
		}
		found := slices.DeleteFunc(slices.Clone(from.series), thin)
		if from == t && slices.Contains(found, t.baseline) && t.baseline.open() == 0 {
			found = []*series{t.baseline}
		}
		if gradedIn(found) > gradedIn(e.series) && (len(e.series) != 1 || e.series[0].open() > 0) {
			e.series = found
		}
	}
	return e
}

func gradedIn(all []*series) (graded int) {
	for _, s := range all {
		graded += s.graded()
	}
	return graded
}

// spread averages that of the earlier comparisons. Failing any, it takes the noise of like variants.
func (e evidence) spread(quality measure) (s spread, measured bool) {
	n := 0.0
	for _, m := range e.matches {
		if one, ok := spreadOf(m, quality); ok {
			s.between = s.between + one.between
			s.within = s.within + one.within
			n = n + 1
		}
	}
	if n > 0 {
		return spread{between: s.between / n, within: s.within / n}, true
	}
	if noise, ok := meanNoise(e.cells()); ok && quality == passRate {
		return spread{within: 2 * noise}, true
	}
	return assumedSpread, false
}

func (e evidence) cells() []trial.Tally {
	var cells []trial.Tally
	for _, s := range e.series {
		for _, cell := range s.Tallies {
			if cell.Graded() > 0 {
				cells = append(cells, cell)
			}
		}
	}
	return cells
}

// meanNoise is the mean variance of a trial's outcome, if enough questions have repetitions to tell.
func meanNoise(cells []trial.Tally) (noise float64, ok bool) {
	repeated := 0
	for _, cell := range cells {
		if cell.Graded() >= 2 {
			noise = noise + noiseOf(cell)
			repeated = repeated + 1
		}
	}
	return noise / float64(repeated), repeated > 0 && repeated >= min(minEvidence, len(cells))
}
