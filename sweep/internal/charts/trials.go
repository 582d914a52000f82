package charts

import (
	"cmp"
	"math"
	"slices"

	"github.com/sweep/sweep/plots"
	"github.com/sweep/sweep/sweep/internal/analysis"
	"github.com/sweep/sweep/sweep/result"
)

func questions(source Source) plots.Chart {
	chart := plots.HeatMap{Legend: "Repetitions passed", Frame: frame(source.Report, "questions, worst first",
		"A column for each question, from the lowest pass rate; a row for each variant, from the highest.")}
	if source.Input == nil {
		return chart
	}
	grid, names := analysis.GridOf(*source.Input), labels(source.Report)
	const enough = 100 // more than a heat map draws
	chart.Columns = grid.Questions
	variants := slices.Clone(source.Report.Variants)
	slices.SortStableFunc(variants, func(a, b result.Variant) int {
		return cmp.Compare(b.Metrics[result.PassRate].Mean.Float(), a.Metrics[result.PassRate].Mean.Float())
	})
	columns := map[string]int{}
	for i, name := range grid.Variants {
		columns[name] = i
	}
	for _, v := range variants {
		column, found := columns[v.Name]
		if !found {
			continue
		}
		shares := make([]float64, min(len(grid.Questions), enough))
		for q := range shares {
			cell := grid.Row(q)[column]
			shares[q] = float64(cell.Passed) / float64(cell.Passed+cell.Failed)
		}
		chart.Rows, chart.Shares = append(chart.Rows, names[v.Name]), append(chart.Shares, shares)
	}
	return chart
}

func durations(source Source) plots.Chart {
	return plots.Distributions{
		Frame:   frame(source.Report, "how long trials take", "Time on models and tools, without waits for rate limits and retries."),
		X:       plots.Axis{Label: "Duration of a trial", Unit: plots.Milliseconds},
		Samples: samples(source, func(t *result.Trial) result.Number { return t.DurationMS }),
	}
}

func costs(source Source) plots.Chart {
	return plots.Distributions{
		Frame:   frame(source.Report, "what trials cost", "Tokens and tools, without the judge."),
		X:       plots.Axis{Label: "Cost of a trial, USD", Unit: plots.USD},
		Samples: samples(source, func(t *result.Trial) result.Number { return t.CostUSD }),
	}
}

func samples(source Source, measure func(*result.Trial) result.Number) []plots.Sample {
	if source.Input == nil {
		return nil
	}
	names, byName := labels(source.Report), map[string]*plots.Sample{}
	samples := make([]plots.Sample, len(source.Report.Variants))
	for i, v := range source.Report.Variants {
		samples[i] = plots.Sample{Label: names[v.Name], Values: make([]float64, 0, v.Trials)}
		byName[v.Name] = &samples[i]
	}
	for i := range source.Input.Trials {
		trial := &source.Input.Trials[i]
		if sample := byName[trial.Variant]; sample != nil && trial.Outcome != result.Error {
			sample.Values = append(sample.Values, measure(trial).Float())
		}
	}
	for i := range samples {
		if slices.ContainsFunc(samples[i].Values, math.IsNaN) { // as in the report: the known part would mislead
			samples[i].Values = nil
		}
	}
	return samples
}
