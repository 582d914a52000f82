package chart

import (
	"github.com/sweep/sweep/plots"
	"github.com/sweep/sweep/sweep/result"
)

// optimization shows the quality that a search had reached as its money went, and then the held-out test.
func optimization(source Source) plots.Chart {
	report := source.Report
	o := report.Optimization
	if o == nil {
		return plots.Ascent{}
	}
	quality := qualityOf(report)
	chart := plots.Ascent{
		Frame: frame(report, quality.words+" against dollars spent", report.Holdout.Summary,
			"Its estimates allow for how hard those were, and flatter its leaders.", intervals(report)),
		X: plots.Axis{Label: "Spent, USD", Unit: plots.USD}, Y: quality.axis(),
		End: o.SearchUSD.Float(), BestLabel: "the search's leader", TriedLabel: "a candidate",
	}
	for _, leader := range o.Leaders {
		chart.Best = append(chart.Best, plots.Mark{
			Label: leader.Variant, X: leader.SpentUSD.Float(), Y: estimate(result.Estimate{Mean: leader.Quality}),
		})
	}
	for _, w := range o.Rewrites {
		chart.Tried = append(chart.Tried,
			plots.Mark{Label: string(w.Variant), X: w.SpentUSD.Float(), Y: estimate(result.Estimate{Mean: w.Quality})})
	}
	addTest := func(name string, value result.Estimate) {
		spent := o.SearchUSD.Float() + o.TestUSD.Float()
		chart.Tests = append(chart.Tests, plots.Mark{Label: "held out: " + name, X: spent, Y: estimate(value)})
	}
	if c := report.Holdout.Comparison; c != nil {
		addTest(c.Against, report.Holdout.AgainstQuality)
	}
	addTest(string(report.Holdout.Chosen), report.Holdout.Quality)
	return chart
}
