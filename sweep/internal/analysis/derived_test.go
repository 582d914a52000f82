package analysis

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// A derived trial passes only if its origin does. Trials are paired, so the interval of the difference still holds.
func TestIntervalsHoldWhereVariantsShareTheirTrials(t *testing.T) {
	t.Parallel()
	const draws, questions, repetitions = 300, 30, 3
	for _, scope := range []result.Scope{result.ScopeQuestions, result.ScopeSuite} {
		covered := 0
		for seed := range uint64(draws) {
			random := rand.New(rand.NewPCG(seed, 0))
			var draft trial.Set
			truth := -0.5 * 0.2
			if scope == result.ScopeSuite {
				truth = 0
			}
			for q := range questions {
				passes, runsLong := random.Float64(), 0.4*random.Float64()
				if scope == result.ScopeSuite {
					truth -= passes * runsLong / questions
				}
				for r := range repetitions {
					high := result.Trial{Variant: "high", Question: strconv.Itoa(q), Repetition: r + 1, Outcome: result.Fail}
					if random.Float64() < passes {
						high.Outcome = result.Pass
					}
					low := high
					low.Variant = "low"
					if random.Float64() < runsLong {
						low.Outcome = result.Fail
					}
					draft.Trials = append(draft.Trials, high, low)
				}
			}
			set, err := trial.NewSet(draft)
			if err != nil {
				t.Fatal(err)
			}
			s, err := newStudy(set, Query{Scope: scope})
			if err != nil {
				t.Fatal(err)
			}
			d, _ := s.difference(passRate, match{s.series[1], s.series[0]})
			if d.Difference.Low.Float() <= truth && truth <= d.Difference.High.Float() {
				covered++
			}
		}
		t.Logf("%s: %d of %d", scope, covered, draws)
		if covered < 0.95*draws {
			t.Errorf("in scope %s, %d of %d intervals cover", scope, covered, draws)
		}
	}
}
