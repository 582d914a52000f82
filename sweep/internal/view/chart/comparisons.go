package chart

import (
	"cmp"
	"slices"

	"github.com/sweep/sweep/plots"
	"github.com/sweep/sweep/sweep/result"
)

const adjusted = "Verdicts allow for the number of comparisons; the bars do not."

func pointsAxis(report *result.Experiment) plots.Axis {
	return plots.Axis{Label: "Difference in " + qualityOf(report).words + ", percentage points", Unit: plots.Points}
}

func differences(source Source) plots.Chart {
	report, names := source.Report, labels(source.Report)
	quality := capital(qualityOf(report).words)
	against := quality + " of each variant, less that of " + report.Baseline + ", on the same questions."
	chart := plots.Forest{X: pointsAxis(report)}
	for _, c := range report.Comparisons {
		row := difference(cmp.Or(names[c.Variant], c.Variant), *c.On(report.Quality))
		if c.Against != report.Baseline {
			against = quality + " of each variant, less that of the one it is set against, on the same questions."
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
	how := "Each level against the axis's reference level, averaged over the other axes."
	if len(report.Effects) > 0 && report.Effects[0].Fitted {
		how = "Each level against the axis's reference level, fitted over a sample of the grid."
	}
	chart := plots.Forest{
		X: pointsAxis(report), Frame: frame(report, "what each axis changes", how, intervals(report), adjusted),
	}
	for _, e := range report.Effects {
		row := difference(e.Level, *e.On(report.Quality))
		row.Group = e.Axis + ", against " + e.Against
		chart.Differences = append(chart.Differences, row)
	}
	return chart
}

// interactions draws the pair of axes that is most likely to interact: lines that are not parallel show it.
func interactions(source Source) plots.Chart {
	report := source.Report
	if len(report.Interactions) == 0 {
		return plots.Trend{}
	}
	in := slices.MinFunc(report.Interactions, func(a, b result.Interaction) int {
		return cmp.Compare(a.P.Float(), b.P.Float())
	})
	chart := plots.Trend{
		Frame: frame(report, in.Axes[1]+" by "+in.Axes[0], in.Summary,
			"Averaged over any other axes. Bars are 95% intervals for questions like these."),
		Y: qualityOf(report).axis(), XLabel: in.Axes[1], Runs: in.Columns,
	}
	for i, level := range in.Rows {
		line := plots.Series{Label: in.Axes[0] + "=" + level}
		for _, mean := range in.Means[i] {
			line.Values = append(line.Values, estimate(mean))
		}
		chart.Series = append(chart.Series, line)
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
