package analysis

import (
	"fmt"
	"math"
	"slices"

	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/internal/where"
	"github.com/sweep/sweep/sweep/result"
)

// Report analyses one experiment. The same set and query give the same report.
//
// Where narrows the variants that are listed, and so the front, the goal, the
// effects and the gates. It may leave out the baseline, which the others are
// still compared against. Adjusted p-values and the spend cover all variants.
func Report(set *trial.Set, query Query) (result.Experiment, error) {
	t, err := newStudy(set, query)
	if err != nil {
		return result.Experiment{}, err
	}
	shown, err := t.shown()
	if err != nil {
		return result.Experiment{}, err
	}
	gates := t.noteOptimization()
	stopped := t.noteEarlyStop()
	for _, s := range t.series {
		if !t.isUntried(s) {
			s.summary = t.summarize(s)
		}
	}
	e := result.Experiment{
		Name: set.Name, Baseline: t.baseline.Name, Run: set.Run, Scope: t.scope, Simulated: set.Simulated,
		Questions: len(set.Questions), Repetitions: set.Repetitions, Axes: set.Axes,
		Volume: t.asked.volume, Spend: t.spend(), Where: query.Where, Retries: set.Retries,
		Quality: set.Quality.Name(), Scored: t.scored, StoppedEarly: stopped, Groups: len(t.groups), Part: set.Part,
	}
	contest, err := t.choose(&e, shown)
	if err != nil {
		return result.Experiment{}, err
	}
	if e.Gates, err = t.gates(shown); err != nil {
		return result.Experiment{}, err
	}
	if err := t.addHoldout(&e); err != nil {
		return result.Experiment{}, err
	}
	if err := t.addOptimization(&e, gates); err != nil {
		return result.Experiment{}, err
	}
	listed := map[string]bool{}
	for _, s := range shown {
		e.Variants = append(e.Variants, *s.summary)
		listed[s.Name] = true
	}
	e.Comparisons = slices.DeleteFunc(t.comparisons(), func(c result.Comparison) bool { return !listed[c.Variant] })
	var unknownEffects []string
	e.Effects, unknownEffects = t.effects(shown)
	e.Interactions = []result.Interaction{}
	if len(e.Effects) > 0 {
		e.Interactions = t.interactions(shown)
	}
	e.WeakSpot = t.weakSpot(e.Variants)
	e.Flaky, e.NeverPassed = t.hardQuestions(shown)
	t.checkTimes(matchesOf(shown)...)
	if e.Goal != nil {
		e.Goal.Title, e.Goal.Summary = t.describeGoal(&e)
	}
	e.Summary = t.describeExperiment(&e, contest)
	e.Notes = t.notes(&e, unknownEffects)
	if set.Spend != nil && set.Spend.UnconfirmedUSD > 0 {
		t.warn("Requests that were cut off, or reported no usage, may have cost up to %s more. "+
			"A budget counts that as spent.", format.USD(set.Spend.UnconfirmedUSD))
	}
	e.Warnings = t.allWarnings()
	t.addLabels(&e, contest)
	return e, nil
}

// choose settles what is complete, the front and the goal. The contest is nil if there is none.
func (t *study) choose(e *result.Experiment, shown []*series) (*contest, error) {
	if t.set.Search != nil {
		t.decideSearch(e, shown)
		return nil, nil
	}
	contest, err := t.newContest(shown)
	if err != nil {
		return nil, err
	}
	e.Complete = t.checkComplete(withCounterparts(shown))
	t.resample(t.markFront(shown), contest)
	if contest != nil {
		e.Goal, e.Winner = t.decide(contest, shown)
	}
	return contest, nil
}

// shown returns the variants that Where keeps.
func (t *study) shown() ([]*series, error) {
	keep, err := t.compile(t.asked.where, "--where")
	if err != nil {
		return nil, err
	}
	var shown []*series
	for _, s := range t.series {
		truth, err := keep.observed(s)
		if err != nil {
			return nil, err
		}
		if truth == where.True && !t.isUntried(s) {
			shown = append(shown, s)
		}
	}
	if len(shown) == 0 {
		return nil, fmt.Errorf("--where `%s` matches no variant: the variants are %s",
			t.asked.where, quoted(namesOf(t.series), "and"))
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

func (t *study) spend() result.Spend {
	if t.set.Spend != nil {
		return t.set.Spend.Spend
	}
	if t.set.Shares == nil {
		return t.sumOfVariants()
	}
	sum := t.set.SumShares()
	spend := result.Spend{
		AgentUSD: trial.Dollars(sum.Agent), JudgeUSD: trial.Dollars(sum.Judge), UserUSD: trial.Dollars(sum.User),
		LostUSD: trial.Dollars(sum.Lost),
	}
	if t.set.Optimized {
		spend.ProposerUSD = trial.Dollars(sum.Proposer)
	}
	return spend
}

func (t *study) sumOfVariants() result.Spend {
	var agent, judge, user float64
	for _, s := range t.series {
		if !s.Imported && !t.isUntried(s) {
			agent = agent + s.summary.AgentCostUSD.Float()
			judge = judge + s.summary.JudgeCostUSD.Float()
			user += s.summary.UserCostUSD.Float()
		}
	}
	return result.Spend{AgentUSD: result.Known(agent), JudgeUSD: result.Known(judge), UserUSD: result.Known(user)}
}

func (t *study) hardQuestions(shown []*series) (flaky, neverPassed result.QuestionList) {
	some := func(q int, has func(trial.Tally) bool) bool {
		return slices.ContainsFunc(shown, func(s *series) bool { return has(s.Tallies[q]) })
	}
	flaky = t.list(func(q int) bool { return some(q, trial.Tally.Flaky) })
	neverPassed = t.list(func(q int) bool {
		return !some(q, func(c trial.Tally) bool { return c.Passed > 0 }) &&
			some(q, func(c trial.Tally) bool { return c.Failed > 0 })
	})
	return flaky, neverPassed
}

// checkComplete reports whether every trial passed or failed, and warns if not.
func (t *study) checkComplete(variants []*series) bool {
	var planned, inError, missing int
	causes := tally{}
	for _, s := range variants {
		if s.Dropped != nil || t.set.Search != nil {
			continue
		}
		planned += s.planned()
		inError += s.errors()
		if !s.stopped {
			missing += s.missing()
		}
		for _, cause := range s.summary.ErrorCauses {
			key, name := causeOf(cause.Name)
			causes.add(key, name)
			causes[key].Trials += cause.Trials - 1
		}
	}
	if inError > 0 {
		t.warn("%d of %s ended in error, counting neither as passes nor as failures. The commonest cause: %s",
			inError, format.Plural(planned, "trial"), causes.commonest(1)[0].Name)
	}
	if missing > 0 {
		t.warn("The results are partial: %d of %s not run.", missing, format.Plural(planned, "trial"))
	}
	return planned > 0 && (inError+missing == 0 || variants[0].stopped)
}

// farApart is the gap, in hours, over which a provider or a server may well have changed.
const farApart = 24

// checkTimes warns of variants whose trials were not made alongside their counterpart's.
func (t *study) checkTimes(matches ...match) {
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
			apart = append(apart, m.variant.Name)
			widest = max(widest, hours)
		}
	}
	if len(apart) > 0 {
		t.warn("%s is compared with trials made far apart in time from its own (up to %s), so a change at the provider "+
			"could pass for a difference. `sweep apply --fresh` runs them side by side.",
			eachOf(apart), format.Plural(int(math.Round(widest/24)), "day"))
	}
}

// finishTimes returns when each question's trials finished, on average, or NaN.
func (s *series) finishTimes() []float64 {
	times := make([]float64, len(s.Tallies))
	for q := range s.Tallies {
		sum, known := 0.0, 0.0
		for _, at := range s.GradedOf(q) {
			if finished := s.trials[at].Finished; finished > 0 {
				sum, known = sum+float64(finished), known+1
			}
		}
		times[q] = sum / known
	}
	return times
}
