package text

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/result"
)

// detail writes a table of variants, if any of its figures are known.
func (r *reporter) detail(heading, caption string, columns func([]*result.Variant) grid) {
	variants, more := r.pick(r.limits.rows)
	g := columns(variants).withoutEmpty()
	if len(g) == 0 {
		return
	}
	r.section(heading, true)
	r.grid(slices.Insert(g, 0, r.nameColumn(variants)))
	sayMore(r.page, more)
	if caption != "" {
		r.say(quiet, caption)
	}
}

func (r *reporter) volume() {
	r.detail("Cost of "+format.Plural(r.Volume, "question")+" like these", "", func(variants []*result.Variant) grid {
		of := func(v *result.Variant) result.Estimate {
			if v.VolumeCostUSD == nil {
				return result.Estimate{}
			}
			return *v.VolumeCostUSD
		}
		return grid{
			fill(figures("cost", useful), variants, func(v *result.Variant) string { return usd(of(v).Mean) }),
			fill(figures("95% CI", useful), variants, func(v *result.Variant) string {
				return roughly(interval(of(v), usd), v.Rough)
			}),
		}
	})
}

func (r *reporter) reliability() {
	type V = *result.Variant
	k, stopped := 0, false
	for _, v := range r.ranked {
		k = slices.Max(append(slices.Collect(maps.Keys(v.PassHatK)), k))
		stopped = stopped || stoppedShort(v) != ""
	}
	if k < 2 && !stopped {
		return
	}
	other, caption := result.ScopeSuite, ""
	if r.Scope == other {
		other = result.ScopeQuestions
	}
	if k > 1 {
		caption = fmt.Sprintf("pass^%d is the chance that all of %[1]d repetitions pass, and pass@%[1]d that any does. "+
			"The interval here is the pass rate's, about %s.", k, scopeOf(other))
	}
	chance := func(byK map[int]float64) string {
		if v, ok := byK[k]; ok {
			return passRate(result.Known(v))
		}
		return "-"
	}
	r.detail("Reliability", caption, func(variants []V) grid {
		short := fill(column{header: "stopped short"}, variants, stoppedShort)
		if k < 2 {
			return grid{short}
		}
		return grid{
			fill(figures(fmt.Sprint("pass^", k), always), variants, func(v V) string { return chance(v.PassHatK) }),
			fill(figures(fmt.Sprint("pass@", k), always), variants, func(v V) string { return chance(v.PassAtK) }),
			fill(figures("flaky", useful), variants, func(v V) string { return format.Count(v.Flaky.Count) }),
			fill(figures("95% CI", always), variants, func(v V) string {
				if other == result.ScopeSuite {
					return passInterval(v.PassRateByScope.Suite)
				}
				return passInterval(v.PassRateByScope.Questions)
			}),
			short,
		}
	})
}

// stoppedShort gives the share of trials that ended with no answer, by reason.
func stoppedShort(v *result.Variant) string {
	var parts []string
	for _, reason := range v.StopReasons {
		if reason.Name != "" && loop.StopReason(reason.Name).Short() {
			share := result.Known(float64(reason.Trials) / float64(v.Passed+v.Failed))
			parts = append(parts, percent(share, 0)+" "+reason.Name)
		}
	}
	return strings.Join(parts, ", ")
}

func (r *reporter) usage() {
	type V = *result.Variant
	mean := func(name string) func(V) string {
		return func(v V) string { return amount(v.Metrics[name].Mean) }
	}
	ifAny := func(n result.Number, write func(result.Number) string) string {
		if n.Float() > 0 {
			return write(n)
		}
		return ""
	}
	r.detail("Time and tokens per trial", "", func(variants []V) grid {
		return grid{
			fill(figures("p50", useful), variants, func(v V) string { return milliseconds(v.DurationMS.P50) }),
			fill(figures("p90", useful), variants, func(v V) string { return milliseconds(v.DurationMS.P90) }),
			fill(figures("p99", useful), variants, func(v V) string { return milliseconds(v.DurationMS.P99) }),
			fill(figures("waits", always), variants, func(v V) string { return ifAny(v.WaitMS, milliseconds) }),
			fill(figures("input", useful), variants, mean("input_tokens")),
			fill(figures("output", useful), variants, mean("output_tokens")),
			fill(figures("calls", extra), variants, mean("tool_calls")),
			fill(figures("iterations", extra), variants, mean("iterations")),
			fill(figures("cached", extra), variants, func(v V) string {
				return ifAny(v.Metrics["cache_read_tokens"].Mean, amount)
			}),
			fill(figures("peak context", extra), variants, mean("peak_context_tokens")),
		}
	})
}

// tools shows the calls of all variants together, and what unused tools cost the one that matters most.
func (r *reporter) tools() {
	type T = result.ToolUse
	tools, more := firstOf(totalCalls(r.Variants), r.limits.rows)
	wasteful := r.wasteful()
	if len(tools) > 0 || wasteful != nil {
		r.section("Tools", true)
	}
	if len(tools) > 0 {
		r.grid(grid{
			fill(column{header: "tool", name: true}, tools, func(t T) string { return t.Tool }),
			fill(figures("calls", always), tools, func(t T) string { return format.Count(t.Calls) }),
			fill(figures("errors", always), tools, func(t T) string { return format.Count(t.Errors) }),
			fill(figures("in trials", useful), tools, func(t T) string { return format.Count(t.Trials) }),
		})
		sayMore(r.page, more)
	}
	if wasteful != nil {
		r.say(plain, unusedSentence(wasteful.Name, wasteful.UnusedTools))
	}
}

// wasteful is the first of the winner, the baseline and the rest that was shown tools which it never called, or nil.
// It passes over dropped variants: they may not have reached the questions that need a tool.
func (r *reporter) wasteful() *result.Variant {
	for _, v := range slices.Concat([]*result.Variant{r.Variant(string(r.Winner)), r.Variant(r.Baseline)}, r.ranked) {
		if v != nil && v.Dropped == nil && v.UnusedTools != nil && len(v.UnusedTools.Tools) > 0 {
			return v
		}
	}
	return nil
}

func (r *reporter) drops() {
	var items []string
	for _, v := range r.ranked {
		if v.Dropped != nil && r.Search == nil {
			items = append(items,
				fmt.Sprintf("%s, after %s: %s.", v.Name, format.Plural(v.Dropped.After, "trial"), v.Dropped.Reason))
		}
	}
	writeList(r.page, "Dropped by the race", false, items, r.limits.rows)
}

func totalCalls(variants []result.Variant) []result.ToolUse {
	var totals []result.ToolUse
	index := map[string]int{}
	for i := range variants {
		for _, use := range variants[i].Tools {
			if _, ok := index[use.Tool]; !ok {
				index[use.Tool] = len(totals)
				totals = append(totals, result.ToolUse{Tool: use.Tool})
			}
			t := &totals[index[use.Tool]]
			t.Calls = t.Calls + use.Calls
			t.Errors = t.Errors + use.Errors
			t.Trials = t.Trials + use.Trials
		}
	}
	slices.SortStableFunc(totals, func(a, b result.ToolUse) int { return b.Calls - a.Calls })
	return totals
}

func unusedSentence(variant string, u *result.UnusedTools) string {
	text := fmt.Sprintf("%s was shown %s and never called %s, adding about %s to every request",
		variant, format.Plural(u.Shown, "tool"), format.Count(len(u.Tools)), format.Plural(u.Tokens, "token"))
	if u.CostUSD.Float() > 0 {
		text += " (" + usd(u.CostUSD) + " a trial)"
	}
	if len(u.Tools) == u.Shown {
		return text + ". If it should have called one, its prompt or its model is at fault; if not, " +
			cmp.Or(u.AllowTools, "leave them out") + "."
	}
	if u.AllowTools == "" {
		return text + "."
	}
	return text + ". To leave them out: " + u.AllowTools
}

func (r *reporter) questions() {
	var items []string
	if r.NeverPassed.Count > 0 {
		items = append(items, "No variant passed "+listed(r.NeverPassed)+". They may be hard, or their expected answers wrong.")
	}
	if r.Flaky.Count > 0 {
		items = append(items, "Flaky: some variant both passed and failed "+listed(r.Flaky)+".")
	}
	writeList(r.page, "Questions", true, items, len(items))
}

// listed writes "12 questions: a, b, c and 9 more".
func listed(questions result.QuestionList) string {
	ids, _ := firstOf(questions.IDs, 6)
	text := format.Plural(questions.Count, "question") + ": " + strings.Join(ids, ", ")
	if more := questions.Count - len(ids); more > 0 {
		text += " and " + format.Count(more) + " more"
	}
	return text
}

func (r *reporter) spend() {
	s := r.Spend
	text := "In all: " + spent(s.AgentUSD, s.UserUSD, s.JudgeUSD) + onProposer(s.ProposerUSD)
	if s.LostUSD.Float() > 0 {
		text += ", and " + usd(s.LostUSD) + " on attempts that left no trial"
	}
	items := []string{text + "."}
	const rounding = 1e-6
	shown := s.AgentUSD.Float() + s.UserUSD.Float() + s.JudgeUSD.Float() + s.LostUSD.Float()
	if s.ProposerUSD.IsKnown() {
		shown += s.ProposerUSD.Float()
	}
	if !r.Complete && s.ChargedUSD.Float() > shown+rounding {
		items = append(items, "With unfinished and earlier trials, "+usd(s.ChargedUSD)+" has been spent.")
	}
	if run := s.ThisRun; run != nil {
		text := "This run, at the prices of its day: " + format.Plural(run.Trials, "trial")
		if run.InputTokens.IsKnown() {
			text += ", " + format.Plural(int(run.InputTokens.Float()+run.OutputTokens.Float()), "token")
		}
		items = append(items, text+", "+spent(run.AgentUSD, run.UserUSD, run.JudgeUSD)+onProposer(run.ProposerUSD)+".")
	}
	writeList(r.page, titled("Spend", r.Simulated), true, items, len(items))
}

func spent(agent, user, judge result.Number) string {
	text := usd(agent) + " on the agent"
	if !agent.IsKnown() {
		text = "the agent's cost is unknown"
	}
	switch {
	case !user.IsKnown():
		text += ", an unknown amount on the simulated user"
	case user.Float() > 0:
		text += ", " + usd(user) + " on the simulated user"
	}
	switch {
	case !judge.IsKnown():
		return text + "; the cost of judging, if any, is unknown"
	case judge.Float() > 0:
		return text + ", " + usd(judge) + " on the judge"
	}
	return text
}
