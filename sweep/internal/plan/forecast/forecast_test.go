package forecast

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/sweep/sweep/sweep/result"
)

// Run with -v for the figures.
func TestPilotsCoverTheBill(t *testing.T) {
	measured := func(column int) func(testing.TB) grid {
		return func(t testing.TB) grid { return humanEval(t, column) }
	}
	made := func(g grid) func(testing.TB) grid { return func(testing.TB) grid { return g } }
	heavy := made(skewed(23, 500, 1, 0.6, 0.4, 0.4))
	for _, c := range []struct {
		name   string
		grid   func(testing.TB) grid
		order  order
		size   int
		widest float64
	}{
		{"HumanEval dollars, 5%", measured(dollars), scheduled, 656, 1.35},
		{"HumanEval dollars, 5% at random", measured(dollars), uniform, 656, 1.2},
		{"HumanEval dollars, 4 a variant", measured(dollars), scheduled, 64, 2.5},
		{"HumanEval dollars, 1 a variant", measured(dollars), scheduled, 16, 8},
		{"HumanEval dollars, 1 repetition", measured(dollars), scheduled, 2624, 0.3},
		{"HumanEval dollars, 2 repetitions", measured(dollars), scheduled, 5248, 0.12},
		{"HumanEval time, 5%", measured(milliseconds), scheduled, 656, 1},
		{"HumanEval input tokens, 5%", measured(inputTokens), scheduled, 656, 1.8},
		{"HumanEval output tokens, 5%", measured(outputTokens), scheduled, 656, 1},
		{"log-normal 23x500x1, 5%", heavy, scheduled, 575, 1.1},
		{"steady 4x50x3, 80 trials", made(skewed(4, 50, 3, 0.1, 0.05, 0.05)), scheduled, 80, 0.25},
	} {
		t.Run(c.name, func(t *testing.T) {
			each, all := c.grid(t).replay(c.order, c.size, 200)
			t.Logf("covers %.1f%%, median error %.1f%%, median width %.0f%%; each variant %.1f%%, %.1f%%, %.0f%%",
				100*all.coverage(), 100*median(all.errors), 100*median(all.widths),
				100*each.coverage(), 100*median(each.errors), 100*median(each.widths))
			if all.coverage() < 0.9 || each.coverage() < 0.85 {
				t.Error("the range misses the bill too often")
			}
			if median(all.widths) > c.widest {
				t.Errorf("the range is wider than %v of the bill", c.widest)
			}
		})
	}
}

func observe(values ...float64) []Observation {
	observed := make([]Observation, len(values))
	for q, value := range values {
		observed[q] = Observation{q, value}
	}
	return observed
}

func TestUnknownIsNeverZero(t *testing.T) {
	zero := result.Estimate{Mean: result.Known(0), Low: result.Known(0), High: result.Known(0)}
	groups := []Group{
		{Observed: observe(2, 2), Remaining: []int{1, 1, 1}},
		{Observed: observe(0, 0), Remaining: []int{5}},
		{Remaining: []int{0, 0}},
		{Remaining: []int{1}},
		{Observed: observe(math.NaN()), Remaining: []int{1}},
	}
	each, all := Total(groups)
	if math.Abs(each[0].Mean.Float()-6) > 1e-9 || each[1] != zero || each[2] != zero {
		t.Errorf("the known groups come to %v", each[:3])
	}
	if unknown := (result.Estimate{}); each[3] != unknown || each[4] != unknown || all != unknown {
		t.Errorf("got %v and, in all, %v; want unknown", each[3:], all)
	}
	if _, all := Total(groups[:3]); math.Abs(all.Mean.Float()-6) > 1e-9 {
		t.Errorf("the known groups come to %v in all", all)
	}
}

func TestTheManualsWorkedExample(t *testing.T) {
	observed := observe(slices.Repeat([]float64{0.01, 0.03}, 5)...)
	remaining := slices.Concat(make([]int, 10), slices.Repeat([]int{1}, 90))
	_, all := Total([]Group{{observed, remaining}})
	got := fmt.Sprintf("%.2f (%.2f to %.2f)", all.Mean.Float(), all.Low.Float(), all.High.Float())
	if want := "1.80 (1.21 to 3.90)"; got != want {
		t.Errorf("got %s, and docs/spending.md says %s", got, want)
	}
}

func TestRepetitionsCostWhatTheirQuestionDid(t *testing.T) {
	observed := slices.Repeat(observe(1, 1, 1, 1, 1, 1, 1, 1, 1, 100), 3)
	remaining := make([]int, 10)
	remaining[9] = 2
	each, _ := Total([]Group{{observed, remaining}})
	if e := each[0]; e.Mean.Float() < 190 || e.Low.Float() > 200 || e.High.Float() < 200 {
		t.Errorf("two more trials of a question that costs 100 come to %v", e)
	}
}

func TestOtherVariantsSayWhichQuestionsAreDear(t *testing.T) {
	costs := slices.Repeat([]float64{1, 1, 1, 10}, 10)
	remaining := slices.Repeat([]int{1}, len(costs))
	remaining[3] = 0
	newcomer := Group{[]Observation{{3, 20}}, remaining}
	each, _ := Total([]Group{{Observed: observe(costs...)}, {Observed: observe(costs...)}, newcomer})
	if got := each[2].Mean.Float(); math.Abs(got/240-1) > 0.1 {
		t.Errorf("a variant at twice the price, seen on one expensive question, comes to %v; want about 240", got)
	}
}

func TestEstimatesAreOrderedAndAddUp(t *testing.T) {
	observation := rapid.Custom(func(t *rapid.T) Observation {
		return Observation{
			Question: rapid.SampledFrom([]int{-1, 0, 1, 2, 3, 9, math.MaxInt}).Draw(t, "question"),
			Value:    rapid.SampledFrom([]float64{0, 1e-9, 0.1, 0.1, 3, 1e9}).Draw(t, "value"),
		}
	})
	group := rapid.Custom(func(t *rapid.T) Group {
		return Group{rapid.SliceOfN(observation, 1, 12).Draw(t, "observed"), rapid.SliceOfN(rapid.IntRange(-1, 4), 0, 5).Draw(t, "remaining")}
	})
	rapid.Check(t, func(t *rapid.T) {
		each, all := Total(rapid.SliceOfN(group, 0, 4).Draw(t, "groups"))
		sum := -all.Mean.Float()
		for _, e := range append(each, all) {
			if !(0 <= e.Low.Float() && e.Low.Float() <= e.Mean.Float() && e.Mean.Float() <= e.High.Float()) {
				t.Fatalf("out of order: %v", e)
			}
			sum += e.Mean.Float()
		}
		if math.Abs(sum-all.Mean.Float()) > 1e-9*sum {
			t.Fatalf("%v does not add up to %v", each, all)
		}
	})
}

func BenchmarkMillion(b *testing.B) {
	g := skewed(100, 5000, 4, 0.6, 0.4, 0.4)
	groups, _ := g.pilot(scheduled(g, 1_000_000, rand.New(rand.NewPCG(1, 1))))
	for b.Loop() {
		Total(groups)
	}
}
