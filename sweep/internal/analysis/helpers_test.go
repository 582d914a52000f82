package analysis

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/result"
)

// trialsOf makes a variant's trials from one word a question and one letter a
// repetition: P passes, F fails, E is an error and - was not run.
func trialsOf(variant string, cost float64, outcomes string) []result.Trial {
	var trials []result.Trial
	for q, word := range strings.Fields(outcomes) {
		for r, letter := range word {
			trial := result.Trial{
				Variant: variant, Question: fmt.Sprint("q", q+1), Repetition: r + 1, StopReason: loop.StopAnswered,
				Outcome: map[rune]result.Outcome{'P': result.Pass, 'F': result.Fail, 'E': result.Error}[letter],
			}
			if trial.CostUSD = result.Known(cost); letter == 'E' {
				trial.CostUSD, trial.StopReason, trial.Error = result.Number{}, "", "503 from the provider"
			}
			if letter != '-' {
				trials = append(trials, trial)
			}
		}
	}
	return trials
}

func times(n int, words string) string { return strings.Repeat(words+" ", n) }

func inputOf(trials ...[]result.Trial) Input { return Input{Trials: slices.Concat(trials...)} }

func questionIDs(n int) []string {
	ids := make([]string, n)
	for q := range ids {
		ids[q] = fmt.Sprint("q", q+1)
	}
	return ids
}

func mustReport(t testing.TB, in Input) result.Experiment {
	t.Helper()
	e, err := Report(in)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func near(t *testing.T, what string, got result.Number, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got.Float()-want) <= tolerance) {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func mentions(t *testing.T, want string, texts ...string) {
	t.Helper()
	if !strings.Contains(strings.Join(texts, "\n"), want) {
		t.Errorf("%q is not in %q", want, texts)
	}
}
