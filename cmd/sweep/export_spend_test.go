package main

import (
	"strings"
	"testing"

	"github.com/sweep/sweep/loop/testdata/fakeapi"
	"github.com/sweep/sweep/sweep/result"
)

// wantSpendInExports reads both kinds of export back, and wants the store's totals from each.
func (p *project) wantSpendInExports(stored result.Spend) {
	p.t.Helper()
	p.write("trials.jsonl", p.run(0, "export", "--format", "jsonl").stdout.String())
	for _, file := range []string{"results/e/trials.csv", "trials.jsonl"} {
		read := p.report(0, file).Spend
		equal(p.t, "the agent in "+file, read.AgentUSD, stored.AgentUSD)
		equal(p.t, "the judge in "+file, read.JudgeUSD, stored.JudgeUSD)
		equal(p.t, "the user in "+file, read.UserUSD, stored.UserUSD)
		equal(p.t, "the proposer in "+file, read.ProposerUSD, stored.ProposerUSD)
		if stored.LostUSD.Float() > 0 {
			equal(p.t, "lost in "+file, read.LostUSD, stored.LostUSD)
		}
	}
}

func TestExportsCountTheTrialsOfTwinsOnce(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", plodding)
	twin := strings.Replace(lookupServer, `server "x"`, `server "y"`, 1)
	p := newProject(t, twin+limited(fake, judged, "matrix { servers = { x = [server.x], y = [server.y] } }"))
	e := p.apply(0)
	equal(t, "variants", len(e.Variants), 2)
	near(t, "the agent", e.Spend.AgentUSD, 21*costOfYes)
	near(t, "the judge", e.Spend.JudgeUSD, 6*costOfVerdict)
	p.wantSpendInExports(e.Spend)
}

func TestAnExportLeavesOutWhatAnotherExperimentPaidFor(t *testing.T) {
	t.Parallel()
	p := newProject(t, model("m", "openai", fakeapi.New(t, "openai", yes))+suite(4, "")+experiment(`system = "old"`, ""))
	p.apply(0)
	p.run(0, "export", "--out", "main.csv")
	p.edit(`"old"`, `"new"`)
	stored := p.apply(0, "--against", "main.csv").Spend
	near(t, "the agent", stored.AgentUSD, 4*costOfYes)
	p.wantSpendInExports(stored)
}

func TestAnExportCarriesTheSpendOfAnEarlierHoldoutTest(t *testing.T) {
	t.Parallel()
	p, fake := heldShop(t, func(system, _ string) bool { return strings.HasPrefix(system, "new") })
	p.apply(0)
	p.edit(`holdout = 0.4`, "holdout = 0.4\nbaseline = \"system=bad\"")
	stored := p.apply(0).Spend
	equal(t, "requests: every variant has met the held questions", len(fake.Requests()), 3*60)
	p.wantSpendInExports(stored)
}

func TestAnExportCarriesTheSpendOfTrialsThatAwaitAGrade(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", plodding)
	p := newProject(t, limited(fake, "", threeLimits))
	p.apply(0)
	p.write("sweep.hcl", limited(fake, judged, threeLimits))
	near(t, "the agent in the store", p.apply(4, "--budget", "0.000001").Spend.AgentUSD, 21*costOfYes)
	near(t, "the agent in the file", p.report(4, "results/e/trials.csv").Spend.AgentUSD, 21*costOfYes)
}
