package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/sweep/sweep/loop/testdata/fakeapi"
)

// A biller is a provider that keeps its own ledger, and bills as much as it honestly could.
type biller struct {
	mu     sync.Mutex
	random *rand.Rand
	usd    float64
	worst  float64 // the most that one of its requests could have cost
}

func (b *biller) serve(r fakeapi.Request) fakeapi.Reply {
	b.mu.Lock()
	defer b.mu.Unlock()
	reply := calling("stock", "{}")(r)
	if len(r.Tools) == 0 {
		reply = verdict("PASS")
	}
	reply.Usage = fakeapi.Usage{Input: len(r.Body) / (2 + b.random.IntN(3)), Output: 1 + b.random.IntN(r.MaxOutputTokens)}
	if b.random.IntN(4) == 0 {
		reply.Usage.Output = r.MaxOutputTokens
	}
	if len(r.Last().Results) > 0 {
		b.usd += toolPrice
	}
	b.usd += float64(2*reply.Usage.Input+8*reply.Usage.Output) / 1e6
	b.worst = max(b.worst, float64(len(r.Body)+8*r.MaxOutputTokens)/1e6)
	return reply
}

const toolPrice = 0.0005

func TestTheProvidersLedgerNeverPassesTheBudget(t *testing.T) {
	t.Parallel()
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 1))
		outputCap := []int{50, 1000, 8192}[seed%3]
		checks := ""
		if outputCap == 8192 {
			checks = judged
		}
		requests := []float64{0.5, 7, 50, 50 + 100*random.Float64()}[seed%4]
		budget := requests * float64(2*300+8*outputCap) / 1e6
		b := &biller{random: random}
		fake := fakeapi.New(t, "openai", b.serve)
		p := newProject(t, model("m", "openai", fake)+model("j", "openai", fake)+strings.Replace(shop, `watch = ["data/**"]`, fmt.Sprintf("tool_prices = { stock = %v }", toolPrice), 1)+
			suite(100, checks)+experiment(fmt.Sprintf("servers = [server.shop]\nmax_output_tokens = %d", outputCap),
			fmt.Sprintf("repetitions = 3\nbudget = %f\nmatrix { model = [model.m, model.j] }", budget)))
		report := p.apply(4, "--concurrency", "64")
		p.apply(4, "--concurrency", "64") // the cap spans runs
		what := fmt.Sprintf("seed %d: $%f of $%f (%.0f worst cases)", seed, b.usd, budget, budget/b.worst)
		charged := p.plan().ChargedUSD.Float()
		equal(t, what+" is within the budget", max(b.usd, charged) <= budget+1e-6, true)
		if requests >= 50 {
			equal(t, what+" reaches 90%", b.usd >= 0.9*budget, true)
			first, second := report.Variants[0].Trials, report.Variants[1].Trials
			equal(t, fmt.Sprintf("%s: %d and %d trials are balanced", what, first, second), first > 0 && max(first-second, second-first) <= 3+first/4, true)
		}
		equal(t, what+" has errors", report.Variants[0].Errors+report.Variants[1].Errors, 0)
	}
}

func TestRaisingTheBudgetFinishesTheRun(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", calling("stock", "{}"))
	p := newProject(t, model("m", "openai", fake)+shop+suite(20, "")+experiment("servers = [server.shop]\nmax_output_tokens = 20", ""))
	p.run(4, "apply", "--yes", "--budget", "0.008").says("budget was reached", "partial")
	report := p.apply(0)
	equal(t, "requests", len(fake.Requests()), 40)
	near(t, "spend", report.Spend.AgentUSD, 40*costOfYes)
	p.edit("max_output_tokens = 20", "max_output_tokens = null")
	p.run(1, "plan", "--budget", "1").says("no worst case")
}

func TestASmallBudgetFinishesTrialsRatherThanBeginningMany(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", calling("stock", "{}"))
	p := newProject(t, model("m", "openai", fake)+shop+suite(40, "")+experiment("servers = [server.shop]\nmax_output_tokens = 20", "budget = 0.01"))
	finished, requests := p.apply(4, "--concurrency", "40").Variants[0].Passed, len(fake.Requests())
	equal(t, fmt.Sprintf("%d trials of two requests are most of %d", finished, requests), 2*finished >= requests*4/5, true)
}

func TestAKillCannotHideSpendFromTheBudget(t *testing.T) {
	t.Parallel()
	g := newGate(0, yes)
	p := newProject(t, model("m", "openai", fakeapi.New(t, "openai", g.serve))+suite(2, "")+experiment("max_output_tokens = 1000", "budget = 1"))
	run := p.start("apply", "--yes")
	g.waitUntilItHolds(t, 2)
	run.kill()
	charged := p.plan().ChargedUSD.Float()
	equal(t, fmt.Sprint(charged, " covers two full replies"), charged >= 2*1000*8/1e6, true)
}

func TestTheForecastSaysWhatItRestsOn(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", func(r fakeapi.Request) fakeapi.Reply {
		return fakeapi.Reply{Text: "yes", Usage: fakeapi.Usage{Input: len(r.Body) / 4, Output: 100 + 10*len(r.Last().Text)}}
	})
	judge := fakeapi.New(t, "openai", func(fakeapi.Request) fakeapi.Reply { return verdict("PASS") })
	p := newProject(t, model("m", "openai", fake)+model("j", "openai", judge)+shop+suite(30, judged)+
		experiment(`system = "Be brief."`, "matrix { servers = subsets([server.shop]) }"))
	guessed := p.plan()
	equal(t, "basis", guessed.Forecast.Basis, "estimate")
	equal(t, "tool schemas are counted", guessed.Variants[1].Forecast.InputTokens.Low.Float() > guessed.Variants[0].Forecast.InputTokens.Low.Float(), true)
	equal(t, "the worst case is above the range", guessed.Forecast.WorstCaseUSD.Float() > guessed.Forecast.CostUSD.High.Float(), true)
	equal(t, "requests by plan", len(fake.Requests()), 0)
	p.run(2, "plan", "--pilot", "10").says("--yes")

	piloted := p.plan("--pilot", "10", "--yes")
	equal(t, "basis", piloted.Forecast.Basis, "pilot")
	equal(t, "piloted on each variant", [2]int{piloted.Variants[0].Trials.Stored, piloted.Variants[1].Trials.Stored}, [2]int{5, 5})
	near(t, "judge", piloted.Forecast.JudgeCostUSD.Mean, 50*costOfVerdict)
	covers := func(what string, low, got, high float64) {
		t.Helper()
		equal(t, fmt.Sprint(what, ": ", got, " is from ", low, " to ", high), low <= got && got <= high, true)
	}
	spent := p.apply(0).Spend.ThisRun.AgentUSD.Float()
	covers("after a pilot", piloted.Forecast.CostUSD.Low.Float(), spent, piloted.Forecast.CostUSD.High.Float())
	equal(t, "requests", len(fake.Requests()), 60)

	p.edit("Be brief.", strings.Repeat("Be very brief. ", 500))
	reworded := p.plan().Forecast
	equal(t, "basis", reworded.Basis, "history")
	covers("after rewording", reworded.CostUSD.Low.Float(), p.apply(0).Spend.ThisRun.AgentUSD.Float(), reworded.CostUSD.High.Float())
}

func TestARaceDropsLosersAndResumes(t *testing.T) {
	t.Parallel()
	respond := func(r fakeapi.Request) fakeapi.Reply {
		reply := yes(r)
		if r.System == "poor" {
			reply.Text, reply.Usage.Input = "no", 800
		}
		return reply
	}
	raced := func(fake *fakeapi.Server) *project {
		return newProject(t, model("m", "openai", fake)+suite(150, "")+experiment(`system = "base"`,
			"repetitions = 2\nmatrix { system = [\"base\", \"poor\"] }\ngoal {\nwithin = 0.05\nrace = true\n}"))
	}
	calm := fakeapi.New(t, "openai", respond)
	p := raced(calm)
	report := p.apply(0)
	poor := report.Variant("system=poor")
	equal(t, "winner", report.Winner, "system=base")
	equal(t, "status", string(poor.Status), "dropped")
	equal(t, fmt.Sprint(poor.Trials, " trials are few"), poor.Trials < 150, true)
	p.run(0, "report", "--details").says(poor.Dropped.Reason)
	p.wantPlan(0, 0, "")

	g := newGate(15, respond)
	broken := fakeapi.New(t, "openai", g.serve)
	p = raced(broken)
	first := p.start("apply", "--yes", "--concurrency", "1")
	g.waitUntilItHolds(t, 1)
	first.kill()
	g.open()
	equal(t, "trials of the loser", p.apply(0).Variant("system=poor").Trials, poor.Trials)
	equal(t, "requests", len(broken.Requests()), len(calm.Requests())+1)
}
