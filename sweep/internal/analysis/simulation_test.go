package analysis

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

var effort = flag.Int("effort", 1, "multiplies the number of simulated experiments")

var (
	simulatedQuestions   = []int{5, 10, 20, 50, 200}
	simulatedRepetitions = []int{1, 3, 10}
)

// A world has questions of uneven difficulty: their pass rates follow a beta
// distribution with this mean, and this correlation between a question's trials.
type world struct{ rate, correlation float64 }

var worlds = []world{{0.5, 0.05}, {0.5, 0.5}, {0.5, 0.95}, {0.8, 0.05}, {0.8, 0.5}, {0.8, 0.95}, {0.95, 0.05}, {0.95, 0.5}, {0.95, 0.95}}

type simulator struct {
	*rand.Rand
	questions, repetitions int
	ids                    []string
	trials                 []result.Trial
}

func newSimulator(questions, repetitions int) *simulator {
	random := rand.New(rand.NewPCG(uint64(questions), uint64(repetitions)))
	return &simulator{Rand: random, questions: questions, repetitions: repetitions, ids: questionIDs(questions)}
}

func (s *simulator) rates(w world) []float64 {
	rates := make([]float64, s.questions)
	for q := range rates {
		if rates[q] = w.rate; w.correlation > 0 {
			strength := 1/w.correlation - 1
			rates[q] = distuv.Beta{Alpha: w.rate * strength, Beta: (1 - w.rate) * strength, Src: s.Rand}.Rand()
		}
	}
	return rates
}

// run draws the trials of variants whose chance on question q is chance(variant, q). They last until the next run.
func (s *simulator) run(names []string, chance func(variant, q int) float64) input {
	s.trials = s.trials[:0]
	for v, name := range names {
		for q, id := range s.ids {
			p := chance(v, q)
			for r := range s.repetitions {
				trial := result.Trial{Variant: name, Question: id, Repetition: r + 1, Outcome: result.Fail}
				if s.Float64() < p {
					trial.Outcome = result.Pass
				}
				s.trials = append(s.trials, trial)
			}
		}
	}
	return input{Trials: s.trials}
}

// atLeast fails if a simulated share is under want by more than chance explains: three standard errors.
func atLeast(t *testing.T, what string, hits, draws int, want float64) {
	t.Helper()
	if share := float64(hits) / float64(draws); share < want-3*math.Sqrt(want*(1-want)/float64(draws)) {
		t.Errorf("%s: %d of %d, want at least %v", what, hits, draws, want)
	}
}

func share(hits, draws int) float64 { return 100 * float64(hits) / float64(draws) }

func eachSize(t *testing.T, test func(t *testing.T, s *simulator, draws int)) {
	for _, questions := range simulatedQuestions {
		for _, repetitions := range simulatedRepetitions {
			t.Run(fmt.Sprintf("%dx%d", questions, repetitions), func(t *testing.T) {
				// Large experiments take longer, so fewer of them are drawn.
				test(t, newSimulator(questions, repetitions), *effort*min(max(20_000/(questions*repetitions), 45), 180))
			})
		}
	}
}

func TestSimulatedCoverage(t *testing.T) {
	allCovered, all := 0, 0
	eachSize(t, func(t *testing.T, s *simulator, draws int) {
		worst, worstOnSuite := draws, draws
		for _, w := range worlds {
			covered, coveredOnSuite := 0, 0
			for range draws {
				rates, onSuite := s.rates(w), 0.0
				for _, rate := range rates {
					onSuite += rate / float64(len(rates))
				}
				table, err := newStudy(s.run([]string{"a"}, func(_, q int) float64 { return rates[q] }).mustSet(t), Query{})
				if err != nil {
					t.Fatal(err)
				}
				covered += covers(table.baseline.view(passRate).estimate(result.ScopeQuestions), w.rate)
				coveredOnSuite += covers(table.baseline.view(passRate).estimate(result.ScopeSuite), min(onSuite, 1))
			}
			atLeast(t, fmt.Sprint("coverage in ", w), covered, draws, 0.94)
			atLeast(t, fmt.Sprint("coverage of the suite in ", w), coveredOnSuite, draws, 0.94)
			worst, worstOnSuite = min(worst, covered), min(worstOnSuite, coveredOnSuite)
			allCovered, all = allCovered+covered, all+draws
		}
		t.Logf("worst coverage %.1f%%, of the suite %.1f%% (%d draws a world)", share(worst, draws), share(worstOnSuite, draws), draws)
	})
	if share(allCovered, all) < 95 {
		t.Errorf("intervals covered %d of %d true rates in all", allCovered, all)
	}
}

func covers(e result.Estimate, truth float64) int {
	return one(e.Low.Float() <= truth && truth <= e.High.Float())
}

func one(holds bool) int {
	if holds {
		return 1
	}
	return 0
}

var matrixNames = []string{
	"a=0,b=0,c=0", "a=0,b=0,c=1", "a=0,b=1,c=0", "a=0,b=1,c=1", "a=1,b=0,c=0", "a=1,b=0,c=1", "a=1,b=1,c=0", "a=1,b=1,c=1",
}

// In a matrix of eight equally good variants, any verdict is false. In half the
// draws each variant finds different questions hard.
func TestSimulatedFalsePositives(t *testing.T) {
	allFalse, all := 0, 0
	eachSize(t, func(t *testing.T, s *simulator, draws int) {
		draws /= 3
		comparisons, effects := 0, 0
		for draw := range draws {
			w := worlds[draw%len(worlds)]
			rates := [][]float64{s.rates(w)}
			for draw%2 == 1 && len(rates) < len(matrixNames) {
				rates = append(rates, s.rates(w))
			}
			e := mustReport(t, s.run(matrixNames, func(v, q int) float64 { return rates[v%len(rates)][q] }))
			var compared, affected bool
			for _, c := range e.Comparisons {
				compared = compared || c.PassRate.Verdict != result.Inconclusive
			}
			for _, effect := range e.Effects {
				affected = affected || effect.PassRate.Verdict != result.Inconclusive
			}
			comparisons, effects = comparisons+one(compared), effects+one(affected)
		}
		atLeast(t, "matrices with no false comparison", draws-comparisons, draws, 0.95)
		atLeast(t, "matrices with no false effect", draws-effects, draws, 0.95)
		allFalse, all = allFalse+max(comparisons, effects), all+draws
		t.Logf("a false comparison in %.1f%%, a false effect in %.1f%% (%d draws)", share(comparisons, draws), share(effects, draws), draws)
	})
	if share(allFalse, all) > 5 {
		t.Errorf("%d of %d matrices had a false verdict", allFalse, all)
	}
}

// Axis a takes the pass rate from 80% to 60%, and b and c do nothing.
func TestSimulatedPlantedEffect(t *testing.T) {
	eachSize(t, func(t *testing.T, s *simulator, draws int) {
		draws /= 3
		found, spurious := 0, 0
		for range draws {
			rates := s.rates(world{0.8, 0.5})
			e := mustReport(t, s.run(matrixNames, func(v, q int) float64 { return rates[q] * (1 - 0.25*float64(v/4)) }))
			found += one(e.Effects[0].Axis == "a" && e.Effects[0].PassRate.Verdict == result.Worse)
			spurious += one(e.Effects[1].PassRate.Verdict != result.Inconclusive || e.Effects[2].PassRate.Verdict != result.Inconclusive)
		}
		atLeast(t, "matrices with no effect of b or c", draws-spurious, draws, 0.95)
		if s.questions >= 200 || s.questions >= 50 && s.repetitions >= 3 {
			atLeast(t, "matrices that show the effect of a", found, draws, 0.95)
		}
		t.Logf("found in %.1f%%, a null axis in %.1f%% (%d draws)", share(found, draws), share(spurious, draws), draws)
	})
}

// One variant falls from 80% by 10 or 20 points, evenly over the questions.
func TestSimulatedPower(t *testing.T) {
	eachSize(t, func(t *testing.T, s *simulator, draws int) {
		draws /= 3
		var found [2]int
		for i, kept := range []float64{0.875, 0.75} {
			for range draws {
				rates := s.rates(world{0.8, 0.5})
				e := mustReport(t, s.run([]string{"a", "b"}, func(v, q int) float64 { return rates[q] * math.Pow(kept, float64(v)) }))
				found[i] += one(e.Comparisons[0].PassRate.Verdict == result.Worse)
			}
		}
		promised := outlookOf(t, input{Variants: []trial.Series{{Name: "a"}, {Name: "b"}}, Questions: s.ids, Repetitions: s.repetitions})
		if promised.Detectable.Float() <= 0.2 {
			atLeast(t, "20 points found, where the outlook says that they will be", found[1], draws, 0.8)
		}
		t.Logf("10 points found in %.0f%%, 20 in %.0f%% (%d draws)", share(found[0], draws), share(found[1], draws), draws)
	})
}

// A server's author has 15 questions, 3 repetitions and an agent that passes 95% of the time.
func TestSimulatedSmallSuiteGate(t *testing.T) {
	for _, correlation := range []float64{0, 0.5} {
		s, draws := newSimulator(15, 3), 1000**effort
		exits := func(code int, breaks bool, gate result.Gate) (hits int) {
			for range draws {
				rates := s.rates(world{0.95, correlation})
				in := s.run([]string{"before", "after"}, func(v, q int) float64 {
					return rates[q] * float64(one(!breaks || v == 0 || q > 0))
				})
				in.Gates = []result.Gate{gate}
				hits += one(ExitCode(mustReport(t, in)) == code)
			}
			return hits
		}
		recommended := result.Gate{Name: "no_regression", MaxBroken: new(0)}
		harmless, caught := exits(0, false, recommended), exits(3, true, recommended)
		if share(harmless, draws) < 95 || share(caught, draws) < 80 {
			t.Error("the recommended gate misses its rates")
		}
		t.Logf("correlation %v: %.1f%% of harmless changes exit 0, %.1f%% that break a question exit 3 (%d draws)",
			correlation, share(harmless, draws), share(caught, draws), draws)
	}
}

// The outlook's chance that a harmless change passes, from one earlier run, is on average the true one.
func TestSimulatedOutlook(t *testing.T) {
	for _, c := range []struct {
		questions int
		gate      result.Gate
	}{{100, result.Gate{Margin: new(0.07)}}, {40, result.Gate{MaxBroken: new(0)}}} {
		s := newSimulator(c.questions, 3)
		draw := func() input {
			rates := s.rates(world{0.8, 0.5})
			in := s.run([]string{"a", "b"}, func(_, q int) float64 { return rates[q] })
			in.Gates = []result.Gate{c.gate}
			return in
		}
		var predicted, actual float64
		for range 10 {
			predicted += outlookOf(t, draw()).Gates[0].HarmlessPass.Float() / 10
		}
		for range 400 {
			actual += float64(one(mustReport(t, draw()).Gates[0].Verdict == result.GatePass)) / 400
		}
		near(t, "predicted chance", result.Known(predicted), actual, 0.08)
		t.Logf("predicted %.2f, actual %.2f", predicted, actual)
	}
}
