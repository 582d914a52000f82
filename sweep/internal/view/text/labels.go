package text

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/result"
)

// BlindTrial lays out a trial for a person to judge.
func BlindTrial(heading, prompt, expected, answer string, opts Options) string {
	t := newTerminal(opts)
	t.title(heading)
	for _, part := range [][2]string{
		{"question", prompt}, {"expected", expected}, {"answer", cmp.Or(strings.TrimSpace(answer), "(none)")},
	} {
		if part[1] != "" {
			t.say(quiet, part[0])
			t.quote(plain, part[1])
		}
	}
	return "\n" + strings.Join(t.lines, "\n") + "\n"
}

// A Labelling is what one `sweep label` did.
type Labelling struct {
	Format    int    `json:"format"`
	File      string `json:"file"`
	Judged    int    `json:"judged"`
	Skipped   int    `json:"skipped"`
	BlankRows int    `json:"blank_rows"`
	Left      int    `json:"left"` // drawn, and still without a verdict
}

// Labelled says what was saved, and what to do next. named says that the file is not the experiment's own.
func Labelled(w io.Writer, done Labelling, sheet, named bool) error {
	report := "`sweep report`"
	if named {
		report = "`sweep report` with the same --labels"
	}
	var text string
	switch {
	case done.Judged+done.Skipped+done.Left == 0:
		text = fmt.Sprintf("%s has all the labels that were asked for, or that there are trials for. "+
			"Raise --count for more, or run %s.", done.File, report)
	case sheet:
		text = fmt.Sprintf("Added %s to %s, where %s a verdict.\n"+
			"Put 1 or 0 in the pass column, from the top, and run %s.",
			format.Plural(done.BlankRows, "row"), done.File,
			format.Counted(done.Left, "trial needs", "trials need"), report)
	default:
		text = fmt.Sprintf("Saved %s in %s; %s skipped, %s left.\nRun %s to see what they say.",
			format.Plural(done.Judged, "label"), done.File, format.Count(done.Skipped), format.Count(done.Left), report)
	}
	_, err := fmt.Fprintln(w, Safe(text))
	return err
}

func hasNoLabels(v *result.Variant) bool { return v.Labelled == nil }

func agreement(l *result.Labelled) string {
	return percent(result.Known(float64(l.TruePasses+l.TrueFailures)/float64(l.Labels)), 0)
}

// writeAgreement sums up the labels, if there are any, and gives people's figure for the winner or else the best.
func writeAgreement(p page, e *result.Experiment) {
	var (
		total    result.Labelled
		featured *result.Variant
	)
	for _, v := range ranked(e.Variants, e.Quality) {
		l := v.Labelled
		if l == nil {
			continue
		}
		total.Labels += l.Labels
		total.TruePasses += l.TruePasses
		total.TrueFailures += l.TrueFailures
		total.FalsePasses += l.FalsePasses
		total.FalseFailures += l.FalseFailures
		if featured == nil || v.Name == string(e.Winner) {
			featured = v
		}
	}
	if featured == nil {
		return
	}
	people := featured.Labelled.PassRate
	rate := percent(people.Mean, 0)
	if people.Low.IsKnown() {
		rate += " (" + passInterval(people) + ")"
	}
	p.say(plain, fmt.Sprintf("The checks agree with %s of %s: %s, %s. "+
		"For %s, people would pass %s; the checks pass %s.",
		agreement(&total), format.Plural(total.Labels, "label"),
		format.Counted(total.FalsePasses, "false pass", "false passes"),
		format.Plural(total.FalseFailures, "false failure"),
		featured.Name, rate, percent(passOf(featured).Mean, 0)))
}

const labelsCaption = "A false pass is one that people fail, out of the labelled trials that the checks pass; " +
	"a false failure is the reverse. By people is the pass rate that they would give to all the trials."

// labelColumns are for variants that have labels.
func labelColumns(variants []*result.Variant) grid {
	type V = *result.Variant
	outOf := func(wrong, right int) string { return format.Count(wrong) + "/" + format.Count(wrong+right) }
	return grid{
		fill(figures("labels", extra), variants, func(v V) string { return format.Count(v.Labelled.Labels) }),
		fill(figures("agree", useful), variants, func(v V) string { return agreement(v.Labelled) }),
		fill(figures("false passes", always), variants, func(v V) string {
			return outOf(v.Labelled.FalsePasses, v.Labelled.TruePasses)
		}),
		fill(figures("false failures", always), variants, func(v V) string {
			return outOf(v.Labelled.FalseFailures, v.Labelled.TrueFailures)
		}),
		fill(figures("by checks", useful), variants, func(v V) string { return passRate(passOf(v).Mean) }),
		fill(figures("by people", always), variants, func(v V) string { return passRate(v.Labelled.PassRate.Mean) }),
		fill(figures("95% CI", always), variants, func(v V) string { return passInterval(v.Labelled.PassRate) }),
	}
}

// peoplesLabels writes the tables of pass rates and differences that people would give.
func (r *reporter) peoplesLabels() {
	labelled := slices.DeleteFunc(slices.Clone(r.ranked), hasNoLabels)
	if len(labelled) == 0 {
		return
	}
	labelled, more := firstOf(labelled, r.limits.rows)
	r.section("People's labels", true)
	r.grid(slices.Insert(labelColumns(labelled), 0, r.nameColumn(labelled)))
	sayMore(r.page, more)
	r.say(quiet, labelsCaption)

	type C = result.Comparison
	compared := slices.DeleteFunc(slices.Clone(r.Comparisons), func(c C) bool { return c.Labelled == nil })
	if len(compared) == 0 {
		return
	}
	compared, more = firstOf(compared, r.limits.rows)
	r.grid(append(grid{
		fill(column{header: "variant", name: true}, compared, func(c C) string { return r.short(c.Variant) }),
		fill(column{header: "against", name: true, need: useful}, compared, func(c C) string {
			return r.short(c.Against)
		}),
	}, labelledDifferences(compared)...))
	sayMore(r.page, more)
}

func labelledDifferences(compared []result.Comparison) grid {
	type C = result.Comparison
	return grid{
		fill(figures("points by checks", always), compared, func(c C) string {
			return points(c.PassRate.Difference.Mean)
		}),
		fill(figures("by people", always), compared, func(c C) string { return points(c.Labelled.Difference.Mean) }),
		fill(figures("95% CI", always), compared, func(c C) string { return interval(c.Labelled.Difference, points) }),
		fillToned(column{header: "people's verdict"}, compared, func(c C) cell {
			if c.Descriptive {
				return cell{"not tested", quiet}
			}
			return verdictCell(c.Labelled.Verdict)
		}),
	}
}

// writeContrastLabels is [reporter.peoplesLabels] for one comparison.
func writeContrastLabels(p page, c *result.Contrast) {
	sides := map[*result.Variant]string{&c.A: "A", &c.B: "B"}
	labelled := slices.DeleteFunc([]*result.Variant{&c.A, &c.B}, hasNoLabels)
	if len(labelled) == 0 {
		return
	}
	p.section("People's labels", false)
	names := fill(column{}, labelled, func(v *result.Variant) string { return sides[v] })
	p.grid(slices.Insert(labelColumns(labelled), 0, names))
	p.say(quiet, labelsCaption)
	if c.Labelled != nil {
		name := column{cells: []cell{{text: "B less A"}}}
		p.grid(slices.Insert(labelledDifferences([]result.Comparison{c.Comparison}), 0, name))
	}
}
