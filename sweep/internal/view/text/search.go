package text

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/result"
)

// plannedSearch stands in for the table of variants, since it is not known which of them will run.
func (t *terminal) plannedSearch(e *result.PlannedExperiment) {
	trials := e.Search.Trials
	if !e.Search.GridUSD.IsKnown() {
		t.say(strong, fmt.Sprintf("A search will pick among %s until the budget is spent; %s stored.",
			format.Plural(e.Trials.ToRun, "trial"), format.Counted(e.Trials.Stored, "is", "are")))
		return
	}
	text := "A search will pick the trials to run: the budget buys about " + format.Count(e.Trials.ToRun)
	if trials.Low != trials.High {
		text += fmt.Sprintf(" (%s to %s)", format.Count(int(trials.Low.Float())), format.Count(int(trials.High.Float())))
	}
	t.say(strong, fmt.Sprintf("%s at the average price. %s to grade, %s of %s stored. "+
		"The rest of the grid would cost about %s.",
		text, format.Count(e.Trials.ToGrade), format.Count(e.Trials.Stored), format.Count(e.Trials.Total),
		usd(e.Search.GridUSD)))
}

// rankSearched puts the variants that got furthest first, since a rate over three trials says nothing.
func rankSearched(e *result.Experiment, ranked []*result.Variant) {
	progress := func(v *result.Variant) int {
		switch {
		case v.Name == string(e.Winner):
			return 2
		case v.Status == result.StatusFinalist:
			return 1
		}
		return 0
	}
	slices.SortStableFunc(ranked, func(a, b *result.Variant) int {
		return cmp.Or(progress(b)-progress(a), b.Trials-a.Trials)
	})
}

// searchTrials is a column that only a search has.
func (r *reporter) searchTrials(v *result.Variant) string {
	if r.Search == nil {
		return ""
	}
	return format.Count(v.Passed + v.Failed)
}

func replayedSearch(replay result.Replay) string {
	search := replay.Search
	text := fmt.Sprintf("In %d shuffles, a search within %s spends %s, which is %s of the full grid's dollars.",
		replay.Shuffles, format.USD(search.BudgetUSD), format.USD(search.SpentUSD), percent(result.Known(replay.CostShare), 1))
	if !replay.Regret.IsKnown() {
		return text + " It never finds a variant that meets the goal."
	}
	text += fmt.Sprintf(" Its choice is %.1f points below the best on average (its regret). It meets the goal in %s of them",
		100*replay.Regret.Float(), percent(result.Known(search.MetGoal), 1))
	if replay.Winner == "" {
		return text + "."
	}
	return text + fmt.Sprintf(", and is the full grid's winner (%s) in %s.",
		replay.Winner, percent(result.Known(replay.Agreement), 1))
}
