package analysis

import (
	"testing"

	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

func TestGates(t *testing.T) {
	margin, broken := result.Gate{Margin: new(0.05)}, result.Gate{MaxBroken: new(0)}
	cost := result.Gate{MaxCostIncrease: new(0.15)}
	const pass, fail, unsure = result.GatePass, result.GateFail, result.GateInconclusive
	for name, c := range map[string]struct {
		gate          result.Gate
		scope         result.Scope
		before, after string
		costs         [2]float64
		want          result.GateVerdict
		exit          int
		reason        string
	}{
		"59 identical":            {gate: margin, before: times(59, "P"), after: times(59, "P"), want: pass, reason: "no more than 5 points below"},
		"58 identical":            {gate: margin, before: times(58, "P"), after: times(58, "P"), want: unsure, exit: 5},
		"20 by 3 on the suite":    {gate: margin, scope: "suite", before: times(20, "PPP"), after: times(20, "PPP"), want: pass},
		"20 by 3 on questions":    {gate: margin, before: times(20, "PPP"), after: times(20, "PPP"), want: unsure, exit: 5},
		"much worse":              {gate: margin, before: times(20, "P"), after: times(10, "P F"), want: fail, exit: 3, reason: "-50 points"},
		"one question":            {gate: result.Gate{Margin: new(0.99)}, before: "FF", after: "PP", want: unsure, exit: 5, reason: "one question"},
		"errors could hide harm":  {gate: margin, before: times(70, "P"), after: times(65, "P") + times(5, "E"), want: unsure, exit: 4, reason: "5 trials are missing"},
		"so could the baseline's": {gate: margin, before: times(65, "P") + times(5, "E"), after: times(65, "P") + times(5, "F"), want: unsure, exit: 4},
		"so could trials not run": {gate: margin, before: times(70, "P"), after: times(65, "P"), want: unsure, exit: 4},
		"an error that cannot":    {gate: margin, before: times(200, "P"), after: times(199, "P") + "E", want: pass},
		"failing despite errors":  {gate: margin, before: times(30, "P"), after: times(25, "F") + times(5, "E"), want: fail, exit: 3},
		"errors could hide gains": {gate: margin, before: times(30, "P") + times(60, "F"), after: times(30, "F") + times(60, "E"), want: unsure, exit: 4},
		"inconclusive allowed":    {gate: result.Gate{Margin: new(0.05), PassInconclusive: true}, before: "P P", after: "P P", want: unsure},
		"an outage is not":        {gate: result.Gate{Margin: new(0.05), PassInconclusive: true}, before: "P P", after: "E E", want: unsure, exit: 4},

		"a broken question":    {gate: broken, before: "PPP PPP", after: "PPP FFF", want: fail, exit: 3, reason: `"q2"`},
		"one is allowed":       {gate: result.Gate{MaxBroken: new(1)}, before: "PPP PPP", after: "PPP FFF", want: pass},
		"flaky is not broken":  {gate: broken, before: "PPF PPP", after: "FFF FFP", want: pass},
		"maybe broken":         {gate: broken, before: "PPP PPP", after: "PPP FFE", want: unsure, exit: 4},
		"maybe passed before":  {gate: broken, before: "PPP PPE", after: "PPP FFF", want: unsure, exit: 4},
		"surely not broken":    {gate: broken, before: "PPP PPP", after: "PPP PEE", want: pass},
		"nothing to go on":     {gate: broken, before: "F F", after: "E E", want: unsure, exit: 4},
		"the gravest decides":  {gate: result.Gate{MaxBroken: new(0), Margin: new(0.05)}, before: "P P", after: "P F", want: fail, exit: 3},
		"all must pass":        {gate: result.Gate{MaxBroken: new(0), Margin: new(0.05)}, before: "P P", after: "P P", want: unsure, exit: 5},
		"the same cost":        {gate: cost, before: times(6, "P"), after: times(6, "P"), costs: [2]float64{1, 1}, want: pass},
		"just at the limit":    {gate: cost, before: times(6, "P"), after: times(6, "P"), costs: [2]float64{0.1, 0.115}, want: pass},
		"twice the cost":       {gate: cost, before: times(6, "P"), after: times(6, "P"), costs: [2]float64{1, 2}, want: fail, exit: 3, reason: "+100%"},
		"both free":            {gate: cost, before: times(6, "P"), after: times(6, "P"), want: pass},
		"no longer free":       {gate: cost, before: times(6, "P"), after: times(6, "P"), costs: [2]float64{0, 1}, want: fail, exit: 3, reason: "costs nothing"},
		"an unknown cost":      {gate: cost, before: times(6, "P"), after: times(6, "P"), costs: [2]float64{1, unknown}, want: unsure, exit: 5, reason: "unknown"},
		"too few costs":        {gate: cost, before: "PP PP", after: "PP PP", costs: [2]float64{1, 1}, want: unsure, exit: 5, reason: "too few"},
		"steady on the suite":  {gate: cost, scope: "suite", before: "PP PP", after: "PP PP", costs: [2]float64{1, 1}, want: pass},
		"many costs missing":   {gate: cost, before: times(100, "P"), after: times(50, "P E"), costs: [2]float64{1, 0.1}, want: unsure, exit: 4},
		"one cost missing":     {gate: cost, before: times(100, "P"), after: times(99, "P") + "E", costs: [2]float64{1, 1}, want: pass},
		"a true expr":          {gate: result.Gate{Expr: "cost_usd.p90 < 2 * baseline.cost_usd.mean"}, before: "P P", after: "P P", costs: [2]float64{1, 1.5}, want: pass},
		"a false expr":         {gate: result.Gate{Expr: "pass_rate.mean >= 0.9"}, before: "P P", after: "P F", want: fail, exit: 3},
		"an expr over null":    {gate: result.Gate{Expr: "duration_ms.p90 < 100"}, before: "P P", after: "P P", want: unsure, exit: 5},
		"an expr over an open": {gate: result.Gate{Expr: "pass_rate.mean >= 0.9"}, before: "P P", after: "P E", want: unsure, exit: 4},
		"an expr either way":   {gate: result.Gate{Expr: "pass_rate.mean >= 0.5"}, before: "P P", after: "P E", want: pass},
	} {
		t.Run(name, func(t *testing.T) {
			in := inputOf(trialsOf("before", c.costs[0], c.before), trialsOf("after", c.costs[1], c.after))
			in.Scope, in.Gates = c.scope, []result.Gate{c.gate}
			e := mustReport(t, in)
			equal(t, "gates", len(e.Gates), 1)
			equal(t, "verdict ("+e.Gates[0].Reason+")", e.Gates[0].Verdict, c.want)
			equal(t, "exit code", ExitCode(e), c.exit)
			mentions(t, c.reason, e.Gates[0].Reason)
			checkWellFormed(t, e)
		})
	}
}

var unknown = result.Number{}.Float()

func TestErrorsAreNeitherPassesNorFailures(t *testing.T) {
	in := inputOf(trialsOf("sound", 2, times(5, "P F")), trialsOf("down", 1, "P "+times(9, "E")))
	in.Goal = &result.Goal{Within: new(0.05)}
	in.Gates = []result.Gate{
		{Margin: new(0.1)}, {MaxBroken: new(0)}, {MaxCostIncrease: new(0.1)},
		{Expr: "pass_rate.mean > 0.5"}, {Expr: "cost_usd.mean < 100"},
	}
	e := mustReport(t, in)
	down := e.Variant("down")
	equal(t, "counts", [3]int{down.Passed, down.Failed, down.Errors}, [3]int{1, 0, 9})
	equal(t, "status", down.Status, result.StatusPartial)
	equal(t, "cause", down.ErrorCauses[0], result.Count{Name: "503 from the provider", Trials: 9})
	near(t, "error rate", down.ErrorRate, 0.9, 0)
	near(t, "spend", e.Spend.AgentUSD, 21, 0)
	equal(t, "on the front", [2]bool{e.Variants[0].Pareto, down.Pareto}, [2]bool{true, false})
	equal(t, "winner", e.Winner, "")
	for _, g := range e.Gates {
		equal(t, g.Reason, g.Verdict, result.GateInconclusive)
	}
	equal(t, "exit code", ExitCode(e), 4)
	mentions(t, "9 of 20 trials ended in error", e.Warnings...)
}

func TestGateWithNothingToCompare(t *testing.T) {
	in := inputOf(trialsOf("only", 1, "P P F"))
	in.Gates = []result.Gate{{Name: "m", Margin: new(0.05)}, {Name: "e", Expr: "pass_rate.mean >= baseline.pass_rate.mean"}}
	e := mustReport(t, in)
	for _, g := range e.Gates {
		equal(t, g.Name, g.Verdict, result.GateSkipped)
		mentions(t, `Gate "`+g.Name+`" was skipped`, e.Warnings...)
	}
	equal(t, "exit code", ExitCode(e), 0)

	in.Trials = trialsOf("only", 1, "P P E")
	equal(t, "exit code of a skipped gate over errors", ExitCode(mustReport(t, in)), 4)

	in.Trials, in.Gates = trialsOf("only", 1, "P P F"), []result.Gate{{Expr: "pass_rate.mean >= 0.9"}}
	equal(t, "exit code of a floor on a lone agent", ExitCode(mustReport(t, in)), 3)
}

func TestGateWherePicksVariants(t *testing.T) {
	in := inputOf(trialsOf("p=a", 1, "P P"), trialsOf("p=b", 1, "P P"), trialsOf("p=c", 1, "F F"))
	in.Gates = []result.Gate{{MaxBroken: new(0), Where: "axis.p == 'b'"}}
	e := mustReport(t, in)
	equal(t, "gates", len(e.Gates), 1)
	equal(t, "variant", e.Gates[0].Variant, "p=b")
	equal(t, "exit code", ExitCode(e), 0)
}

func TestEachVariantIsGatedAgainstItsCounterpart(t *testing.T) {
	in := inputOf(
		trialsOf("m=a@main", 0.1, "PPPP FFFF"), trialsOf("m=b@main", 0.1, "PPPP PPPP"),
		trialsOf("m=a", 1, "PP FF"), trialsOf("m=b", 2, "PP FF"))
	in.Variants = []trial.Series{
		{Name: "m=a", Against: "m=a@main"}, {Name: "m=b", Against: "m=b@main"},
		{Name: "m=a@main", Reference: true}, {Name: "m=b@main", Reference: true},
	}
	in.Questions, in.Repetitions = questionIDs(2), 2
	in.Goal, in.Gates = &result.Goal{Within: new(0.05)}, []result.Gate{{MaxBroken: new(0)}}
	e := mustReport(t, in)
	equal(t, "complete", e.Complete, true)
	equal(t, "winner", e.Winner, "m=a")
	equal(t, "comparisons", len(e.Comparisons), 2)
	equal(t, "gates", len(e.Gates), 2)
	equal(t, "first gate", e.Gates[0].Verdict, result.GatePass)
	equal(t, "second gate", e.Gates[1].Verdict, result.GateFail)
	equal(t, "second counterpart", e.Gates[1].Against, "m=b@main")
	equal(t, "trials of a counterpart from a file", e.Variant("m=a@main").Trials, 8)
	near(t, "spend, without the file's", e.Spend.AgentUSD, 12, 1e-12)
}
