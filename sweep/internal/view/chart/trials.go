package chart

import (
	"cmp"
	"math"
	"slices"

	"github.com/sweep/sweep/plots"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

func questions(source Source) plots.Chart {
	quality := qualityOf(source.Report)
	chart := plots.HeatMap{Legend: "Repetitions passed", Frame: frame(source.Report, "questions, worst first",
		"A column for each question, from the lowest "+quality.words+"; a row for each variant, from the highest.")}
	if quality.name != result.PassRate {
		chart.Legend = capital(quality.words)
	}
	if source.Set == nil {
		return chart
	}
	const enough = 100 // more than a heat map draws
	order := source.Set.WorstFirst()
	for _, q := range order {
		chart.Columns = append(chart.Columns, source.Set.Questions[q])
	}
	variants := slices.Clone(source.Report.Variants)
	slices.SortStableFunc(variants, func(a, b result.Variant) int {
		return cmp.Compare(b.Metrics[quality.name].Mean.Float(), a.Metrics[quality.name].Mean.Float())
	})
	names := labels(source.Report)
	for _, v := range variants {
		series := source.Set.Variant(v.Name)
		var shares []float64
		for _, q := range order[:min(len(order), enough)] {
			shares = append(shares, source.Set.MeanQuality(series, q))
		}
		chart.Rows = append(chart.Rows, names[v.Name])
		chart.Shares = append(chart.Shares, shares)
	}
	return chart
}

func durations(source Source) plots.Chart {
	return plots.Distributions{
		Frame: frame(source.Report, "how long trials take",
			"Time on models and tools, without waits for rate limits and retries."),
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
	if source.Set == nil {
		return nil
	}
	names := labels(source.Report)
	var samples []plots.Sample
	for _, v := range source.Report.Variants {
		values := make([]float64, 0, v.Trials)
		for _, cell := range source.Set.Variant(v.Name).Cells() {
			if t := &source.Set.Trials[cell]; trial.IsGraded(t) {
				values = append(values, measure(t).Float())
			}
		}
		if slices.ContainsFunc(values, math.IsNaN) { // as in the report: the known part would mislead
			values = nil
		}
		samples = append(samples, plots.Sample{Label: names[v.Name], Values: values})
	}
	return samples
}
