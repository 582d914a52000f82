package analysis

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/trial"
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

// An input is the draft of a set, and what is asked of it.
type input struct {
	Name, Run   string
	Simulated   bool
	Warnings    []string
	Axes        []result.Axis
	Variants    []trial.Series
	Questions   []string
	Repetitions int
	Trials      []result.Trial
	History     []result.Trial
	Baseline    string
	Scope       result.Scope
	Goal        *result.Goal
	Gates       []result.Gate
	Vars        map[string]json.RawMessage
	Where       string
	Volume      int
}

func (in input) set() (*trial.Set, error) {
	return trial.NewSet(trial.Set{
		Name: in.Name, Run: in.Run, Simulated: in.Simulated, Warnings: in.Warnings,
		Axes: in.Axes, Variants: in.Variants, Questions: in.Questions, Repetitions: in.Repetitions,
		Trials: in.Trials, Baseline: in.Baseline, Scope: in.Scope, Goal: in.Goal, Gates: in.Gates, Vars: in.Vars,
	})
}

func (in input) mustSet(t testing.TB) *trial.Set {
	t.Helper()
	set, err := in.set()
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func (in input) report() (result.Experiment, error) {
	set, err := in.set()
	if err != nil {
		return result.Experiment{}, err
	}
	return Report(set, Query{Where: in.Where, Volume: in.Volume})
}

func (in input) compare(a, b string) (result.Contrast, error) {
	set, err := in.set()
	if err != nil {
		return result.Contrast{}, err
	}
	return Compare(set, "", a, b)
}

func outlookOf(t testing.TB, in input) result.Outlook {
	t.Helper()
	var history *trial.Set
	if in.History != nil {
		history = input{Trials: in.History}.mustSet(t)
	}
	return Outlook(in.mustSet(t), history)
}

func inputOf(trials ...[]result.Trial) input { return input{Trials: slices.Concat(trials...)} }

func questionIDs(n int) []string {
	ids := make([]string, n)
	for q := range ids {
		ids[q] = fmt.Sprint("q", q+1)
	}
	return ids
}

func mustReport(t testing.TB, in input) result.Experiment {
	t.Helper()
	e, err := in.report()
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
