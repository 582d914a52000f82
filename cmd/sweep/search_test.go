package main

import (
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sweep/sweep/loop/testdata/fakeapi"
	"github.com/sweep/sweep/sweep/result"
)

const (
	searchBudget = 0.2 // 625 trials, of the grid's 2,560
	bestOfMatrix = "system=s7,question_template=t7"
)

// byLevels passes more often with each level of the system prompt and of the template, and always with the last two.
func byLevels(r fakeapi.Request) fakeapi.Reply {
	reply := yes(r)
	skill := int(r.System[1]-'0') + int(r.Last().Text[1]-'0')
	if luck := crc32.ChecksumIEEE([]byte(r.System + r.Last().Text)); skill < 14 && int(luck%20) >= skill {
		reply.Text = "no"
	}
	return reply
}

func searchedMatrix(t *testing.T, fake *fakeapi.Server, inExperiment string) *project {
	return newProject(t, model("m", "openai", fake)+suite(40, "")+experiment(`
  system            = "s0"
  question_template = "t0 {{prompt}}"
  max_output_tokens = 50`, fmt.Sprintf(`
  design = "search"
  budget = %v
  matrix {
    system            = [for i in range(8) : "s${i}"]
    question_template = { for i in range(8) : "t${i}" => "t${i} {{prompt}}" }
  }
  %s`, searchBudget, inExperiment)))
}

// wantNoClaims fails if a report has more than means.
func wantNoClaims(t *testing.T, e *result.Experiment) {
	t.Helper()
	equal(t, "effects", len(e.Effects)+len(e.Interactions), 0)
	equal(t, "shown", e.Goal.Shown || e.Goal.Expected.Mean.IsKnown() || e.Goal.MaxLoss.IsKnown(), false)
	for _, v := range e.Variants {
		equal(t, v.Name+" has a claim", v.Pareto || v.Metrics[result.PassRate].Low.IsKnown() ||
			v.Metrics["cost_usd"].High.IsKnown() || v.WinnerFrequency.IsKnown(), false)
	}
	for _, c := range e.Comparisons {
		equal(t, c.Variant+" is only described", c.Descriptive && c.PassRate.Verdict == result.Inconclusive, true)
	}
}

func trialsByVariant(e *result.Experiment) string {
	var text strings.Builder
	for _, v := range e.Variants {
		fmt.Fprintln(&text, v.Name, v.Trials, v.Status)
	}
	return text.String()
}

func TestASearchFindsTheBestWithinItsBudget(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", byLevels)
	p := searchedMatrix(t, fake, "")
	planned := p.plan()
	equal(t, "the plan's trials", planned.Trials.ToRun+planned.Trials.Dropped, 2560)
	equal(t, "within the budget", planned.Forecast.CostUSD.High.Float() <= searchBudget, true)
	near(t, "the worst case", planned.Forecast.WorstCaseUSD, searchBudget)

	e := p.apply(0)
	requests := len(fake.Requests())
	equal(t, "the leader", e.Winner, bestOfMatrix)
	equal(t, "its title", e.Goal.Title, "Leader")
	equal(t, "the search", *e.Search, result.Search{Variants: 64, Tried: len(e.Variants), Finished: true})
	near(t, "charged", e.Spend.ChargedUSD, float64(requests)*costOfYes)
	equal(t, "within the budget", e.Spend.ChargedUSD.Float() <= searchBudget, true)
	wantNoClaims(t, e)

	p.wantPlan(0, 0, "")
	equal(t, "the same run", p.apply(0).Run, e.Run)
	equal(t, "requests", len(fake.Requests()), requests)
	p.run(0, "compare", "system=s0,question_template=t0", bestOfMatrix).says("In the trials that the search picked")
	equal(t, "another goal's winner", p.report(0, "--within", "0.5").Winner, "")
	equal(t, "a gate", p.report(5, "--margin", "0.1").Gates[0].Verdict, result.GateInconclusive)

	p.write("trials.csv", p.run(0, "export").stdout.String())
	exported := p.report(0, "trials.csv")
	equal(t, "the file's leader", exported.Winner, bestOfMatrix)
	wantNoClaims(t, exported)

	p.edit(fmt.Sprint("budget = ", searchBudget), "budget = 0.25")
	more := p.apply(0)
	equal(t, "more trials", len(fake.Requests()) > requests, true)
	near(t, "none is paid for twice", more.Spend.AgentUSD, float64(len(fake.Requests()))*costOfYes)
	equal(t, "within the new budget", more.Spend.ChargedUSD.Float() <= 0.25, true)
}

func TestASearchThatIsCutShortTakesTheSamePath(t *testing.T) {
	t.Parallel()
	whole := searchedMatrix(t, fakeapi.New(t, "openai", byLevels), "").apply(0)

	fake, reached, release := holdingAt(t, 300, byLevels)
	p := searchedMatrix(t, fake, "")
	p.run(0, "plan", "--json") // stores nothing
	capped := p.apply(4, "--budget", "0.03")
	equal(t, "finished", capped.Search.Finished, false)
	equal(t, "a leader", capped.Winner, "")
	wantNoClaims(t, capped)
	planned := p.plan()
	left := (searchBudget - capped.Spend.ChargedUSD.Float()) / costOfYes
	if got := float64(planned.Trials.ToRun); got < 0.95*left || got > left {
		t.Errorf("planned %v trials, and the budget buys %.0f", got, left)
	}

	run := p.start("apply", "--yes", "--concurrency", "1")
	reached()
	run.kill()
	release()
	wantNoClaims(t, p.report(4))
	resumed := p.apply(0)
	equal(t, "the trials", trialsByVariant(resumed), trialsByVariant(whole))
	equal(t, "requests, with the one that was lost", len(fake.Requests()), whole.Spend.ThisRun.Trials+1)
}

func TestASearchLeavesMoneyForItsHoldout(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", byLevels)
	p := searchedMatrix(t, fake, "holdout = 0.4\n  gate \"g\" { margin = 0.05 }")
	e := p.apply(0)
	equal(t, "the test", fmt.Sprint(e.Holdout.Chosen, " ", e.Holdout.Verdict), bestOfMatrix+" better")
	equal(t, "the gate", fmt.Sprint(e.Gates[0].Variant, " ", e.Gates[0].Verdict), bestOfMatrix+" pass")
	equal(t, "within the budget", e.Spend.ChargedUSD.Float() <= searchBudget, true)
	ids := p.heldIDs()
	requests := fake.Requests()
	for _, request := range requests[:len(requests)-2*len(ids)] {
		if slices.Contains(ids, strings.Fields(request.Last().Text)[1]) {
			t.Fatalf("the search asked %s", request.Last().Text)
		}
	}
	equal(t, "the same run", p.apply(0).Run, e.Run)
}

func TestASearchGoesBackToTheVariantsThatWereInError(t *testing.T) {
	t.Parallel()
	var mended atomic.Bool
	p := searchedMatrix(t, fakeapi.New(t, "openai", func(r fakeapi.Request) fakeapi.Reply {
		if r.System == "s7" && !mended.Load() {
			return fakeapi.Reply{Status: 400}
		}
		return byLevels(r)
	}), "")
	first := p.apply(4)
	wantWithin(t, "the warnings", fmt.Sprint(first.Warnings), "may have passed over a good variant")
	equal(t, "while the errors last", trialsByVariant(p.apply(4)), trialsByVariant(first))
	mended.Store(true)
	p.edit(fmt.Sprint("budget = ", searchBudget), "budget = 0.35")
	equal(t, "the leader", p.apply(0).Winner, bestOfMatrix)
}

func TestASearchsLeaderMeetsTheGoalsWhere(t *testing.T) {
	t.Parallel()
	p := searchedMatrix(t, fakeapi.New(t, "openai", byLevels), "goal {\nwithin = 0\nwhere = \"axis.system != 's7'\"\n}")
	e := p.apply(0)
	equal(t, "the leader "+string(e.Winner)+" is allowed", e.Winner != "" && !strings.Contains(string(e.Winner), "s7"), true)
	p.edit("axis.system != 's7'", "cost_usd.mean < 0.0001")
	wantWithin(t, "the summary", p.apply(0).Summary, "none of the search's finalists meets the goal")
}

func TestWhatASearchCannotDoIsRefused(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", byLevels)
	for inExperiment, fix := range map[string]string{
		"stop_early = true":                  "Remove stop_early",
		"goal {\nwithin = 0\nrace = true\n}": "Remove race",
		`gate "g" { margin = 0.05 }`:         "Add holdout",
	} {
		searchedMatrix(t, fake, inExperiment).run(1, "validate").says(fix)
	}
	p := searchedMatrix(t, fake, "samples = 20")
	equal(t, "a sample of the matrix", len(p.plan().Variants), 20)
	p.edit(fmt.Sprint("budget = ", searchBudget), "")
	p.run(1, "validate").says("as in budget = 20")
}

func TestReplayOfASearch(t *testing.T) {
	t.Parallel()
	p := newProject(t, "")
	rows := "variant,question,pass,cost_usd\n"
	for v := range 10 {
		for q := range 50 {
			rows += fmt.Sprintf("v%d,q%d,%t,0.01\n", v, q, q < 5*v)
		}
	}
	p.write("trials.csv", rows)
	replay := func(budget string) result.Replay {
		return decode[result.Replay](t, p.run(0, "replay", "trials.csv", "--search", "--budget", budget, "--json").stdout.String())
	}
	poor := replay("0.3")
	equal(t, "within the budget", poor.Search.SpentUSD <= 0.3, true)
	equal(t, "some regret", poor.Regret.Float() > 0.01, true)
	rich := replay("50")
	equal(t, "a regret of zero is written", rich.Regret.IsKnown(), true)
	near(t, "the regret", rich.Regret, 0)
	p.run(1, "replay", "trials.csv", "--search").says("give --budget")
	p.run(1, "replay", "trials.csv", "--within", "0", "--budget", "1").says("add --search")
}
