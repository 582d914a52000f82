package charts

import (
	"cmp"
	"slices"

	"github.com/sweep/sweep/plots"
	"github.com/sweep/sweep/sweep/result"
)

const adjusted = "Verdicts allow for the number of comparisons; the bars do not."

var pointsAxis = plots.Axis{Label: "Difference in pass rate, percentage points", Unit: plots.Points}

func differences(source Source) plots.Chart {
	report, names := source.Report, labels(source.Report)
	against := "Pass rate of each variant, less that of " + report.Baseline + ", on the same questions."
	chart := plots.Forest{X: pointsAxis}
	for _, c := range report.Comparisons {
		row := difference(cmp.Or(names[c.Variant], c.Variant), c.PassRate)
		if c.Against != report.Baseline {
			against = "Pass rate of each variant, less that of the one it is set against, on the same questions."
			row.Label += " against " + cmp.Or(names[c.Against], c.Against)
		}
		chart.Differences = append(chart.Differences, row)
	}
	slices.SortStableFunc(chart.Differences, func(a, b plots.Difference) int { return cmp.Compare(b.Mean, a.Mean) })
	chart.Frame = frame(report, "differences from the baseline", against, intervals(report), adjusted)
	return chart
}

func effects(source Source) plots.Chart {
	report := source.Report
	chart := plots.Forest{X: pointsAxis, Frame: frame(report, "what each axis changes",
		"Each level against the axis's reference level, averaged over the other axes.", intervals(report), adjusted)}
	for _, e := range report.Effects {
		row := difference(e.Level, e.PassRate)
		row.Group = e.Axis + ", against " + e.Against
		chart.Differences = append(chart.Differences, row)
	}
	return chart
}

func difference(label string, d result.Difference) plots.Difference {
	row := plots.Difference{Label: label, Estimate: estimate(d.Difference)}
	switch d.Verdict {
	case result.Better:
		row.Verdict = plots.Better
	case result.Worse:
		row.Verdict = plots.Worse
	case result.Observed:
		row.Verdict = plots.Observed
	}
	return row
}
