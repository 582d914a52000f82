package chart

import (
	"slices"

	"github.com/sweep/sweep/sweep/result"
)

// furthest narrows a search's report to the variants that got furthest. Hundreds with a few trials each would hide them.
func furthest(report *result.Experiment) *result.Experiment {
	const most = 12
	narrowed := *report
	order := slices.SortedStableFunc(slices.Values(report.Variants), func(a, b result.Variant) int {
		return b.Trials - a.Trials
	})
	kept := map[string]bool{report.Baseline: true, string(report.Winner): true}
	for _, v := range order[:min(len(order), most)] {
		kept[v.Name] = true
	}
	narrowed.Variants = slices.DeleteFunc(slices.Clone(report.Variants), func(v result.Variant) bool { return !kept[v.Name] })
	narrowed.Comparisons = slices.DeleteFunc(slices.Clone(report.Comparisons), func(c result.Comparison) bool {
		return !kept[c.Variant]
	})
	return &narrowed
}
