package text

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/result"
)

// optimization writes the change that a search has shown to be a gain, and how it got there.
func (r *reporter) optimization() {
	o := r.Optimization
	if o == nil {
		return
	}
	if o.Proposal != nil {
		r.change(o)
	}
	r.section("Candidates", false)
	r.say(plain, o.Summary)
	if len(o.Rewrites) == 0 {
		return
	}
	rewrites, more := mainRewrites(o.Rewrites, min(r.limits.variants, o.Candidates+r.limits.rows))
	type R = result.Rewrite
	r.grid(grid{
		fillToned(column{header: "candidate"}, rewrites, func(w R) cell {
			switch {
			case w.Refused != "":
				return cell{"refused", quiet}
			case w.Kept:
				return cell{string(w.Variant) + "*", good}
			}
			return cell{text: string(w.Variant)}
		}),
		fill(column{header: "parent", name: true}, rewrites, func(w R) string { return w.Parent }),
		fill(column{header: "rewrites", need: useful}, rewrites, func(w R) string {
			return strings.TrimPrefix(w.Field, "tool_descriptions.")
		}),
		fill(figures("trials", extra), rewrites, func(w R) string { return format.Count(w.Trials) }),
		fill(figures("estimate", useful), rewrites, func(w R) string {
			if !w.Quality.IsKnown() {
				return "-"
			}
			return percent(w.Quality, 0)
		}),
		fill(column{header: "reason"}, rewrites, func(w R) string {
			if w.Refused != "" {
				return w.Refused
			}
			return Brief(w.Reason, 140)
		}),
	}.withoutEmpty())
	sayMore(r.page, more)
	caption := "Estimates are the search's own, and only the held-out test is evidence."
	if start := o.Leaders[0]; start.Quality.IsKnown() {
		caption += fmt.Sprintf(" It puts %s at %s.", start.Variant, percent(start.Quality, 0))
	}
	if slices.ContainsFunc(rewrites, func(w R) bool { return w.Kept }) {
		caption = "* led to the choice. " + caption
	}
	r.say(quiet, caption)
}

func (r *reporter) change(o *result.Optimization) {
	r.section("The change", false)
	if string(o.From) != r.Baseline {
		r.say(plain, fmt.Sprintf("Take the settings of %s.", o.From))
	}
	if o.Diff == "" {
		return
	}
	const linesForEach = 4
	lines, more := firstOf(strings.Split(strings.TrimSuffix(strings.ReplaceAll(o.Diff, "\r\n", "\n"), "\n"), "\n"),
		linesForEach*r.limits.variants)
	r.diff(lines)
	if more > 0 {
		r.say(quiet, "And "+format.Plural(more, "more line")+".")
	}
	r.say(quiet, "Your files are as they were. The folder of results has this as proposal.diff, for `patch -p1`.")
}

// mainRewrites keeps so many in their order: those that were kept, then the first of the other candidates.
func mainRewrites(all []result.Rewrite, limit int) (main []result.Rewrite, more int) {
	picked := make([]bool, len(all))
	for _, wanted := range []func(result.Rewrite) bool{
		func(w result.Rewrite) bool { return w.Kept },
		func(w result.Rewrite) bool { return w.Refused == "" },
		func(result.Rewrite) bool { return true },
	} {
		for i, w := range all {
			if !picked[i] && limit > 0 && wanted(w) {
				picked[i] = true
				limit--
			}
		}
	}
	for i, w := range all {
		if picked[i] {
			main = append(main, w)
		}
	}
	return main, len(all) - len(main)
}

// plannedOptimization says how a search expects to divide its money.
func (t *terminal) plannedOptimization(e *result.PlannedExperiment) {
	p := e.Optimization
	t.say(strong, fmt.Sprintf("About %s to run, with %s stored.",
		format.Plural(e.Trials.ToRun, "trial"), format.Count(e.Trials.Stored)))
	t.say(plain, "The search may rewrite "+format.List(p.Fields, len(p.Fields), "and")+".")
	rows := [][]string{
		{"the final test, set aside first", usd(p.TestUSD)},
		{"the proposer, for about " + format.Plural(p.MoreCandidates, "candidate"), usd(p.ProposerUSD)},
		{"trials to choose among them", usd(p.TrialsUSD)},
	}
	t.grid(grid{
		fill(column{header: "the budget goes on"}, rows, func(row []string) string { return row[0] }),
		fill(figures("about", always), rows, func(row []string) string { return row[1] }),
	})
}

func onProposer(amount result.Number) string {
	if !amount.IsKnown() {
		return ""
	}
	return ", " + usd(amount) + " on the proposer"
}
