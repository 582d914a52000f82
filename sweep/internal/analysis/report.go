package analysis

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/sweep/sweep/sweep/internal/where"
	"github.com/sweep/sweep/sweep/result"
)

// Report analyses one experiment. It changes nothing in its Input, and the same
// Input gives the same report.
//
// Where narrows the variants that are listed, and so the front, the goal, the
// effects and the gates. It may leave out the baseline, which the others are
// still compared against. Adjusted p-values and the spend cover all variants.
func Report(in Input) (result.Experiment, error) {
	t, err := newTable(in)
	if err != nil {
		return result.Experiment{}, err
	}
	shown, err := t.shown()
	if err != nil {
		return result.Experiment{}, err
	}
	for _, s := range t.series {
		s.summary = t.summarize(s)
	}
	e := result.Experiment{
		Name: in.Name, Baseline: t.baseline.Name, Run: in.Run, Scope: t.scope, Simulated: in.Simulated,
		Questions: len(t.questions), Repetitions: cmp.Or(in.Repetitions, t.repetitions()), Axes: t.axes, Volume: max(in.Volume, 0),
		Spend: t.spend(), Where: in.Where,
	}
	contest, err := t.newContest(shown)
	if err != nil {
		return result.Experiment{}, err
	}
	e.Complete = t.checkComplete(withCounterparts(shown))
	t.resample(t.markFront(shown), contest)
	if contest != nil {
		e.Goal, e.Winner = t.decide(contest)
	}
	if e.Gates, err = t.gates(shown); err != nil {
		return result.Experiment{}, err
	}
	listed := map[string]bool{}
	for _, s := range shown {
		e.Variants, listed[s.Name] = append(e.Variants, *s.summary), true
	}
	e.Comparisons = slices.DeleteFunc(t.comparisons(), func(c result.Comparison) bool { return !listed[c.Variant] })
	e.Effects = t.effects(shown)
	e.Flaky, e.NeverPassed = t.hardQuestions(shown)
	t.checkTimes(matchesOf(shown)...)
	e.Summary, e.Notes = describeExperiment(&e), t.notes(&e)
	e.Warnings = append(append([]string{}, in.Warnings...), t.warnings...)
	return e, nil
}

// shown returns the variants that Where keeps.
func (t *table) shown() ([]*series, error) {
	keep, err := t.compile(t.in.Where, "--where")
	if err != nil {
		return nil, err
	}
	var shown []*series
	for _, s := range t.series {
		truth, err := keep.observed(s)
		if err != nil {
			return nil, err
		}
		if truth == where.True {
			shown = append(shown, s)
		}
	}
	if len(shown) == 0 {
		return nil, fmt.Errorf("--where `%s` matches no variant: the variants are %s", t.in.Where, quoted(namesOf(t.series), "and"))
	}
	return shown, nil
}

func matchesOf(variants []*series) []match {
	var matches []match
	for _, s := range variants {
		if s.against != nil {
			matches = append(matches, match{s, s.against})
		}
	}
	return matches
}

func withCounterparts(variants []*series) []*series {
	all := slices.Clone(variants)
	for _, m := range matchesOf(variants) {
		all = append(all, m.against)
	}
	slices.SortFunc(all, func(a, b *series) int { return a.index - b.index })
	return slices.Compact(all)
}

func namesOf(variants []*series) []string {
	names := make([]string, len(variants))
	for i, s := range variants {
		names[i] = s.Name
	}
	return names
}

func (t *table) spend() result.Spend {
	var agent, judge float64
	for _, s := range t.series {
		if !t.imported(s) {
			agent, judge = agent+s.summary.AgentCostUSD.Float(), judge+s.summary.JudgeCostUSD.Float()
		}
	}
	return result.Spend{AgentUSD: result.Known(agent), JudgeUSD: result.Known(judge)}
}

func (t *table) hardQuestions(shown []*series) (flaky, neverPassed result.QuestionList) {
	some := func(q int, has func(Cell) bool) bool {
		return slices.ContainsFunc(shown, func(s *series) bool { return has(s.cells[q]) })
	}
	flaky = t.list(func(q int) bool { return some(q, Cell.flaky) })
	neverPassed = t.list(func(q int) bool {
		return !some(q, func(c Cell) bool { return c.Passed > 0 }) && some(q, func(c Cell) bool { return c.Failed > 0 })
	})
	return flaky, neverPassed
}

// checkComplete reports whether every trial passed or failed, and warns if not.
func (t *table) checkComplete(variants []*series) bool {
	var planned, inError, missing int
	causes := tally{}
	for _, s := range variants {
		if s.Dropped != nil {
			continue
		}
		planned, inError, missing = planned+s.planned(), inError+s.errors, missing+s.open()-s.errors
		for _, cause := range s.summary.ErrorCauses {
			key, name := causeOf(cause.Name)
			causes.add(key, name)
			causes[key].Trials += cause.Trials - 1
		}
	}
	if inError > 0 {
		t.warn("%d of %s ended in error, counting neither as passes nor as failures. The commonest cause: %s",
			inError, plural(planned, "trial"), causes.commonest(1)[0].Name)
	}
	if missing > 0 {
		t.warn("The results are partial: %d of %s not run.", missing, plural(planned, "trial"))
	}
	return planned > 0 && inError+missing == 0
}

// farApart is the gap, in hours, over which a provider or a server may well have changed.
const farApart = 24

// checkTimes warns of variants whose trials were not made alongside their counterpart's.
func (t *table) checkTimes(matches ...match) {
	var apart []string
	widest, times := 0.0, map[*series][]float64{}
	for _, m := range matches {
		if times[m.against] == nil {
			times[m.against] = m.against.finishTimes()
		}
		sum, shared := 0.0, 0.0
		for q, finished := range m.variant.finishTimes() {
			if gap := math.Abs(finished - times[m.against][q]); !math.IsNaN(gap) {
				sum, shared = sum+gap, shared+1
			}
		}
		if hours := sum / shared / 3600; hours >= farApart {
			apart, widest = append(apart, m.variant.Name), max(widest, hours)
		}
	}
	if len(apart) > 0 {
		t.warn("%s is compared with trials made far apart in time from its own (up to %s), so a change at the provider "+
			"could pass for a difference. `sweep apply --fresh` runs them side by side.",
			eachOf(apart), plural(int(math.Round(widest/24)), "day"))
	}
}

// finishTimes returns when each question's trials finished, on average, or NaN.
func (s *series) finishTimes() []float64 {
	times := make([]float64, len(s.cells))
	for q, cell := range s.cells {
		sum, known := 0.0, 0.0
		for _, at := range s.order[s.start[q]:][:cell.graded()] {
			if finished := s.all[at].Finished; finished > 0 {
				sum, known = sum+float64(finished), known+1
			}
		}
		times[q] = sum / known
	}
	return times
}
