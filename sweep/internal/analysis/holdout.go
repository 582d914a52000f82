package analysis

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mathext"

	"github.com/sweep/sweep/stats"
	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// leastSaving is the smallest share of the cost whose saving is called a gain.
const leastSaving = 0.05

// usePenalty multiplies the p-value of a holdout's nth test. Its reciprocals add up to 2, and a
// two-sided test spends half its level on "better", so all tests together claim that falsely at most 5% of the time.
func usePenalty(use int) int { return use * (use + 1) / 2 }

// Choose names the variant to test on a set's holdout: the goal's winner, or with no goal the one of the best
// quality. If there is none, or open trials could change it, it says why instead.
func Choose(set *trial.Set) (chosen, whyNot string, err error) {
	if set.Holdout.Chosen != "" {
		return set.Holdout.Chosen, "", nil
	}
	if set.Optimized {
		return "", "the search has not ended, and `sweep apply` carries it on", nil
	}
	t, err := newStudy(set, Query{})
	if err != nil {
		return "", "", err
	}
	if set.Search != nil {
		return set.Search.Leader, t.whyNoLeader(), nil
	}
	for _, s := range t.series {
		s.summary = t.summarize(s)
	}
	t.asked.goal = cmp.Or(t.asked.goal, &result.Goal{})
	c, err := t.newContest(t.series)
	if err != nil {
		return "", "", err
	}
	standings := c.standings(c.minimize, observedMean)
	for i := range standings {
		if set.Goal == nil && math.IsNaN(standings[i].cost) { // it only breaks ties
			standings[i].cost = math.MaxFloat64
		}
	}
	leader, _ := c.pick(standings)
	if leader < 0 {
		unmeasured := slices.ContainsFunc(standings, func(s standing) bool { return math.IsNaN(s.cost) })
		return "", c.whyNone(standings, unmeasured), nil
	}
	if doubt := c.doubt(standings, leader); doubt != "" {
		return "", doubt, nil
	}
	return c.entrants[leader].Name, "", nil
}

// JudgeHoldout gives the verdict of a set's held questions.
func JudgeHoldout(set *trial.Set) (*result.Holdout, error) {
	h := &result.Holdout{Questions: set.Holdout.Questions, Verdict: result.HoldoutUntested, Margin: asWell}
	minimize := costUSD
	if goal := set.Goal; goal != nil {
		minimize, _ = measureNamed(cmp.Or(goal.Minimize, costUSD.String())) // the contest has checked it
		if goal.Within != nil && *goal.Within > 0 {
			h.Margin = *goal.Within
		}
	}
	test := set.Holdout.Test
	if test == nil {
		_, whyNot, err := Choose(set)
		h.Summary = fmt.Sprintf("Nothing has been tested on the %s: %s.",
			heldQuestions(h), cmp.Or(whyNot, "`sweep apply` makes the test"))
		return h, err
	}
	h.Chosen = result.Name(test.Chosen)
	h.Uses = test.Use
	t, chosen, err := heldStudy(set)
	if err != nil {
		return nil, err
	}
	open := 0
	for _, s := range t.series {
		open += s.open()
	}
	if open > 0 { // a verdict now, and another once they have run, would be two looks
		h.Summary = fmt.Sprintf("%s was chosen, but its test on the %s has no verdict yet: %s missing or in error.",
			test.Chosen, heldQuestions(h), format.Counted(open, "trial is", "trials are"))
		return h, nil
	}
	h.Quality = chosen.summary.Metrics[set.Quality.Name()]
	h.CostUSD = chosen.summary.Metrics[costUSD.String()]
	h.Verdict = result.HoldoutNoGain
	if chosen.against == nil {
		h.Summary = t.describeLoneTest(h, chosen, len(set.Variants) > 1 || set.Optimized)
		return h, nil
	}
	t.judgeHeld(h, match{chosen, chosen.against}, minimize)
	return h, nil
}

func heldStudy(set *trial.Set) (t *study, chosen *series, err error) {
	if t, err = newStudy(set.Holdout.Set, Query{}); err != nil {
		return nil, nil, err
	}
	for _, s := range t.series {
		s.summary = t.summarize(s)
	}
	chosen, err = t.find(set.Holdout.Test.Chosen)
	return t, chosen, err
}

func heldQuestions(h *result.Holdout) string { return format.Plural(h.Questions, "held-out question") }

func (t *study) describeLoneTest(h *result.Holdout, chosen *series, hadRivals bool) string {
	figures := fmt.Sprintf("On the %s, %s %s.", heldQuestions(h), chosen.Name, t.describeVariant(chosen.summary, false))
	if hadRivals {
		return "No gain is shown: the baseline itself was chosen. " + figures
	}
	if h.Uses > 1 {
		figures += fmt.Sprintf(" They have now been used %d times, so a change that was kept for its figure "+
			"here is flattered by it.", h.Uses)
	}
	return figures
}

// judgeHeld gives the verdict on a complete test.
func (t *study) judgeHeld(h *result.Holdout, m match, minimize measure) {
	h.Comparison = &t.comparisons()[0]
	h.AgainstQuality = m.against.summary.Metrics[t.set.Quality.Name()]
	d := h.Comparison.On(t.set.Quality.Name())
	penalty := float64(usePenalty(h.Uses))
	h.PAdjusted = result.Known(min(d.P.Float()*penalty, 1))
	alpha := significance / 2 / penalty
	paired := pairUp(t.scope, pairsOf(t.quality, []match{m})...)
	least := paired.estimate(t.scope, stats.Bounds(paired.differences(), paired.weights, alpha)).Low.Float()
	saving := t.ratio(minimize, m)
	figures := t.figures(d.Difference)
	cost := describeCost(h.Comparison.CostUSD)
	if minimize != costUSD {
		cost = fmt.Sprintf(", with a change in %s of %s", minimize, signedPercent(scaled(saving.Ratio, 1, -1), rough))
	}
	on := "On the " + heldQuestions(h) + ", "
	differs := h.PAdjusted.Float() < significance
	scoresWorse := t.quality == passRate && t.scored && isWorse(&h.Comparison.Score)
	switch {
	case differs && directionOf(d) == result.Better:
		h.Verdict = result.HoldoutBetter
		h.Summary = fmt.Sprintf("%s is better. %sit beats %s (%s)%s.", m.variant.Name, on, m.against.Name, figures, cost)
	case least >= -h.Margin && !scoresWorse && isSaving(saving, len(paired.x), alpha):
		h.Verdict = result.HoldoutCheaper
		h.Summary = fmt.Sprintf("%s is as good and cheaper. %sit is within %s of %s (%s)%s.",
			m.variant.Name, on, points(h.Margin), m.against.Name, figures, cost)
	case differs:
		h.Verdict = result.HoldoutWorse
		h.Summary = fmt.Sprintf("No gain is shown. %s%s is worse than %s (%s)%s.",
			on, m.variant.Name, m.against.Name, figures, cost)
	default:
		h.Summary = fmt.Sprintf("No gain is shown. %sthe difference between %s and %s could be luck (%s)%s.",
			on, m.variant.Name, m.against.Name, figures, unprovenSaving(cost, saving, least < -h.Margin, h.Margin))
	}
	if h.Uses > 1 {
		h.Summary += fmt.Sprintf(" This is use %d of these questions, so the verdict asks for stronger evidence "+
			"than the interval does.", h.Uses)
	}
}

// unprovenSaving ends a sentence that shows no gain. Beside a saving, it says why that is none.
func unprovenSaving(cost string, saving result.Ratio, mayLose bool, margin float64) string {
	if rest, found := strings.CutPrefix(cost, " for "); found {
		cost = ". It runs for " + rest
	} else if strings.HasPrefix(cost, " ") {
		cost = "," + cost
	}
	if mayLose && saving.Ratio.Mean.Float() <= 1-leastSaving {
		cost += ", but may lose more than " + points(margin)
	}
	return cost
}

// isSaving reports whether a ratio over so many units is shown to be below 1, by a bound that fails with chance alpha.
func isSaving(r result.Ratio, units int, alpha float64) bool {
	ratio := r.Ratio.Mean.Float()
	if !(ratio <= 1-leastSaving) || units < stats.MinAmounts {
		return false
	}
	if !r.Ratio.High.IsKnown() { // every unit saved the same share, which leaves the sign test
		return math.Pow(0.5, float64(units)) < alpha
	}
	widening := mathext.NormalQuantile(alpha) / mathext.NormalQuantile(significance/2)
	return ratio*math.Pow(r.Ratio.High.Float()/ratio, widening) < 1
}

// addHoldout makes the holdout's verdict the headline. It follows the gates, and comes before the summary.
func (t *study) addHoldout(e *result.Experiment) (err error) {
	if t.set.Holdout == nil {
		return nil
	}
	if e.Holdout, err = JudgeHoldout(t.set); err != nil {
		return err
	}
	if err := t.addHeldSpend(&e.Spend); err != nil {
		return err
	}
	h := e.Holdout
	if t.set.Holdout.Seen {
		t.warn("An earlier run of this experiment did not hold these questions out. " +
			"If a variant was written after reading their results, the test flatters it.")
	}
	if h.Chosen == "" {
		due, _, err := Choose(t.set)
		e.Complete = e.Complete && due == "" // a choice that awaits its test is no result yet
		return err
	}
	if e.Winner != "" && e.Winner != h.Chosen && t.set.Holdout.Chosen == "" {
		t.warn("%s leads under this goal and these prices, but the holdout tested %s, which the run chose.",
			e.Winner, h.Chosen)
	}
	if h.Verdict == result.HoldoutUntested {
		e.Complete = false
	}
	return t.gateHeld(e)
}

// addHeldSpend is for a spend that was added up from the other trials. A store's own has the test in it,
// and so has a sum of shares.
func (t *study) addHeldSpend(spend *result.Spend) error {
	if t.set.Spend != nil || t.set.Shares != nil || t.set.Held() == nil {
		return nil
	}
	held, _, err := heldStudy(t.set)
	if err != nil {
		return err
	}
	test := held.sumOfVariants()
	spend.AgentUSD = trial.Dollars(spend.AgentUSD.Float() + test.AgentUSD.Float())
	spend.JudgeUSD = trial.Dollars(spend.JudgeUSD.Float() + test.JudgeUSD.Float())
	spend.UserUSD = trial.Dollars(spend.UserUSD.Float() + test.UserUSD.Float())
	return nil
}

// gateHeld fails the chosen variant at each gate that it fails on the held questions.
func (t *study) gateHeld(e *result.Experiment) error {
	held, chosen, err := heldStudy(t.set)
	if err != nil {
		return err
	}
	held.asked.gates = t.asked.gates
	verdicts, err := held.gates(held.series)
	for _, verdict := range verdicts {
		same := func(g result.GateResult) bool { return g.Name == verdict.Name && g.Variant == verdict.Variant }
		at := slices.IndexFunc(e.Gates, same)
		decides := verdict.Verdict == result.GateFail || t.set.Search != nil // its other trials decide nothing
		if at >= 0 && decides && string(verdict.Variant) == chosen.Name {
			verdict.Reason = "on the held-out questions, " + verdict.Reason
			e.Gates[at] = verdict
		}
	}
	return err
}

// HoldoutOutlook says what a set's holdout can show at its nth use. possible is false if not even
// a gain on every question would be shown.
func HoldoutOutlook(set *trial.Set, use int) (summary string, possible bool) {
	h := set.Holdout
	d := design{
		scope: cmp.Or(set.Scope, result.ScopeQuestions), questions: h.Questions, repetitions: set.Repetitions,
		comparisons: usePenalty(use), perGroup: 1,
	}
	if d.scope == result.ScopeQuestions {
		d.perGroup = float64(h.Questions) / float64(h.Units)
	}
	size := format.Plural(h.Questions, "held-out question")
	if h.Units < h.Questions {
		size += " in " + format.Plural(h.Units, "group")
	}
	if use > 1 {
		size += fmt.Sprintf(", at use %d,", use)
	}
	needed := fewest(maxMoreQuestions, func(units int) bool {
		return stats.P(slices.Repeat([]float64{1}, min(units, 1000)), nil)*float64(d.comparisons) < significance
	})
	if d.units() < needed {
		return fmt.Sprintf("The test on %s can show nothing: even a gain on every one needs at least %d. "+
			"Add questions, or raise holdout.", size, needed), false
	}
	detectable := d.detectable(assumedSpread)
	if math.IsNaN(detectable) {
		return fmt.Sprintf("The test on %s can show only a gain on nearly every one.", size), true
	}
	return fmt.Sprintf("The test on %s finds a gain of %s four times in five, "+
		"assuming that variants disagree on one trial in five.", size, withPoints(rough(detectable))), true
}
