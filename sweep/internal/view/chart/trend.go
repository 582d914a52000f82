package chart

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/sweep/sweep/plots"
	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/result"
)

func trend(source Source, options Options) (plots.Chart, error) {
	y, err := measurementNamed(source.Report, options.Y)
	if err != nil || options.X != "" || !y.moreIsBetter && y.name != "cost_usd" {
		return nil, errors.New("the trend shows runs against the quality, pass_rate, score or cost_usd: choose with --y")
	}
	history, report := source.History, source.Report
	if history == nil {
		return plots.Trend{}, nil
	}
	runs, trials := runsOf(history)
	chart := plots.Trend{Y: y.axis(), Runs: runs, Frame: plots.Frame{
		Title: history.Experiment + ": " + y.words + " over runs",
		Caption: fmt.Sprintf("%s; %s in the latest. Runs can share stored trials. %s",
			format.Plural(len(runs), "run"), format.Plural(trials, "trial"), intervals(report)),
		Simulated: history.Simulated,
	}}
	// Only a few lines fit, so those that matter most go first.
	byName := map[string]*result.Variant{}
	for i, v := range report.Variants {
		for _, name := range append([]string{v.Name}, v.Aliases...) {
			byName[name] = &report.Variants[i]
		}
	}
	rank := func(t result.Trend) int {
		v := byName[t.Name]
		return slices.Index([]bool{
			t.Name == string(report.Winner), t.Name == report.Baseline, v != nil && v.Pareto, v != nil, true,
		}, true)
	}
	byRank := func(a, b result.Trend) int { return rank(a) - rank(b) }
	for _, t := range slices.SortedStableFunc(slices.Values(history.Variants), byRank) {
		line := plots.Series{Label: t.Name, Values: slices.Repeat([]plots.Estimate{estimate(result.Estimate{})}, len(runs))}
		for _, p := range t.Points {
			value := p.On(y.name)
			if y.name == "cost_usd" {
				value = p.CostUSD
			}
			line.Values[slices.Index(runs, p.Run)] = estimate(value)
		}
		chart.Series = append(chart.Series, line)
	}
	return chart, nil
}

// runsOf returns the runs, oldest first, and the number of trials in the last.
func runsOf(history *result.History) (runs []string, latestTrials int) {
	times, trials := map[string]time.Time{}, map[string]int{}
	for _, t := range history.Variants {
		for _, p := range t.Points {
			times[p.Run] = p.Time
			trials[p.Run] += p.Trials
		}
	}
	runs = slices.SortedFunc(maps.Keys(times), func(a, b string) int {
		return cmp.Or(times[a].Compare(times[b]), cmp.Compare(a, b))
	})
	if len(runs) > 0 {
		latestTrials = trials[runs[len(runs)-1]]
	}
	return runs, latestTrials
}
