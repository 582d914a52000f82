package text

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/result"
)

const simulatedNotice = "The model is simulated: these figures say nothing about any real model."

func titled(name string, simulated bool, labels ...string) string {
	if simulated {
		labels = slices.Insert(labels, 0, "simulated")
	}
	if len(labels) == 0 {
		return name
	}
	return name + " (" + strings.Join(labels, ", ") + ")"
}

func titleOf(e *result.Experiment) string {
	if e.Complete {
		return titled(e.Name, e.Simulated)
	}
	return titled(e.Name, e.Simulated, "partial")
}

// writeVerdict says which variant to ship, and what stands in the way.
func writeVerdict(p page, e *result.Experiment) {
	if e.Summary != "" {
		p.say(strong, e.Summary)
	}
	if len(e.Gates) > 0 {
		p.say(gateTally(e.Gates))
	}
	if total := totalOf(e.Variants); total.Errors > 0 || total.Missing > 0 {
		p.say(caution, "Trials: "+tally(&total)+".")
	}
	writeAgreement(p, e)
}

func totalOf(variants []result.Variant) result.Variant {
	var total result.Variant
	for i := range variants {
		v := &variants[i]
		total.Passed = total.Passed + v.Passed
		total.Failed = total.Failed + v.Failed
		total.Errors = total.Errors + v.Errors
		if v.Status != result.StatusDropped && v.Status != result.StatusStopped {
			total.Missing += v.Missing
		}
	}
	return total
}

func tally(v *result.Variant) string {
	text := fmt.Sprintf("%s passed, %s failed, %s",
		format.Count(v.Passed), format.Count(v.Failed), format.Plural(v.Errors, "error"))
	if v.Missing > 0 {
		text += ", " + format.Count(v.Missing) + " not run"
	}
	return text
}

// gateOrder has the verdicts that need attention first.
var gateOrder = []result.GateVerdict{result.GateFail, result.GateInconclusive, result.GateSkipped, result.GatePass}

func gateTone(verdict result.GateVerdict) tone {
	switch verdict {
	case result.GatePass:
		return good
	case result.GateFail:
		return bad
	}
	return caution
}

func gateTally(gates []result.GateResult) (tone, string) {
	counts := map[result.GateVerdict]int{}
	for _, g := range gates {
		counts[g.Verdict]++
	}
	var parts []string
	worst := plain
	for i, word := range []string{"failed", "inconclusive", "skipped", "passed"} {
		if n := counts[gateOrder[i]]; n > 0 {
			parts = append(parts, format.Count(n)+" "+word)
			if worst == plain {
				worst = gateTone(gateOrder[i])
			}
		}
	}
	return worst, "Gates: " + strings.Join(parts, ", ") + "."
}

func (r *reporter) gates() {
	if len(r.Gates) == 0 {
		return
	}
	gates := slices.SortedStableFunc(slices.Values(r.Gates), func(a, b result.GateResult) int {
		return slices.Index(gateOrder, a.Verdict) - slices.Index(gateOrder, b.Verdict)
	})
	gates, more := firstOf(withPassesFolded(gates), r.limits.rows)
	r.section("Gates", false)
	for _, g := range gates {
		g.Variant = result.Name(r.short(string(g.Variant)))
		r.say(gateTone(g.Verdict), gateHeadline(g))
		if g.Reason != "" {
			r.list([]string{g.Reason})
		}
	}
	sayMore(r.page, more)
}

// withPassesFolded gives one line to a gate that many variants pass.
func withPassesFolded(gates []result.GateResult) []result.GateResult {
	const few = 3
	passes := map[string]int{}
	for _, g := range gates {
		if g.Verdict == result.GatePass {
			passes[g.Name]++
		}
	}
	var folded []result.GateResult
	done := map[string]bool{}
	for _, g := range gates {
		switch {
		case g.Verdict != result.GatePass || passes[g.Name] <= few:
			folded = append(folded, g)
		case !done[g.Name]:
			done[g.Name] = true
			folded = append(folded,
				result.GateResult{Name: g.Name + " on " + format.Plural(passes[g.Name], "variant"), Verdict: g.Verdict})
		}
	}
	return folded
}

func gateHeadline(g result.GateResult) string {
	text := strings.ToUpper(string(g.Verdict)) + ": " + g.Name
	if g.Variant != "" {
		text += " on " + string(g.Variant)
	}
	if g.Verdict == result.GateInconclusive && g.PassInconclusive {
		text += " (allowed by on_inconclusive)"
	}
	return text
}

func scopeOf(scope result.Scope) string {
	if scope == result.ScopeSuite {
		return "exactly these questions"
	}
	return "questions like these"
}

func verdictCell(v result.Verdict) cell {
	switch v {
	case result.Better:
		return cell{string(v), good}
	case result.Worse:
		return cell{string(v), bad}
	}
	return cell{string(v), quiet}
}
