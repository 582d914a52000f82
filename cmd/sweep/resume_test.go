package main

import (
	"fmt"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/loop/testdata/fakeapi"
	"github.com/sweep/sweep/loop/testdata/mcpservers"
)

// A gate answers so many requests, and holds the rest until it is opened.
type gate struct {
	left, held atomic.Int32
	respond    func(fakeapi.Request) fakeapi.Reply
}

func newGate(answers int32, respond func(fakeapi.Request) fakeapi.Reply) *gate {
	g := &gate{respond: respond}
	g.left.Store(answers)
	return g
}

func (g *gate) serve(r fakeapi.Request) fakeapi.Reply {
	if g.left.Add(-1) < 0 {
		g.held.Add(1)
		return hang(r)
	}
	return g.respond(r)
}

func (g *gate) open() { g.left.Store(1 << 30) }

func (g *gate) waitUntilItHolds(t *testing.T, requests int32) {
	t.Helper()
	eventually(t, "requests are in flight", func() bool { return g.held.Load() >= requests })
}

func TestAfterAKillOnlyTheTrialsInFlightRunAgain(t *testing.T) {
	t.Parallel()
	g := newGate(6, yes)
	fake := fakeapi.New(t, "openai", g.serve)
	p := newProject(t, model("m", "openai", fake)+suite(10, "")+experiment("", ""))
	first := p.start("apply", "--yes", "--concurrency", "2")
	g.waitUntilItHolds(t, 2)

	p.run(1, "apply", "--yes").says("in use by an apply of e", fmt.Sprint("process ", first.Process.Pid))
	equal(t, "passed, as read during the apply", p.report(4).Variants[0].Passed, 6)
	equal(t, "rows exported during the apply", len(p.records()), 6)
	p.run(0, "show").says("yes")
	p.wantPlan(4, 0, "not yet run")

	first.kill()
	p.run(4, "report").says("partial", "cut short")
	g.open()
	report := p.apply(0)
	equal(t, "passed", report.Variants[0].Passed, 10)
	equal(t, "requests", len(fake.Requests()), 12)
	near(t, "spend in all", report.Spend.AgentUSD, 10*costOfYes)
	near(t, "spend of this run", report.Spend.ThisRun.AgentUSD, 4*costOfYes)
}

func TestAnInterruptKeepsTheReplyInFlight(t *testing.T) {
	t.Parallel()
	var requests atomic.Int32
	release := make(chan struct{})
	fake := fakeapi.New(t, "openai", func(r fakeapi.Request) fakeapi.Reply {
		if requests.Add(1) == 3 {
			<-release
		}
		return yes(r)
	})
	p := newProject(t, model("m", "openai", fake)+suite(4, "")+experiment("", ""))
	first := p.start("apply", "--yes", "--json", "--concurrency", "1")
	eventually(t, "the third request is in flight", func() bool { return requests.Load() == 3 })
	p.check(first.Process.Signal(os.Interrupt))
	eventually(t, "it is stopping", func() bool { return strings.Contains(first.stderr.String(), "Stopping") })
	close(release)
	equal(t, "passed before the interrupt", first.ends(130).experiment().Variants[0].Passed, 3)
	before := p.records()

	report := p.apply(0)
	equal(t, "requests", requests.Load(), 4)
	equal(t, "tokens of this run", report.Spend.ThisRun.InputTokens.Float()+report.Spend.ThisRun.OutputTokens.Float(), 100)
	tokens, kept := 0.0, 0
	for _, record := range p.records() {
		tokens += record.InputTokens.Float() + record.OutputTokens.Float()
		for _, earlier := range before {
			if earlier.Question == record.Question && earlier.DurationMS == record.DurationMS {
				kept++
			}
		}
	}
	equal(t, "tokens in all", tokens, 400)
	equal(t, "trials that kept their duration", kept, 3)
}

func TestASecondInterruptCutsRequestsOff(t *testing.T) {
	t.Parallel()
	g := newGate(1, yes)
	p := newProject(t, model("m", "openai", fakeapi.New(t, "openai", g.serve))+suite(3, "")+experiment("", ""))
	first := p.start("apply", "--yes", "--concurrency", "1")
	g.waitUntilItHolds(t, 1)
	p.check(first.Process.Signal(os.Interrupt))
	eventually(t, "it is stopping", func() bool { return strings.Contains(first.stderr.String(), "Stopping") })
	p.check(first.Process.Signal(os.Interrupt))
	first.ends(130)
	p.wantPlan(2, 0, "not yet run")
}

func TestAKilledTrialCarriesOnWithoutPayingAgain(t *testing.T) {
	t.Parallel()
	for isolation, want := range map[string]struct {
		requests int
		lost     float64
	}{"shared": {3, 0}, "trial": {4, costOfYes}} {
		g := newGate(1, calling("bump", "{}"))
		fake := fakeapi.New(t, "anthropic", g.serve)
		p := newProject(t, model("m", "anthropic", fake)+server("c", "counter", fmt.Sprintf("isolation = %q", isolation))+
			suite(1, "")+experiment("servers = [server.c]", ""))
		first := p.start("apply", "--yes")
		g.waitUntilItHolds(t, 1)
		first.kill()
		g.open()
		p.wantPlan(1, 0, "interrupted")
		report := p.apply(0)
		equal(t, isolation+" requests", len(fake.Requests()), want.requests)
		near(t, isolation+" cost", report.Variants[0].Metrics["cost_usd"].Mean, 2*costOfYes)
		near(t, isolation+" lost", report.Spend.LostUSD, want.lost)
		equal(t, isolation+" answer", p.records()[0].Answer, "yes 1")
	}
}

func TestARemoteTaskOutlivesCompactionAndAKill(t *testing.T) {
	t.Parallel()
	tasks := mcpservers.NewTasks()
	remote := httptest.NewServer(tasks)
	defer remote.Close()
	var turns, summaries atomic.Int32
	fake := fakeapi.New(t, "openai", func(r fakeapi.Request) fakeapi.Reply {
		reply := fakeapi.Reply{Usage: fakeapi.Usage{Input: 1000, Output: 10}}
		if len(r.Tools) == 0 {
			summaries.Add(1)
			reply.Text = "The story so far."
			return reply
		}
		switch turns.Add(1) {
		case 1, 2:
			reply.Calls = []fakeapi.Call{{Name: "echo", Arguments: `{"text":"` + strings.Repeat("filler ", 300) + `"}`}}
		case 3:
			reply.Calls = []fakeapi.Call{{Name: "work"}}
		default:
			reply.Text = "yes " + r.Last().Results[0].Text
		}
		return reply
	})
	p := newProject(t, model("m", "openai", fake)+fmt.Sprintf("server \"r\" { url = %q }\n", remote.URL)+suite(1, "")+
		experiment("servers = [server.r]\ncontext = \"compact\"\ncontext_limit = 500\ncontext_keep = 1", ""))
	first := p.start("apply", "--yes")
	id := <-tasks.Started
	eventually(t, "the task is being polled", func() bool { return tasks.Task(id).Polls > 0 })
	first.kill()
	equal(t, "compacted before the kill", summaries.Load() > 0, true)

	tasks.Finish(id, "the task's result")
	p.apply(0)
	record := p.records()[0]
	equal(t, "answer", record.Answer, "yes the task's result")
	equal(t, "tasks started", tasks.Count(), 1)
	equal(t, "turns", turns.Load(), 4)
	near(t, "input tokens", record.InputTokens, float64(1000*len(fake.Requests())))
	near(t, "iterations", record.Iterations, 4)
}

func TestAnAnswerIsKeptWhileItsJudgeIsAsked(t *testing.T) {
	t.Parallel()
	agent := fakeapi.New(t, "openai", yes)
	g := newGate(0, func(fakeapi.Request) fakeapi.Reply { return verdict("PASS") })
	p := newProject(t, model("m", "openai", agent)+model("j", "openai", fakeapi.New(t, "openai", g.serve))+suite(1, judged)+experiment("", ""))
	first := p.start("apply", "--yes")
	g.waitUntilItHolds(t, 1)
	first.kill()
	g.open()
	p.wantPlan(0, 1, "to grade")
	equal(t, "passed", p.apply(0).Variants[0].Passed, 1)
	equal(t, "requests to the agent", len(agent.Requests()), 1)
}

func TestATrialInErrorKeepsItsPaidTurns(t *testing.T) {
	t.Parallel()
	var down atomic.Bool
	down.Store(true)
	fake := fakeapi.New(t, "openai", func(r fakeapi.Request) fakeapi.Reply {
		if len(r.Last().Results) > 0 && down.Load() {
			return unavailable()
		}
		return calling("bump", "{}")(r)
	})
	p := newProject(t, model("m", "openai", fake)+server("c", "counter", "")+suite(1, "")+experiment("servers = [server.c]", ""))
	equal(t, "errors", p.apply(4).Variants[0].Errors, 1)
	down.Store(false)
	report := p.apply(0)
	near(t, "this run", report.Spend.ThisRun.AgentUSD, costOfYes)
	near(t, "in all", report.Spend.AgentUSD, 2*costOfYes)
	equal(t, "stop reason", p.records()[0].StopReason, loop.StopAnswered)
}
