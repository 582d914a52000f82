package analysis

import (
	"fmt"
	"slices"

	"github.com/sweep/sweep/stats"
	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/result"
)

func (t *study) scopeNotes() []string {
	notes := []string{"Intervals are 95%, and are about questions like these (scope: questions)."}
	switch {
	case t.scope == result.ScopeSuite:
		notes[0] = "Intervals are 95%, and are about exactly these questions (scope: suite)."
	case t.groups != nil:
		notes = append(notes, fmt.Sprintf("Questions of one group count as one unit of evidence, of which there are %s.",
			format.Count(len(t.groups))))
	}
	if t.set.Optimized {
		notes = append(notes, "The search ran each variant on other questions, and a candidate first on those that "+
			"its parent failed. So the variants' figures cannot be compared, and only the held-out test is evidence.")
	} else if t.series[0].stopped {
		notes = append(notes, "Verdicts on "+t.set.Quality.Label()+" allow for the early stop. "+
			"Means and intervals do not, and lean the way of the verdict.")
	}
	return notes
}

func (t *study) costNote(variants []result.Variant) []string {
	units := "questions"
	if t.scope == result.ScopeSuite {
		units = "trials"
	}
	if slices.ContainsFunc(variants, func(v result.Variant) bool { return v.Rough }) {
		return []string{fmt.Sprintf("Intervals of cost, tokens and time, and verdicts drawn from them, are rough below %d %s "+
			"or where one question is over a tenth of the bill, and are left out below %d.",
			roughBelow, units, stats.MinAmounts)}
	}
	return nil
}

// notes say how to read the report's figures.
func (t *study) notes(e *result.Experiment, unknownEffects []string) []string {
	if e.Search != nil {
		return searchNotes(e)
	}
	notes := append(t.scopeNotes(), t.costNote(e.Variants)...)
	if len(matchesOf(t.series)) > 1 && !t.set.Optimized {
		notes = append(notes, "Verdicts on "+t.set.Quality.Label()+" are adjusted for multiple comparisons (Holm). "+
			"Intervals, gates and verdicts on cost, tokens and time are not adjusted.")
	}
	if slices.ContainsFunc(e.Variants, func(v result.Variant) bool { return v.Dropped != nil }) && !t.set.Optimized {
		notes = append(notes, "The figures of variants that the race dropped are partial, and take no part "+
			"in tests, effects or the front. One of them may be the best.")
	}
	if len(t.set.Derived) > 0 {
		notes = append(notes, format.Counted(len(t.set.Derived), "trial was", "trials were")+" derived from trials at "+
			"higher limits. Each variant has its own cost, and the spend counts each request once.")
	}
	if len(e.Effects) > 0 && e.Effects[0].Fitted {
		notes = append(notes, "These variants are only part of the grid, so effects are fitted by regression, "+
			"and their intervals allow for which variants were run.")
	}
	if len(unknownEffects) > 0 && len(e.Axes) > 1 {
		notes = append(notes, fmt.Sprintf("No effect is given for %s: these variants cannot tell it from the other axes'.",
			format.List(unknownEffects, len(unknownEffects), "or")))
	}
	resampled := func(v result.Variant) bool { return v.ParetoFrequency.IsKnown() }
	if slices.ContainsFunc(e.Variants, resampled) && len(e.Variants) > 1 {
		notes = append(notes, "How often a variant wins, or is on the front, when these same questions are resampled "+
			"shows how steady this result is. It is not the chance that the variant is the best.")
	}
	return notes
}
