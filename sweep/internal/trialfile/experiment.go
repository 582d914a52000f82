package trialfile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sweep/sweep/sweep/internal/analysis"
	"github.com/sweep/sweep/sweep/result"
)

// Describe has the writer mark its rows with what they cannot show of their experiment.
func (w *Writer) Describe(in *analysis.Input) {
	w.Simulated, w.Dropped = in.Simulated, map[string]*result.Drop{}
	rows := map[string]int{}
	for i := range in.Trials {
		rows[in.Trials[i].Variant]++
	}
	against, usual := map[string]string{}, true
	for _, variant := range in.Variants {
		if variant.Dropped != nil {
			w.Dropped[variant.Name] = variant.Dropped
		} else if rows[variant.Name] < len(in.Questions)*in.Repetitions {
			w.Questions, w.Repetitions = len(in.Questions), in.Repetitions
		}
		if counterpart := cmp.Or(variant.Against, in.Baseline); counterpart != "" && counterpart != variant.Name && !variant.Reference {
			against[variant.Name], usual = counterpart, usual && counterpart == in.Variants[0].Name && variant.Against == ""
		}
	}
	if !usual {
		w.Against = against
	}
}

// marks are the columns that [Writer.Describe] adds.
type marks struct {
	simulated, dropped, against, planned, repetitions column
	plannedQuestions, plannedRepetitions              int
}

func (t *table) readMarks(variant *analysis.Variant, cells []string) error {
	if simulated, _ := outcomeOf(t.simulated.of(cells)); simulated == result.Pass {
		t.input.Simulated = true
	}
	if variant.Against == "" {
		variant.Against = strings.Clone(t.text(t.against, cells))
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
	return nil
}

// restoreSize makes the trials that were never run count as missing. The file does not say which questions they are of.
func (t *table) restoreSize(in *analysis.Input) {
	if t.plannedQuestions == 0 {
		return
	}
	in.Questions, in.Repetitions = slices.Clone(t.questions.list), t.plannedRepetitions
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
func (t *table) restoreCounterparts(in *analysis.Input) {
	for v := range in.Variants {
		variant := &in.Variants[v]
		at, present := t.variants.index[variant.Against]
		if !present {
			variant.Against = ""
			continue
		}
		counterpart := &in.Variants[at]
		in.Baseline, variant.Against = cmp.Or(in.Baseline, counterpart.Name), counterpart.Name
		if strings.HasPrefix(counterpart.Name, variant.Name+"@") {
			counterpart.Reference = true
		} else if variant.Against == in.Baseline {
			variant.Against = ""
		}
	}
}
