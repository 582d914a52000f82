package text

import (
	"cmp"
	"slices"

	"github.com/sweep/sweep/stats"
	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

func (r *reporter) comparisons() {
	if len(r.Comparisons) == 0 {
		return
	}
	type C = result.Comparison
	rank := map[string]int{}
	for i, v := range r.ranked {
		rank[v.Name] = i
	}
	picked, _ := r.pick(r.limits.rows + 1) // with the baseline, which has no row
	rows := slices.DeleteFunc(slices.Clone(r.Comparisons), func(c C) bool {
		return !slices.ContainsFunc(picked, func(v *result.Variant) bool { return v.Name == c.Variant })
	})
	if len(rows) == 0 {
		rows, _ = firstOf(slices.Clone(r.Comparisons), r.limits.rows)
	}
	slices.SortStableFunc(rows, func(a, b C) int { return cmp.Compare(rank[a.Variant], rank[b.Variant]) })
	g := grid{fill(column{header: "variant", name: true}, rows, func(c C) string { return r.short(c.Variant) })}
	if slices.ContainsFunc(rows, func(c C) bool { return c.Against != rows[0].Against }) {
		r.section("Comparisons", false)
		g = append(g, fill(column{header: "against", name: true}, rows, func(c C) string { return r.short(c.Against) }))
	} else {
		r.section("Against "+rows[0].Against, false)
	}
	of := func(c C) changes {
		return changes{*c.On(r.Quality), c.Score, c.CostUSD, c.Descriptive, c.Questions}
	}
	g = append(g, changeColumns(r.Experiment, rows, of)...)
	g = append(g,
		fill(figures("broken", extra), rows, func(c C) string { return format.Count(c.Broken.Count) }),
		fill(figures("fixed", extra), rows, func(c C) string { return format.Count(c.Fixed.Count) }))
	r.grid(g.withoutEmpty())
	sayMore(r.page, len(r.Comparisons)-len(rows))
	r.say(quiet, changesCaption(r.Experiment, rows, of))
}

func (r *reporter) effects() {
	// With one axis, the effects are the comparisons over again.
	if len(r.Effects) == 0 || len(r.Axes) < 2 {
		return
	}
	type E = result.Effect
	rows, more := firstOf(r.Effects, r.limits.rows)
	r.section("Effect of each axis, over the others' levels", true)
	g := grid{fill(column{header: "change"}, rows, func(e E) string { return e.Axis + ": " + e.Against + " → " + e.Level })}
	of := func(e E) changes {
		return changes{quality: *e.On(r.Quality), score: e.Score, cost: e.CostUSD, questions: e.Questions}
	}
	g = append(g, changeColumns(r.Experiment, rows, of)...)
	r.grid(g.withoutEmpty())
	sayMore(r.page, more)
	r.say(quiet, changesCaption(r.Experiment, rows, of))
}

// interactions shows the table of each pair of axes that is shown to interact.
func (r *reporter) interactions() {
	found := slices.DeleteFunc(slices.Clone(r.Interactions), func(in result.Interaction) bool {
		return in.Verdict != result.Interacts
	})
	const mostTables, mostColumns = 3, 8
	found, more := firstOf(found, mostTables)
	for _, in := range found {
		r.section("Interaction of "+in.Axes[0]+" and "+in.Axes[1], true)
		r.say(plain, in.Summary)
		rows, _ := firstOf(in.Rows, r.limits.rows)
		g := grid{fill(column{header: in.Axes[0], name: true}, rows, func(level string) string { return level })}
		for c, level := range in.Columns[:min(len(in.Columns), mostColumns)] {
			g = append(g, fill(figures(level, always), in.Means[:len(rows)], func(row []result.Estimate) string {
				return passRate(row[c].Mean)
			}))
		}
		r.grid(g)
	}
	sayMore(r.page, more)
}

// changes are what comparisons and effects have in common.
type changes struct {
	quality, score result.Difference
	cost           result.Ratio
	descriptive    bool
	questions      int
}

// couldBeChance is false of a ratio that has no interval only because it is the same on every question.
func (c changes) couldBeChance() bool {
	uniform := !c.descriptive && !c.cost.Ratio.Low.IsKnown() && c.questions >= stats.MinAmounts
	return c.cost.Verdict == result.Inconclusive && !uniform
}

func changeColumns[T any](e *result.Experiment, items []T, of func(T) changes) grid {
	rows := make([]changes, len(items))
	for i, item := range items {
		rows[i] = of(item)
	}
	g := grid{
		fill(figures(headerOf(e.Quality), always), rows, func(c changes) string { return points(c.quality.Difference.Mean) }),
		fill(figures("95% CI", always), rows, func(c changes) string { return interval(c.quality.Difference, points) }),
		fill(figures("adj. p", extra), rows, func(c changes) string { return pValue(c.quality.PAdjusted) }),
		fillToned(column{header: "verdict"}, rows, func(c changes) cell {
			if c.descriptive {
				return cell{"not tested", quiet}
			}
			return claimCell(c.quality)
		}),
	}
	if e.Scored && e.Quality != "score" {
		g = append(g, fillToned(figures("score", always), rows, func(c changes) cell {
			return cell{points(c.score.Difference.Mean), claimCell(c.score).tone}
		}), fillToned(column{header: "on score", need: useful}, rows, func(c changes) cell { return claimCell(c.score) }))
	}
	return append(g,
		fillToned(figures("cost", useful), rows, costCell),
		fill(figures("95% CI", extra), rows, func(c changes) string {
			return roughly(interval(c.cost.Ratio, change), c.cost.Rough)
		}))
}

// claimCell gives the verdict, or failing that the one about exactly these questions.
func claimCell(d result.Difference) cell {
	if d.Verdict == result.Inconclusive && d.OnSuite.Verdict != result.Inconclusive {
		return cell{string(d.OnSuite.Verdict) + " here", caution}
	}
	return verdictCell(d.Verdict)
}

// costCell marks a change that could be chance, since its interval may not fit on the page.
func costCell(c changes) cell {
	text := change(c.cost.Ratio.Mean)
	switch {
	case !c.cost.Ratio.Mean.IsKnown():
	case c.couldBeChance():
		text += "?"
	default:
		text += " " // in line with those that are marked
	}
	return cell{text, verdictCell(c.cost.Verdict).tone}
}

func changesCaption[T any](e *result.Experiment, rows []T, of func(T) changes) string {
	text := "Differences in " + trial.Quality(e.Quality).Label() + " are in points."
	if e.Search != nil {
		return text + " Each is on the questions that both have run, and none is tested."
	}
	onlyHere := func(row T) bool {
		return claimCell(of(row).quality).tone == caution || e.Scored && claimCell(of(row).score).tone == caution
	}
	if slices.ContainsFunc(rows, onlyHere) {
		text += ` "Here" means on exactly these questions, which cannot show it of others.`
	}
	if len(rows) > 1 {
		text += " Their verdicts are adjusted for the number of comparisons; intervals and costs are unadjusted."
	}
	some := func(is func(changes) bool) bool {
		return slices.ContainsFunc(rows, func(row T) bool { return of(row).cost.Ratio.Mean.IsKnown() && is(of(row)) })
	}
	if some(changes.couldBeChance) {
		text += " ? could be chance."
	}
	if some(func(c changes) bool { return !c.cost.Ratio.Low.IsKnown() && !c.couldBeChance() }) {
		text += " A cost with no interval is only observed."
	}
	if some(func(c changes) bool { return c.cost.Rough }) {
		text += " With so few questions, cost intervals are rough."
	}
	return text
}
