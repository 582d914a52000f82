package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sweep/sweep/sweep/internal/analysis"
	"github.com/sweep/sweep/sweep/internal/runs"
	"github.com/sweep/sweep/sweep/result"
)

// work is what one variant still needs.
type work struct {
	counts  result.TrialCounts
	reasons map[string]int
	toRun   []int       // by question
	toGrade []runs.Cell // stored trials
}

// Describe says what an apply would do, and what it would cost at a concurrency.
func (e *Experiment) Describe(concurrency int) (result.PlannedExperiment, error) {
	m := e.Manifest
	planned := result.PlannedExperiment{
		Name: m.Experiment, Baseline: m.Baseline, Simulated: m.Simulated(), Questions: len(m.Questions), Repetitions: m.Repetitions,
		ChargedUSD: result.Known(e.Charged()), Files: m.Files, Identity: e.Identity(),
		Notes: e.notes(), Warnings: append([]string{}, m.Warnings...), Errors: e.serverErrors(),
	}
	if e.Spec.Budget != nil {
		planned.BudgetUSD = result.Known(*e.Spec.Budget)
	}
	drops := e.settledDrops()
	works := e.works(drops)
	past, err := e.history(works)
	if err != nil {
		return planned, err
	}
	forecasts, whole := e.forecast(works, past, concurrency)
	planned.Forecast = whole
	reasons := map[string]int{}
	for v, w := range works {
		planned.Variants = append(planned.Variants, result.PlannedVariant{
			Name: m.Variants[v].Name, Axes: m.AxesOf(v), Trials: w.counts, Reasons: byCount(w.reasons), Forecast: forecasts[v],
		})
		t := &planned.Trials
		t.Total, t.Stored, t.Dropped = t.Total+w.counts.Total, t.Stored+w.counts.Stored, t.Dropped+w.counts.Dropped
		t.ToRun, t.ToGrade = t.ToRun+w.counts.ToRun, t.ToGrade+w.counts.ToGrade
		for reason, trials := range w.reasons {
			reasons[reason] += trials
		}
	}
	planned.Reasons = byCount(reasons)
	e.TrialUSD = e.cautiousTrialUSD(whole, planned.Trials.ToRun+planned.Trials.ToGrade)
	if e.Race() != nil && planned.Trials.ToRun > 0 {
		planned.Notes = append(planned.Notes, "This experiment is raced, so it may run fewer trials and cost less than this.")
	}
	in := e.Grid.Input(drops)
	if past != nil {
		in.History = past.Trials()
	}
	planned.Outlook = analysis.Outlook(in)
	planned.Warnings = append(append(planned.Warnings, planned.Outlook.Warnings...), e.warnings(planned.Trials)...)
	return planned, nil
}

func (e *Experiment) works(drops runs.Drops) []work {
	m, why := e.Manifest, e.explainer()
	works := make([]work, len(m.Variants))
	for v := range works {
		w := &works[v]
		w.reasons, w.toRun = map[string]int{}, make([]int, len(m.Questions))
		if e.Grid.SharesWith(v) != v {
			continue
		}
		w.counts.Total = len(m.Questions) * m.Repetitions
		dropped := drops[m.Variants[v].Name] != nil
		for c := m.Cell(v, 0, 0); c < m.Cell(v+1, 0, 0); c++ {
			need := e.Need(c)
			switch {
			case need == Nothing:
				w.counts.Stored++
				continue
			case dropped:
				w.counts.Dropped++
				continue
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
	slices.SortFunc(list, func(a, b result.Count) int { return cmp.Or(b.Trials-a.Trials, strings.Compare(a.Name, b.Name)) })
	return list
}

func (e *Experiment) notes() []string {
	m, notes := e.Manifest, []string{}
	if e.Spec.BaselineIsFirst && len(e.Spec.Variants) > 1 && m.Baseline == e.Spec.Baseline {
		notes = append(notes, "No variant equals the experiment's agent, so the first is the baseline. Set baseline to choose another.")
	}
	for v, variant := range m.Variants {
		if first := e.Grid.SharesWith(v); first != v {
			notes = append(notes, fmt.Sprintf("%s is the same as %s to the model, so they share their trials.", variant.Name, m.Variants[first].Name))
		}
		for _, alias := range variant.Aliases {
			notes = append(notes, fmt.Sprintf("%s is the same definition as %s, so it runs once.", alias.Name, variant.Name))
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
