package race

import (
	"encoding/csv"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

func within(margin float64) result.Goal { return result.Goal{Within: &margin} }
func atLeast(floor float64) result.Goal { return result.Goal{AtLeast: &floor} }

func humanEval(t testing.TB) trial.Set {
	file, err := os.Open(filepath.Join(os.Getenv("SWEEP_TEST_DATA"), "humaneval-agents/trials.csv"))
	if err != nil {
		t.Skipf("the HumanEval results are not in $SWEEP_TEST_DATA: %v", err)
	}
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	var in trial.Set
	for _, row := range rows[1:] {
		trial := result.Trial{Variant: row[0], Question: row[1], Outcome: result.Fail}
		if row[3] == "1" {
			trial.Outcome = result.Pass
		}
		if trial.Repetition, err = strconv.Atoi(row[2]); err != nil {
			t.Fatal(err)
		}
		cost, err := strconv.ParseFloat(row[4], 64)
		if err != nil {
			t.Fatal(err)
		}
		trial.CostUSD = result.Known(cost)
		in.Trials = append(in.Trials, trial)
	}
	return in
}

// A table is a complete grid, laid out for tests to look into.
type table struct {
	*finished
	names    []string
	grid     shape
	outcomes []Outcome // by index
	dollars  []float64
}

func (t *table) index(c Cell) int {
	return (c.Variant*t.grid.questions+c.Question)*t.grid.repetitions + c.Repetition
}

func tableOf(draft trial.Set) *table {
	set, err := trial.NewSet(draft)
	if err != nil {
		panic(err)
	}
	t := &table{grid: shape{len(set.Questions), set.Repetitions}}
	if t.finished, err = newFinished(set, "cost_usd"); err != nil {
		panic(err)
	}
	for _, variant := range set.Variants {
		t.names = append(t.names, variant.Name)
		for _, cell := range variant.Cells() {
			t.outcomes = append(t.outcomes, OutcomeOf(&set.Trials[cell], set.Quality, t.measure))
			t.dollars = append(t.dollars, trial.Billed(&set.Trials[cell]))
		}
	}
	return t
}

func replayDraft(draft trial.Set, options ReplayOptions) (result.Replay, error) {
	set, err := trial.NewSet(draft)
	if err != nil {
		return result.Replay{}, err
	}
	return Replay(set, options)
}

// An entrant is a synthetic variant.
type entrant struct{ rate, cost float64 }

// A world draws grids from an item-response model: a variant passes when its
// skill beats the question's difficulty, its own quirk on that question, and luck.
type world struct {
	grid                    shape
	difficulty, quirk, luck float64 // standard deviations
	costSpread              float64 // of the logarithm of one variant's costs
	entrants                func(*rand.Rand) []entrant
}

func (w world) draw(seed uint64) *table { return tableOf(w.outcomes(seed).input()) }

// outcomes gives each entrant exactly its rate, to the nearest trial. They need not be fit to replay.
func (w world) outcomes(seed uint64) *table {
	random := rand.New(rand.NewPCG(seed, 1))
	hard, long := make([]float64, w.grid.questions), make([]float64, w.grid.questions)
	for q := range hard {
		hard[q] = random.NormFloat64()
		long[q] = 0.3*hard[q] + 0.6*random.NormFloat64()
	}
	t := &table{grid: w.grid}
	for v, e := range w.entrants(random) {
		t.names = append(t.names, fmt.Sprint("v", v))
		var hurdles []float64
		for q := range hard {
			quirk := w.quirk * random.NormFloat64()
			for range w.grid.repetitions {
				hurdles = append(hurdles, w.difficulty*hard[q]+quirk+w.luck*random.NormFloat64())
				cost := e.cost * math.Exp(w.costSpread*(long[q]+0.74*random.NormFloat64()))
				if random.IntN(100) == 0 {
					cost *= 10 // a runaway loop
				}
				t.dollars = append(t.dollars, cost)
			}
		}
		skill := math.Inf(1)
		if passes := int(math.Round(e.rate * float64(len(hurdles)))); passes < len(hurdles) {
			skill = slices.Sorted(slices.Values(hurdles))[passes]
		}
		for _, hurdle := range hurdles {
			t.outcomes = append(t.outcomes, Outcome{Pass: hurdle < skill, Cost: t.dollars[len(t.outcomes)]})
		}
	}
	return t
}

func between(random *rand.Rand, low, high float64) float64 { return low + (high-low)*random.Float64() }

// leaderboard is like a public benchmark of coding agents: pass rates from 0.2 to
// 0.75 and mostly high, and costs spread 30-fold that tend to rise with them.
var leaderboard = world{
	grid: shape{500, 1}, difficulty: 2, quirk: 0.7, luck: 0.7, costSpread: 0.8,
	entrants: func(random *rand.Rand) []entrant {
		entrants := make([]entrant, 23)
		for v := range entrants {
			skill := math.Sqrt(random.Float64())
			entrants[v] = entrant{0.2 + 0.55*skill, math.Pow(30, 0.5*skill+0.5*random.Float64())}
		}
		return entrants
	},
}

// crowd puts one variant at top, and the rest within spread of boundary.
func crowd(grid shape, variants int, top, boundary, spread, costRange float64) world {
	return world{
		grid: grid, difficulty: 1, quirk: 0.7, luck: 0.7, costSpread: 0.8,
		entrants: func(random *rand.Rand) []entrant {
			entrants := make([]entrant, variants)
			for v := range entrants {
				entrants[v] = entrant{between(random, boundary-spread, boundary+spread), math.Pow(costRange, random.Float64())}
			}
			entrants[random.IntN(variants)].rate = top
			return entrants
		},
	}
}

func (t *table) config(goal result.Goal, seed uint64) Config {
	return Config{
		Variants: len(t.names), Questions: t.grid.questions, Repetitions: t.grid.repetitions,
		Baseline: -1, Goal: goal, Pareto: goal == result.Goal{}, Seed: seed, Names: t.names,
	}
}

func everyone(int) bool { return true }

// fixed is a world with just these entrants.
func fixed(grid shape, entrants ...entrant) world {
	return world{
		grid: grid, difficulty: 1, quirk: 0.7, luck: 0.7, costSpread: 0.8,
		entrants: func(*rand.Rand) []entrant { return entrants },
	}
}
