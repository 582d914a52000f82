package runs

import (
	"encoding/json"
	"slices"

	"github.com/sweep/sweep/sweep/internal/store"
	"github.com/sweep/sweep/sweep/result"
)

// History reads the trend from the reports stored with an experiment's runs, at the prices of their day.
func History(st *store.Store, experiment string, runs []store.Run) (result.History, error) {
	history := result.History{Experiment: experiment, Variants: []result.Trend{}}
	for _, run := range runs {
		data, err := st.Document(run.Number, store.Report)
		if err != nil {
			return history, err
		}
		if data == nil || run.Kind == store.Pilot {
			continue
		}
		var report result.Experiment
		if err := json.Unmarshal(data, &report); err != nil {
			return history, err
		}
		AddToHistory(&history, run, &report)
	}
	return history, nil
}

// AddToHistory appends one run's report.
func AddToHistory(history *result.History, run store.Run, report *result.Experiment) {
	history.Simulated = history.Simulated || report.Simulated
	for _, v := range report.Variants {
		if v.Reference {
			continue
		}
		i := slices.IndexFunc(history.Variants, func(trend result.Trend) bool { return trend.Name == v.Name })
		if i < 0 {
			i, history.Variants = len(history.Variants), append(history.Variants, result.Trend{Name: v.Name})
		}
		history.Variants[i].Points = append(history.Variants[i].Points, result.Point{
			Run: run.ID, Time: run.Started, PassRate: v.Metrics[result.PassRate], CostUSD: v.Metrics["cost_usd"],
			Trials: v.Passed + v.Failed, Errors: v.Errors, Status: v.Status,
		})
	}
}
