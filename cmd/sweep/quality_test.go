package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sweep/sweep/loop/testdata/fakeapi"
	"github.com/sweep/sweep/sweep/result"
)

// obeys answers with its system prompt, and a longer one costs more.
func obeys(r fakeapi.Request) fakeapi.Reply {
	return fakeapi.Reply{Text: r.System, Usage: fakeapi.Usage{Input: 10 * len(r.System), Output: 20}}
}

const oldAndNew = `
  matrix {
    baseline = "system=old"
    system   = { old = "yes please", new = %q }
  }
`

func TestQualityReachesGoalsRacesExportsAndCharts(t *testing.T) {
	t.Parallel()
	agent := fakeapi.New(t, "openai", obeys)
	checks := `check "contains" {` + "\nname = \"polite\"\nvalue = \"please\"\n}\n" + `check "contains" { value = "never" }`
	questions := strings.ReplaceAll(suite(80, checks), `{ prompt = "q1" }`, "{\nprompt = \"q1\"\ngroup = \"first\"\n}")
	p := newProject(t, model("m", "openai", agent)+questions+
		experiment("", fmt.Sprintf(oldAndNew, "yes")+"quality = \"check.polite\"\ngoal {\nwithin = 0.05\nrace = true\n}"))
	raced := p.apply(0)
	equal(t, "quality and winner", raced.Quality+" "+string(raced.Winner), "check.polite system=old")
	equal(t, "the loser", raced.Variants[1].Status, result.StatusDropped)

	p.edit("race = true", "")
	report := p.apply(0)
	near(t, "the check's difference", report.Comparisons[0].Check.Difference.Mean, -1)
	equal(t, "winner by pass rate", p.report(0, "--quality", "pass_rate").Goal.Title, "Leader, but passes nothing")
	near(t, "score", p.report(0, "--quality", "score").Comparisons[0].Score.Difference.Mean, -1.0/3)
	p.run(0, "report").says("polite", "score", "is shown to be within 5 points")
	p.run(0, "report", "--out", "chart.svg")
	equal(t, "the chart's axis", strings.Contains(p.read("chart.svg"), "Polite score"), true)

	back := p.report(0, "results/e/trials.csv", "--quality", "check.polite")
	equal(t, "read back", back.Comparisons[0].Check.Difference, report.Comparisons[0].Check.Difference)
	equal(t, "groups", back.Groups, 80)
	p.run(1, "report", "--quality", "check.rude").says("no check of that name")
	p.edit("check.polite", "check.rude")
	p.run(1, "validate").says(`no check named "rude"`)
}

func TestResultsMayGiveScoresAlone(t *testing.T) {
	t.Parallel()
	p := newProject(t, "")
	rows := "variant,question,score\n"
	for q := range 40 {
		rows += fmt.Sprintf("a,%d,0.97\nb,%[1]d,0.57\n", q)
	}
	p.write("scores.csv", rows+"b,40,\n")
	report := p.report(3, "scores.csv", "--margin", "0.05")
	equal(t, "quality and errors", fmt.Sprint(report.Quality, report.Variants[1].Errors), "score1")
	p.write("scores.csv", rows+"b,40,7\n")
	p.run(1, "report", "scores.csv").says("must run from 0 to 1")
}

func TestStopEarlyStopsPayingOnceDecided(t *testing.T) {
	t.Parallel()
	agent := fakeapi.New(t, "openai", obeys)
	p := newProject(t, model("m", "openai", agent)+suite(100, "")+
		experiment("", fmt.Sprintf(oldAndNew, "no")+"repetitions = 3\nstop_early = true\n"))
	report := p.apply(0)
	equal(t, "requests", len(agent.Requests()), 24)
	equal(t, "outcome", fmt.Sprint(report.StoppedEarly, " ", report.Comparisons[0].PassRate.Verdict), "true worse")
	p.wantPlan(0, 0, "")
	equal(t, "the stored report", p.report(0).Summary, report.Summary)
	p.run(0, "export", "--out", "trials.jsonl")
	for _, file := range []string{"results/e/trials.csv", "trials.jsonl"} {
		read := p.report(0, file)
		equal(t, "the summary of "+file, read.Summary, report.Summary)
		equal(t, "the p-value of "+file, read.Comparisons[0].PassRate.P, report.Comparisons[0].PassRate.P)
	}

	p.edit("stop_early = true", "stop_early = true\ngate \"g\" { margin = 0.05 }")
	equal(t, "the gate", p.apply(3).Gates[0].Verdict, result.GateFail)
	equal(t, "requests after the gate", len(agent.Requests()), 24)

	p.edit(`new = "no"`, `new = "yes"`)
	report = p.apply(0)
	equal(t, "an undecided run finishes", fmt.Sprint(report.StoppedEarly, report.Variants[1].Passed), "false 300")
}
