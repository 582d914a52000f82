package analysis

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/internal/where"
	"github.com/sweep/sweep/sweep/result"
)

// A gate is a [result.Gate] with its exprs compiled.
type gate struct {
	result.Gate
	expr, where *filter
}

func (t *study) gates(shown []*series) ([]result.GateResult, error) {
	results := []result.GateResult{}
	if search := t.set.Search; search != nil {
		shown = slices.DeleteFunc(slices.Clone(shown), func(s *series) bool { return s.Name != search.Leader })
	}
	for _, rule := range t.asked.gates {
		g, err := t.compileGate(rule)
		if err != nil {
			return nil, err
		}
		verdicts, err := t.applyGate(g, shown)
		if err != nil {
			return nil, err
		}
		results = append(results, verdicts...)
	}
	return results, nil
}

func (t *study) compileGate(rule result.Gate) (g gate, err error) {
	g.Gate = rule
	about := fmt.Sprintf("gate %q", rule.Name)
	if m := rule.Margin; m != nil && !(*m >= 0 && *m <= 1) {
		return g, fmt.Errorf("%s: a margin of %v is not from 0 to 1: write 5 points as 0.05", about, *m)
	}
	if g.expr, err = t.compile(rule.Expr, about); err != nil {
		return g, err
	}
	g.where, err = t.compile(rule.Where, about+": where")
	return g, err
}

func (g gate) compares() bool {
	return g.Margin != nil || g.MaxCostIncrease != nil || g.MaxBroken != nil || g.expr != nil && g.expr.UsesBaseline()
}

// applyGate judges the variants that have a counterpart. Failing any, an expr
// that needs none judges the baseline, so that a lone agent can be held to a floor.
func (t *study) applyGate(g gate, shown []*series) ([]result.GateResult, error) {
	compared := slices.DeleteFunc(slices.Clone(shown), func(s *series) bool { return s.against == nil })
	results, err := t.judgeEach(g, compared)
	if err == nil && len(results) == 0 && g.expr != nil && !g.expr.UsesBaseline() &&
		!t.baseline.Reference && t.baseline.against == nil && slices.Contains(shown, t.baseline) {
		results, err = t.judgeEach(g, []*series{t.baseline})
	}
	if err != nil {
		return nil, err
	}
	if len(results) == 0 {
		reason := "there is no variant to compare with the baseline"
		if len(compared) > 0 {
			reason = "its where picks no variant other than the baseline"
		}
		results = append(results, result.GateResult{
			Name: g.Name, Verdict: result.GateSkipped, Reason: reason, Conditions: []result.Condition{},
		})
	}
	for i := range results {
		if r := &results[i]; t.set.Part != "" && r.Verdict != result.GateFail {
			r.Verdict = result.GateInconclusive
			r.Reason = "no gate passes on a part of the experiment; run it without --variant, --question or --tag"
			r.PassInconclusive = false
		}
	}
	if !slices.ContainsFunc(results, func(r result.GateResult) bool { return r.Verdict != result.GateSkipped }) {
		t.warn("Gate %q was skipped: %s.", g.Name, results[0].Reason)
	}
	return results, nil
}

func (t *study) judgeEach(g gate, variants []*series) (results []result.GateResult, err error) {
	for _, s := range variants {
		picked, err := g.where.certain(s)
		if err != nil {
			return nil, err
		}
		if picked == where.False {
			continue
		}
		r, err := t.judge(g, s, picked == where.True)
		if err != nil {
			return nil, err
		}
		results = append(results, r)
	}
	return results, nil
}

// judge gives a gate's verdict on s. If it is not sure that the gate's where picks s, it cannot fail it.
func (t *study) judge(g gate, s *series, picked bool) (r result.GateResult, err error) {
	r = result.GateResult{
		Name: g.Name, Variant: result.Name(s.Name), Conditions: []result.Condition{}, PassInconclusive: g.PassInconclusive,
	}
	open := s.open()
	if s.against != nil {
		r.Against = result.Name(s.against.Name)
		if g.compares() {
			open += s.against.open()
		}
	}
	if t.set.Search != nil {
		r.Verdict = result.GateInconclusive
		r.Reason = "a search's trials flatter the variant that it picks, so only a holdout can decide this"
		r.PassInconclusive = false
		return r, nil
	}
	if s.Dropped != nil && s.open() > 0 {
		r.Verdict = result.GateSkipped
		r.Reason = "the race dropped the variant"
		t.warn("Gate %q says nothing of the variants that the race dropped. Turn race off to gate them all.", g.Name)
		return r, nil
	}
	if r.Conditions, err = t.conditions(g, s); err != nil {
		return r, err
	}
	r.Verdict, r.Reason = combine(r.Conditions)
	if r.Verdict == result.GatePass && g.Margin != nil && s.against != nil {
		t.checkGateScore(g, match{s, s.against})
	}
	switch {
	case r.Verdict == result.GatePass && (s.graded() == 0 || g.compares() && s.against.graded() == 0):
		r.Verdict = result.GateInconclusive
		r.Reason = "no trial has passed or failed"
	case r.Verdict == result.GateFail && !picked:
		r.Verdict = result.GateInconclusive
		r.Reason = r.Reason + ", but it is not known whether its where picks this variant"
	}
	if r.Incomplete = r.Verdict == result.GateInconclusive && open > 0; r.Incomplete {
		r.Reason += fmt.Sprintf("; %s missing or in error", format.Counted(open, "trial is", "trials are"))
	}
	return r, nil
}

// checkGateScore warns of a margin that the pass rate meets and the score would fail.
func (t *study) checkGateScore(g gate, m match) {
	if t.quality != passRate || !t.scored {
		return
	}
	if bounds := t.gateBounds(pairUp(t.scope, pairsOf(score, []match{m})...)); bounds.High.Float() < -*g.Margin {
		t.warn(`Gate %q goes by pass and fail alone, and %s would fail it on its score (%s). Set quality = "score" to go by that.`,
			g.Name, m.variant.Name, signedPoints(bounds, rough))
	}
}

func (t *study) conditions(g gate, s *series) ([]result.Condition, error) {
	conditions := []result.Condition{}
	add := func(kind string, limit float64, judge func(match, float64) result.Condition) {
		c := result.Condition{Verdict: result.GateSkipped, Reason: "there is no variant to compare with the baseline"}
		switch {
		case s.against == nil:
		case s.Twin != 0 && s.Twin == s.against.Twin:
			c = result.Condition{Verdict: result.GatePass, Reason: "it is the same agent as " + s.against.Name}
		default:
			c = judge(match{s, s.against}, limit)
		}
		c.Kind = kind
		c.Limit = result.Known(limit)
		conditions = append(conditions, c)
	}
	if g.Margin != nil {
		add("margin", *g.Margin, t.holdMargin)
	}
	if g.MaxCostIncrease != nil {
		add("max_cost_increase", *g.MaxCostIncrease, t.holdCost)
	}
	if g.MaxBroken != nil {
		add("max_broken", float64(*g.MaxBroken), t.holdBroken)
	}
	if g.expr == nil {
		return conditions, nil
	}
	truth, err := g.expr.certain(s)
	return append(conditions, result.Condition{
		Kind: "expr", Verdict: verdictOf(truth), Reason: fmt.Sprintf("`%s` is %s", g.Expr, truth),
	}), err
}

// combine returns the gravest verdict, and the reasons of the conditions that gave it.
func combine(conditions []result.Condition) (result.GateVerdict, string) {
	worstFirst := []result.GateVerdict{result.GateFail, result.GateInconclusive, result.GateSkipped, result.GatePass}
	for _, verdict := range worstFirst {
		var reasons []string
		for _, c := range conditions {
			if c.Verdict == verdict {
				reasons = append(reasons, c.Reason)
			}
		}
		if len(reasons) > 0 {
			return verdict, strings.Join(reasons, "; ")
		}
	}
	return result.GateSkipped, "it sets no condition"
}

// The exit codes that a report can call for.
const (
	exitGateFailed   = 3
	exitIncomplete   = 4
	exitInconclusive = 5
)

// ExitCode returns 3 if a gate failed; 4 if trials are missing or in error,
// unless there are gates and all are decided; 5 if a gate is inconclusive and
// does not allow it; and otherwise 0.
func ExitCode(e result.Experiment) int {
	var passed, undecided, blocking bool
	for _, g := range e.Gates {
		switch g.Verdict {
		case result.GateFail:
			return exitGateFailed
		case result.GatePass:
			passed = true
		case result.GateInconclusive:
			undecided, blocking = true, blocking || !g.PassInconclusive
		}
	}
	switch {
	case !e.Complete && (undecided || !passed):
		return exitIncomplete
	case blocking:
		return exitInconclusive
	}
	return 0
}
