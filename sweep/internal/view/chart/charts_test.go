package chart

import (
	"errors"
	"flag"
	"fmt"
	"html"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sweep/sweep/plots"
	"github.com/sweep/sweep/sweep/internal/analysis"
	"github.com/sweep/sweep/sweep/internal/archive/trialfile"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

var gallery = flag.String("gallery", "", "a folder to draw the charts into, to look at")

func sourceOf(t *testing.T, in trial.Set) Source {
	t.Helper()
	set := mustSet(t, in)
	report, err := analysis.Report(set, analysis.Query{})
	if err != nil {
		t.Fatal(err)
	}
	return Source{Report: &report, Set: set}
}

// matrix has four variants. Each costs more, passes more and takes less time than the one before.
func matrix() trial.Set {
	within := 0.15
	in := trial.Set{Name: "cheaper", Simulated: true, Goal: &result.Goal{Within: &within},
		Axes: []result.Axis{{Name: "model", Levels: []string{"small", "large"}}, {Name: "steps", Levels: []string{"2", "8"}}}}
	for v, levels := range [][]string{{"small", "2"}, {"small", "8"}, {"large", "2"}, {"large", "8"}} {
		name := "model=" + levels[0] + ",steps=" + levels[1]
		in.Variants = append(in.Variants, trial.Series{Name: name, Labels: levels, ToolTokens: map[string]int{"files/read": 100, "files/write": 300}})
		for q := range 20 {
			cost := float64(v+1) * 0.01
			trial := result.Trial{Variant: name, Question: fmt.Sprint("q", q), Repetition: 1, Outcome: result.Fail,
				InputCostUSD: result.Known(cost / 2), CacheCostUSD: result.Known(0), JudgeCostUSD: result.Known(0.003),
				Tools: []result.ToolCalls{{Tool: "files/read", Calls: 2}}}
			trial.CostUSD, trial.TokenCostUSD, trial.ToolCostUSD = result.Known(cost), result.Known(cost), result.Known(0)
			trial.DurationMS, trial.ToolCalls = result.Known(float64(900-100*v+q)), result.Known(2)
			if q < 12+2*v {
				trial.Outcome = result.Pass
			}
			in.Trials = append(in.Trials, trial)
		}
	}
	return in
}

func svgText(t *testing.T, name string, source Source, options Options) string {
	t.Helper()
	var svg strings.Builder
	if err := Write(&svg, name, "svg", source, options); err != nil {
		t.Fatal(err)
	}
	if *gallery != "" {
		for _, format := range []string{"png", "pdf"} {
			file, err := os.Create(filepath.Join(*gallery, t.Name()+"-"+name+"."+format))
			if err != nil {
				t.Fatal(err)
			}
			if err := errors.Join(Write(file, name, format, source, options), file.Close()); err != nil {
				t.Fatal(err)
			}
		}
	}
	return html.UnescapeString(svg.String())
}

func wantAll(t *testing.T, name, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%s lacks %q", name, want)
		}
	}
}

func TestEveryChartShowsTheReportsFigures(t *testing.T) {
	source := sourceOf(t, matrix())
	point := func(run string, day int, rate float64) result.Point {
		return result.Point{Run: run, Time: time.Date(2027, 1, day, 0, 0, 0, 0, time.UTC), Trials: 80, PassRate: result.Estimate{Mean: result.Known(rate)}}
	}
	source.History = &result.History{Experiment: "cheaper", Simulated: true, Variants: []result.Trend{
		{Name: "a", Points: []result.Point{point("monday", 4, 0.5), point("friday", 8, 0.75)}},
	}}
	searched := *source.Report
	searched.Holdout = &result.Holdout{Chosen: "new", Quality: result.Estimate{Mean: result.Known(0.7)}}
	searched.Optimization = &result.Optimization{
		SearchUSD: result.Known(2), TestUSD: result.Known(1),
		Leaders:  []result.Leader{{Variant: "old", SpentUSD: result.Known(0), Quality: result.Known(0.5)}},
		Rewrites: []result.Rewrite{{Variant: "new", SpentUSD: result.Known(1), Quality: result.Known(0.8)}, {Refused: "empty"}},
	}
	wanted := map[string][]string{
		"optimization": {"old\n50%", "new\n80%", "held out: new\n70%", ">$3<"},
		"pareto":       {"leader: 80% at $0.03", "baseline: 60% at $0.01", ">large · steps=2<"},
		"differences":  {"large · steps=8\n+30 pts"},
		"interactions": {"cheaper: steps by model", "The effect of steps is not shown to depend on model."},
		"effects":      {"model, against small", "large\n+20 pts"},
		"questions":    {"large · steps=8\nq19: 0%", "small · steps=2\nq0: 100%"},
		"cost":         {"small · steps=8\nfresh input: $0.01 (50%)", "judge: $0.003", "$0.02 + $0.003"},
		"durations":    {"median 910 ms, p90 917 ms", "20 values from 900 ms to 919 ms"},
		"costs":        {"median $0.04"},
		"tools":        {"files/read: 2 "},
		"catalogue":    {"tools never called: 300 (75%)"},
		"trend":        {"monday: 50%", "friday: 75%"},
	}
	for _, name := range Names() {
		if len(wanted[name]) == 0 {
			t.Errorf("nothing is expected of %s", name)
		}
		source := source
		if name == "optimization" {
			source.Report = &searched
		}
		wantAll(t, name, svgText(t, name, source, Options{}), append(wanted[name], ">simulated<", "80 trials")...)
	}
}

func TestFrontOnOtherMeasurements(t *testing.T) {
	source := sourceOf(t, matrix())
	for options, want := range map[Options][]bool{
		{}:                                {true, true, true, true},
		{X: "duration_ms"}:                {false, false, false, true},
		{X: "tool_calls", Y: "cost_usd"}:  {true, false, false, false},
		{X: "duration_ms", Y: "cost_usd"}: {true, true, true, true},
	} {
		chart, err := pareto(source, options)
		if err != nil {
			t.Fatal(err)
		}
		var got []bool
		for _, p := range chart.(plots.Pareto).Points {
			got = append(got, p.Front)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%+v: front %v, want %v", options, got, want)
		}
	}
}

func TestUnknownCostsAndErrorsAreSaid(t *testing.T) {
	in := matrix()
	for i := range in.Trials {
		in.Trials[i].CostUSD = result.Number{}
	}
	in.Trials[0].Outcome = result.Error
	source := sourceOf(t, in)
	wantAll(t, "pareto", svgText(t, "pareto", source, Options{}),
		"pass rate against duration", "cost is unknown or zero", "1 trial in error", "small · steps=2 (partial)")
	wantAll(t, "pareto", svgText(t, "pareto", source, Options{X: "cost_usd"}), "Cost per trial, USD: unknown")
	for _, name := range []string{"cost", "costs", "trend"} {
		if err := Write(io.Discard, name, "svg", source, Options{}); !errors.Is(err, ErrNothingToDraw) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestEmptySourceHasNothingToDraw(t *testing.T) {
	for _, name := range Names() {
		if err := Write(io.Discard, name, "png", Source{}, Options{}); !errors.Is(err, ErrNothingToDraw) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestMistakesNameTheCure(t *testing.T) {
	source := sourceOf(t, matrix())
	for want, err := range map[string]error{
		"use one of pareto, differences": Write(io.Discard, "pie", "png", source, Options{}),
		"use png, svg or pdf":            Write(io.Discard, "pareto", "gif", source, Options{}),
		"use one of pass_rate, score":    Write(io.Discard, "pareto", "png", source, Options{X: "price"}),
		"are for pareto":                 Write(io.Discard, "cost", "png", source, Options{X: "score"}),
		"score or cost_usd":              Write(io.Discard, "trend", "png", source, Options{Y: "iterations"}),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestEveryMeasurementCanBeAnAxis(t *testing.T) {
	for _, name := range result.MeasurementNames() {
		if _, err := measurementNamed(&result.Experiment{}, name); err != nil {
			t.Error(err)
		}
	}
}

func TestHumanEval(t *testing.T) {
	var path = filepath.Join(os.Getenv("SWEEP_TEST_DATA"), "humaneval-agents/trials.csv")
	if _, err := os.Stat(path); err != nil {
		t.Skipf("the published trials are not in $SWEEP_TEST_DATA: %v", err)
	}
	in, err := trialfile.Read(path)
	if err != nil {
		t.Fatal(err)
	}
	within := 0.02
	in.Name, in.Goal = "HumanEval", &result.Goal{Within: &within}
	source := sourceOf(t, *in)
	text := svgText(t, "pareto", source, Options{})
	wantAll(t, "pareto", text, "(log scale)", "leader: 93.2% at $0.0149")
	for _, v := range source.Report.Variants {
		wantAll(t, "pareto", text, ">"+v.Name+"</text>")
	}
	for _, name := range []string{"differences", "questions", "cost", "durations", "costs"} {
		wantAll(t, name, svgText(t, name, source, Options{}), "13,120 trials of 16 variants on 164 questions")
	}
}

func mustSet(t testing.TB, draft trial.Set) *trial.Set {
	t.Helper()
	set, err := trial.NewSet(draft)
	if err != nil {
		t.Fatal(err)
	}
	return set
}
