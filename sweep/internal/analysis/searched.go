package analysis

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/internal/where"
	"github.com/sweep/sweep/sweep/result"
)

// A search gives more trials to the variants that did well, and picks the one that did best. No interval or
// test on those trials holds its level, so the report of a search keeps to means, and names the search's own leader.

// isUntried reports whether a search has left a variant alone. The baseline is listed whatever it has.
func (t *study) isUntried(s *series) bool {
	return t.set.Search != nil && len(s.Cells()) == 0 && s != t.baseline
}

// isDescriptive reports whether the trials of a match were picked by their results.
func (t *study) isDescriptive(m match) bool {
	return t.set.Search != nil || t.set.Optimized || m.variant.Dropped != nil || m.against.Dropped != nil
}

// dropIntervals strips a variant's summary of its claims, where its trials were picked by their results.
func dropIntervals(v *result.Variant) {
	bare := func(e result.Estimate) result.Estimate { return result.Estimate{Mean: e.Mean} }
	for name, estimate := range v.Metrics {
		v.Metrics[name] = bare(estimate)
	}
	for _, parts := range []map[string]result.Part{v.ByTag, v.ByCheck} {
		for name, part := range parts {
			part.Estimate = bare(part.Estimate)
			parts[name] = part
		}
	}
	if v.VolumeCostUSD != nil {
		*v.VolumeCostUSD = bare(*v.VolumeCostUSD)
	}
	v.PassRateByScope = result.Scoped{Questions: bare(v.PassRateByScope.Questions), Suite: bare(v.PassRateByScope.Suite)}
	v.ClusteredSE = result.Number{}
	v.Rough = false
}

func (t *study) summarizeSearched(v *result.Variant) {
	dropIntervals(v)
	v.Missing = 0
	switch {
	case !t.set.Search.Finished:
		v.Status = result.StatusPartial
	case v.Dropped == nil:
		v.Status = result.StatusFinalist
	}
}

// decideSearch stands in for the contest, the front and the check of completeness.
func (t *study) decideSearch(e *result.Experiment, shown []*series) {
	searched := t.set.Search
	e.Search = &result.Search{Variants: len(t.series), Finished: searched.Finished}
	errors := 0
	for _, s := range t.series {
		e.Search.Tried += min(len(s.Cells()), 1)
		errors += s.errors()
	}
	e.Complete = searched.Finished && errors == 0
	if errors > 0 {
		t.warn("%s ended in error. The search takes an error for a failure, so it may have passed over a good variant.",
			format.Plural(errors, "trial"))
	}
	c := contest{Goal: *cmp.Or(t.asked.goal, &result.Goal{Within: new(0.0)}), quality: t.quality}
	c.label = t.set.Quality.Label()
	c.Minimize = cmp.Or(c.Minimize, costUSD.String())
	e.Goal = &result.GoalResult{Goal: c.Goal, Description: c.describe(), Reason: t.whyNoLeader()}
	switch {
	case e.Goal.Reason != "":
	case !reflect.DeepEqual(t.asked.goal, t.set.Goal):
		e.Goal.Reason = "the search was for another goal; put this one in the file, and run `sweep apply`"
	case !slices.Contains(namesOf(shown), searched.Leader):
		e.Goal.Reason = "the filter leaves out the search's leader, " + searched.Leader
	default:
		e.Winner = result.Name(searched.Leader)
		e.Goal.Leader = e.Winner
	}
	if t.set.Reopened && e.Winner != "" {
		t.warn("The search went by other prices or another quality, and might choose differently now.")
	}
}

// whyNoLeader is empty if the search has one.
func (t *study) whyNoLeader() string {
	switch searched := t.set.Search; {
	case !searched.Finished:
		return "the search has not finished; `sweep apply` carries it on"
	case searched.Leader == "":
		return "none of the search's finalists meets the goal"
	}
	return ""
}

// describeSearch says how far the search looked, and how its leader did.
func (t *study) describeSearch(e *result.Experiment) string {
	text := "The search tried " + format.Plural(e.Search.Tried, "variant") + "."
	if e.Search.Tried < e.Search.Variants {
		text = fmt.Sprintf("The search tried %s of %s.", format.Count(e.Search.Tried),
			format.Plural(e.Search.Variants, "variant"))
	}
	text = e.Goal.Summary + " " + text
	leader := e.Variant(string(e.Winner))
	if leader == nil {
		return text
	}
	text += fmt.Sprintf(" In its %s the leader %s", format.Plural(leader.Passed+leader.Failed, "trial"),
		t.describeVariant(leader, true))
	for i := range e.Comparisons {
		if c := &e.Comparisons[i]; c.Variant == leader.Name && c.Questions > 0 {
			text += fmt.Sprintf(", and stands at %s against the baseline on the %s that both have run",
				t.figures(c.On(e.Quality).Difference), format.Plural(c.Questions, "question"))
		}
	}
	return text + ". Being picked flatters it: confirm it on fresh questions, as holdout does."
}

func searchNotes(e *result.Experiment) []string {
	notes := []string{"A search gives more trials to the variants that do well, so its figures only describe those " +
		"trials. They have no intervals or verdicts, and there are no effects and no front.",
		"Variants have run different numbers of questions, so their means do not compare; a change against the " +
			"baseline is on the questions that both have run. One that was dropped, or never tried, may be the best."}
	if e.Holdout != nil {
		notes = append(notes, "The test on the held-out questions is not affected, and its intervals are 95%.")
	}
	return notes
}

// Truths answers a goal's where for each variant, on the trials that it has.
func Truths(set *trial.Set, source string) ([]where.Truth, error) {
	t, err := newStudy(set, Query{})
	if err != nil {
		return nil, err
	}
	limit, err := t.compile(source, "goal: where")
	if err != nil {
		return nil, err
	}
	truths := make([]where.Truth, len(t.series))
	for v, s := range t.series {
		if truths[v], err = limit.observed(s); err != nil {
			return nil, err
		}
	}
	return truths, nil
}
