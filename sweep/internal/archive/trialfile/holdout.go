package trialfile

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// holdoutColumn is empty but for the trials of a holdout's test, where it gives that test's use.
const holdoutColumn = "holdout_use"

// optimizedColumn marks the trials of a search for better wording, so that a reader does not take them for a fair sample.
const optimizedColumn = "optimized"

// heldRows are what that column says.
type heldRows struct {
	column    column
	optimized column
	use       int
	questions map[string]bool
}

func (t *table) readHoldout(cells []string) error {
	if marked, _ := outcomeOf(t.held.optimized.of(cells)); marked == result.Pass {
		t.draft.Optimized = true
	}
	cell := t.held.column.of(cells)
	if isUnknown(cell) {
		return nil
	}
	use, err := t.wholeNumber(cell, maxRepetition)
	if err != nil {
		return fmt.Errorf("%s: %w", holdoutColumn, err)
	}
	if t.held.questions == nil {
		t.held.questions = map[string]bool{}
	}
	t.held.use = max(t.held.use, use, 1)
	t.held.questions[t.draft.Trials[len(t.draft.Trials)-1].Question] = true
	return nil
}

// restoreHoldout keeps the held questions out of everything but their own test, as the run did.
func (t *table) restoreHoldout(whole *trial.Set) (*trial.Set, error) {
	if len(t.held.questions) == 0 {
		return whole, nil
	}
	baseline := cmp.Or(whole.Baseline, whole.Variants[0].Name)
	test := &trial.HoldoutTest{Chosen: baseline, Use: t.held.use}
	tested := map[string]bool{}
	others := false
	for _, one := range whole.All() {
		if !t.held.questions[one.Question] {
			others = true
			continue
		}
		tested[one.Variant] = true
		if variant := whole.Variant(one.Variant); variant.Name != baseline && !variant.Reference {
			test.Chosen = variant.Name
			test.Against = cmp.Or(variant.Against, baseline)
		}
	}
	if len(tested) > 2 || !others {
		return nil, errors.New(holdoutColumn + " marks the test of one variant against another, " +
			"on some of the questions, and these rows are not that; remove the column")
	}
	return whole.HoldOut(t.held.questions, test)
}

// writeHoldout adds the column, if the set has a test.
func (w *Writer) writeHoldout(question string) {
	switch {
	case w.held == nil:
	case w.held[question]:
		w.row.count(w.holdoutUse)
	default:
		w.row.number(result.Number{})
	}
	if w.optimized {
		w.row.count(1)
	}
}

// markHeld adds the held questions to what the writer knows of the others.
func (w *Writer) markHeld(set *trial.Set) {
	w.optimized = set.Optimized
	held := set.Held()
	if held == nil {
		return
	}
	w.holdoutUse = set.Holdout.Test.Use
	w.held = map[string]bool{}
	for q, id := range held.Questions {
		w.held[id] = true
		if w.Groups != nil {
			w.Groups[id] = held.GroupOf(q)
		}
		if w.Tags != nil && q < len(held.Tags) {
			w.Tags[id] = held.Tags[q]
		}
	}
	for v := range held.Variants {
		if len(held.Variants[v].Cells()) < len(held.Questions)*held.Repetitions || w.Questions > 0 {
			w.Questions = len(set.Questions) + len(held.Questions)
			w.Repetitions = set.Repetitions
		}
	}
}
