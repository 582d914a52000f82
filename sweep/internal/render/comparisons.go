package render

import (
	"cmp"
	"slices"

	"github.com/sweep/sweep/stats"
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
	of := func(c C) changes { return changes{c.PassRate, c.CostUSD, c.Descriptive, c.Questions} }
	g = append(g, changeColumns(rows, of)...)
	g = append(g,
		fill(figures("broken", extra), rows, func(c C) string { return Count(c.Broken.Count) }),
		fill(figures("fixed", extra), rows, func(c C) string { return Count(c.Fixed.Count) }))
	r.grid(g.withoutEmpty())
	sayMore(r.page, len(r.Comparisons)-len(rows))
	r.say(quiet, changesCaption(rows, of))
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
	of := func(e E) changes { return changes{pass: e.PassRate, cost: e.CostUSD, questions: e.Questions} }
	g = append(g, changeColumns(rows, of)...)
	r.grid(g.withoutEmpty())
	sayMore(r.page, more)
	r.say(quiet, changesCaption(rows, of))
}

// changes are what comparisons and effects have in common.
type changes struct {
	pass        result.Difference
	cost        result.Ratio
	descriptive bool
	questions   int
}

// couldBeChance is false of a ratio that has no interval only because it is the same on every question.
func (c changes) couldBeChance() bool {
	uniform := !c.descriptive && !c.cost.Ratio.Low.IsKnown() && c.questions >= stats.MinAmounts
	return c.cost.Verdict == result.Inconclusive && !uniform
}

func changeColumns[T any](items []T, of func(T) changes) grid {
	rows := make([]changes, len(items))
	for i, item := range items {
		rows[i] = of(item)
	}
	return grid{
		fill(figures("pass", always), rows, func(c changes) string { return points(c.pass.Difference.Mean) }),
		fill(figures("95% CI", always), rows, func(c changes) string { return interval(c.pass.Difference, points) }),
		fill(figures("adj. p", extra), rows, func(c changes) string { return pValue(c.pass.PAdjusted) }),
		fillToned(column{header: "verdict"}, rows, func(c changes) cell {
			if c.descriptive {
				return cell{"not tested", quiet}
			}
			return verdictCell(c.pass.Verdict)
		}),
		fillToned(figures("cost", useful), rows, costCell),
		fill(figures("95% CI", extra), rows, func(c changes) string { return roughly(interval(c.cost.Ratio, change), c.cost.Rough) }),
	}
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

func changesCaption[T any](rows []T, of func(T) changes) string {
	text := "Pass rates differ by points."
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
