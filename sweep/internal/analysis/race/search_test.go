package race

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sweep/sweep/sweep/internal/archive/trialfile"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

var firstSeed = flag.Int("first-seed", 1000, "of the searches; those below 1000 were used to tune them")

// A matrixWorld draws grids from an item-response model. Its effects are standard deviations in log odds.
type matrixWorld struct {
	levels             []int
	questions          int
	axis, pair, own    float64
	affinity           float64 // of each level for each question, so that like variants make like mistakes
	costSpread, dearer float64 // of the log cost: for each axis, and for each unit of ability
}

func (w matrixWorld) draw(t *testing.T, seed int) *trial.Set {
	random := rand.New(rand.NewPCG(uint64(seed), 77))
	effects := map[[4]int]float64{}
	effect := func(key [4]int) float64 {
		if _, ok := effects[key]; !ok {
			effects[key] = random.NormFloat64()
		}
		return effects[key]
	}
	variants := 1
	for _, levels := range w.levels {
		variants *= levels
	}
	var draft trial.Set
	var difficulty []float64
	for q := range w.questions {
		draft.Questions = append(draft.Questions, strconv.Itoa(q))
		difficulty = append(difficulty, 1.5*random.NormFloat64())
	}
	draft.Trials = make([]result.Trial, 0, variants*w.questions)
	for v := range variants {
		var at []int
		var labels []string
		ability, logCost, rest := w.own*random.NormFloat64(), 0.0, v
		for a, levels := range w.levels {
			at = append(at, rest%levels)
			rest /= levels
			labels = append(labels, fmt.Sprintf("%c=%d", 'a'+a, at[a]))
			ability += w.axis * effect([4]int{a, at[a], -1, 0})
			logCost += w.costSpread * effect([4]int{a, at[a], -2, 0})
			for b := range a {
				ability += w.pair * effect([4]int{a, at[a], b, at[b]})
			}
		}
		name := strings.Join(labels, ",")
		for q, id := range draft.Questions {
			one := result.Trial{Variant: name, Question: id, Repetition: 1, Outcome: result.Fail}
			odds := ability - difficulty[q]
			for a := 0; a < len(at) && w.affinity > 0; a++ {
				odds += w.affinity * effect([4]int{a, at[a], -3, q})
			}
			if random.Float64() < 1/(1+math.Exp(-odds)) {
				one.Outcome = result.Pass
			}
			one.CostUSD = result.Known(0.01 * math.Exp(logCost+w.dearer*ability+0.4*random.NormFloat64()))
			draft.Trials = append(draft.Trials, one)
		}
	}
	set, err := trial.NewSet(draft)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

// randomSearch gives random variants the same questions until the money is gone, and picks the best.
func randomSearch(f *finished, seed, batch int, budget float64) (regret float64) {
	random := rand.New(rand.NewPCG(uint64(seed), 5))
	questions := random.Perm(len(f.set.Questions))[:batch]
	pick, most := 0, -1.0
	for _, v := range random.Perm(len(f.rates)) {
		passes := 0.0
		for _, q := range questions {
			budget -= trial.Billed(f.trial(Cell{v, q, 0}))
			passes += f.set.Quality.Of(f.trial(Cell{v, q, 0}))
		}
		if budget < 0 {
			break
		}
		if passes > most {
			pick, most = v, passes
		}
	}
	return slices.Max(f.rates) - f.rates[pick]
}

type searchFigures struct{ regret, random, spent, met, costRatio, rounds float64 }

// measureSearch draws so many grids, and searches each a few times with the price of so many average trials.
// Random search gets whichever batch size turns out best.
func measureSearch(t *testing.T, grid func(seed int) *trial.Set, goal result.Goal, trials float64, grids, each int) (m searchFigures) {
	batches := []int{10, 20, 40, 80}
	randoms := make([]float64, len(batches))
	for g := range grids {
		set := grid(*firstSeed + g)
		f, err := newFinished(set, "cost_usd")
		if err != nil {
			t.Fatal(err)
		}
		budget := trials * f.bill / float64(len(set.Trials))
		config := Config{Variants: len(set.Variants), Repetitions: set.Repetitions, Baseline: -1, Goal: goal}
		var searches []replayed
		for i := range each {
			config.Seed = uint64(1000*(*firstSeed+g) + i)
			searches = append(searches, f.search(config, budget))
			m.rounds += float64(searches[i].rounds) / float64(grids*each)
			if searches[i].dollars > budget {
				t.Fatalf("spent $%g of $%g", searches[i].dollars, budget)
			}
		}
		const tries = 100
		for i := range tries * len(batches) {
			randoms[i%len(batches)] += randomSearch(f, 1000*g+i, batches[i%len(batches)], budget) / float64(tries*grids)
		}
		var replay result.Replay
		f.summarizeSearches(&replay, goal, searches, budget)
		m.regret += replay.Regret.Float() / float64(grids)
		m.spent += replay.Search.SpentUSD / budget / float64(grids)
		m.met += replay.Search.MetGoal / float64(grids)
		m.costRatio += replay.Search.CostRatio.Float() / float64(grids)
	}
	m.random = slices.Min(randoms)
	t.Logf("regret %.2f points, random search's %.2f; met the goal %.0f%% at %.2f times the winner's cost; spent %.0f%% in %.0f rounds",
		100*m.regret, 100*m.random, 100*m.met, m.costRatio, 100*m.spent, m.rounds)
	return m
}

func published(t *testing.T, name string) func(int) *trial.Set {
	path := filepath.Join(os.Getenv("SWEEP_TEST_DATA"), name, "trials.csv")
	if _, err := os.Stat(path); err != nil {
		t.Skipf("the results are not in $SWEEP_TEST_DATA: %v", err)
	}
	set, err := trialfile.Read(path)
	if err != nil {
		t.Fatal(err)
	}
	return func(int) *trial.Set { return set }
}

var sixAxes = matrixWorld{levels: []int{6, 5, 4, 3, 3, 2}, questions: 200, axis: 0.35, pair: 0.08, own: 0.1, costSpread: 0.2, dearer: 0.2}

func (w matrixWorld) grids(t *testing.T) func(int) *trial.Set {
	return func(seed int) *trial.Set { return w.draw(t, seed) }
}

func TestSearchHasHalfTheRegretOfRandomSearch(t *testing.T) {
	t.Parallel()
	if m := measureSearch(t, sixAxes.grids(t), within(0), 2000, 2, 3); m.regret > m.random/2 {
		t.Errorf("the regret is %.3f, and random search's %.3f", m.regret, m.random)
	}
}

func TestSearchOfMathQA(t *testing.T) {
	t.Parallel()
	if m := measureSearch(t, published(t, "agentopt-mathqa"), within(0), 1000, 1, 200); m.regret > 0.018 {
		t.Errorf("the regret is %.4f", m.regret)
	}
}

func TestSearchFigures(t *testing.T) {
	if *figures == 0 {
		t.Skip("give -figures")
	}
	interacting := sixAxes
	interacting.axis = 0.2
	interacting.pair = 0.2
	meaningless := matrixWorld{levels: sixAxes.levels, questions: 200, own: 0.7, costSpread: 0.2}
	small := matrixWorld{levels: []int{9, 9}, questions: 150, axis: 0.7, pair: 0.5, affinity: 0.9, costSpread: 0.8, dearer: 0.4}
	contrary := matrixWorld{levels: small.levels, questions: 150, own: 0.7, costSpread: 0.8, dearer: -0.3}
	for _, row := range []struct {
		name   string
		world  *matrixWorld
		goal   result.Goal
		trials float64
	}{
		{"agentopt-mathqa", nil, within(0), 1000},
		{"agentopt-mathqa poorer", nil, within(0), 300},
		{"agentopt-mathqa richer", nil, within(0), 3000},
		{"agentopt-mathqa within", nil, within(0.05), 1000},
		{"agentopt-mathqa floor", nil, atLeast(0.9), 1000},
		{"humaneval-agents", nil, within(0), 1000},
		{"like mistakes", &small, within(0), 1000},
		{"cheap is better", &contrary, within(0), 1000},
		{"six axes", &sixAxes, within(0), 2000},
		{"interacting", &interacting, within(0), 2000},
		{"meaningless", &meaningless, within(0), 2000},
	} {
		t.Run(row.name, func(t *testing.T) {
			const each = 2
			switch {
			case row.world == nil:
				measureSearch(t, published(t, strings.Fields(row.name)[0]), row.goal, row.trials, 1, 8**figures)
			case len(row.world.levels) == 2:
				measureSearch(t, row.world.grids(t), row.goal, row.trials, *figures, 4*each)
			default:
				measureSearch(t, row.world.grids(t), row.goal, row.trials, *figures/each, each)
			}
		})
	}
}
