package trialfile

import (
	"fmt"

	"github.com/sweep/sweep/sweep/internal/trial"
)

// earlyColumn gives each question's place, from 1, in the order of a run that could stop early.
// With it a reader repeats that run's test, where a test for a fixed size would overstate the evidence.
const earlyColumn = "stop_early_order"

func (w *Writer) markEarlyOrder(set *trial.Set) {
	if !set.StopEarly {
		return
	}
	w.earlyOrder = map[string]int{}
	for place, unit := range set.ShuffledUnits() {
		for _, q := range unit {
			w.earlyOrder[set.Questions[q]] = place + 1
		}
	}
}

// readEarlyOrder is for the row that has just been added.
func (t *table) readEarlyOrder(cells []string) error {
	cell := t.early.of(cells)
	if isUnknown(cell) {
		return nil
	}
	place, err := t.wholeNumber(cell, maxQuestions)
	if err != nil {
		return fmt.Errorf("%s: %w", earlyColumn, err)
	}
	if t.draft.EarlyOrder == nil {
		t.draft.StopEarly = true
		t.draft.EarlyOrder = map[string]int{}
	}
	t.draft.EarlyOrder[t.draft.Trials[len(t.draft.Trials)-1].Question] = place
	return nil
}

// restoreEarlyOrder follows restoreSize. It gives the questions that never ran the first free place,
// since the test reads no further than that.
func (t *table) restoreEarlyOrder() {
	order := t.draft.EarlyOrder
	if order == nil {
		return
	}
	taken := map[int]bool{}
	for _, place := range order {
		taken[place] = true
	}
	free := 1
	for taken[free] {
		free++
	}
	for _, question := range t.draft.Questions {
		if _, placed := order[question]; !placed {
			order[question] = free
		}
	}
}
