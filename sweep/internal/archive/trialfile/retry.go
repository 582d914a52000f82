package trialfile

import (
	"maps"
	"slices"

	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// retryColumn lists the exprs of --retry that ran a row's trial again, so that a reader does not take it for a first try.
const retryColumn = "retry_exprs"

// readRetry is for the row that has just been added.
func (t *table) readRetry(cells []string) {
	cell := t.text(t.retry, cells)
	if isUnknown(cell) {
		return
	}
	if t.draft.RetriedBy == nil {
		t.draft.RetriedBy = map[trial.Cell][]string{}
	}
	t.draft.RetriedBy[trial.Cell(len(t.draft.Trials)-1)] = parseTags(cell)
}

// restoreRetries counts by the rows, so it misses a trial that was withdrawn and has not run again.
func (t *table) restoreRetries() {
	byExpr := map[string]*result.Retry{}
	for cell, exprs := range t.draft.RetriedBy {
		for _, expr := range slices.Compact(slices.Sorted(slices.Values(exprs))) {
			if byExpr[expr] == nil {
				byExpr[expr] = &result.Retry{Expr: expr, Variants: map[string]int{}}
			}
			trial.CountRetried(byExpr[expr], &t.draft.Trials[cell])
		}
	}
	for _, expr := range slices.Sorted(maps.Keys(byExpr)) {
		t.draft.Retries = append(t.draft.Retries, *byExpr[expr])
	}
	t.draft.Warnings = append(t.draft.Warnings, trial.RetryWarnings(t.draft.Retries)...)
}
