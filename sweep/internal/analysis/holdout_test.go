package analysis

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// heldVerdict tests "new" against "old", on all questions but the first.
func heldVerdict(t *testing.T, use int, trials ...[]result.Trial) result.HoldoutVerdict {
	t.Helper()
	whole, err := trial.NewSet(trial.Set{Trials: append(trials[0], trials[1]...)})
	if err != nil {
		t.Fatal(err)
	}
	held := map[string]bool{}
	for _, id := range whole.Questions[1:] {
		held[id] = true
	}
	set, err := whole.HoldOut(held, &trial.HoldoutTest{Chosen: "new", Against: "old", Use: use})
	if err != nil {
		t.Fatal(err)
	}
	h, err := JudgeHoldout(set)
	if err != nil {
		t.Fatal(err)
	}
	return h.Verdict
}

func TestAHoldoutsVerdicts(t *testing.T) {
	for _, c := range []struct {
		old, changed string
		cost         float64
		use          int
		want         result.HoldoutVerdict
	}{
		{passing(30, 40), passing(37, 40), 1, 1, result.HoldoutBetter},
		{passing(30, 40), passing(37, 40), 1, 3, result.HoldoutNoGain},
		{passing(37, 40), passing(30, 40), 0.5, 1, result.HoldoutWorse},
		{passing(70, 80), passing(70, 80), 0.5, 1, result.HoldoutCheaper},
		{passing(70, 80), passing(70, 80), 0.5, 2, result.HoldoutNoGain},
		{passing(70, 80), passing(70, 80), 0.99, 1, result.HoldoutNoGain},
		{passing(20, 30), passing(20, 30), 0.5, 1, result.HoldoutNoGain},
		{passing(10, 40), passing(39, 39) + "E", 1, 1, result.HoldoutUntested},
	} {
		got := heldVerdict(t, c.use, trialsOf("old", 1, c.old), trialsOf("new", c.cost, c.changed))
		equal(t, fmt.Sprintf("%+v", c), got, c.want)
	}
}

// Ten changes that change nothing are each tested against one stored baseline.
func TestUsingAHoldoutUntilItPassesSeldomDoes(t *testing.T) {
	const runs, uses, questions = 200, 10, 40
	random := rand.New(rand.NewPCG(1, 2))
	draw := func() (outcomes string) {
		for range questions {
			outcomes += []string{"P ", "F "}[random.IntN(2)]
		}
		return outcomes
	}
	fooled := 0
	for range runs {
		baseline := draw()
		for use := 1; use <= uses; use++ {
			if heldVerdict(t, use, trialsOf("old", 1, baseline), trialsOf("new", 1, draw())) == result.HoldoutBetter {
				fooled++
				break
			}
		}
	}
	atLeast(t, "runs with no false gain", runs-fooled, runs, 0.95)
}
