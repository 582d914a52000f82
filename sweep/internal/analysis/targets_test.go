package analysis

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/sweep/sweep/sweep/internal/archive/trialfile"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// These simulations give the figures of docs/statistics.md with -effort 10 -v.

func publishedSet(t *testing.T, name string) *trial.Set {
	t.Helper()
	path := filepath.Join(os.Getenv("SWEEP_TEST_DATA"), name, "trials.csv")
	if _, err := os.Stat(path); err != nil {
		t.Skip("SWEEP_TEST_DATA does not name a folder with " + name)
	}
	set, err := trialfile.Read(path)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func mustStudy(t *testing.T, set *trial.Set) *study {
	t.Helper()
	s, err := newStudy(set, Query{})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// passRateOf is a report's comparison of the second variant with the first, without the rest of the report.
func passRateOf(t *testing.T, set *trial.Set) result.Difference {
	s := mustStudy(t, set)
	d, _ := s.difference(passRate, match{s.series[1], s.series[0]})
	s.adjustEach(1, func(_ int, quality string) *result.Difference {
		if quality != result.PassRate {
			return &result.Difference{}
		}
		return &d
	})
	return d
}

// winnerOf is a report's goal, without the rest of the report.
func winnerOf(t *testing.T, set *trial.Set) (*result.GoalResult, result.Name) {
	s := mustStudy(t, set)
	for _, one := range s.series {
		one.summary = &result.Variant{Metrics: map[string]result.Estimate{}}
		for _, m := range []measure{passRate, costUSD} {
			one.summary.Metrics[m.String()] = one.view(m).estimate(s.scope)
		}
	}
	c, err := s.newContest(s.series)
	if err != nil {
		t.Fatal(err)
	}
	s.resample(nil, c)
	return s.decide(c, s.series)
}

func TestSimulatedClaimsOnTheSuite(t *testing.T) {
	for _, c := range []struct {
		questions, repetitions int
		power                  float64
	}{{20, 3, 0.70}, {10, 10, 0.90}} {
		s, draws := newSimulator(c.questions, c.repetitions), 400**effort
		found, mostFalse := 0, 0
		for range draws {
			rates := s.rates(world{0.8, 0.5})
			drop := s.run([]string{"a", "b"}, func(v, q int) float64 { return rates[q] * (1 - 0.25*float64(v)) })
			found += one(passRateOf(t, drop.mustSet(t)).OnSuite.Verdict == result.Worse)
		}
		for _, w := range []world{{0.5, 0.05}, {0.8, 0.5}, {0.95, 0.05}} {
			claims := 0
			for range draws {
				rates := s.rates(w)
				same := s.run([]string{"a", "b"}, func(_, q int) float64 { return rates[q] })
				claims += one(passRateOf(t, same.mustSet(t)).OnSuite.Verdict != result.Inconclusive)
			}
			mostFalse = max(mostFalse, claims)
		}
		t.Logf("%dx%d: found %.1f%%, false %.1f%%", c.questions, c.repetitions, share(found, draws), share(mostFalse, draws))
		atLeast(t, "power", found, draws, c.power)
		atLeast(t, "no false verdict", draws-mostFalse, draws, 0.95)
	}
}

func TestSimulatedGroups(t *testing.T) {
	s, draws := newSimulator(200, 1), 200**effort
	var groups []string
	for q := range s.questions {
		groups = append(groups, fmt.Sprint(q/20))
	}
	grouped, ungrouped := 0, 0
	for range draws {
		suits := make([]float64, 20) // by variant and source
		for i := range suits {
			suits[i] = 0.4 + 0.5*s.Float64()
		}
		set := s.run([]string{"a", "b"}, func(v, q int) float64 { return suits[10*v+q/20] }).mustSet(t)
		ungrouped += one(passRateOf(t, set).Verdict != result.Inconclusive)
		set.Groups = groups
		grouped += one(passRateOf(t, set).Verdict != result.Inconclusive)
	}
	t.Logf("false verdicts: %.1f%% with groups, %.1f%% without", share(grouped, draws), share(ungrouped, draws))
	atLeast(t, "no false verdict", draws-grouped, draws, 0.95)
	atLeast(t, "false verdicts without groups", ungrouped, draws, 0.15)
}

func TestSimulatedBestOfEqualVariants(t *testing.T) {
	s, draws := newSimulator(50, 1), 20**effort
	var names []string
	for v := range 200 {
		names = append(names, fmt.Sprint("v", v))
	}
	const truth = 0.7
	var bias, naive float64
	covered := 0
	for range draws {
		rates := s.rates(world{truth, 0.3})
		in := s.run(names, func(_, q int) float64 { return rates[q] })
		for i := range in.Trials {
			in.Trials[i].CostUSD = result.Known(1)
		}
		in.Goal = &result.Goal{Within: new(0.0)}
		set := in.mustSet(t)
		goal, winner := winnerOf(t, set)
		ofQuestions := -truth // the luck of this suite, which every variant shares, is no bias of selection
		for _, rate := range rates {
			ofQuestions += rate / float64(len(rates))
		}
		bias += (goal.Expected.Mean.Float() - truth - ofQuestions) / float64(draws)
		naive += (set.Variant(string(winner)).Total.PassRate() - truth - ofQuestions) / float64(draws)
		covered += covers(goal.Expected, truth)
	}
	t.Logf("overstated by %.1f points, against %.1f as observed; covered %.1f%%", 100*bias, 100*naive, share(covered, draws))
	// One draw's estimate has a standard deviation of about 3 points.
	if slack := 3 * 0.03 / math.Sqrt(float64(draws)); math.Abs(bias) > 0.015+slack || naive < 0.1 {
		t.Errorf("overstated by %v, and by %v as observed", bias, naive)
	}
	atLeast(t, "coverage", covered, draws, 0.95)
}

func TestSimulatedEffectsOfASample(t *testing.T) {
	const axes, levels, grid = 4, 3, 81
	s, draws := newSimulator(50, 1), 40**effort
	covered, all := 0, 0
	for range draws {
		var main [axes][levels]float64
		for a := range main {
			for l := range levels {
				main[a][l] = 0.05 * s.NormFloat64()
			}
		}
		levelOf := func(variant, axis int) int { return variant / int(math.Pow(levels, float64(axis))) % levels }
		var chance [grid]float64
		var marginal [axes][levels]float64
		for v := range grid {
			chance[v] = 0.55 + 0.08*s.NormFloat64() // what no main effect explains
			for a := range axes {
				chance[v] += main[a][levelOf(v, a)]
			}
			chance[v] = min(max(chance[v], 0.1), 0.9)
			for a := range axes {
				marginal[a][levelOf(v, a)] += chance[v] * levels / grid
			}
		}
		picked := s.Perm(grid)[:30]
		var names []string
		for _, v := range picked {
			names = append(names, fmt.Sprintf("0=%d,1=%d,2=%d,3=%d", levelOf(v, 0), levelOf(v, 1), levelOf(v, 2), levelOf(v, 3)))
		}
		ease := s.rates(world{0.5, 0.3})
		st := mustStudy(t, s.run(names, func(v, q int) float64 { return chance[picked[v]] + 0.2*(ease[q]-0.5) }).mustSet(t))
		effects, unknown := st.effects(st.series)
		if len(effects) != axes*(levels-1) || len(unknown) > 0 || !effects[0].Fitted {
			t.Fatalf("%d effects, and none for %v", len(effects), unknown)
		}
		for _, e := range effects {
			means := marginal[e.Axis[0]-'0']
			covered += covers(e.PassRate.Difference, means[e.Level[0]-'0']-means[e.Against[0]-'0'])
			all++
		}
	}
	t.Logf("covered %.1f%%", share(covered, all))
	atLeast(t, "coverage", covered, all, 0.93)
}

func TestTheCheckValuesOfHumanEvalsWinner(t *testing.T) {
	set := publishedSet(t, "humaneval-agents")
	e, err := Report(set, Query{Within: new(0.05)})
	if err != nil {
		t.Fatal(err)
	}
	near(t, "observed", e.Variant(string(e.Winner)).Metrics[result.PassRate].Mean, 0.8963, 5e-5)
	near(t, "expected", e.Goal.Expected.Mean, 0.880, 0.002)
	near(t, "loss", e.Goal.MaxLoss, 0.0899, 5e-5)
	mentions(t, "may be up to 9 points behind the best", e.Summary)
	mentions(t, "expect about 88%", e.Summary)
}

// part returns some variants' trials of some questions.
func part(t *testing.T, whole *trial.Set, variants, questions []int) *trial.Set {
	var in input
	for _, v := range variants {
		for _, q := range questions {
			for _, cell := range whole.Variants[v].Of(q) {
				in.Trials = append(in.Trials, whole.Trials[cell])
			}
		}
	}
	return in.mustSet(t)
}

func TestClaimsAboutTheWinnerHoldOfPublishedGrids(t *testing.T) {
	for name, draws := range map[string]int{"humaneval-agents": 40 * *effort, "agentopt-mathqa": 20 * *effort} {
		whole, random := publishedSet(t, name), rand.New(rand.NewPCG(1, 1))
		best := 0.0
		for _, variant := range whole.Variants {
			best = max(best, variant.Total.PassRate())
		}
		held, outside := 0, 0
		for range draws {
			set := part(t, whole, random.Perm(len(whole.Variants)), random.Perm(len(whole.Questions))[:50])
			set.Goal = &result.Goal{Within: new(0.05)}
			goal, winner := winnerOf(t, set)
			truth := whole.Variant(string(winner)).Total.PassRate()
			held += one(best-truth <= goal.MaxLoss.Float()+tie && covers(goal.Expected, truth) == 1)
			outside += one(best-truth > 0.05+tie)
		}
		t.Logf("%s: the claims were false in %.1f%%; the winner was not within 5 points in %.1f%%",
			name, share(draws-held, draws), share(outside, draws))
		atLeast(t, name, held, draws, 0.95)
	}
}

func TestStoppingEarlyOnHumanEval(t *testing.T) {
	whole, random := publishedSet(t, "humaneval-agents"), rand.New(rand.NewPCG(1, 2))
	every := random.Perm(len(whole.Questions))
	var spent, bill float64
	agreed, draws := 0, 0
	for draws < 50**effort {
		pair := random.Perm(len(whole.Variants))[:2]
		if math.Abs(whole.Variants[pair[0]].Total.PassRate()-whole.Variants[pair[1]].Total.PassRate()) < 0.15 {
			continue
		}
		draws++
		full := part(t, whole, pair, every)
		run := runUntilDecided(t, full, random.Uint64())
		e, err := Report(run, Query{})
		if err != nil {
			t.Fatal(err)
		}
		agreed += one(e.Comparisons[0].PassRate.Verdict == passRateOf(t, full).Verdict)
		spent += e.Spend.AgentUSD.Float()
		for _, one := range full.All() {
			bill += one.CostUSD.Float()
		}
	}
	t.Logf("the same verdict in %.1f%%, for %.1f%% of the dollars", share(agreed, draws), 100*spent/bill)
	atLeast(t, "agreement", agreed, draws, 0.98)
	if spent > 0.25*bill {
		t.Errorf("spent %v of %v", spent, bill)
	}
}

// runUntilDecided takes a finished set's trials as a run with stop_early would.
func runUntilDecided(t *testing.T, full *trial.Set, seed uint64) *trial.Set {
	draft := trial.Set{Questions: full.Questions, Repetitions: full.Repetitions, StopEarly: true, Seed: seed}
	for _, variant := range full.Variants {
		draft.Variants = append(draft.Variants, trial.Series{Name: variant.Name})
	}
	for rounds := new(EarlyRounds); ; {
		set, err := trial.NewSet(draft)
		if err != nil {
			t.Fatal(err)
		}
		questions, repetition := rounds.Next(set)
		if questions == nil {
			return set
		}
		for _, q := range questions {
			for v := range full.Variants {
				draft.Trials = append(draft.Trials, full.Trials[full.Variants[v].Of(q)[repetition]])
			}
		}
	}
}

func TestSimulatedEarlyStopsAreSeldomFalse(t *testing.T) {
	s, draws := newSimulator(100, 2), 100**effort
	claims, passes := 0, 0
	for range draws {
		rates := s.rates(world{0.6, 0.3})
		same := runUntilDecided(t, s.run([]string{"a", "b"}, func(_, q int) float64 { return rates[q] }).mustSet(t), s.Uint64())
		comparisons := mustStudy(t, same).comparisons()
		claims += one(comparisons[0].PassRate.Verdict != result.Inconclusive)

		atMargin := s.run([]string{"a", "b"}, func(v, _ int) float64 { return 0.8 - 0.1*float64(v) }).mustSet(t)
		atMargin.StopEarly, atMargin.Seed = true, s.Uint64()
		st := mustStudy(t, atMargin)
		passes += one(st.holdMargin(match{st.series[1], st.series[0]}, 0.1).Verdict == result.GatePass)
	}
	t.Logf("false verdicts %.1f%%; a gate passed at its very margin %.1f%%", share(claims, draws), share(passes, draws))
	atLeast(t, "no false verdict", draws-claims, draws, 0.95)
	atLeast(t, "no false pass", draws-passes, draws, 0.95)
}
