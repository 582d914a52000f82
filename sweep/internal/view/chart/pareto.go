package chart

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sweep/sweep/plots"
	"github.com/sweep/sweep/sweep/result"
)

func pareto(source Source, options Options) (plots.Chart, error) {
	report := source.Report
	x, err := measurementNamed(report, cmp.Or(options.X, defaultX(report)))
	if err != nil {
		return nil, err
	}
	y, err := measurementNamed(report, options.Y)
	if err != nil {
		return nil, err
	}
	remarks := []string{intervals(report)}
	if options.X == "" && !measured(report, "cost_usd") {
		remarks = append(remarks, "Every variant's cost is unknown or zero.")
	}
	if measured(report, x.name) && slices.ContainsFunc(report.Variants, func(v result.Variant) bool { return v.Rough }) {
		remarks = append(remarks, fmt.Sprintf("Those of %s are rough.", x.words))
	}
	chart := plots.Pareto{
		Frame: frame(report, y.words+" against "+x.words, finding(report), remarks...),
		X:     x.axis(), Y: y.axis(),
	}
	if report.Goal != nil {
		chart.WinnerLabel = report.Goal.Standing()
	}
	names, front := labels(report), frontOf(report, x, y)
	colors, shapes := legends(report)
	chart.Colors, chart.Shapes = colors.Legend, shapes.Legend
	for i, v := range report.Variants {
		chart.Points = append(chart.Points, plots.Point{
			Label: names[v.Name], Name: v.Name,
			X: estimate(v.Metrics[x.name]), Y: estimate(v.Metrics[y.name]),
			Color: colors.level(i), Shape: shapes.level(i),
			Front: front[i], Baseline: v.Name == report.Baseline, Winner: v.Name == string(report.Winner),
		})
	}
	if goal := report.Goal; goal != nil && goal.Threshold.IsKnown() && y.name == qualityOf(report).name {
		chart.Threshold = &plots.Threshold{Label: y.words + " to meet the goal", Value: goal.Threshold.Float()}
	}
	return chart, nil
}

// measured reports whether a measurement is above zero for some variant.
func measured(report *result.Experiment, name string) bool {
	return slices.ContainsFunc(report.Variants, func(v result.Variant) bool { return v.Metrics[name].Mean.Float() > 0 })
}

// defaultX is what the goal minimizes, or else the first of cost and duration that was measured.
func defaultX(report *result.Experiment) string {
	names := []string{"cost_usd", "duration_ms"}
	if report.Goal != nil {
		names = slices.Insert(names, 0, report.Goal.Minimize)
	}
	for _, name := range names {
		if measured(report, name) {
			return name
		}
	}
	return "cost_usd"
}

// finding is the subtitle: the report's own sentence, or else how to read the chart.
func finding(report *result.Experiment) string {
	switch {
	case report.Holdout != nil && report.Holdout.Chosen != "":
		return report.Holdout.Summary + " The points are from the other questions."
	case report.Goal != nil:
		return report.Goal.Summary
	case len(report.Comparisons) == 1:
		return report.Comparisons[0].Summary
	case len(report.Variants) > 1:
		return "No variant beats those on the Pareto front on both counts, going by means."
	}
	return ""
}

// frontOf says which variants no other beats on both measurements.
func frontOf(report *result.Experiment, x, y measurement) []bool {
	front := make([]bool, len(report.Variants))
	if x.name == "cost_usd" && y.name == qualityOf(report).name || report.Search != nil {
		for i, v := range report.Variants {
			front[i] = v.Pareto
		}
		return front
	}
	type contender struct {
		index int
		x, y  float64 // more is better
	}
	merit := func(v result.Variant, m measurement) float64 {
		if m.moreIsBetter {
			return v.Metrics[m.name].Mean.Float()
		}
		return -v.Metrics[m.name].Mean.Float()
	}
	var field []contender
	for i, v := range report.Variants {
		if v.Status != result.StatusDropped && v.Metrics[x.name].Mean.IsKnown() && v.Metrics[y.name].Mean.IsKnown() {
			field = append(field, contender{i, merit(v, x), merit(v, y)})
		}
	}
	slices.SortFunc(field, func(a, b contender) int { return cmp.Or(cmp.Compare(b.x, a.x), cmp.Compare(b.y, a.y)) })
	var last contender // on the front
	for i, c := range field {
		if i == 0 || c.y > last.y || c.x == last.x && c.y == last.y {
			front[c.index], last = true, c
		}
	}
	return front
}

const mostColors, mostShapes = 9, 6

// A grouping puts each variant at one level of a legend.
type grouping struct {
	plots.Legend
	levels []int
}

func (g grouping) level(variant int) int {
	if g.levels == nil {
		return 0
	}
	return g.levels[variant]
}

// groupBy returns no grouping where there are too many levels to tell apart.
func groupBy(title string, order []string, variants []result.Variant, levelOf func(result.Variant) string) grouping {
	order, used := slices.Clone(order), map[string]bool{}
	for _, v := range variants {
		level := levelOf(v)
		if !used[level] && !slices.Contains(order, level) {
			order = append(order, level)
		}
		used[level] = true
		if len(used) > mostColors {
			return grouping{}
		}
	}
	g := grouping{
		Legend: plots.Legend{
			Title: title, Levels: slices.DeleteFunc(order, func(level string) bool { return !used[level] }),
		},
	}
	for _, v := range variants {
		g.levels = append(g.levels, slices.Index(g.Levels, levelOf(v)))
	}
	return g
}

// legends picks the first axes that have few enough levels to tell apart by colour and by shape.
func legends(report *result.Experiment) (colors, shapes grouping) {
	for _, g := range groupings(report) {
		switch n := len(g.Levels); {
		case n < 2 || n == len(report.Variants) && n > 4: // it would only repeat the labels
		case colors.levels == nil:
			colors = g
		case shapes.levels == nil && n <= mostShapes:
			shapes = g
		}
	}
	return colors, shapes
}

// groupings are the axes, or for variants without any, the halves of names like "retry/small".
func groupings(report *result.Experiment) []grouping {
	var all []grouping
	for _, axis := range report.Axes {
		all = append(all, groupBy(axis.Name, axis.Levels, report.Variants, func(v result.Variant) string {
			return cmp.Or(v.Axes[axis.Name], "other")
		}))
	}
	isNoPair := func(v result.Variant) bool { return strings.Count(v.Name, "/") != 1 }
	if len(all) > 0 || slices.ContainsFunc(report.Variants, isNoPair) {
		return all
	}
	for half := range 2 {
		all = append(all, groupBy("", nil, report.Variants, func(v result.Variant) string {
			return strings.Split(v.Name, "/")[half]
		}))
	}
	return all
}
