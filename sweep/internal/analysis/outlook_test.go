package analysis

import (
	"slices"
	"strings"
	"testing"

	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

func planOf(questions, repetitions int, scope result.Scope, gates ...result.Gate) input {
	return input{
		Variants: []trial.Series{{Name: "a"}, {Name: "b"}}, Questions: questionIDs(questions), Repetitions: repetitions, Scope: scope, Gates: gates,
	}
}

// A gate is called possible just when identical results would pass it.
func TestOutlookAgreesWithTheGate(t *testing.T) {
	gates := []result.Gate{{MaxCostIncrease: new(0.1)}, {MaxBroken: new(0)}}
	for _, margin := range []float64{0, 0.02, 0.05, 0.1, 0.99, 1} {
		gates = append(gates, result.Gate{Margin: &margin})
	}
	for _, scope := range []result.Scope{result.ScopeQuestions, result.ScopeSuite} {
		for _, questions := range []int{1, 2, 4, 5, 19, 20, 28, 29, 58, 59, 148, 149} {
			for _, repetitions := range []int{1, 3} {
				in := planOf(questions, repetitions, scope, gates...)
				outlook := outlookOf(t, in)
				outcomes := times(questions, strings.Repeat("P", repetitions))
				in.Trials = slices.Concat(trialsOf("a", 1, outcomes), trialsOf("b", 1, outcomes))
				for i, g := range mustReport(t, in).Gates {
					if outlook.Gates[i].Possible != (g.Verdict == result.GatePass) {
						t.Errorf("%d by %d on %s: %s, but %s", questions, repetitions, scope, outlook.Gates[i].Summary, g.Reason)
					}
				}
			}
		}
	}
}

func TestOutlookNamesTheCure(t *testing.T) {
	o := outlookOf(t, planOf(15, 3, "", result.Gate{Name: "tight", Margin: new(0.05)}, result.Gate{Name: "loose", MaxBroken: new(15)}))
	checkWellFormed(t, o)
	equal(t, "basis", o.Basis, "assumed")
	for _, want := range []string{`Gate "tight" can never pass`, "59 questions", `scope = "suite" with at least 4 repetitions`, "max_broken = 0", "every question to break"} {
		mentions(t, want, o.Warnings...)
	}
	equal(t, "a chance with no history", o.Gates[1].HarmlessPass, result.Number{})

	alone := planOf(15, 3, "", result.Gate{Name: "g", MaxBroken: new(0)})
	alone.Variants = alone.Variants[:1]
	mentions(t, "will be skipped", outlookOf(t, alone).Warnings...)
	equal(t, "detectable with one question", outlookOf(t, planOf(1, 100, "")).Detectable, result.Number{})
}

func TestOutlookLearnsFromHistory(t *testing.T) {
	in := planOf(60, 3, "", result.Gate{Name: "m", Margin: new(0.05)}, result.Gate{Name: "c", MaxCostIncrease: new(0.05)})
	in.History = trialsOf("old", 1, times(30, "PPP FFF"))
	steady := outlookOf(t, in)
	equal(t, "basis", steady.Basis, "history")
	near(t, "margin, for a steady agent", steady.Gates[0].HarmlessPass, 1, 0)
	near(t, "cost, for a steady agent", steady.Gates[1].HarmlessPass, 1, 0)

	in.History = slices.Concat(trialsOf("old", 1, times(60, "PF--")), trialsOf("old", 3, times(60, "--FP")))
	noisy := outlookOf(t, in)
	near(t, "margin, for a noisy agent", noisy.Gates[0].HarmlessPass, 0.1, 0.1)
	near(t, "cost, for a noisy agent", noisy.Gates[1].HarmlessPass, 0.1, 0.1)
	mentions(t, "only about", noisy.Warnings...)
	if !(noisy.Detectable.Float() > steady.Detectable.Float()) {
		t.Errorf("noise makes %v detectable, against %v without", noisy.Detectable, steady.Detectable)
	}
}
