package analysis

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/sweep/sweep/stats"
	"github.com/sweep/sweep/sweep/result"
)

// asWell is the most that the interval may allow a variant to lose for it to be said to answer as well.
const asWell = 0.05

// describeComparison writes one sentence, such as
// "v2 answers as well as v1 (+1 point, -3 to +5) for 34% less (29 to 38%)."
func (t *table) describeComparison(c *result.Comparison) string {
	if c.Questions == 0 {
		return fmt.Sprintf("%s and %s have no graded question in common.", c.Variant, c.Against)
	}
	variant, against := t.byName[c.Variant], t.byName[c.Against]
	text := describeQuality(c, variant, against) + describeCost(c.CostUSD)
	if open := variant.open() + against.open(); open > 0 && !c.Descriptive {
		text += fmt.Sprintf(", with %s missing or in error", plural(open, "trial"))
	}
	return text + "."
}

func describeQuality(c *result.Comparison, variant, against *series) string {
	d := c.PassRate
	figures := signedPoints(d.Difference, rough)
	switch {
	case c.Descriptive:
		return fmt.Sprintf("When the race ended this comparison, %s stood at %s against %s", c.Variant, figures, c.Against)
	case !d.Difference.Low.IsKnown():
		q := 0
		for variant.cells[q].graded() == 0 || against.cells[q].graded() == 0 {
			q++
		}
		return fmt.Sprintf("On one question, %s passed %d of %d and %s %d of %d", c.Variant,
			variant.cells[q].Passed, variant.cells[q].graded(), c.Against, against.cells[q].Passed, against.cells[q].graded())
	case d.Verdict != result.Inconclusive:
		return fmt.Sprintf("%s answers %s than %s (%s)", c.Variant, d.Verdict, c.Against, figures)
	case d.P.Float() < significance:
		direction := result.Worse
		if d.Difference.Mean.Float() > 0 {
			direction = result.Better
		}
		return fmt.Sprintf("%s may answer %s than %s (%s, which could be chance among so many comparisons)",
			c.Variant, direction, c.Against, figures)
	case d.Difference.Low.Float() >= -asWell:
		return fmt.Sprintf("%s answers as well as %s (%s)", c.Variant, c.Against, figures)
	}
	return fmt.Sprintf("%s is not shown to answer better or worse than %s (%s)", c.Variant, c.Against, figures)
}

func describeCost(r result.Ratio) string {
	ratio, low, high := r.Ratio.Mean.Float(), r.Ratio.Low.Float(), r.Ratio.High.Float()
	roughly := ""
	if r.Rough {
		roughly = "roughly "
	}
	switch {
	case !r.Variant.IsKnown() || !r.Against.IsKnown():
		return "; the cost is unknown"
	case r.Variant.Float() == 0 && r.Against.Float() == 0:
		return "; neither costs anything"
	case r.Against.Float() == 0:
		return fmt.Sprintf(" for %s a trial against nothing", dollars(r.Variant.Float()))
	case ratio == 0:
		return " at no cost"
	case r.Verdict == result.Better:
		return fmt.Sprintf(" for %s (%s%s)", costChange(ratio), roughly, between(1-high, 1-low))
	case r.Verdict == result.Worse && ratio >= manyTimes:
		return fmt.Sprintf(" for %s (%s%.1f to %.1f)", costChange(ratio), roughly, low, high)
	case r.Verdict == result.Worse:
		return fmt.Sprintf(" for %s (%s%s)", costChange(ratio), roughly, between(low-1, high-1))
	case !math.IsNaN(low):
		return fmt.Sprintf(" with no clear change in cost (%s%s)", roughly, signedPercent(scaled(r.Ratio, 1, -1), rough))
	case math.Abs(ratio-1) < tie:
		return " for the same cost"
	case r.Verdict == result.Observed:
		return fmt.Sprintf(" for %s (observed: the same in every repetition)", costChange(ratio))
	}
	return fmt.Sprintf(" for %s in these trials", costChange(ratio))
}

// between writes two shares as a range, finely enough to tell them apart where tenths can.
func between(low, high float64) string {
	if rough(low) == rough(high) && high < 0.999 {
		return tenths(low) + " to " + tenths(high) + "%"
	}
	return rough(low) + " to " + rough(high) + "%"
}

// manyTimes is the ratio from which a multiple reads better than a percentage.
const manyTimes = 3

func costChange(ratio float64) string {
	switch {
	case ratio < 1:
		return rough(1-ratio) + "% less"
	case ratio >= manyTimes:
		return fmt.Sprintf("%.1f times the cost", ratio)
	}
	return rough(ratio-1) + "% more"
}

// describeExperiment writes the finding, then what the gates said.
func describeExperiment(e *result.Experiment) string {
	sentences := []string{describeFinding(e)}
	if e.Where != "" {
		sentences[0] = fmt.Sprintf("Only variants where `%s` take part. %s", e.Where, sentences[0])
	}
	if gates := describeGates(e.Gates); gates != "" {
		sentences = append(sentences, gates)
	}
	if !e.Complete {
		sentences = append(sentences, "The results are incomplete.")
	}
	return strings.Join(sentences, " ")
}

func describeFinding(e *result.Experiment) string {
	first := slices.IndexFunc(e.Variants, func(v result.Variant) bool { return v.Questions > 0 })
	switch {
	case first < 0:
		return "No trial has passed or failed."
	case e.Winner != "":
		text := fmt.Sprintf("%s wins as %s: it %s", e.Winner, e.Goal.Description, describeVariant(e.Variant(string(e.Winner))))
		if e.Goal.Frequency.IsKnown() {
			text += fmt.Sprintf(", and wins %s%% of the time when questions are resampled", rough(e.Goal.Frequency.Float()))
		}
		return text + "."
	case e.Goal != nil:
		return fmt.Sprintf("There is no winner: %s.", e.Goal.Reason)
	case len(e.Comparisons) == 1:
		return e.Comparisons[0].Summary
	case len(e.Comparisons) == 0:
		return fmt.Sprintf("%s %s.", e.Variants[first].Name, describeVariant(&e.Variants[first]))
	}
	verdicts, against := map[result.Verdict]int{}, e.Baseline
	for _, c := range e.Comparisons {
		if verdicts[c.PassRate.Verdict]++; c.Against != e.Baseline {
			against = "their counterparts"
		}
	}
	if verdicts[result.Inconclusive] == len(e.Comparisons) {
		return fmt.Sprintf("None of %s is shown to answer better or worse than %s.", plural(len(e.Comparisons), "variant"), against)
	}
	return fmt.Sprintf("Against %s, %s better and %d worse, with %d not shown to differ.", against,
		counted(verdicts[result.Better], "variant answers", "variants answer"), verdicts[result.Worse], verdicts[result.Inconclusive])
}

func describeVariant(v *result.Variant) string {
	rate, suite := v.Metrics[result.PassRate], v.PassRateByScope.Suite
	text := fmt.Sprintf("passes %s%% (%s to %s%%)", rough(rate.Mean.Float()), rough(rate.Low.Float()), rough(rate.High.Float()))
	if !rate.Low.IsKnown() {
		text = fmt.Sprintf("passed %d of %d (%s to %s%% on this question)",
			v.Passed, v.Passed+v.Failed, rough(suite.Low.Float()), rough(suite.High.Float()))
	}
	if cost := mean(v, costUSD); !math.IsNaN(cost) {
		text += fmt.Sprintf(" at %s a trial", dollars(cost))
	}
	return text
}

func describeGates(gates []result.GateResult) string {
	for _, kind := range []struct {
		verdict   result.GateVerdict
		one, many string
	}{
		{result.GateFail, "fails", "fail"},
		{result.GateInconclusive, "is inconclusive", "are inconclusive"},
		{result.GateSkipped, "was skipped", "were skipped"},
		{result.GatePass, "passes", "pass"},
	} {
		var names, variants []string
		for _, g := range gates {
			// A variant that a race dropped is skipped as a matter of course.
			if g.Verdict == kind.verdict && (g.Verdict != result.GateSkipped || len(g.Conditions) > 0 || g.Variant == "") {
				names, variants = append(names, g.Name), append(variants, string(g.Variant))
			}
		}
		slices.Sort(variants)
		names, variants = slices.Compact(names), slices.Compact(variants)
		whom := ""
		if kind.verdict == result.GateFail || kind.verdict == result.GateInconclusive {
			if whom = " for " + plural(len(variants), "variant"); len(variants) == 1 {
				whom = " for " + variants[0]
			}
		}
		if len(names) == 1 {
			return fmt.Sprintf("Gate %s %s%s.", quoted(names, "and"), kind.one, whom)
		} else if len(names) > 1 {
			return fmt.Sprintf("Gates %s %s%s.", quoted(names, "and"), kind.many, whom)
		}
	}
	return ""
}

func (t *table) scopeNote() string {
	if t.scope == result.ScopeSuite {
		return "Intervals are 95%, and are about exactly these questions (scope: suite)."
	}
	return "Intervals are 95%, and are about questions like these (scope: questions)."
}

func (t *table) costNote(variants []result.Variant) []string {
	units := "questions"
	if t.scope == result.ScopeSuite {
		units = "trials"
	}
	if slices.ContainsFunc(variants, func(v result.Variant) bool { return v.Rough }) {
		return []string{fmt.Sprintf("Intervals of cost, tokens and time, and verdicts drawn from them, are rough below %d %s, "+
			"and are left out below %d.", roughBelow, units, stats.MinAmounts)}
	}
	return nil
}

// notes say how to read the report's figures.
func (t *table) notes(e *result.Experiment) []string {
	notes := append([]string{t.scopeNote()}, t.costNote(e.Variants)...)
	if len(matchesOf(t.series)) > 1 {
		notes = append(notes, "Verdicts on pass rate are adjusted for multiple comparisons (Holm). "+
			"Intervals, gates and verdicts on cost, tokens and time are not adjusted.")
	}
	if slices.ContainsFunc(e.Variants, func(v result.Variant) bool { return v.Dropped != nil }) {
		notes = append(notes, "The figures of variants that the race dropped are partial, and take no part in tests, effects or the front. One of them may have the best pass rate.")
	}
	if len(e.Effects) == 0 && len(e.Axes) > 1 && len(e.Comparisons) > 1 {
		notes = append(notes, "No effect of an axis is given, because no two variants with results differ in one axis alone.")
	}
	return notes
}
