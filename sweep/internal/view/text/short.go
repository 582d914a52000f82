package text

import (
	"slices"
	"strings"

	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/result"
)

// shortLimits keep a report within a screen.
var shortLimits = limits{variants: 12, rows: 3}

// writeShort writes the verdict, one table, what is amiss, and what to do next.
func writeShort(p page, e *result.Experiment, origin Origin) {
	r := newReporter(p, e, shortLimits)
	p.title(titleOf(e))
	writeVerdict(p, e)
	if e.Optimization == nil {
		r.overview()
	} else {
		r.optimization()
		r.closeOverview("")
	}
	if slices.ContainsFunc(e.Gates, func(g result.GateResult) bool { return g.Verdict != result.GatePass }) {
		r.gates()
	}
	r.errors()
	// A warning may say that a figure above is not to be trusted, so few are ever held back.
	const mostWarnings = 8
	writeList(p, "Warnings", false, e.Warnings, mostWarnings)
	r.volume()
	r.nextSteps(origin)
}

// overview is the table of variants, with each one's comparison beside it.
func (r *reporter) overview() {
	variants, more := r.pick(r.limits.variants)
	if len(variants) == 0 {
		return
	}
	type V = *result.Variant
	comparisons := map[string]*result.Comparison{}
	for i := range r.Comparisons {
		comparisons[r.Comparisons[i].Variant] = &r.Comparisons[i]
	}
	costs := dollarsFor(variants, costOf)
	g := slices.Concat(grid{r.nameColumn(variants)}, r.qualityColumns(variants), grid{
		fill(figures("trials", always), variants, r.searchTrials),
		fill(figures("cost/trial", always), variants, func(v V) string { return costs(costOf(v).Mean) }),
		fill(figures("change", useful), variants, func(v V) string {
			if c := comparisons[v.Name]; c != nil {
				return points(c.On(r.Quality).Difference.Mean)
			}
			return ""
		}),
		fillToned(column{header: "verdict"}, variants, func(v V) cell { return r.outcome(v, comparisons[v.Name]) }),
	})
	r.grid(g.withoutEmpty())
	sayMore(r.page, more)
	caption := r.size()
	if len(comparisons) > 0 {
		caption += " Change and verdict are against the baseline."
		if slices.ContainsFunc(r.Comparisons, func(c result.Comparison) bool { return c.Against != r.Baseline }) {
			caption = r.size() + " Change and verdict are against each variant's counterpart."
		}
	}
	needsCaution := func(c result.Comparison) bool { return claimCell(*c.On(r.Quality)).tone == caution }
	if slices.ContainsFunc(r.Comparisons, needsCaution) {
		caption += ` "Here" means on exactly these questions.`
	}
	r.closeOverview(caption + r.namesCaption() + " ")
}

func (r *reporter) closeOverview(caption string) {
	s := &r.Spend
	r.say(quiet, caption+"In all: "+spent(s.AgentUSD, s.UserUSD, s.JudgeUSD)+onProposer(s.ProposerUSD)+".")
	if r.Simulated {
		r.say(caution, simulatedNotice)
	}
}

// outcome is a variant's standing and its verdict, in one cell. Being the leader says more than being inconclusive.
func (r *reporter) outcome(v *result.Variant, c *result.Comparison) cell {
	standing := r.standing(v)
	if c == nil || c.Descriptive {
		return standing
	}
	claim := claimCell(*c.On(r.Quality))
	switch {
	case standing.text == "":
		return claim
	case claim.tone != quiet:
		standing.text += ", " + claim.text
	}
	return standing
}

// nextSteps suggests commands.
func (r *reporter) nextSteps(origin Origin) {
	target := origin.Target(r.Name)
	var steps []string
	add := func(why string, words ...string) {
		steps = append(steps, why+": "+strings.Join(slices.DeleteFunc(words, func(w string) bool { return w == "" }), " "))
	}
	if total := totalOf(r.Variants); r.Run != "" && total.Errors+total.Missing > 0 && !r.Complete {
		why := "Run the rest"
		if len(origin.Flags) > 0 {
			why += " (add the same " + format.List(origin.Flags, len(origin.Flags), "and") + ")"
		}
		add(why, "sweep apply", target)
	}
	if r.WeakSpot != nil {
		add(r.WeakSpot.Summary+" Why", "sweep explain", target, "--variant", format.ShellWord(r.WeakSpot.Variant))
	} else if totalOf(r.Variants).Failed > 0 {
		add("Why trials fail", "sweep explain", target)
	}
	if v := r.wasteful(); v != nil {
		steps = append(steps, v.Name+" never called "+format.Plural(len(v.UnusedTools.Tools), "tool")+
			" that it is shown; the details say how to leave them out.")
	}
	add("Every table", "sweep report", target, "--details")
	r.section("Next", false)
	r.list(steps)
}
