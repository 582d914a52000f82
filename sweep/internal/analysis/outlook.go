package analysis

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/sweep/sweep/stats"
	"github.com/sweep/sweep/sweep/result"
)

// Outlook says what an experiment of in.Questions and in.Repetitions can show,
// judging by its stored trials or else by in.History. With neither it assumes.
func Outlook(in Input) result.Outlook {
	o := result.Outlook{Scope: in.Scope, Basis: "assumed", Gates: []result.GateOutlook{}, Warnings: []string{}}
	t, err := newTable(in)
	if err != nil {
		o.Warnings = append(o.Warnings, fmt.Sprintf("What the experiment can detect is not known: %v.", err))
		return o
	}
	d := design{t.scope, len(t.questions), cmp.Or(in.Repetitions, t.repetitions()), len(matchesOf(t.series))}
	past := t.evidence()
	s, measured := past.spread()
	if o.Scope = t.scope; measured {
		o.Basis = "history"
	}
	if d.comparisons > 0 && d.questions > 0 && (d.questions > 1 || d.scope == result.ScopeSuite) {
		o.Detectable = result.Known(d.detectable(s))
	}
	o.Summary = describeOutlook(d, o.Detectable.Float(), measured)
	for _, rule := range in.Gates {
		gate, warning := t.gateOutlook(rule, d, past)
		if o.Gates = append(o.Gates, gate); warning != "" {
			o.Warnings = append(o.Warnings, warning)
		}
	}
	return o
}

func describeOutlook(d design, detectable float64, measured bool) string {
	size := plural(d.questions, "question") + " and " + plural(d.repetitions, "repetition")
	switch {
	case d.comparisons == 0:
		return "There is no variant to compare with the baseline."
	case math.IsNaN(detectable):
		return fmt.Sprintf("With %s, no difference in pass rate can be detected reliably: add questions.", size)
	}
	basis := "assuming that variants disagree on one trial in five"
	if measured {
		basis = "judging by earlier trials"
	}
	return fmt.Sprintf("With %s, a difference of %s in pass rate is detected four times in five, %s.",
		size, withPoints(rough(detectable)), basis)
}

// gateOutlook says how a gate would treat a harmless change, and warns if it is of no use at this size.
func (t *table) gateOutlook(rule result.Gate, d design, past evidence) (o result.GateOutlook, warning string) {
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
	if cure := cureFor(rule, d); cure != "" {
		o.Possible, o.HarmlessPass, o.Summary = false, result.Known(0), "a harmless change can never pass it at this size"
		return o, fmt.Sprintf("Gate %q can never pass a harmless change with %s and %s: %s.",
			rule.Name, plural(d.questions, "question"), plural(d.repetitions, "repetition"), cure)
	}
	if rule.MaxBroken != nil && *rule.MaxBroken >= d.questions {
		warning = fmt.Sprintf("Gate %q allows every question to break: set max_broken below %d.", rule.Name, d.questions)
	}
	if rule.Expr != "" {
		o.Summary = "how often its expr will hold cannot be told in advance"
		return o, warning
	}
	chance := past.harmlessPass(rule, d)
	if o.HarmlessPass = result.Known(chance); math.IsNaN(chance) {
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

// cureFor says how to mend a gate that identical results could not pass, or returns "".
func cureFor(rule result.Gate, d design) string {
	if rule.Margin != nil {
		needed := unitsToPass(*rule.Margin)
		if *rule.Margin == 0 || needed > maxPlanned {
			return "no number of questions can prove so small a margin; use max_broken = 0 instead"
		}
		if float64(d.units()) < needed || d.questions < 2 && d.scope == result.ScopeQuestions {
			return fmt.Sprintf("even identical results need %s, or use max_broken = 0 instead",
				sizeCure(d, int(needed), "a margin of "+points(*rule.Margin)))
		}
	}
	// In the suite's scope, a cost that is the same in two repetitions needs no interval.
	if rule.MaxCostIncrease != nil && d.units() < stats.MinAmounts && (d.scope == result.ScopeQuestions || d.repetitions < 2) {
		return "it needs " + sizeCure(d, stats.MinAmounts, "max_cost_increase")
	}
	return ""
}

func sizeCure(d design, units int, purpose string) string {
	repetitions := plural((units+d.questions-1)/max(d.questions, 1), "repetition")
	if d.scope == result.ScopeSuite {
		return fmt.Sprintf("%s for %s. Add questions, or set %s", plural(units, "trial"), purpose, repetitions)
	}
	return fmt.Sprintf(`%s for %s. Add questions, or set scope = "suite" with at least %s`,
		plural(max(units, 2), "question"), purpose, repetitions)
}

// evidence is earlier trials, from which to judge a design.
type evidence struct {
	matches []match   // between variants that differ
	series  []*series // like the baseline
}

// minEvidence is the fewest questions from which a design is judged, if it has as many.
const minEvidence = 5

// evidence prefers the experiment's own trials to its history, and the baseline's to the others'.
func (t *table) evidence() evidence {
	tables := []*table{t}
	if history, err := newTable(Input{Trials: unnumbered(t.in.History)}); err == nil {
		tables = append(tables, history)
	}
	var e evidence
	for _, from := range tables {
		thin := func(s *series) bool { return s.answered < max(min(minEvidence, len(t.questions)), 1) }
		if len(e.matches) == 0 {
			e.matches = slices.DeleteFunc(matchesOf(from.series), func(m match) bool { return thin(m.variant) || thin(m.against) })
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

// unnumbered lets trials from several generations, which reuse repetitions' numbers, sit side by side.
func unnumbered(trials []result.Trial) []result.Trial {
	const most = 100_000 // plenty to estimate a spread from
	trials = slices.Clone(trials[:min(len(trials), most)])
	for i := range trials {
		trials[i].Repetition = 0
	}
	return trials
}

func gradedIn(all []*series) (graded int) {
	for _, s := range all {
		graded += s.graded()
	}
	return graded
}

// spread averages that of the earlier comparisons. Failing any, it takes the noise of like variants.
func (e evidence) spread() (s spread, measured bool) {
	n := 0.0
	for _, m := range e.matches {
		if one, ok := spreadOf(m); ok {
			s.between, s.within, n = s.between+one.between, s.within+one.within, n+1
		}
	}
	if n > 0 {
		return spread{between: s.between / n, within: s.within / n}, true
	}
	if noise, ok := meanNoise(e.cells()); ok {
		return spread{within: 2 * noise}, true
	}
	return assumedSpread, false
}

func (e evidence) cells() []Cell {
	var cells []Cell
	for _, s := range e.series {
		for _, cell := range s.cells {
			if cell.graded() > 0 {
				cells = append(cells, cell)
			}
		}
	}
	return cells
}

// meanNoise is the mean variance of a trial's outcome, if enough questions have repetitions to tell.
func meanNoise(cells []Cell) (noise float64, ok bool) {
	repeated := 0
	for _, cell := range cells {
		if cell.graded() >= 2 {
			noise, repeated = noise+cell.noise(), repeated+1
		}
	}
	return noise / float64(repeated), repeated > 0 && repeated >= min(minEvidence, len(cells))
}
