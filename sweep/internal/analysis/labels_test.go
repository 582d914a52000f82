package analysis

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sweep/sweep/sweep/internal/archive/labelfile"
	"github.com/sweep/sweep/sweep/internal/archive/trialfile"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// labelledReport takes made-up labels as trialsOf takes outcomes, by variant, with - for a trial that has none.
func labelledReport(t *testing.T, in input, labels map[string]string) result.Experiment {
	t.Helper()
	set := in.mustSet(t)
	set.Labelled.Passes = map[trial.Cell]bool{}
	for variant, verdicts := range labels {
		for _, label := range trialsOf(variant, 0, verdicts) {
			cell, _ := set.Find(variant, label.Question, label.Repetition)
			set.Labelled.Passes[cell] = label.Outcome == result.Pass
		}
	}
	e, err := Report(set, Query{})
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func passing(passes, of int) string { return times(passes, "P") + times(of-passes, "F") }

func TestLabelsCorrectAPassRate(t *testing.T) {
	some := passing(34, 40) + times(200, "-") + passing(1, 10)
	e := labelledReport(t, inputOf(trialsOf("a", 1, passing(240, 300)), trialsOf("b", 1, passing(240, 300)),
		trialsOf("c", 1, passing(240, 300))), map[string]string{"a": some, "b": some})
	l := e.Variants[0].Labelled
	counts := fmt.Sprint(l.Labels, l.TruePasses, l.FalsePasses, l.TrueFailures, l.FalseFailures)
	equal(t, "counts", counts, "50 34 6 9 1")
	near(t, "pass rate", l.PassRate.Mean, 0.7004, 5e-5)
	near(t, "low", l.PassRate.Low, 0.5942, 5e-5)
	near(t, "high", l.PassRate.High, 0.7968, 5e-5)
	// The questions cancel out, and twice U is left.
	u := 0.64*(34.5/41)*(6.5/41)/42 + 0.04*(1.5/11)*(9.5/11)/12
	near(t, "the difference's bound", e.Comparisons[0].Labelled.Difference.High, 1.96*math.Sqrt(2*u), 1e-5)
	equal(t, "without labels", e.Variants[2].Labelled == nil && e.Comparisons[1].Labelled == nil, true)
	equal(t, "warnings", len(e.Warnings), 0)
}

func TestWithEveryTrialLabelledPeopleAreTheCheck(t *testing.T) {
	people := map[string]string{"a": times(10, "PP PF FF P-"), "b": times(10, "PP PP FP PP")}
	for _, scope := range []result.Scope{result.ScopeQuestions, result.ScopeSuite} {
		in := inputOf(trialsOf("a", 1, times(10, "FP PP FF FE")), trialsOf("b", 1, times(40, "FF")))
		direct := inputOf(trialsOf("a", 1, people["a"]), trialsOf("b", 1, people["b"]))
		in.Scope = scope
		direct.Scope = scope
		got := labelledReport(t, in, people)
		want := mustReport(t, direct)
		equal(t, "pass rate", got.Variants[0].Labelled.PassRate, want.Variants[0].Metrics[result.PassRate])
		equal(t, "difference", got.Comparisons[0].Labelled.Difference, want.Comparisons[0].PassRate.Difference)
		equal(t, "p", got.Comparisons[0].Labelled.P, want.Comparisons[0].PassRate.P)
	}
}

func TestLabelsDoNotMakeAFewQuestionsMany(t *testing.T) {
	e := labelledReport(t, inputOf(trialsOf("a", 1, times(4, "PPPPPPPPPP")), trialsOf("b", 1, times(4, "FFFFFFFFFF"))),
		map[string]string{"a": times(4, "PPPPPPPP--"), "b": times(4, "FFFFFFFF--")})
	equal(t, "verdict", e.Comparisons[0].Labelled.Verdict, result.Inconclusive)
	equal(t, "a wide interval", e.Variants[0].Labelled.PassRate.Low.Float() < 0.5, true)
}

func TestLabelsThatContradictTheReportAreWarnedOf(t *testing.T) {
	margin := []result.Gate{{Name: "g", Margin: new(0.05)}}
	floor := []result.Gate{{Name: "g", Expr: "pass_rate.mean > 0.7"}}
	for _, c := range []struct {
		name           string
		checks, people [2]int // passes of 400, of a and of the cheaper b
		gates          []result.Gate
		goal           *result.Goal
		want           string
	}{
		{"reversed", [2]int{200, 300}, [2]int{300, 200}, nil, nil, "disagree about a and b: b less a is +25 points"},
		{"unfounded", [2]int{200, 300}, [2]int{300, 300}, nil, nil, "disagree about a and b"},
		{"missed", [2]int{300, 299}, [2]int{300, 200}, nil, nil, "disagree about a and b"},
		{"passed", [2]int{300, 300}, [2]int{300, 200}, margin, nil, `gate "g": it passes b`},
		{"failed", [2]int{300, 200}, [2]int{300, 300}, margin, nil, `gate "g": it fails b`},
		{"floor", [2]int{300, 300}, [2]int{200, 200}, floor, nil, "75% for b, where people would give 50%"},
		{"within", [2]int{300, 300}, [2]int{300, 200}, nil, &result.Goal{Within: new(0.05)}, "they put a at +25"},
		{"at least", [2]int{360, 360}, [2]int{200, 200}, nil, &result.Goal{AtLeast: new(0.8)}, "the goal is 80%"},
		{"strict on both", [2]int{200, 200}, [2]int{300, 300}, margin, &result.Goal{Within: new(0.05)}, ""},
		{"the same way", [2]int{300, 200}, [2]int{360, 300}, margin, &result.Goal{Within: new(0.05)}, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			in := inputOf(trialsOf("a", 2, passing(c.checks[0], 400)), trialsOf("b", 1, passing(c.checks[1], 400)))
			in.Gates = c.gates
			in.Goal = c.goal
			people := map[string]string{"a": passing(c.people[0], 400), "b": passing(c.people[1], 400)}
			e := labelledReport(t, in, people)
			mentions(t, c.want, e.Warnings...)
			equal(t, "no warning", len(e.Warnings) == 0, c.want == "")
			few := labelledReport(t, in, map[string]string{"a": "P F", "b": "F P"})
			equal(t, "warnings from two labels each", strings.Join(few.Warnings, ""), "")
		})
	}
}

// coverage counts the draws in which people's figures are within the intervals.
type coverage struct{ draws, rates, differences float64 }

func (c *coverage) add(t *testing.T, set *trial.Set, rate, difference float64, variant int) {
	t.Helper()
	study, err := newStudy(set, Query{})
	if err != nil {
		t.Fatal(err)
	}
	l := study.newLabelling()
	holds := func(e result.Estimate, truth float64) float64 {
		if e.Low.Float() <= truth && truth <= e.High.Float() {
			return 1
		}
		return 0
	}
	c.draws++
	c.rates += holds(l.of[study.series[variant]].passRate(study.scope), rate)
	c.differences += holds(l.gap(match{study.series[variant], study.series[0]}).bounds(0.025), difference)
}

func (c *coverage) check(t *testing.T, what string) {
	t.Helper()
	t.Logf("%s: rates covered in %.1f%%, differences in %.1f%%", what, 100*c.rates/c.draws, 100*c.differences/c.draws)
	equal(t, what+" is covered", min(c.rates, c.differences) >= 0.93*c.draws, true)
}

func TestLabelIntervalsHoldWhereVerdictsMoveTogether(t *testing.T) {
	// People pass 70% of sources whole. The check misses a fifth of a's sources, and passes a third of b's bad ones.
	for _, shape := range []struct{ sources, questions, repetitions int }{{30, 1, 10}, {20, 8, 1}} {
		var covered coverage
		random := rand.New(rand.NewPCG(1, 2))
		for range 300 {
			draft := trial.Set{Labelled: trial.Labelled{Passes: map[trial.Cell]bool{}}}
			for source := range shape.sources {
				for v, name := range []string{"a", "b"} {
					good := random.Float64() < 0.7
					outcome := result.Fail
					if luck := random.Float64(); good && (v == 1 || luck > 0.2) || !good && v == 1 && luck < 0.33 {
						outcome = result.Pass
					}
					for i := range shape.questions * shape.repetitions {
						if random.Float64() < 0.3 {
							draft.Labelled.Passes[trial.Cell(len(draft.Trials))] = good
						}
						draft.Trials = append(draft.Trials, result.Trial{
							Variant: name, Question: fmt.Sprint(source, "/", i/shape.repetitions),
							Repetition: i%shape.repetitions + 1, Outcome: outcome,
						})
					}
				}
				for range shape.questions {
					draft.Groups = append(draft.Groups, fmt.Sprint(source))
				}
			}
			set, err := trial.NewSet(draft)
			if err != nil {
				t.Fatal(err)
			}
			covered.add(t, set, 0.7, 0, 1)
		}
		covered.check(t, fmt.Sprintf("%+v", shape))
	}
}

func TestLabelsOnEVOUNA(t *testing.T) {
	dir := filepath.Join(os.Getenv("SWEEP_TEST_DATA"), "evouna-nq")
	if _, err := os.Stat(dir); err != nil {
		t.Skip("the published results are not in $SWEEP_TEST_DATA")
	}
	set, err := trialfile.Read(filepath.Join(dir, "trials.csv"))
	if err != nil {
		t.Fatal(err)
	}
	file, err := labelfile.Read(filepath.Join(dir, "labels.csv"), labelfile.Source{Set: set})
	if err != nil {
		t.Fatal(err)
	}
	all := file.Labelled()
	set.Labelled = all
	people := []float64{0.6893, 0.6549, 0.7297, 0.7883, 0.7993}
	for _, baseline := range []string{"fid", "gpt4"} {
		e, err := Report(set, Query{Baseline: baseline})
		if err != nil {
			t.Fatal(err)
		}
		for v, rate := range people {
			near(t, e.Variants[v].Name, e.Variants[v].Labelled.PassRate.Mean, rate, 5e-5)
		}
		mentions(t, "The checks and people disagree about fid and chatgpt", e.Warnings[0])
		equal(t, "other pairs", strings.Contains(e.Warnings[0], "also"), false)
	}

	covered := make([]coverage, len(people))
	var total coverage
	random := rand.New(rand.NewPCG(3, 4))
	for range 50 * *effort {
		set.Labelled = trial.Labelled{Passes: map[trial.Cell]bool{}}
		for v := range set.Variants {
			for _, i := range random.Perm(len(set.Questions))[:100] {
				cell := set.Variants[v].Cells()[i]
				set.Labelled.Passes[cell] = all.Passes[cell]
			}
		}
		for v, rate := range people {
			covered[v].add(t, set, rate, rate-people[0], v)
			if v > 0 {
				total.add(t, set, rate, rate-people[0], v)
			}
		}
	}
	total.check(t, "all but the baseline")
	for v := range covered {
		if covered[v].draws >= 500 {
			covered[v].check(t, set.Variants[v].Name)
		}
	}
}
