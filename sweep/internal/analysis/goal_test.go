package analysis

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

func TestWinner(t *testing.T) {
	within := func(share float64) *result.Goal { return &result.Goal{Within: &share} }
	passing := func(n int) string { return times(n, "P") + times(20-n, "F") }
	for name, c := range map[string]struct {
		goal     *result.Goal
		outcomes [3]string
		costs    [3]float64
		want     result.Name
		says     string
	}{
		"no goal":               {nil, [3]string{passing(20), passing(19), passing(9)}, [3]float64{3, 2, 1}, "", "1 worse"},
		"on the boundary":       {within(0.05), [3]string{passing(18), passing(17), passing(16)}, [3]float64{3, 2, 1}, "b", "b leads, but it may be up to 25 points behind the best"},
		"a floor":               {&result.Goal{AtLeast: new(0.8)}, [3]string{passing(20), passing(16), passing(15)}, [3]float64{3, 2, 1}, "b", ""},
		"a floor out of reach":  {&result.Goal{AtLeast: new(0.99)}, [3]string{passing(19), passing(16), passing(15)}, [3]float64{3, 2, 1}, "", "no variant passes often enough"},
		"a tie to the better":   {within(0.1), [3]string{passing(19), passing(20), passing(20)}, [3]float64{1, 1, 1}, "b", ""},
		"zero is cheapest":      {within(0.1), [3]string{passing(20), passing(19), passing(20)}, [3]float64{1e-12, 0, 1}, "b", ""},
		"unknown is not":        {within(0.1), [3]string{passing(20), passing(20), passing(20)}, [3]float64{unknown, 2, 1}, "c", `"a" cannot win`},
		"unknown sets the bar":  {within(0.1), [3]string{passing(20), passing(10), passing(10)}, [3]float64{unknown, 2, 1}, "", "is unknown"},
		"where limits the best": {&result.Goal{Within: new(0.0), Where: "cost_usd.p90 < 2.5"}, [3]string{passing(20), passing(17), passing(9)}, [3]float64{3, 2, 1}, "b", ""},
		"an error that matters": {within(0.01), [3]string{passing(20), times(19, "P") + "E", passing(9)}, [3]float64{3, 2, 1}, "", "b leads, but"},
		"one that does not":     {within(0.05), [3]string{passing(20), times(19, "P") + "E", passing(9)}, [3]float64{3, 2, 1}, "b", "incomplete"},
		"a rival that is down":  {within(0.05), [3]string{passing(20), passing(20), times(20, "E")}, [3]float64{3, 2, 1}, "", "b leads, but"},
	} {
		t.Run(name, func(t *testing.T) {
			in := input{Goal: c.goal}
			for i, variant := range []string{"a", "b", "c"} {
				in.Trials = append(in.Trials, trialsOf(variant, c.costs[i], c.outcomes[i])...)
			}
			e := mustReport(t, in)
			equal(t, "winner", e.Winner, c.want)
			mentions(t, c.says, append(e.Warnings, e.Summary)...)
			checkWellFormed(t, e)
		})
	}
}

// Whatever is decided over open trials must hold however they turn out.
func TestDecisionsHoldForEveryOutcomeOfOpenTrials(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	winners, gates := 0, 0
	for range 300 {
		in := input{
			Goal:  []*result.Goal{{Within: new(0.25)}, {Within: new(0.0)}, {AtLeast: new(0.5)}}[random.IntN(3)],
			Gates: []result.Gate{{Margin: new(0.6)}, {MaxBroken: new(0)}, {Expr: "pass_rate.mean >= baseline.pass_rate.mean"}},
			Scope: []result.Scope{result.ScopeQuestions, result.ScopeSuite}[random.IntN(2)],
		}
		for _, variant := range []string{"a", "b", "c"} {
			in.Trials = append(in.Trials, trialsOf(variant, float64(random.IntN(3)), times(4, "PP"))...)
		}
		for range 8 {
			in.Trials[random.IntN(len(in.Trials))].Outcome = result.Fail
		}
		open := random.Perm(len(in.Trials))[:3]
		for _, at := range open {
			in.Trials[at].Outcome = result.Error
		}
		partial := mustReport(t, in)
		winners += one(partial.Winner != "")
		for outcomes := range 1 << len(open) {
			for i, at := range open {
				in.Trials[at].Outcome = []result.Outcome{result.Pass, result.Fail}[outcomes>>i&1]
			}
			full := mustReport(t, in)
			if partial.Winner != "" {
				equal(t, "winner", full.Winner, partial.Winner)
			}
			for i, g := range partial.Gates {
				if g.Verdict != result.GateInconclusive {
					equal(t, g.Reason, full.Gates[i].Verdict, g.Verdict)
					gates++
				}
			}
		}
	}
	if winners < 30 || gates < 300 {
		t.Errorf("only %d winners and %d gates were decided, too few to test", winners, gates)
	}
}

func TestWinnerFrequency(t *testing.T) {
	// The cheap one wins unless the question that it fails is drawn: (9/10)^10 of the time.
	in := inputOf(trialsOf("dear", 2, times(10, "P")), trialsOf("cheap", 1, "F "+times(9, "P")))
	in.Goal = &result.Goal{Within: new(0.05)}
	e := mustReport(t, in)
	equal(t, "winner", e.Winner, "dear")
	near(t, "frequency", e.Goal.Frequency, 1-0.3487, 0.03)
	near(t, "the other's", e.Variant("cheap").WinnerFrequency, 0.3487, 0.03)
	near(t, "on the front", e.Variant("cheap").ParetoFrequency, 1, 0)

	in.Trials = slices.Concat(trialsOf("dear", 2, times(4, "P")), trialsOf("cheap", 1, times(4, "P")))
	equal(t, "frequency over four questions", mustReport(t, in).Goal.Frequency, result.Number{})
}

func TestCacheThatPicksTheWinnerIsWarnedOf(t *testing.T) {
	in := inputOf(trialsOf("writer", 3, "P P"), trialsOf("reader", 1, "P P"))
	for i, uncached := range []float64{2, 2, 4, 4} {
		in.Trials[i].UncachedCostUSD = result.Known(uncached)
	}
	in.Goal = &result.Goal{Within: new(0.05)}
	mentions(t, "Billed cost picks reader, but uncached cost picks writer", mustReport(t, in).Warnings...)

	in.Goal.Minimize = "uncached_cost_usd"
	e := mustReport(t, in)
	equal(t, "winner", e.Winner, "writer")
	equal(t, "warnings", len(e.Warnings), 0)
}

func TestDroppedVariantsMakeNoClaims(t *testing.T) {
	in := inputOf(trialsOf("p=a", 2, times(20, "P F")), trialsOf("p=b", 3, times(40, "P")), trialsOf("p=c", 1, times(30, "P")))
	in.Variants = []trial.Series{{Name: "p=a"}, {Name: "p=b"}, {Name: "p=c", Dropped: &result.Drop{After: 30, Reason: "too slow"}}}
	in.Goal, in.Gates = &result.Goal{Within: new(0.05)}, []result.Gate{{MaxBroken: new(0)}}
	e := mustReport(t, in)
	equal(t, "complete", e.Complete, true)
	equal(t, "winner", e.Winner, "p=b")
	equal(t, "status", e.Variants[2].Status, result.StatusDropped)
	equal(t, "front", [2]bool{e.Variants[1].Pareto, e.Variants[2].Pareto}, [2]bool{true, false})
	kept, dropped := e.Comparisons[0].PassRate, e.Comparisons[1]
	equal(t, "adjusted p of the only test", kept.PAdjusted, kept.P)
	equal(t, "p", dropped.PassRate.P, result.Number{})
	equal(t, "verdicts", [2]result.Verdict{dropped.PassRate.Verdict, dropped.CostUSD.Verdict}, [2]result.Verdict{"inconclusive", "inconclusive"})
	equal(t, "effects", len(e.Effects), 1)
	equal(t, "gate", e.Gates[1].Verdict, result.GateSkipped)
	equal(t, "exit code", ExitCode(e), 0)
}
