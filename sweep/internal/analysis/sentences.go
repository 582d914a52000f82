package analysis

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/result"
)

// asWell is the most that the interval may allow a variant to lose for it to be said to answer as well.
const asWell = 0.05

// describeComparison writes one sentence, such as
// "v2 answers as well as v1 (+1 point, -3 to +5) for 34% less (29 to 38%)."
func (t *study) describeComparison(c *result.Comparison) string {
	if c.Questions == 0 {
		return fmt.Sprintf("%s and %s have no graded question in common.", c.Variant, c.Against)
	}
	variant, _ := t.find(c.Variant) // the comparison was made of these two
	against, _ := t.find(c.Against)
	text := t.describeQuality(c, variant, against) + describeCost(c.CostUSD) + t.describeScore(c)
	if open := variant.open() + against.open(); open > 0 && !c.Descriptive && !variant.stopped {
		text += fmt.Sprintf(", with %s missing or in error", format.Plural(open, "trial"))
	}
	return text + "."
}

func (t *study) describeQuality(c *result.Comparison, variant, against *series) string {
	d := c.On(t.set.Quality.Name())
	figures := t.figures(d.Difference)
	switch {
	case t.set.Search != nil:
		return fmt.Sprintf("In the trials that the search picked, %s stood at %s against %s", c.Variant, figures, c.Against)
	case c.Descriptive:
		return fmt.Sprintf("When the race ended this comparison, %s stood at %s against %s", c.Variant, figures, c.Against)
	case c.Questions == 1 && !d.Difference.Low.IsKnown() && t.quality == passRate:
		q := 0
		for variant.Tallies[q].Graded() == 0 || against.Tallies[q].Graded() == 0 {
			q++
		}
		own, other := variant.Tallies[q], against.Tallies[q]
		return fmt.Sprintf("On one question, %s passed %d of %d and %s %d of %d",
			c.Variant, own.Passed, own.Graded(), c.Against, other.Passed, other.Graded())
	case d.Verdict != result.Inconclusive && variant.stopped:
		return fmt.Sprintf("%s answers %s than %s (%s when the run stopped)",
			c.Variant, d.Verdict, c.Against, t.figures(result.Estimate{Mean: d.Difference.Mean}))
	case d.OnQuestions.Verdict != result.Inconclusive && d.Verdict != result.Inconclusive:
		return fmt.Sprintf("%s answers %s than %s (%s)", c.Variant, d.Verdict, c.Against, figures)
	case d.OnSuite.Verdict != result.Inconclusive:
		return fmt.Sprintf("%s answers %s than %s on these %s (%s; %s)", c.Variant, d.OnSuite.Verdict, c.Against,
			format.Plural(c.Questions, "question"), t.figures(d.ByScope.Suite), t.tooFew())
	case d.P.Float() < significance:
		return fmt.Sprintf("%s may answer %s than %s (%s, which could be chance among so many comparisons)",
			c.Variant, directionOf(d), c.Against, figures)
	case d.Difference.Low.Float() >= -asWell && !isWorse(&c.Score) && !t.set.StopEarly:
		return fmt.Sprintf("%s answers as well as %s%s (%s)", c.Variant, c.Against, t.onThese(), figures)
	case t.quality == passRate && isWorse(&c.Score):
		return fmt.Sprintf("%s is not shown to pass more or less often than %s (%s)", c.Variant, c.Against, figures)
	}
	return fmt.Sprintf("%s is not shown to answer better or worse than %s (%s)", c.Variant, c.Against, figures)
}

// figures writes a difference in quality, and names the quality unless it is the pass rate.
func (t *study) figures(difference result.Estimate) string {
	if t.quality == passRate {
		return signedPoints(difference, rough)
	}
	return t.set.Quality.Label() + " " + signedPoints(difference, rough)
}

func (t *study) onThese() string {
	if t.scope == result.ScopeSuite {
		return " on these questions"
	}
	return ""
}

func (t *study) tooFew() string {
	if t.groups != nil {
		return "they have too few sources to say so of others"
	}
	return "that is too few to say so of others"
}

func isWorse(d *result.Difference) bool {
	return d.OnQuestions.Verdict == result.Worse || d.OnSuite.Verdict == result.Worse
}

// describeScore adds what part marks show, where the verdict is about something else.
func (t *study) describeScore(c *result.Comparison) string {
	d := &c.Score
	switch {
	case t.quality == score || !t.scored || c.Descriptive:
		return ""
	case d.OnQuestions.Verdict != result.Inconclusive:
		return fmt.Sprintf("; its score is %s (%s)", d.OnQuestions.Verdict, signedPoints(d.ByScope.Questions, rough))
	case d.OnSuite.Verdict != result.Inconclusive:
		return fmt.Sprintf("; its score is %s on these questions (%s)", d.OnSuite.Verdict, signedPoints(d.ByScope.Suite, rough))
	}
	return ""
}

func describeCost(r result.Ratio) string {
	ratio := r.Ratio.Mean.Float()
	low := r.Ratio.Low.Float()
	high := r.Ratio.High.Float()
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
		return fmt.Sprintf(" for %s a trial against nothing", format.USD(r.Variant.Float()))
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
func (t *study) describeExperiment(e *result.Experiment, c *contest) string {
	sentences := []string{t.describeFinding(e, c)}
	if e.Holdout != nil && (e.Holdout.Chosen != "" || t.set.Optimized) {
		sentences[0] = e.Holdout.Summary
	} else if e.Holdout != nil {
		sentences = append(sentences, e.Holdout.Summary)
	}
	if e.Part != "" {
		sentences[0] = fmt.Sprintf("This is only a part of the experiment (%s). %s", e.Part, sentences[0])
	}
	if e.Where != "" {
		sentences[0] = fmt.Sprintf("Only variants where `%s` take part. %s", e.Where, sentences[0])
	}
	if gates := describeGates(e.Gates); gates != "" {
		sentences = append(sentences, gates)
	}
	if e.StoppedEarly {
		sentences = append(sentences,
			"The run stopped early, once that was decided, so its figures may overstate the difference.")
	}
	if !e.Complete {
		sentences = append(sentences, "The results are incomplete.")
	}
	return strings.Join(sentences, " ")
}

func (t *study) describeFinding(e *result.Experiment, c *contest) string {
	first := slices.IndexFunc(e.Variants, func(v result.Variant) bool { return v.Questions > 0 })
	switch {
	case first < 0:
		return "No trial has passed or failed."
	case e.Search != nil:
		return t.describeSearch(e)
	case t.set.Optimized:
		return "Nothing has been tested on held-out questions, and the search's own trials are no evidence."
	case e.Winner != "":
		return e.Goal.Summary + " " + t.describeWinner(e, c.growth)
	case e.Goal != nil:
		return e.Goal.Summary
	case len(e.Comparisons) == 1:
		return e.Comparisons[0].Summary
	case len(e.Comparisons) == 0:
		return fmt.Sprintf("%s %s.", e.Variants[first].Name, t.describeVariant(&e.Variants[first], false))
	}
	return t.describeComparisons(e)
}

func (t *study) describeComparisons(e *result.Experiment) string {
	verdicts := map[result.Verdict]int{}
	onlyHere := map[result.Verdict]int{}
	against := e.Baseline
	for i := range e.Comparisons {
		d := e.Comparisons[i].On(e.Quality)
		verdicts[d.Verdict]++
		if d.Verdict == result.Inconclusive {
			onlyHere[d.OnSuite.Verdict]++
		}
		if e.Comparisons[i].Against != e.Baseline {
			against = "their counterparts"
		}
	}
	text := fmt.Sprintf("Against %s, %s better and %d worse%s, with %d not shown to differ.", against,
		format.Counted(verdicts[result.Better], "variant answers", "variants answer"), verdicts[result.Worse],
		t.onThese(), verdicts[result.Inconclusive])
	if verdicts[result.Inconclusive] == len(e.Comparisons) {
		text = fmt.Sprintf("None of %s is shown to answer better or worse than %s.",
			format.Plural(len(e.Comparisons), "variant"), against)
	}
	if onlyHere[result.Better]+onlyHere[result.Worse] > 0 {
		text += fmt.Sprintf(" On exactly these questions, %d of those not shown to differ did better and %d worse.",
			onlyHere[result.Better], onlyHere[result.Worse])
	}
	return text
}

// describeVariant leaves out the interval of one that was picked for its results, which flatter it.
func (t *study) describeVariant(v *result.Variant, picked bool) string {
	quality := v.Metrics[t.set.Quality.Name()]
	text := fmt.Sprintf("passes %s%%", rough(quality.Mean.Float()))
	if t.quality != passRate {
		text = fmt.Sprintf("has a %s of %s%%", t.set.Quality.Label(), rough(quality.Mean.Float()))
	}
	switch suite := v.PassRateByScope.Suite; {
	case picked:
	case quality.Low.IsKnown():
		text += fmt.Sprintf(" (%s to %s%%)", rough(quality.Low.Float()), rough(quality.High.Float()))
	case t.quality == passRate && v.Questions == 1:
		text = fmt.Sprintf("passed %d of %d (%s to %s%% on this question)",
			v.Passed, v.Passed+v.Failed, rough(suite.Low.Float()), rough(suite.High.Float()))
	}
	if t.scored && t.quality == passRate && !math.IsNaN(mean(v, score)) {
		text += fmt.Sprintf(", with a score of %s%%,", rough(mean(v, score)))
	}
	if cost := mean(v, costUSD); !math.IsNaN(cost) {
		text += fmt.Sprintf(" at %s a trial", format.USD(cost))
	}
	return strings.TrimSuffix(text, ",")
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
				names = append(names, g.Name)
				variants = append(variants, string(g.Variant))
			}
		}
		slices.Sort(variants)
		names = slices.Compact(names)
		variants = slices.Compact(variants)
		whom := ""
		if kind.verdict == result.GateFail || kind.verdict == result.GateInconclusive {
			whom = " for " + format.Plural(len(variants), "variant")
			if len(variants) == 1 {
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
