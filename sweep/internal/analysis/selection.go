package analysis

import (
	"fmt"
	"math"
	"slices"

	"github.com/sweep/sweep/stats"
	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/result"
)

// afterSelection says what can be claimed of a variant that was picked for its results.
// It needs every rival's whole grid: what a race saw of those that it dropped is biased.
// It returns how many times the evidence could show that the goal is met.
func (t *study) afterSelection(goal *result.GoalResult, c *contest, winner *series, shown []*series) (growth float64) {
	if slices.ContainsFunc(shown, func(s *series) bool { return s.Dropped != nil && s.open() > 0 }) {
		return math.NaN()
	}
	observed := winner.summary.Metrics[t.set.Quality.Name()]
	var rivals []*series
	for _, e := range c.entrants {
		if e.series != winner && e.possibly && (e.Twin == 0 || e.Twin != winner.Twin) {
			rivals = append(rivals, e.series)
		}
	}
	switch {
	case len(rivals) == 0:
		goal.Expected = observed
	case !math.IsNaN(c.leftOut):
		// Other resamples may pick a better variant that costs more, which is no reason to expect more of this one.
		luck := max(0, observed.Mean.Float()-c.leftOut)
		goal.Expected = result.Estimate{
			Mean: result.Known(observed.Mean.Float() - luck),
			Low:  result.Known(max(observed.Low.Float()-luck, 0)),
			High: observed.High,
		}
	}
	loss, growth := t.lossBound(winner, rivals, c.Within)
	goal.MaxLoss = result.Known(loss)
	goal.Shown = c.Within == nil || loss <= *c.Within+tie
	if c.AtLeast != nil {
		floor := t.floorBound(winner, len(rivals)+1)
		goal.MinQuality = result.Known(floor)
		goal.Shown = goal.Shown && floor >= *c.AtLeast-tie
		growth = max(growth, growthToShow(observed.Mean.Float()-floor, observed.Mean.Float()-*c.AtLeast))
	}
	return growth
}

// lossBound is how far behind the best of its rivals a variant may be, with 95% confidence over them all,
// and how many times the evidence would bring that within a margin if the means stayed as they are.
func (t *study) lossBound(winner *series, rivals []*series, within *float64) (loss, growth float64) {
	alpha := significance / float64(max(len(rivals), 1))
	for _, rival := range rivals {
		lead := bracketed(match{rival, winner}, t.quality, func(p pair) result.Estimate {
			s := pairUp(t.scope, p)
			return s.estimate(t.scope, stats.Bounds(s.differences(), s.weights, alpha))
		})
		loss = max(loss, lead.High.Float())
		if within != nil {
			growth = max(growth, growthToShow(lead.High.Float()-lead.Mean.Float(), *within-lead.Mean.Float()))
		}
	}
	return loss, growth
}

// floorBound is the least that a variant's quality may be, with 95% confidence over so many that could have won.
func (t *study) floorBound(winner *series, contenders int) float64 {
	s := winner.view(t.quality).filledWith(0).sample(t.scope)
	if !s.supports(t.scope) {
		return math.NaN()
	}
	stretched := make([]float64, len(s.x)) // to run from -1 to 1, as differences do
	for i, x := range s.x {
		stretched[i] = 2*x - 1
	}
	return (stats.Bounds(stretched, s.weights, significance/float64(contenders)).Low + 1) / 2
}

// maxGrowth is the most times a suite's size that is worth suggesting.
const maxGrowth = 100

// growthToShow goes by a bound's distance from its mean, which shrinks at least as fast as the root of the evidence.
func growthToShow(distance, room float64) float64 {
	if room <= tie {
		return math.Inf(1)
	}
	return distance * distance / (room * room)
}

const leaderTitle = "Leader"

// describeGoal writes the one sentence about a winner that every view shows.
func (t *study) describeGoal(e *result.Experiment) (title, sentence string) {
	goal := e.Goal
	if e.Winner == "" {
		return "No winner", fmt.Sprintf("There is no winner: %s.", goal.Reason)
	}
	name := string(e.Winner)
	if e.Variant(name).Metrics[t.set.Quality.Name()].Mean.Float() == 0 {
		verb := "passes nothing"
		if !t.set.Quality.IsPassRate() {
			verb = "scores 0 on every question"
		}
		return "Leader, but " + verb, fmt.Sprintf("%s %s, so it is not fit to ship; it leads only as %s.",
			name, verb, cheapest(goal.Minimize))
	}
	title = leaderTitle
	sentence = fmt.Sprintf("%s leads, but %s", name, t.describeDoubt(e))
	if goal.Shown {
		title = "Winner"
		sentence = fmt.Sprintf("%s wins: it is shown %s", name, t.describeClaim(goal))
	}
	if failed := gatesFailedBy(e, name); len(failed) > 0 {
		return "Leader, but fails a gate", fmt.Sprintf("%s leads, but it fails gate %s, so it is not fit to ship.",
			name, quoted(failed, "and"))
	}
	return title, sentence + "."
}

func gatesFailedBy(e *result.Experiment, variant string) (names []string) {
	for _, g := range e.Gates {
		if g.Verdict == result.GateFail && string(g.Variant) == variant {
			names = append(names, g.Name)
		}
	}
	return names
}

// describeClaim is the goal's condition on quality, to follow "shown".
func (t *study) describeClaim(goal *result.GoalResult) string {
	var claim string
	switch {
	case goal.Within == nil:
		claim = "to " + t.reach(*goal.AtLeast)
	case *goal.Within == 0:
		claim = "to be the best"
	default:
		claim = "to be within " + points(*goal.Within) + " of the best"
	}
	if goal.Within != nil && goal.AtLeast != nil {
		claim += " and to " + t.reach(*goal.AtLeast)
	}
	if t.scope == result.ScopeSuite {
		claim += " on these questions"
	}
	return claim
}

func (t *study) reach(floor float64) string {
	if t.set.Quality.IsPassRate() {
		return "pass at least " + percent(floor)
	}
	return "score at least " + percent(floor)
}

func (t *study) describeDoubt(e *result.Experiment) string {
	goal := e.Goal
	switch {
	case e.Search != nil:
		return "a search cannot show how far behind the best it may be"
	case slices.ContainsFunc(e.Variants, func(v result.Variant) bool { return v.Dropped != nil && v.Missing > 0 }):
		return "a race cannot show how far behind the best it may be"
	case goal.Within != nil && goal.MaxLoss.Float() > *goal.Within+tie:
		return fmt.Sprintf("it may be up to %s behind the best", withPoints(roundedUp(goal.MaxLoss.Float())))
	case goal.MinQuality.Float() < floorOf(goal):
		return fmt.Sprintf("its %s may be as low as %s%%", t.set.Quality.Label(), roundedDown(goal.MinQuality.Float()))
	}
	return "there are too few questions to say how far behind the best it may be"
}

func floorOf(goal *result.GoalResult) float64 {
	if goal.AtLeast == nil {
		return math.NaN()
	}
	return *goal.AtLeast
}

// A bound is rounded away from the claim, so that the sentence is no surer than the figure.
func roundedUp(share float64) string   { return hundredths(math.Ceil(share*100-tie)/100, 0) }
func roundedDown(share float64) string { return hundredths(math.Floor(share*100+tie)/100, 0) }

// describeWinner follows the goal's sentence with why the winner was picked, what to expect, and what would settle it.
func (t *study) describeWinner(e *result.Experiment, growth float64) string {
	goal := e.Goal
	text := fmt.Sprintf("In these trials it %s, and %s.",
		t.describeVariant(e.Variant(string(e.Winner)), len(e.Variants) > 1), t.describePick(goal))
	if expected := goal.Expected; expected.Low.IsKnown() && len(e.Variants) > 1 {
		text += fmt.Sprintf(" Allowing for the luck of being picked, expect about %s%% (%s to %s%%).",
			rough(expected.Mean.Float()), roundedDown(expected.Low.Float()), roundedUp(expected.High.Float()))
	}
	switch {
	case goal.Shown || goal.Title != leaderTitle:
	case growth <= maxGrowth:
		text += " " + t.describeSize(growth)
	case goal.MaxLoss.IsKnown():
		text += " It is too near the goal's limit for more trials to be likely to settle that."
	case slices.ContainsFunc(e.Variants, func(v result.Variant) bool { return v.Dropped != nil && v.Missing > 0 }):
		text += " Being picked flatters it: confirm it on fresh questions, or run the grid without race."
	}
	return text
}

// describePick says what the winner was picked for, as a fact about these trials and no claim about others.
func (t *study) describePick(goal *result.GoalResult) string {
	text := fmt.Sprintf("is %s of those that reached %s%%", cheapest(goal.Minimize), rough(goal.Threshold.Float()))
	if goal.Where != "" {
		text += " where `" + goal.Where + "`"
	}
	return text
}

func (t *study) describeSize(growth float64) string {
	size, noun := len(t.set.Questions), "question"
	if t.scope == result.ScopeSuite {
		size, noun = t.set.Repetitions, "repetition"
	}
	wanted := max(growth*float64(size), float64(size+1))
	step := math.Max(1, math.Pow10(int(math.Log10(wanted))-1)) // two significant figures
	return fmt.Sprintf("One run with about %s could settle that.", format.Plural(int(math.Ceil(wanted/step)*step), noun))
}
