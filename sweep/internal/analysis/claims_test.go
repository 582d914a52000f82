package analysis

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

func avoids(t *testing.T, unwanted, text string) {
	t.Helper()
	if strings.Contains(text, unwanted) {
		t.Errorf("%q is in %q", unwanted, text)
	}
}

func TestAnEvenDropIsShownOnTheseQuestionsOnly(t *testing.T) {
	e := mustReport(t, inputOf(trialsOf("A", 1, times(10, "PPPPPPPPPP")), trialsOf("B", 1, times(10, "PPPPPPPFFF"))))
	d := e.Comparisons[0].PassRate
	equal(t, "verdicts", [3]result.Verdict{d.Verdict, d.OnQuestions.Verdict, d.OnSuite.Verdict},
		[3]result.Verdict{result.Inconclusive, result.Inconclusive, result.Worse})
	mentions(t, "B answers worse than A on these 10 questions (-30 points, -40 to -20; that is too few to say so of others)", e.Summary)
}

// scoredAt gives trials that all pass one score.
func scoredAt(variant string, cost, score float64) []result.Trial {
	trials := trialsOf(variant, cost, times(100, "P"))
	for i := range trials {
		trials[i].Score = result.Known(score)
		trials[i].CheckScore = result.Known(1 - score)
	}
	return trials
}

func TestQualityDecidesGoalsGatesAndTheFront(t *testing.T) {
	for quality, want := range map[trial.Quality]string{
		"": "poor pass false", "score": "good fail true", "check.terse": "poor pass false",
	} {
		set := input{
			Trials: slices.Concat(scoredAt("good", 2, 0.97), scoredAt("poor", 1, 0.57)),
			Goal:   &result.Goal{Within: new(0.05)}, Gates: []result.Gate{{Name: "g", Margin: new(0.05)}},
		}.mustSet(t)
		set.Quality, set.ScoredCheck = quality, "terse"
		e, err := Report(set, Query{})
		if err != nil {
			t.Fatal(err)
		}
		equal(t, string(quality), fmt.Sprint(e.Winner, " ", e.Gates[0].Verdict, " ", e.Variants[0].Pareto), want)
		c := e.Comparisons[0]
		near(t, "pass rate", c.PassRate.Difference.Mean, 0, 0)
		near(t, "score", c.Score.Difference.Mean, -0.4, 1e-9)
		avoids(t, "as well", c.Summary)
		switch quality {
		case "":
			mentions(t, "its score is worse (-40 points", c.Summary)
			mentions(t, "poor scores worse than good", e.Warnings...)
			mentions(t, "would fail it on its score", e.Warnings...)
		case "check.terse":
			near(t, "check", c.Check.Difference.Mean, 0.4, 1e-9)
			near(t, "metric", e.Variants[1].Metrics[e.Quality].Mean, 0.43, 1e-9)
		}
	}
}

func TestAQualityThatTrialsLackIsRefused(t *testing.T) {
	for quality, want := range map[trial.Quality]string{"score": "it is unknown", "check.x": "needs a column", "speed": "no measure"} {
		set := inputOf(trialsOf("a", 1, "P F")).mustSet(t)
		set.Quality = quality
		_, err := Report(set, Query{})
		mentions(t, want, fmt.Sprint(err))
	}
}

func TestTheWinnersSentenceClaimsOnlyWhatIsShown(t *testing.T) {
	within, floor := &result.Goal{Within: new(0.05)}, &result.Goal{AtLeast: new(0.9)}
	for _, c := range []struct {
		dear, cheap string
		goal        *result.Goal
		gates       []result.Gate
		want        string
	}{
		{times(200, "P"), times(200, "P"), within, nil, "Winner: cheap wins: it is shown to be within 5 points of the best."},
		{times(20, "P"), times(20, "P"), within, nil, "Leader: cheap leads, but it may be up to 14 points behind the best."},
		{times(200, "P"), times(200, "P"), floor, nil, "Winner: cheap wins: it is shown to pass at least 90%."},
		{times(20, "P"), times(20, "P"), floor, nil, "Leader: cheap leads, but its pass rate may be as low as 83%."},
		{times(20, "F"), times(20, "F"), within, nil, "Leader, but passes nothing: cheap passes nothing, so it is not fit to ship"},
		{times(200, "P"), times(199, "P") + "F", within, []result.Gate{{Name: "g", MaxBroken: new(0)}}, `Leader, but fails a gate: cheap leads, but it fails gate "g"`},
		{"P", "P", within, nil, "Leader: cheap leads, but there are too few questions"},
	} {
		in := inputOf(trialsOf("dear", 2, c.dear), trialsOf("cheap", 1, c.cheap))
		in.Goal, in.Gates = c.goal, c.gates
		e := mustReport(t, in)
		equal(t, "winner", e.Winner, "cheap")
		mentions(t, c.want, e.Goal.Title+": "+e.Summary)
		avoids(t, "of the time", e.Summary)
	}
}

func TestTheBetsCheckValues(t *testing.T) {
	var b bet
	for _, x := range []float64{1, 0, 1, 1, 0, -1, 1, 1, 0, 1} {
		b.add(x, 1)
	}
	near(t, "evidence", result.Known(b.now), 3.8812, 5e-5)

	stopsAt := func(before, after string, gates ...result.Gate) int {
		for _, ran := range []int{11, 12, 149, 150, 200} {
			in := input{Variants: []trial.Series{{Name: "a"}, {Name: "b"}}, Questions: questionIDs(200), Repetitions: 1, Gates: gates}
			for _, unit := range in.mustSet(t).ShuffledUnits()[:ran] {
				skipped := times(unit[0], "-")
				in.Trials = slices.Concat(in.Trials, trialsOf("a", 1, skipped+before), trialsOf("b", 1, skipped+after))
			}
			set := in.mustSet(t)
			if set.StopEarly = true; Decided(set) {
				e, _ := Report(set, Query{})
				equal(t, "stopped, complete, and exit code", fmt.Sprint(e.StoppedEarly, e.Complete, ExitCode(e)), "true true 0")
				mentions(t, "stopped early", e.Summary)
				return ran
			}
		}
		return 0
	}
	equal(t, "straight wins", stopsAt("F", "P"), 12)
	equal(t, "ties at a margin", stopsAt("P", "P", result.Gate{Name: "g", Margin: new(0.05)}), 150)
	equal(t, "errors count against a claim", stopsAt("E", "P"), 0)
}

func TestTheRegressionsCheckValues(t *testing.T) {
	design := mat.NewDense(6, 4, []float64{1, 0, 0, 0, 1, 0, 0, 1, 1, 1, 0, 0, 1, 1, 0, 1, 1, 0, 1, 0, 1, 0, 1, 1})
	values := mat.NewDense(6, 4, []float64{1, 1, 0, 0, 1, 1, 1, 0, 1, 0, 0, 0, 1, 1, 1, 1, 0, 0, 0, 0, 1, 0, 0, 0})
	f := newRegression(design).fit(values)
	second, first := f.coefficient(3, 1.0/16), f.coefficient(1, 1.0/16)
	for what, c := range map[string][2]float64{
		"second axis": {second.mean, 0.4167}, "its half width": {second.halfWidth(), 0.5186},
		"first axis": {first.mean, 0}, "its own": {first.halfWidth(), 0.8056}, "freedom": {first.freedom / 10, 0.6785},
	} {
		near(t, what, result.Known(c[0]), c[1], 5e-5)
	}
}

func TestLevelsThatASampleCannotTellApartAreNamed(t *testing.T) {
	var trials [][]result.Trial
	for _, name := range []string{"a=0,b=0,c=0,d=0", "a=1,b=0,c=0,d=0", "a=2,b=0,c=0,d=0", "a=0,b=1,c=1,d=0", "a=1,b=1,c=1,d=1", "a=2,b=1,c=1,d=1", "a=0,b=0,c=0,d=1"} {
		trials = append(trials, trialsOf(name, 1, "P F P P"))
	}
	e := mustReport(t, inputOf(trials...))
	var estimated []string
	for _, effect := range e.Effects {
		estimated = append(estimated, effect.Axis+"="+effect.Level)
	}
	equal(t, "estimated", fmt.Sprint(estimated), "[a=1 a=2 d=1]")
	mentions(t, "No effect is given for b=1 or c=1", e.Notes...)
}

func TestAnInteractionIsFoundAndAdditiveAxesHaveNone(t *testing.T) {
	for last, want := range map[string]result.Verdict{"F F F F": result.Interacts, "P P P F": result.Inconclusive} {
		e := mustReport(t, inputOf(
			trialsOf("m=a,p=x", 1, times(10, "P F F F")), trialsOf("m=a,p=y", 1, times(10, "P P F F")),
			trialsOf("m=b,p=x", 1, times(10, "P F P F")), trialsOf("m=b,p=y", 1, times(10, last))))
		in := e.Interactions[0]
		equal(t, "verdict", in.Verdict, want)
		near(t, "a cell", in.Means[0][1].Mean, 0.5, 1e-9)
		if want == result.Interacts {
			equal(t, "sentence", in.Summary, "The effect of p depends on m: going from x to y gives +25 points with m=a, and -50 with m=b.")
		}
	}
}

func TestAGroupIsOneUnitAndEachQuestionCountsEqually(t *testing.T) {
	set := inputOf(trialsOf("a", 1, times(30, "F")+times(10, "P")), trialsOf("b", 1, times(40, "P"))).mustSet(t)
	set.Groups = slices.Concat(slices.Repeat([]string{"manual"}, 30), slices.Repeat([]string{"faq"}, 9), []string{""})
	e, err := Report(set, Query{})
	if err != nil {
		t.Fatal(err)
	}
	d := e.Comparisons[0].PassRate
	near(t, "difference", d.Difference.Mean, 0.75, 1e-9)
	equal(t, "groups and verdicts", fmt.Sprint(e.Groups, " ", d.Verdict, " ", d.OnSuite.Verdict), "3 inconclusive better")
	if !math.IsNaN(e.Variants[0].ParetoFrequency.Float()) {
		t.Error("three groups were resampled")
	}
}
