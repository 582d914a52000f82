package archive

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/sweep/sweep/sweep/internal/store"
	"github.com/sweep/sweep/sweep/internal/trial"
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
		if data == nil || run.Kind != "" {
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
	history.Quality = cmp.Or(report.Quality, result.PassRate)
	for _, v := range report.Variants {
		if v.Reference {
			continue
		}
		i := slices.IndexFunc(history.Variants, func(trend result.Trend) bool { return trend.Name == v.Name })
		if i < 0 {
			i = len(history.Variants)
			history.Variants = append(history.Variants, result.Trend{Name: v.Name})
		}
		history.Variants[i].Points = append(history.Variants[i].Points, result.Point{
			Run: run.ID, Time: run.Started, PassRate: v.Metrics[result.PassRate], CostUSD: v.Metrics["cost_usd"],
			Score: v.Metrics["score"], Check: checkScoreOf(report, &v),
			Trials: v.Passed + v.Failed, Errors: v.Errors, Status: v.Status,
		})
	}
}

// History is the trend of the run's experiment, up to and including it.
func (r *Run) History() (result.History, error) { return History(r.Store, r.Experiment, r.Earlier) }

// SaveReport stores a run's report, from which its point in the history is read.
func (r *Run) SaveReport(report *result.Experiment) error {
	data, err := json.Marshal(report)
	if err != nil {
		return err
	}
	return r.Store.PutDocument(r.Header.Number, store.Report, data)
}

// SaveChart stores a run's Pareto chart, which the next run's replaces in the folder of results.
func (r *Run) SaveChart(png []byte) error {
	return r.Store.PutDocument(r.Header.Number, store.Chart, png)
}

func checkScoreOf(report *result.Experiment, v *result.Variant) *result.CheckScore {
	if trial.Quality(report.Quality).Check() == "" {
		return nil
	}
	return &result.CheckScore{Quality: report.Quality, Estimate: v.Metrics[report.Quality]}
}
