package chart

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/sweep/sweep/plots"
	"github.com/sweep/sweep/sweep/result"
)

func costSplit(source Source) plots.Chart {
	report, names := source.Report, labels(source.Report)
	chart := plots.Bars{
		Frame: frame(report, "where the money goes", "Mean cost of a trial. A judge's cost is never part of it."),
		X:     plots.Axis{Label: "Cost per trial, USD", Unit: plots.USD},
		Parts: []string{"fresh input", "cache", "output", "tools", "not itemised"},
	}
	itemised := true
	var judged, played bool
	for _, v := range report.Variants {
		split := v.CostSplit
		total := v.Metrics["cost_usd"].Mean.Float()
		values := []float64{split.InputUSD.Float(), split.CacheUSD.Float(), split.OutputUSD.Float(), split.ToolsUSD.Float(), 0}
		if math.IsNaN(total) || slices.ContainsFunc(values, math.IsNaN) {
			values = []float64{0, 0, 0, 0, total}
			itemised = itemised && math.IsNaN(total)
		}
		for i := range values {
			values[i] = max(values[i], 0) // a part that is found by subtraction can round to below zero
		}
		beside := split.JudgeUSD.Float()
		judged = judged || beside > 0
		if split.UserUSD.Float() > 0 {
			played = true
			beside += split.UserUSD.Float()
		}
		chart.Bars = append(chart.Bars, plots.Bar{Label: names[v.Name], Values: values, Beside: beside})
	}
	switch {
	case judged && played:
		chart.Beside = "judge and simulated user"
	case judged:
		chart.Beside = "judge"
	case played:
		chart.Beside = "simulated user"
	}
	if played {
		chart.Frame = frame(report, "where the money goes",
			"Mean cost of a trial. What a simulated user or a judge costs is never part of it.")
	}
	if itemised {
		chart.Parts = chart.Parts[:4]
	}
	return chart
}

func tools(source Source) plots.Chart {
	report, names := source.Report, labels(source.Report)
	chart := plots.Bars{
		Frame: frame(report, "calls by tool", "Mean number of calls in a trial."),
		X:     plots.Axis{Label: "Tool calls per trial"},
	}
	calls := map[string]int{}
	for _, v := range report.Variants {
		for _, use := range v.Tools {
			calls[use.Tool] += use.Calls
		}
	}
	chart.Parts = slices.SortedFunc(maps.Keys(calls), func(a, b string) int {
		return cmp.Or(calls[b]-calls[a], cmp.Compare(a, b))
	})
	if len(calls) == 1 {
		chart.Subtitle = "Mean number of calls of " + chart.Parts[0] + " in a trial."
	}
	for _, v := range report.Variants {
		values := make([]float64, len(chart.Parts))
		if !v.Metrics["tool_calls"].Mean.IsKnown() && len(v.Tools) == 0 {
			values = []float64{math.NaN()}
		}
		for _, use := range v.Tools {
			values[slices.Index(chart.Parts, use.Tool)] = use.PerTrial
		}
		chart.Bars = append(chart.Bars, plots.Bar{Label: names[v.Name], Values: values})
	}
	return chart
}

func catalogue(source Source) plots.Chart {
	names := labels(source.Report)
	chart := plots.Bars{
		Frame: frame(source.Report, "what the tool catalogue costs",
			"Every tool that is shown is paid for on every request, called or not."),
		X: plots.Axis{Label: "Tokens per request, estimated"},
	}
	if source.Set == nil {
		return chart
	}
	shown := map[string]map[string]int{}
	for _, v := range source.Set.Variants {
		shown[v.Name] = v.ToolTokens
	}
	for _, v := range source.Report.Variants {
		var called, idle float64
		for tool, tokens := range shown[v.Name] {
			chart.Parts = []string{"tools that were called", "tools never called"}
			if slices.ContainsFunc(v.Tools, func(use result.ToolUse) bool { return use.Tool == tool }) {
				called += float64(tokens)
			} else {
				idle += float64(tokens)
			}
		}
		chart.Bars = append(chart.Bars, plots.Bar{Label: names[v.Name], Values: []float64{called, idle}})
	}
	return chart
}
