package analysis

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/sweep/sweep/stats"
	"github.com/sweep/sweep/sweep/internal/where"
	"github.com/sweep/sweep/sweep/result"
)

// A gate is a [result.Gate] with its exprs compiled.
type gate struct {
	result.Gate
	expr, where *filter
}

func (t *table) gates(shown []*series) ([]result.GateResult, error) {
	results := []result.GateResult{}
	for _, rule := range t.in.Gates {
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

func (t *table) compileGate(rule result.Gate) (g gate, err error) {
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
func (t *table) applyGate(g gate, shown []*series) ([]result.GateResult, error) {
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
			reason = "its where picks no variant but the baseline, if that"
		}
		results = append(results, result.GateResult{
			Name: g.Name, Verdict: result.GateSkipped, Reason: reason, Conditions: []result.Condition{},
		})
	}
	if !slices.ContainsFunc(results, func(r result.GateResult) bool { return r.Verdict != result.GateSkipped }) {
		t.warn("Gate %q was skipped: %s.", g.Name, results[0].Reason)
	}
	return results, nil
}

func (t *table) judgeEach(g gate, variants []*series) (results []result.GateResult, err error) {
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
func (t *table) judge(g gate, s *series, picked bool) (r result.GateResult, err error) {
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
	if s.Dropped != nil {
		r.Verdict, r.Reason = result.GateSkipped, "the race dropped the variant"
		return r, nil
	}
	if r.Conditions, err = t.conditions(g, s); err != nil {
		return r, err
	}
	r.Verdict, r.Reason = combine(r.Conditions)
	switch {
	case r.Verdict == result.GatePass && (s.graded() == 0 || g.compares() && s.against.graded() == 0):
		r.Verdict, r.Reason = result.GateInconclusive, "no trial has passed or failed"
	case r.Verdict == result.GateFail && !picked:
		r.Verdict, r.Reason = result.GateInconclusive, r.Reason+", but it is not known whether its where picks this variant"
	}
	if r.Incomplete = r.Verdict == result.GateInconclusive && open > 0; r.Incomplete {
		r.Reason += fmt.Sprintf("; %s missing or in error", counted(open, "trial is", "trials are"))
	}
	return r, nil
}

func (t *table) conditions(g gate, s *series) ([]result.Condition, error) {
	conditions := []result.Condition{}
	add := func(kind string, limit float64, judge func(match, float64) result.Condition) {
		c := result.Condition{Verdict: result.GateSkipped, Reason: "there is no variant to compare with the baseline"}
		if s.against != nil {
			c = judge(match{s, s.against}, limit)
		}
		c.Kind, c.Limit = kind, result.Known(limit)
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
	for _, verdict := range []result.GateVerdict{result.GateFail, result.GateInconclusive, result.GateSkipped, result.GatePass} {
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

// bracketed measures a match as observed, and takes its bounds from the
// extremes of what its open trials could be: unknown, if they cannot be guessed.
func bracketed(m match, of measure, estimate func(pair) result.Estimate) result.Estimate {
	e := estimate(pair{m.variant.view(of), m.against.view(of)})
	if m.variant.open()+m.against.open() == 0 {
		return e
	}
	under := func(own, against guess) result.Estimate {
		a, knownA := m.variant.view(of).guessing(own, m.variant, m.against)
		b, knownB := m.against.view(of).guessing(against, m.variant, m.against)
		if !knownA || !knownB {
			return result.Estimate{}
		}
		return estimate(pair{a, b})
	}
	e.Low, e.High = under(lowest, highest).Low, under(highest, lowest).High
	return e
}

func (t *table) holdMargin(m match, margin float64) result.Condition {
	value := bracketed(m, passRate, func(p pair) result.Estimate {
		s := pairUp(t.scope, p)
		return s.estimate(t.scope, stats.OneSided(s.differences(), s.weights))
	})
	c := result.Condition{Value: value, Verdict: marginVerdict(value.Low.Float(), value.High.Float(), margin)}
	limit, figures := points(margin), signedPoints(value, tenths)
	switch {
	case c.Verdict == result.GatePass:
		c.Reason = fmt.Sprintf("the pass rate is no more than %s below the baseline (%s)", limit, figures)
	case c.Verdict == result.GateFail:
		c.Reason = fmt.Sprintf("the pass rate is more than %s below the baseline (%s)", limit, figures)
	case !value.Mean.IsKnown():
		c.Reason = "the two have no graded question in common"
	case !value.Low.IsKnown():
		c.Reason = `one question cannot speak for others like it: add questions, or set scope = "suite"`
	default:
		c.Reason = fmt.Sprintf("the pass rate may be more than %s below the baseline (%s)", limit, figures)
	}
	return c
}

func marginVerdict(low, high, margin float64) result.GateVerdict {
	switch {
	case low > -margin:
		return result.GatePass
	case high < -margin:
		return result.GateFail
	}
	return result.GateInconclusive
}

func (t *table) holdCost(m match, limit float64) result.Condition {
	value := bracketed(m, costUSD, func(p pair) result.Estimate {
		s := pairUp(t.scope, p)
		return costIncrease(s, t.scope == result.ScopeSuite && len(s.x) < stats.MinAmounts && steady([]pair{p}))
	})
	c := result.Condition{Value: value, Verdict: costVerdict(value, limit)}
	if value.Mean.Float() == fromNothing {
		c.Value, c.Reason = result.Estimate{}, "the baseline costs nothing and the variant does not"
		return c
	}
	if !value.Low.IsKnown() || !value.High.IsKnown() || value.High.Float() == fromNothing {
		c.Value = result.Estimate{Mean: value.Mean}
	}
	most, figures := percent(limit), signedPercent(c.Value, tenths)
	switch {
	case c.Verdict == result.GatePass:
		c.Reason = fmt.Sprintf("the cost is no more than %s above the baseline (%s)", most, figures)
	case c.Verdict == result.GateFail:
		c.Reason = fmt.Sprintf("the cost is more than %s above the baseline (%s)", most, figures)
	case !value.Mean.IsKnown():
		c.Reason = "the cost is unknown"
	case !c.Value.Low.IsKnown():
		c.Reason = fmt.Sprintf("there are too few results to bound the change in cost (%s)", figures)
	default:
		c.Reason = fmt.Sprintf("the cost may be more than %s above the baseline (%s)", most, figures)
	}
	return c
}

// fromNothing stands for the increase from a cost of zero, which a Number cannot hold as infinite.
const fromNothing = math.MaxFloat64

// costIncrease returns the relative increase of paired costs. Where every pair
// has the same ratio there is no interval, but no doubt either: the mean is its own bound.
func costIncrease(s sample, exact bool) result.Estimate {
	in := stats.Ratio(s.x, s.y, s.weights)
	if x, y := stat.Mean(s.x, s.weights), stat.Mean(s.y, s.weights); y == 0 && x > 0 {
		in.Mean = fromNothing
	} else if y == 0 && x == 0 {
		in.Mean = 1
	}
	if math.IsNaN(in.Low) && (exact || len(s.x) >= stats.MinAmounts) {
		in.Low, in.High = in.Mean, in.Mean
	}
	return result.Estimate{Mean: result.Known(in.Mean - 1), Low: result.Known(in.Low - 1), High: result.Known(in.High - 1)}
}

func costVerdict(increase result.Estimate, limit float64) result.GateVerdict {
	switch {
	case increase.High.Float() <= limit+tie:
		return result.GatePass
	case increase.Low.Float() > limit+tie:
		return result.GateFail
	}
	return result.GateInconclusive
}

func (t *table) holdBroken(m match, limit float64) result.Condition {
	sure := t.list(func(q int) bool {
		return int(m.against.cells[q].Passed) == m.against.repetitions && int(m.variant.cells[q].Failed) == m.variant.repetitions
	})
	possible := t.list(func(q int) bool { return m.against.cells[q].Failed == 0 && m.variant.cells[q].Passed == 0 })
	c := result.Condition{Value: result.Estimate{
		Mean: result.Known(float64(t.list(m.broken).Count)),
		Low:  result.Known(float64(sure.Count)), High: result.Known(float64(possible.Count)),
	}}
	switch {
	case float64(sure.Count) > limit:
		c.Verdict = result.GateFail
		c.Reason = fmt.Sprintf("%s broke (%s), with %g allowed", plural(sure.Count, "question"), quotedList(sure), limit)
	case float64(possible.Count) > limit:
		c.Verdict = result.GateInconclusive
		c.Reason = fmt.Sprintf("up to %s may have broken, with %g allowed", plural(possible.Count, "question"), limit)
	case possible.Count == 0:
		c.Verdict, c.Reason = result.GatePass, "no question broke"
	default:
		c.Verdict = result.GatePass
		c.Reason = fmt.Sprintf("at most %s broke (%s), with %g allowed", plural(possible.Count, "question"), quotedList(possible), limit)
	}
	return c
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
