package text

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// limits bound the rows of the table of variants, and of each other table or list.
type limits struct{ variants, rows int }

func firstOf[T any](items []T, limit int) (first []T, more int) {
	n := min(len(items), limit)
	return items[:n], len(items) - n
}

func sayMore(p page, more int) {
	if more > 0 {
		p.say(quiet, "And "+format.Count(more)+" more, in the JSON report.")
	}
}

// A reporter writes one experiment on a page.
type reporter struct {
	page
	*result.Experiment
	limits limits
	ranked []*result.Variant // the highest quality first
	labels map[string]string // shorter names for tables, where the full ones are too long
}

func newReporter(p page, e *result.Experiment, l limits) *reporter {
	r := &reporter{
		page: p, Experiment: e, limits: l, ranked: ranked(e.Variants, e.Quality), labels: shortNames(e, p.nameWidth()),
	}
	if e.Search != nil {
		rankSearched(e, r.ranked)
	}
	return r
}

func writeExperiment(p page, e *result.Experiment, l limits) {
	r := newReporter(p, e, l)
	p.title(titleOf(e))
	writeVerdict(p, e)
	r.optimization()
	r.variants()
	r.gates()
	r.errors()
	if e.Optimization == nil {
		r.drops()
	}
	writeList(p, "Warnings", false, e.Warnings, l.rows)
	if e.Optimization == nil { // its variants ran different questions
		r.comparisons()
	}
	r.peoplesLabels()
	r.effects()
	r.interactions()
	r.breakdowns()
	r.volume()
	r.reliability()
	r.usage()
	r.tools()
	r.questions()
	r.spend()
	writeList(p, "Notes", true, e.Notes, l.rows)
}

func writeList(p page, heading string, detail bool, items []string, limit int) {
	if len(items) == 0 {
		return
	}
	items, more := firstOf(items, limit)
	p.section(heading, detail)
	p.list(items)
	sayMore(p, more)
}

// shownQualities has the experiment's quality first. The pass rate is always shown, and so are part marks.
func shownQualities(quality string, scored bool) []string {
	quality = trial.Quality(quality).Name()
	shown := []string{quality}
	if quality != result.PassRate {
		shown = append(shown, result.PassRate)
	}
	if scored && quality != "score" {
		shown = append(shown, "score")
	}
	return shown
}

func ranked(variants []result.Variant, quality string) []*result.Variant {
	order := make([]*result.Variant, len(variants))
	for i := range variants {
		order[i] = &variants[i]
	}
	// A rate over the few trials that escaped an outage or a race does not belong at the top.
	sound := func(v *result.Variant) int {
		if v.Status == result.StatusDropped || v.Errors > v.Passed+v.Failed {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(order, func(a, b *result.Variant) int {
		return cmp.Or(
			cmp.Compare(sound(b), sound(a)),
			cmp.Compare(b.Metrics[quality].Mean.Float(), a.Metrics[quality].Mean.Float()), // unknown is the least
			cmp.Compare(-costOf(b).Mean.Float(), -costOf(a).Mean.Float()))
	})
	return order
}

// shortNames names variants by their labels alone. It is nil if the full names fit, or if two would look alike.
func shortNames(e *result.Experiment, width int) map[string]string {
	if !slices.ContainsFunc(e.Variants, func(v result.Variant) bool { return ansi.StringWidth(v.Name) > width }) {
		return nil
	}
	short, taken := map[string]string{}, map[string]bool{}
	for i := range e.Variants {
		v := &e.Variants[i]
		var labels, parts []string
		for _, axis := range e.Axes {
			labels = append(labels, v.Axes[axis.Name])
			parts = append(parts, axis.Name+"="+v.Axes[axis.Name])
		}
		name := strings.Join(labels, ", ")
		if taken[name] || strings.Join(parts, ",") != v.Name {
			return nil
		}
		short[v.Name], taken[name] = name, true
	}
	return short
}

func (r *reporter) short(name string) string { return cmp.Or(r.labels[name], name) }

func (r *reporter) nameColumn(variants []*result.Variant) column {
	return fill(column{header: "variant", name: true}, variants, func(v *result.Variant) string { return r.short(v.Name) })
}

// pick keeps the variants that matter most, in their order.
func (r *reporter) pick(limit int) (picked []*result.Variant, more int) {
	weight := func(v *result.Variant) int {
		switch {
		case v.Name == string(r.Winner), v.Name == r.Baseline:
			return 2
		case v.Pareto:
			return 1
		}
		return 0
	}
	kept := slices.SortedStableFunc(slices.Values(r.ranked), func(a, b *result.Variant) int { return weight(b) - weight(a) })
	kept, more = firstOf(kept, limit)
	return slices.DeleteFunc(slices.Clone(r.ranked), func(v *result.Variant) bool { return !slices.Contains(kept, v) }), more
}

func (r *reporter) errors() {
	var items []string
	for _, v := range r.ranked {
		if v.Errors == 0 {
			continue
		}
		item := v.Name + ": " + tally(v) + "."
		causes, _ := firstOf(v.ErrorCauses, 2)
		for _, cause := range causes {
			item += fmt.Sprintf(" %s (%s).",
				strings.TrimSuffix(Brief(cause.Name, 200), "."), format.Plural(cause.Trials, "trial"))
		}
		items = append(items, item)
	}
	writeList(r.page, "Errors, counted neither as passes nor as failures", false, items, r.limits.rows)
}
