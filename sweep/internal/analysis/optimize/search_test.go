package optimize

import (
	"errors"
	"reflect"
	"testing"

	"github.com/sweep/sweep/sweep/internal/trial"
)

func TestASearchFindsPlantedGainsWithinItsBudget(t *testing.T) {
	const seeds, budget = 4, 600
	gain := 0.0
	for _, k := range kinds {
		for seed := range uint64(seeds) {
			w := k.simulate(seed, budget)
			w.heldPairs = 40
			if err := w.search(w.config()); err != nil {
				t.Fatal(err)
			}
			gain += (w.truth(w.state.Choice()) - w.truth(0)) / float64(seeds*len(kinds))
			pair := w.trial(0, 0).USD + w.trial(w.state.Choice(), 0).USD
			if w.spent+w.heldPairs*pair > budget*1.02 {
				t.Errorf("%s, seed %d: %.0f spent leaves too little for the test", k.name, seed, w.spent)
			}
		}
	}
	if gain < 0.12 {
		t.Errorf("the mean gain is %.3f", gain)
	}
}

func TestAKillOrAHigherBudgetDoesNotChangeThePath(t *testing.T) {
	for seed, k := range kinds {
		whole := k.simulate(uint64(seed), 400)
		_ = whole.search(whole.config())
		w := k.simulate(uint64(seed), 200)
		w.failAt = 3 + seed
		if err := w.search(w.config()); !errors.Is(err, errKilled) {
			t.Fatalf("%s: got %v", k.name, err)
		}
		_ = w.search(w.config())
		w.budget = 400
		_ = w.search(w.config())
		if !reflect.DeepEqual(w.state, whole.state) || w.spent != whole.spent {
			t.Errorf("%s: %d proposals for %.1f, against %d for %.1f",
				k.name, len(w.state.Proposals), w.spent, len(whole.state.Proposals), whole.spent)
		}
	}
}

func TestASearchThatGetsNowhereEndsWithMoneyLeft(t *testing.T) {
	w := kind{questions: 30, fields: 1, skill: 1, proposalUSD: 5}.simulate(1, 1e6)
	if err := w.search(w.config()); err != nil || w.state.Ended != trial.EndedByNoProgress || w.state.Choice() != 0 {
		t.Errorf("it ended by %q, with variant %d: %v", w.state.Ended, w.state.Choice(), err)
	}
}
