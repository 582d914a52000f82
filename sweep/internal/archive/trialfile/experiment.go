package trialfile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// marks are the columns that [Export] adds.
type marks struct {
	simulated, dropped, against, planned, repetitions column
	search, derived, early, part, retry               column
	shares                                            [len(shareColumns)]column
	plannedQuestions, plannedRepetitions              int
}

func (t *table) readMarks(variant *trial.Series, cells []string) error {
	if simulated, _ := outcomeOf(t.simulated.of(cells)); simulated == result.Pass {
		t.draft.Simulated = true
	}
	if variant.Against == "" {
		variant.Against = strings.Clone(t.text(t.against, cells))
	}
	if part := t.text(t.part, cells); t.draft.Part == "" && !isUnknown(part) {
		t.draft.Part = strings.Clone(part)
	}
	t.readRetry(cells)
	if err := t.readHoldout(cells); err != nil {
		return err
	}
	if err := t.readEarlyOrder(cells); err != nil {
		return err
	}
	for _, mark := range []struct {
		name   string
		column column
		most   float64
		take   func(int)
	}{
		{droppedColumn, t.dropped, maxTrials, func(n int) {
			variant.Dropped = cmp.Or(variant.Dropped, &result.Drop{After: n, Reason: "a race dropped it"})
		}},
		{questionsColumn, t.planned, maxQuestions, func(n int) { t.plannedQuestions = max(t.plannedQuestions, n) }},
		{repetitionsColumn, t.repetitions, maxRepetition, func(n int) { t.plannedRepetitions = max(t.plannedRepetitions, n) }},
	} {
		if mark.column == absent || isUnknown(mark.column.of(cells)) {
			continue
		}
		n, err := t.wholeNumber(mark.column.of(cells), mark.most)
		if err != nil {
			return fmt.Errorf("%s: %w", mark.name, err)
		}
		mark.take(n)
	}
	return t.readSearch(variant, cells)
}

// restoreSize makes the trials that were never run count as missing. The file does not say which questions they are of.
func (t *table) restoreSize(in *trial.Set) {
	if t.plannedQuestions == 0 {
		return
	}
	in.Questions = slices.Clone(t.questions.list)
	in.Repetitions = t.plannedRepetitions
	for i := range in.Trials {
		in.Repetitions = max(in.Repetitions, in.Trials[i].Repetition)
	}
	for n := 1; len(in.Questions) < t.plannedQuestions; n++ {
		id := fmt.Sprintf("(not run: %d)", n)
		if _, taken := t.questions.index[id]; !taken {
			in.Questions = append(in.Questions, id)
		}
	}
}

// restoreCounterparts takes the one that all are compared with for the baseline. NAME@REF is what --against calls its own.
func (t *table) restoreCounterparts(in *trial.Set) {
	for v := range in.Variants {
		variant := &in.Variants[v]
		at, present := t.variants.index[variant.Against]
		if !present {
			variant.Against = ""
			continue
		}
		counterpart := &in.Variants[at]
		in.Baseline = cmp.Or(in.Baseline, counterpart.Name)
		variant.Against = counterpart.Name
		if strings.HasPrefix(counterpart.Name, variant.Name+"@") {
			counterpart.Reference = true
		} else if variant.Against == in.Baseline {
			variant.Against = ""
		}
	}
}
