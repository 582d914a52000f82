package text

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

func headerOf(quality string) string {
	if trial.Quality(quality).IsPassRate() {
		return "pass"
	}
	return strings.TrimPrefix(quality, trial.CheckPrefix)
}

func neededIf(essential bool) need {
	if essential {
		return always
	}
	return extra
}

// frequency never says always or never, which resampling a few questions cannot show.
func frequency(share result.Number) string {
	switch {
	case share.Float() >= 0.995:
		return ">99%"
	case share.Float() < 0.005:
		return "<1%"
	}
	return percent(share, 0)
}

func passOf(v *result.Variant) result.Estimate { return v.Metrics[result.PassRate] }

func costOf(v *result.Variant) result.Estimate { return v.Metrics["cost_usd"] }

func (r *reporter) variants() {
	variants, more := r.pick(r.limits.variants)
	if len(variants) == 0 {
		return
	}
	if r.Optimization != nil {
		r.section("The search's trials, on different questions for each variant", true)
	}
	type V = *result.Variant
	costs := dollarsFor(variants, costOf)
	g := append(grid{r.nameColumn(variants)}, r.qualityColumns(variants)...)
	g = append(g,
		fill(figures("cost/trial", always), variants, func(v V) string { return costs(costOf(v).Mean) }),
		fill(figures("95% CI", extra), variants, func(v V) string { return roughly(interval(costOf(v), costs), v.Rough) }),
		fill(figures("passed", extra), variants, func(v V) string {
			return format.Count(v.Passed) + "/" + format.Count(v.Passed+v.Failed)
		}),
		fill(figures("cost/pass", extra), variants, func(v V) string { return usd(v.CostPerPassUSD) }),
		fill(figures("p50 time", extra), variants, func(v V) string { return milliseconds(v.DurationMS.P50) }),
		fill(figures("leads resampled", extra), variants, func(v V) string { return frequency(v.WinnerFrequency) }),
		fill(figures("front", useful), variants, r.front),
		fillToned(column{}, variants, r.standing))
	r.grid(g.withoutEmpty())
	sayMore(r.page, more)
	r.say(quiet, r.caption())
	if r.Simulated {
		r.say(caution, simulatedNotice)
	}
}

func (r *reporter) qualityColumns(variants []*result.Variant) (g grid) {
	type V = *result.Variant
	for i, quality := range shownQualities(r.Quality, r.Scored) {
		g = append(g,
			fill(figures(headerOf(quality), always), variants, func(v V) string { return passRate(v.Metrics[quality].Mean) }))
		if r.Search == nil {
			g = append(g,
				fill(figures("95% CI", neededIf(i == 0)), variants, func(v V) string {
					return passInterval(v.Metrics[quality])
				}))
		}
	}
	return g
}

func (r *reporter) front(v *result.Variant) string {
	text := ""
	if v.ParetoFrequency.IsKnown() {
		text = frequency(v.ParetoFrequency)
	}
	switch {
	case len(r.Variants) == 1:
		return ""
	case v.Pareto:
		return text + "*"
	case text != "":
		return text + " " // in line with those that are marked
	}
	return ""
}

func (r *reporter) standing(v *result.Variant) cell {
	var c cell
	var words []string
	if v.Name == string(r.Winner) {
		words = append(words, r.Goal.Standing())
		if words[0] == "winner" {
			c.tone = good
		}
	}
	if v.Name == r.Baseline && len(r.Variants) > 1 {
		words = append(words, "baseline")
	}
	if v.Reference {
		words = append(words, "reference")
	}
	if v.Errors > 0 {
		words = append(words, format.Plural(v.Errors, "error"))
		c.tone = bad
	}
	if v.Status == result.StatusFinalist {
		if v.Name != string(r.Winner) {
			words = append(words, string(v.Status))
		}
	} else if v.Status != result.StatusComplete {
		words = append(words, string(v.Status))
		if v.Errors == 0 {
			c.tone = caution
		}
	}
	c.text = strings.Join(words, ", ")
	return c
}

func (r *reporter) caption() string {
	text := r.size()
	if len(r.Variants) > 1 && slices.ContainsFunc(r.Variants, func(v result.Variant) bool { return v.Pareto }) {
		text += " * marks the Pareto front, and the share beside it is how often a variant is there when questions " +
			"are resampled."
	}
	return text + r.namesCaption()
}

func (r *reporter) size() string {
	questions := format.Plural(r.Questions, "question")
	if r.Groups > 0 {
		questions += " in " + format.Plural(r.Groups, "group")
	}
	if r.Holdout != nil {
		questions = "The choice is made on these " + questions
	}
	if r.Search != nil {
		return fmt.Sprintf("%s, %s. The search picked each variant's trials, so there are no intervals.",
			questions, format.Plural(r.Repetitions, "repetition"))
	}
	return fmt.Sprintf("%s, %s. Intervals are about %s.",
		questions, format.Plural(r.Repetitions, "repetition"), scopeOf(r.Scope))
}

func (r *reporter) namesCaption() string {
	if r.labels == nil {
		return ""
	}
	var axes []string
	for _, axis := range r.Axes {
		axes = append(axes, axis.Name)
	}
	return " Variants are named by " + strings.Join(axes, ", ") + "."
}

func roughly(interval string, rough bool) string {
	if rough && interval != "-" {
		return interval + " (rough)"
	}
	return interval
}
