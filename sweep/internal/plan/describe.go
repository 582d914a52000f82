package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sweep/sweep/sweep/internal/analysis"
	"github.com/sweep/sweep/sweep/internal/archive"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// work is what one variant still needs.
type work struct {
	counts   result.TrialCounts
	reasons  map[string]int
	toRun    []int        // by question
	toGrade  []trial.Cell // stored trials
	toDerive []int        // by question; nil if there are none
}

// Describe says what an apply would do, and what it would cost at a concurrency.
func (e *Experiment) Describe(concurrency int) (result.PlannedExperiment, error) {
	m := e.Manifest
	planned := result.PlannedExperiment{
		Name: m.Experiment, Baseline: m.Baseline, Simulated: m.Simulated(), Questions: m.Choosing(),
		Repetitions: m.Repetitions,
		ChargedUSD:  result.Known(e.Charged()), Files: m.Files, Identity: e.Identity(),
		Notes: e.notes(), Warnings: append([]string{}, m.Warnings...), Errors: e.serverErrors(),
	}
	if e.Spec.Budget != nil {
		planned.BudgetUSD = result.Known(*e.Spec.Budget)
	}
	if m.Optimization != nil {
		err := e.describeOptimization(&planned, concurrency)
		return planned, err
	}
	drops, over := e.settled()
	test, known, err := e.plannedTest(drops, over)
	if err != nil {
		return planned, err
	}
	works := e.works(drops, over, test)
	past, err := e.describeWork(&planned, works, concurrency)
	if err != nil {
		return planned, err
	}
	if m.Part != "" {
		planned.Warnings = append(planned.Warnings,
			"This is only a part of the experiment ("+m.Part+"), so it has no winner, and no gate passes on it.")
	}
	if e.Rounds() != nil && planned.Trials.ToRun > 0 {
		how := "is raced"
		if m.StopEarly {
			how = "stops once it is decided"
		}
		planned.Notes = append(planned.Notes, "This experiment "+how+", so it may run fewer trials and cost less than this.")
	}
	if err := e.describeHoldout(&planned, test, known); err != nil {
		return planned, err
	}
	if m.Search && !over {
		e.describeSearch(&planned, works, past, concurrency)
	}
	if planned.Outlook, err = e.outlook(drops, past); err != nil {
		return planned, err
	}
	planned.Warnings = append(append(planned.Warnings, planned.Outlook.Warnings...), e.warnings(planned.Trials)...)
	return planned, nil
}

// describeWork counts and forecasts what each variant needs. It returns the earlier trials that it went by, or nil.
func (e *Experiment) describeWork(planned *result.PlannedExperiment, works []work, concurrency int) (*archive.Grid, error) {
	m := e.Manifest
	if err := e.checkGiven(works); err != nil {
		return nil, err
	}
	past, err := e.history(works)
	if err != nil {
		return nil, err
	}
	forecasts, whole := e.forecast(works, past, concurrency)
	planned.Forecast = whole
	reasons := map[string]int{}
	for v, w := range works {
		planned.Variants = append(planned.Variants, result.PlannedVariant{
			Name: m.Variants[v].Name, Axes: m.AxesOf(v), Trials: w.counts, Reasons: byCount(w.reasons),
			Forecast: forecasts[v],
		})
		t := &planned.Trials
		t.Total += w.counts.Total
		t.Stored += w.counts.Stored
		t.Dropped += w.counts.Dropped
		t.ToRun += w.counts.ToRun
		t.ToGrade += w.counts.ToGrade
		t.ToDerive += w.counts.ToDerive
		for reason, trials := range w.reasons {
			reasons[reason] += trials
		}
	}
	planned.Reasons = byCount(reasons)
	caveats, err := e.caveats(planned)
	if err != nil {
		return nil, err
	}
	planned.Warnings = append(planned.Warnings, caveats...)
	planned.Notes = append(planned.Notes, e.unwatchedCodeNotes(works)...)
	return past, e.describeDerived(planned, works, concurrency)
}

// outlook goes by the experiment's own trials, or else by past ones, which may be nil.
func (e *Experiment) outlook(drops archive.Drops, past *archive.Grid) (result.Outlook, error) {
	set, err := e.Grid.Set(drops)
	if err == nil {
		err = set.CheckQuality()
	}
	if err != nil {
		return result.Outlook{}, err
	}
	var history *trial.Set
	if past != nil {
		if history, err = past.Set(nil); err != nil {
			return result.Outlook{}, err
		}
	}
	return analysis.Outlook(set, history), nil
}

func (e *Experiment) works(drops archive.Drops, over bool, test *trial.HoldoutTest) []work {
	m := e.Manifest
	why := e.explainer()
	works := make([]work, len(m.Variants))
	for v := range works {
		w := &works[v]
		w.reasons = map[string]int{}
		w.toRun = make([]int, len(m.Questions))
		if e.Grid.SharesWith(v) != v {
			continue
		}
		questions := m.Choosing()
		if e.isTested(test, v) {
			questions = len(m.Questions)
		}
		w.counts.Total = questions * m.Repetitions
		dropped := drops[m.Variants[v].Name] != nil || over && (m.StopEarly || m.Search)
		for c := m.Cell(v, 0, 0); c < m.Cell(v, questions, 0); c++ {
			need := e.Need(c)
			switch {
			case need == Nothing:
				w.counts.Stored++
				continue
			case dropped && !m.IsHeld(c):
				w.counts.Dropped++
				continue
			case need == Derive:
				w.addDerived(e, c)
			case need == Grade:
				w.counts.Stored++
				w.counts.ToGrade++
				w.toGrade = append(w.toGrade, c)
			default:
				_, q, _ := m.Split(c)
				w.counts.ToRun++
				w.toRun[q]++
			}
			w.reasons[why.reason(c, need)]++
		}
	}
	return works
}

func byCount(counts map[string]int) []result.Count {
	list := []result.Count{}
	for name, trials := range counts {
		list = append(list, result.Count{Name: name, Trials: trials})
	}
	slices.SortFunc(list, trial.CommonestFirst)
	return list
}

func (e *Experiment) notes() []string {
	m := e.Manifest
	notes := append([]string{}, e.watchNotes...)
	notes = append(notes, e.instructionNotes()...)
	notes = append(notes, e.deploymentNotes()...)
	notes = append(notes, e.earlierGradeNotes()...)
	notes = append(notes, e.heldRetryNotes()...)
	if e.Spec.BaselineIsFirst && len(e.Spec.Variants) > 1 && m.Baseline == e.Spec.Baseline {
		notes = append(notes, "No variant equals the experiment's agent, so the first is the baseline. "+
			"Set baseline to choose another.")
	}
	for v, variant := range m.Variants {
		if first := e.Grid.SharesWith(v); first != v {
			notes = append(notes, fmt.Sprintf("%s is the same as %s to the model, so they share their trials.",
				variant.Name, m.Variants[first].Name))
		}
		for _, alias := range variant.Aliases {
			notes = append(notes, fmt.Sprintf("%s is the same definition as %s, so it runs once.", alias.Name,
				variant.Name))
		}
		for _, tool := range m.Catalogues[variant.Catalogue] {
			if len(tool.Changes) > 0 {
				notes = appendNew(notes, fmt.Sprintf("The schema of %s/%s is adapted for %s: %s.",
					tool.Server, tool.Name, variant.Definition.Model.Provider, strings.Join(tool.Changes, "; ")))
			}
		}
	}
	return notes
}

func (e *Experiment) serverErrors() []string {
	errs := []string{}
	for _, agents := range e.Agents {
		for _, prepared := range agents {
			if prepared.Err != nil {
				errs = appendNew(errs, prepared.Err.Error())
			}
		}
	}
	return errs
}

func appendNew(list []string, text string) []string {
	if slices.Contains(list, text) {
		return list
	}
	return append(list, text)
}
