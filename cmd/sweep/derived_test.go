package main

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sweep/sweep/loop/testdata/fakeapi"
	"github.com/sweep/sweep/sweep/result"
)

const lookupServer = `
server "x" {
  tool "look" { expr = "'seen'" }
}
`

// plodding answers question qN after N-1 calls, and is its own judge.
func plodding(r fakeapi.Request) fakeapi.Reply {
	if len(r.Tools) == 0 {
		return verdict("pass")
	}
	reply := yes(r)
	if n, _ := strconv.Atoi(r.Messages[0].Text[1:]); len(r.Messages)/2 < n-1 {
		reply.Text = ""
		reply.Calls = []fakeapi.Call{{Name: "look"}}
	}
	return reply
}

// limited has six questions, which take 1 to 6 requests: 21 in all.
func limited(fake *fakeapi.Server, inSuite, inExperiment string) string {
	return model("m", "openai", fake) + model("j", "openai", fake) + lookupServer +
		suite(6, inSuite) + experiment("servers = [server.x]", inExperiment)
}

const threeLimits = "matrix { max_iterations = [2, 4, 10] }"

// outcomes describes each trial, but for its times.
func (p *project) outcomes() map[string]string {
	outcomes := map[string]string{}
	for _, r := range p.records() {
		r.DurationMS = result.Number{}
		outcomes[r.Variant+" "+r.Question] = fmt.Sprint(r.Outcome, r.StopReason, r.Measurements, r.JudgeCostUSD,
			r.Answer, r.Detail, r.Grades, len(r.Steps))
	}
	return outcomes
}

func TestDerivedTrialsEqualThoseRunOneByOne(t *testing.T) {
	t.Parallel()
	const limits = `matrix {
    max_iterations   = [2, 10]
    max_total_tokens = [250, 5000]
    max_cost         = [0.0012, 1]
  }`
	fake := fakeapi.New(t, "openai", plodding)
	p := newProject(t, limited(fake, judged, limits))
	planned := p.plan()
	equal(t, "planned", planned.Trials, result.TrialCounts{Total: 48, ToRun: 6, ToDerive: 42})
	equal(t, "the saving", planned.SavedUSD.Float() > planned.Forecast.CostUSD.Mean.Float(), true)
	e := p.apply(0)
	equal(t, "requests", len(fake.Requests()), 21+6)
	for _, spend := range []result.Spend{e.Spend, p.report(0, "results/e/trials.csv").Spend} {
		near(t, "the agent", spend.AgentUSD, 21*costOfYes)
		near(t, "the judge", spend.JudgeUSD, 6*costOfVerdict)
	}
	near(t, "charged", e.Spend.ChargedUSD, 21*costOfYes+6*costOfVerdict)
	equal(t, "the same run", p.apply(0).Run, e.Run)
	p.run(0, "show", "--variant", e.Variants[0].Name, "--question", "q5").says("Derived from")

	apart := newProject(t, limited(fakeapi.New(t, "openai", plodding), judged, limits))
	for _, v := range e.Variants {
		apart.apply(0, "--variant", v.Name)
	}
	equal(t, "all were run", apart.plan().Trials, result.TrialCounts{Total: 48, Stored: 48})
	apart.apply(0)
	got := p.outcomes()
	for name, want := range apart.outcomes() {
		equal(t, name, got[name], want)
	}
}

func TestDerivedTrialsFollowTheirStore(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", plodding)
	p := newProject(t, limited(fake, "", "matrix { max_iterations = [4, 10] }"))
	p.apply(0, "--variant", "max_iterations=10")
	p.edit("[4, 10]", "[2, 4, 10]")
	p.wantPlan(0, 0, "derived from max_iterations=10 12")
	p.apply(0)
	equal(t, "lower limits cost nothing", len(fake.Requests()), 21)

	p.edit(`check "contains"`, judged+"\n"+`check "contains"`)
	near(t, "a new judge reads each answer once", p.apply(0).Spend.JudgeUSD, 6*costOfVerdict)
	equal(t, "requests", len(fake.Requests()), 27)

	e := p.apply(0, "--retry", "question == 'q3'")
	equal(t, "a retry of all runs one", len(fake.Requests()), 27+4)
	near(t, "lost", e.Spend.LostUSD, 3*costOfYes+costOfVerdict)
	e = p.apply(0, "--retry", "question == 'q6' && stop_reason == 'max_iterations'")
	equal(t, "a retry of derived ones is not the same trial again", len(fake.Requests()), 31+4)
	near(t, "all that was charged is shown, once", e.Spend.ChargedUSD,
		e.Spend.AgentUSD.Float()+e.Spend.JudgeUSD.Float()+e.Spend.LostUSD.Float())

	before := p.outcomes()
	p.edit("[2, 4, 10]", "[2, 4]")
	p.edit(`question "q6" { prompt = "q6" }`, `question "q7" { prompt = "q7" }`)
	p.apply(0)
	p.run(0, "prune", "--keep", "1", "--yes")
	e = p.apply(0)
	equal(t, "requests", len(fake.Requests()), 35+4)
	near(t, "without their origins, the longest count", e.Spend.AgentUSD, (1+2+3+4+4+4)*costOfYes)
	after := p.outcomes()
	for _, name := range slices.Sorted(maps.Keys(after)) {
		if !strings.HasSuffix(name, "q7") {
			equal(t, name, after[name], before[name])
		}
	}
}

func TestDerivedTrialsSurviveAKill(t *testing.T) {
	t.Parallel()
	fake, reached, release := holdingAt(t, 9, plodding)
	p := newProject(t, limited(fake, "", threeLimits))
	run := p.start("apply", "--yes", "--concurrency", "1")
	reached()
	run.kill()
	release()
	e := p.apply(0)
	equal(t, "requests, with the one that was lost", len(fake.Requests()), 22)
	equal(t, "passed", fmt.Sprint(e.Variants[0].Passed, e.Variants[1].Passed, e.Variants[2].Passed), "2 4 6")
}

func TestTrialsAreDerivedFromThoseOfWorkers(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", plodding)
	f := newFleet(t, limited(fake, judged, threeLimits))
	apply := f.coordinate()
	worker := f.workOn(f.machine("KEY=" + fakeapi.Key))
	e := apply.ends(0).experiment()
	worker.kill()
	equal(t, "requests", len(fake.Requests()), 27)
	equal(t, "passed", fmt.Sprint(e.Variants[0].Passed, e.Variants[1].Passed, e.Variants[2].Passed), "2 4 6")
}

func TestLowerLimitsRunByThemselvesIfTheHighestStaysInError(t *testing.T) {
	t.Parallel()
	var mended atomic.Bool
	p := newProject(t, limited(fakeapi.New(t, "openai", func(r fakeapi.Request) fakeapi.Reply {
		if len(r.Messages) > 10 && !mended.Load() {
			return fakeapi.Reply{Status: 400}
		}
		return plodding(r)
	}), "", threeLimits))
	e := p.apply(4)
	equal(t, "trials and errors", fmt.Sprint(e.Variants[0].Trials, e.Variants[1].Trials, e.Variants[1].Errors, e.Variants[2].Errors), "6 6 0 1")
	equal(t, "trials run: the highest's six, and the last question at each lower limit", e.Spend.ThisRun.Trials, 6+2)
	mended.Store(true)
	p.wantPlan(1, 0, "earlier error")
	p.apply(0)
}

func TestProgressCountsTheErrorsOfLowerLimits(t *testing.T) {
	t.Parallel()
	p := newProject(t, limited(fakeapi.New(t, "openai", func(r fakeapi.Request) fakeapi.Reply {
		if r.Messages[0].Text == "q6" && len(r.Messages) > 4 { // the third request, which the lowest limit never makes
			return fakeapi.Reply{Status: 400}
		}
		return plodding(r)
	}), "", threeLimits))
	p.run(4, "apply", "--yes").says("8/8 done, 2 errors", "2 of 18 trials ended in error")
}

func TestNothingIsDerivedWhereACheckNeedsAnEndState(t *testing.T) {
	t.Parallel()
	p := newProject(t, limited(fakeapi.New(t, "openai", plodding), `check "command" { command = ["true"] }`, threeLimits))
	planned := p.plan()
	equal(t, "planned", planned.Trials, result.TrialCounts{Total: 18, ToRun: 18})
	wantWithin(t, "the notes", fmt.Sprint(planned.Notes), "needs an end state")
}

func TestARaceOfLimitsCostsNoMoreThanItsHighest(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", plodding)
	p := newProject(t, limited(fake, "", `repetitions = 12
  baseline = "max_iterations=2"
  goal {
    at_least = 0.6
    race     = true
  }
  `+threeLimits))
	e := p.apply(0)
	equal(t, "the winner", e.Winner, "max_iterations=4")
	equal(t, "requests", len(fake.Requests()) <= 12*21, true)
	near(t, "spend", e.Spend.AgentUSD, float64(len(fake.Requests()))*costOfYes)
	p.wantPlan(0, 0, "")
	equal(t, "the same run", p.apply(0).Run, e.Run)
}
