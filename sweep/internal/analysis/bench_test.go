package analysis

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// fullInput has every measurement, two axes, a goal and a gate, with trials interleaved as a run makes them.
func fullInput(variants, questions, repetitions int) input {
	random := rand.New(rand.NewPCG(1, 1))
	in := input{
		Questions: questionIDs(questions), Repetitions: repetitions, Goal: &result.Goal{Within: new(0.05)},
		Gates:  []result.Gate{{Name: "g", Margin: new(0.05), MaxCostIncrease: new(0.15), MaxBroken: new(0)}},
		Trials: make([]result.Trial, 0, variants*questions*repetitions),
	}
	for v := range variants {
		in.Variants = append(in.Variants, trial.Series{Name: fmt.Sprintf("a=%d,b=%d", v%2, v/2), ToolTokens: map[string]int{"s/a": 1, "s/b": 2}})
	}
	calls := []result.ToolCalls{{Tool: "s/a", Calls: 1}}
	for r := range repetitions {
		for q, id := range in.Questions {
			for _, v := range in.Variants {
				trial := result.Trial{
					Variant: v.Name, Question: id, Repetition: r + 1, Outcome: result.Fail,
					StopReason: loop.StopAnswered, Finished: 1, Tools: calls,
				}
				if random.IntN(12) >= q%6 {
					trial.Outcome = result.Pass
				}
				for _, n := range trial.All() {
					*n = result.Known(random.Float64())
				}
				in.Trials = append(in.Trials, trial)
			}
		}
	}
	return in
}

func BenchmarkReport(b *testing.B) {
	for _, size := range [][3]int{{4, 5_000, 5}, {4, 50_000, 5}, {200, 100, 5}, {200, 5_000, 1}, {5_000, 20, 1}} {
		for _, scope := range []result.Scope{result.ScopeQuestions, result.ScopeSuite} {
			b.Run(fmt.Sprintf("%dx%dx%d/%s", size[0], size[1], size[2], scope), func(b *testing.B) {
				in := fullInput(size[0], size[1], size[2])
				in.Scope = scope
				b.ReportAllocs()
				for b.Loop() {
					mustReport(b, in)
				}
			})
		}
	}
}

func BenchmarkOutlook(b *testing.B) {
	for _, questions := range []int{60, 50_000} {
		b.Run(fmt.Sprintf("4x%dx5", questions), func(b *testing.B) {
			in := fullInput(4, questions, 5)
			in.Gates[0].MaxBroken = nil
			for b.Loop() {
				outlookOf(b, in)
			}
		})
	}
}
