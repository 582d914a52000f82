package race

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/sweep/sweep/sweep/result"
)

// play runs a race to its end, and returns its rounds. Each outcome passes through alter, if there is one.
func (t *table) play(config Config, alter func(Cell, *Outcome)) (*Race, [][]Cell) {
	r := New(config)
	var rounds [][]Cell
	for cells := r.Next(); cells != nil; cells = r.Next() {
		rounds = append(rounds, cells)
		for _, cell := range cells {
			outcome := t.outcomes[t.index(cell)]
			if alter != nil {
				alter(cell, &outcome)
			}
			r.Record(cell, outcome)
		}
	}
	return r, rounds
}

func (r *Race) kept() []int {
	var kept []int
	for v := range r.lanes {
		if r.Dropped(v) == nil {
			kept = append(kept, v)
		}
	}
	return kept
}

// ladder has a cheap loser, the winner within 10 points or above 60%, a dear leader and a dear loser.
var ladder = fixed(shape{300, 1}, entrant{0.2, 1}, entrant{0.8, 3}, entrant{0.82, 30}, entrant{0.3, 30}).draw(1)

func TestReasons(t *testing.T) {
	fastest := atLeast(0.6)
	fastest.Minimize = "duration_ms"
	for _, c := range []struct {
		goal    result.Goal
		variant int
		want    string
	}{
		{within(0.1), 0, "which puts it more than 10 points below v"},
		{within(0.1), 2, "it costs more than v1, and is no more than 10 points better"},
		{atLeast(0.6), 0, "too little to reach 60%"},
		{atLeast(0.6), 2, "it costs more than v1, which reaches 60%"},
		{fastest, 2, "it has a higher duration_ms than v1"},
		{result.Goal{}, 3, "and answers no better"},
	} {
		r, _ := ladder.play(ladder.config(c.goal, 1), nil)
		drop := r.Dropped(c.variant)
		if drop == nil || !strings.Contains(drop.Reason, c.want) || drop.After >= 300 {
			t.Errorf("variant %d: got %+v, want an early drop that says %q", c.variant, drop, c.want)
		}
	}
}

func TestSameOutcomesTakeTheSamePath(t *testing.T) {
	grid := leaderboard.draw(1)
	config := grid.config(within(0.05), 7)
	first, rounds := grid.play(config, nil)
	second := New(config)
	for i, want := range rounds {
		cells := second.Next()
		if !slices.Equal(cells, want) {
			t.Fatalf("round %d differs", i+1)
		}
		second.Record(Cell{Variant: -1}, Outcome{})
		if i > 0 {
			second.Record(rounds[0][0], Outcome{Error: true})
		}
		for _, cell := range slices.Backward(cells) {
			second.Record(cell, grid.outcomes[grid.index(cell)])
		}
	}
	if second.Next() != nil {
		t.Error("the race goes on")
	}
	if diff := cmp.Diff(first.drops, second.drops); diff != "" {
		t.Error(diff)
	}
}

func TestRoundsKeepWorkersBusy(t *testing.T) {
	grid := leaderboard.draw(2)
	_, rounds := grid.play(grid.config(within(0.05), 1), nil)
	full := 0
	for _, round := range rounds {
		if len(round) >= fullRound {
			full++
		}
	}
	if len(rounds) > 50 || full < len(rounds)*9/10 {
		t.Errorf("%d of %d rounds are full", full, len(rounds))
	}
}

func TestErrorsAreNotFailures(t *testing.T) {
	for _, goal := range []result.Goal{within(0.1), atLeast(0.6), {}} {
		for _, every := range []int{1, 2} {
			r, _ := ladder.play(ladder.config(goal, 1), func(cell Cell, outcome *Outcome) {
				if cell.Variant == 1 && cell.Question%every == 0 {
					*outcome = Outcome{Error: true, Cost: 1000}
				}
			})
			// Retries may yet make either of these the winner.
			if kept := r.kept(); !slices.Contains(kept, 1) || !slices.Contains(kept, 2) || goal != (result.Goal{}) && slices.Contains(kept, 3) {
				t.Errorf("with 1 in %d of the winner's trials in error, %v are kept", every, kept)
			}
		}
	}
}

// The leader's errors decide whether the cheapest variant is within the margin.
func TestALeaderWithErrorsStays(t *testing.T) {
	grid := fixed(shape{500, 1}, entrant{0.66, 1}, entrant{0.84, 3}, entrant{0.9, 100}).draw(1)
	r, _ := grid.play(grid.config(within(0.2), 1), func(cell Cell, outcome *Outcome) {
		outcome.Error = cell.Variant == 2 && cell.Question%5 == 0
	})
	if !slices.Equal(r.kept(), []int{0, 1, 2}) {
		t.Errorf("%v are kept", r.kept())
	}
}

func TestUnknownCostNeitherSuffersNorCausesADrop(t *testing.T) {
	for _, goal := range []result.Goal{within(0.1), atLeast(0.6), {}} {
		for _, unpriced := range []int{1, 2} {
			r, _ := ladder.play(ladder.config(goal, 1), func(cell Cell, outcome *Outcome) {
				if cell.Variant == unpriced {
					outcome.Cost = math.NaN()
				}
			})
			if kept := r.kept(); !slices.Contains(kept, 1) || !slices.Contains(kept, 2) {
				t.Errorf("with variant %d unpriced, %v are kept", unpriced, kept)
			}
		}
	}
}

func TestColdCachesDoNotLookDear(t *testing.T) {
	// Two variants with the same costs, of which only one has run long enough to warm its cache.
	run := func(depth int) *lane {
		l := &lane{grid: shape{300, 1}, outcomes: slices.Repeat([]Outcome{{Cost: 1}}, depth)}
		for at := range 20 {
			l.outcomes[at].Cost = 10
		}
		l.tally()
		return l
	}
	if z := cheaper(run(300), run(20)).z; z > 0 {
		t.Errorf("the warm variant is cheaper by %v standard errors", z)
	}
}

func TestFreeIsCheapest(t *testing.T) {
	r, _ := ladder.play(ladder.config(atLeast(0.6), 1), func(cell Cell, outcome *Outcome) {
		if cell.Variant == 2 {
			outcome.Cost = 0
		}
	})
	if kept := r.kept(); !slices.Equal(kept, []int{2}) {
		t.Errorf("%v are kept", kept)
	}
}

func TestOnlyEligibleVariantsCauseDrops(t *testing.T) {
	for _, c := range []struct {
		goal     result.Goal
		eligible []bool
		want     []int
	}{
		{within(0.1), nil, []int{0, 1, 2, 3}},
		{atLeast(0.6), nil, []int{1, 2}},
		{within(0.1), []bool{true, false, true, true}, []int{1, 2}},
		{within(0.2), []bool{false, false, false, true}, []int{0, 1, 2, 3}},
	} {
		config := ladder.config(c.goal, 1)
		config.Goal.Where, config.Eligible = "duration_ms.p90 < 100", c.eligible
		r, _ := ladder.play(config, nil)
		if kept := r.kept(); !slices.Equal(kept, c.want) {
			t.Errorf("eligible %v: %v are kept, want %v", c.eligible, kept, c.want)
		}
	}
}

func TestExcludedVariantsAreDroppedAtOnce(t *testing.T) {
	config := ladder.config(within(0.05), 1)
	config.Goal.Where = "model == 'local'"
	config.Eligible, config.Excluded = []bool{true, false, false, false}, []bool{false, true, true, true}
	r, _ := ladder.play(config, nil)
	want := &result.Drop{After: 16, Reason: "`model == 'local'` is not true of it"}
	if kept := r.kept(); !slices.Equal(kept, []int{0}) || !cmp.Equal(r.Dropped(2), want) {
		t.Errorf("%v are kept, and the leader's drop is %+v", kept, r.Dropped(2))
	}
}

// Only the leader, which may prove eligible, is too far above the cheapest variant.
func TestADoubtfulLeaderStays(t *testing.T) {
	grid := fixed(shape{500, 1}, entrant{0.62, 1}, entrant{0.8, 3}, entrant{0.9, 100}).draw(1)
	config := grid.config(within(0.2), 1)
	config.Goal.Where, config.Eligible = "duration_ms.p90 < 100", []bool{true, true, false}
	if r, _ := grid.play(config, nil); !slices.Equal(r.kept(), []int{0, 1, 2}) {
		t.Errorf("%v are kept", r.kept())
	}
}

// The cheapest variant is within the margin of the winner, but not of the leader.
// If the leader were dropped and it were not, a report would choose it.
func TestDroppingTheLeaderKeepsTheAnswer(t *testing.T) {
	grid := fixed(shape{500, 1}, entrant{0.62, 0.01}, entrant{0.8, 3}, entrant{0.9, 100}).draw(1)
	for _, baseline := range []int{-1, 0} {
		stopped := 0
		for seed := range uint64(20) {
			config := grid.config(within(0.2), seed)
			config.Baseline = baseline
			r, _ := grid.play(config, nil)
			if winner := grid.winner(config.Goal, r.kept()); !slices.Equal(winner, []int{1}) {
				t.Errorf("baseline %d, seed %d: %v are kept, and %v wins", baseline, seed, r.kept(), winner)
			}
			if r.Dropped(2) != nil {
				stopped++
			}
		}
		if (stopped > 10) != (baseline < 0) {
			t.Errorf("baseline %d: the leader was dropped %d times in 20", baseline, stopped)
		}
	}
}

func TestEveryVariantFinishesOrIsDropped(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		grid := shape{rapid.SampledFrom([]int{0, 1, 2, 3, 11, 40}).Draw(t, "questions"), rapid.SampledFrom([]int{1, 2, 30}).Draw(t, "repetitions")}
		entrants := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) entrant {
			return entrant{rapid.SampledFrom([]float64{0, 0.5, 0.6, 0.9, 1}).Draw(t, "rate"), rapid.SampledFrom([]float64{0, 1, 9, math.NaN()}).Draw(t, "cost")}
		}), 0, 6).Draw(t, "entrants")
		results := fixed(grid, entrants...).outcomes(1)
		config := results.config(rapid.SampledFrom([]result.Goal{within(0), within(0.1), within(1), atLeast(0), atLeast(0.6), atLeast(1), {}}).Draw(t, "goal"), 1)
		config.Baseline = rapid.IntRange(-1, len(entrants)-1).Draw(t, "baseline")
		config.Eligible = rapid.SampledFrom([][]bool{nil, nil, {false, true, true}}).Draw(t, "eligible")
		broken := rapid.SampledFrom([]int{1, 3, 1000}).Draw(t, "errors")
		r, rounds := results.play(config, func(cell Cell, outcome *Outcome) {
			outcome.Error = cell.Variant == 1 && cell.Question%broken == broken-1
		})
		seen, trials := map[Cell]bool{}, make([]int, len(entrants))
		for _, cell := range slices.Concat(rounds...) {
			if seen[cell] {
				t.Fatalf("%v ran twice", cell)
			}
			seen[cell] = true
			trials[cell.Variant]++
		}
		for v, n := range trials {
			if drop := r.Dropped(v); drop == nil && n != grid.cells() || drop != nil && (drop.After != n || v == config.Baseline) {
				t.Fatalf("variant %d ran %d of %d trials, and its drop is %+v", v, n, grid.cells(), drop)
			}
		}
	})
}

func BenchmarkMillion(b *testing.B) {
	for name, w := range map[string]world{
		"10x20000x5":  crowd(shape{20_000, 5}, 10, 0.75, 0.7, 0.001, 10),
		"1000x1000x1": crowd(shape{1000, 1}, 1000, 0.75, 0.7, 0.02, 10),
		"20000x50x1":  crowd(shape{50, 1}, 20_000, 0.75, 0.7, 0.05, 10),
	} {
		grid := w.draw(1)
		for kind, goal := range map[string]result.Goal{"within": within(0.05), "front": {}} {
			b.Run(name+"/"+kind, func(b *testing.B) {
				for b.Loop() {
					_, rounds := grid.play(grid.config(goal, 1), nil)
					b.ReportMetric(float64(len(rounds)), "rounds")
				}
			})
		}
	}
}
