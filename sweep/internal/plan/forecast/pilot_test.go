package forecast

import (
	"encoding/csv"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/sweep/sweep/sweep/result"
)

// A grid holds every trial's value, by variant, question and repetition.
type grid [][][]float64

// Columns of the HumanEval results.
const (
	dollars = 4 + iota
	milliseconds
	inputTokens
	outputTokens
)

func humanEval(t testing.TB, column int) grid {
	file, err := os.Open(filepath.Join(os.Getenv("SWEEP_TEST_DATA"), "humaneval-agents/trials.csv"))
	if err != nil {
		t.Skipf("the HumanEval results are not in $SWEEP_TEST_DATA: %v", err)
	}
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	var g grid
	var variants, questions []string
	for _, row := range rows[1:] {
		v, q := place(&variants, row[0]), place(&questions, row[1])
		if v == len(g) {
			g = append(g, nil)
		}
		if q == len(g[v]) {
			g[v] = append(g[v], nil)
		}
		value, err := strconv.ParseFloat(row[column], 64)
		if err != nil {
			t.Fatal(err)
		}
		g[v][q] = append(g[v][q], value)
	}
	return g
}

func place(names *[]string, name string) int {
	if !slices.Contains(*names, name) {
		*names = append(*names, name)
	}
	return slices.Index(*names, name)
}

// skewed draws log-normal values from the spreads of the logarithm's three parts.
func skewed(variants, questions, repetitions int, shared, own, luck float64) grid {
	random := rand.New(rand.NewPCG(1, 2))
	effects := make([]float64, questions)
	for q := range effects {
		effects[q] = shared * random.NormFloat64()
	}
	g := make(grid, variants)
	for v := range g {
		scale := math.Pow(30, random.Float64())
		for _, effect := range effects {
			effect += own * random.NormFloat64()
			values := make([]float64, repetitions)
			for r := range values {
				values[r] = scale * math.Exp(effect+luck*random.NormFloat64())
			}
			g[v] = append(g[v], values)
		}
	}
	return g
}

type trial struct{ variant, question, repetition int }

// An order picks a pilot's trials.
type order func(g grid, size int, random *rand.Rand) []trial

func scheduled(g grid, size int, random *rand.Rand) []trial {
	questions := random.Perm(len(g[0]))
	trials := make([]trial, size)
	for i := range trials {
		at := i / len(g)
		trials[i] = trial{i % len(g), questions[at%len(questions)], at / len(questions)}
	}
	return trials
}

func uniform(g grid, size int, random *rand.Rand) []trial {
	questions, repetitions := len(g[0]), len(g[0][0])
	var trials []trial
	for _, at := range random.Perm(len(g) * questions * repetitions)[:size] {
		trials = append(trials, trial{at % len(g), at / len(g) % questions, at / len(g) / questions})
	}
	return trials
}

// pilot returns the groups after some trials, and what each truly has to come.
func (g grid) pilot(trials []trial) (groups []Group, toCome []float64) {
	groups, toCome = make([]Group, len(g)), make([]float64, len(g))
	for v := range g {
		groups[v].Remaining = slices.Repeat([]int{len(g[v][0])}, len(g[v]))
		for _, values := range g[v] {
			for _, value := range values {
				toCome[v] += value
			}
		}
	}
	for _, t := range trials {
		value := g[t.variant][t.question][t.repetition]
		groups[t.variant].Observed = append(groups[t.variant].Observed, Observation{t.question, value})
		groups[t.variant].Remaining[t.question]--
		toCome[t.variant] -= value
	}
	return groups, toCome
}

// A record says how forecasts fared. Errors and widths are shares of the truth.
type record struct {
	covered        float64
	errors, widths []float64
}

func (r *record) add(e result.Estimate, truth float64) {
	if e.Low.Float() <= truth && truth <= e.High.Float() {
		r.covered++
	}
	r.errors = append(r.errors, math.Abs(e.Mean.Float()/truth-1))
	r.widths = append(r.widths, (e.High.Float()-e.Low.Float())/truth)
}

func (r *record) coverage() float64 { return r.covered / float64(len(r.errors)) }

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func (g grid) replay(pick order, size, shuffles int) (each, all record) {
	for seed := range shuffles {
		groups, toCome := g.pilot(pick(g, size, rand.New(rand.NewPCG(uint64(seed), 3))))
		estimates, total := Total(groups)
		bill := 0.0
		for v, e := range estimates {
			each.add(e, toCome[v])
			bill += toCome[v]
		}
		all.add(total, bill)
	}
	return each, all
}
