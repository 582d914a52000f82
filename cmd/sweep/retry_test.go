package main

import (
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sweep/sweep/loop/testdata/fakeapi"
	"github.com/sweep/sweep/sweep/result"
)

// A stallingModel answers rightly but for the questions in wrong, and hangs once it has given so many replies.
type stallingModel struct {
	*fakeapi.Server
	wrong           atomic.Value // "q1 q2 "
	left            atomic.Int32
	replies, stalls atomic.Int32
}

func newStallingModel(t *testing.T, wrong string) *stallingModel {
	m := &stallingModel{}
	m.wrong.Store(wrong)
	m.left.Store(1 << 30)
	m.Server = fakeapi.New(t, "openai", func(r fakeapi.Request) fakeapi.Reply {
		if m.left.Add(-1) < 0 {
			m.stalls.Add(1)
			return hang(r)
		}
		m.replies.Add(1)
		reply := yes(r)
		if strings.Contains(m.wrong.Load().(string), r.Last().Text+" ") {
			reply.Text = "no"
		}
		return reply
	})
	return m
}

// killAfter runs an apply one trial at a time, and kills it when so many are stored.
func (m *stallingModel) killAfter(p *project, trials int32, args ...string) {
	m.left.Store(trials)
	m.stalls.Store(0)
	run := p.start(append([]string{"apply", "--yes", "--concurrency", "1"}, args...)...)
	eventually(p.t, "a request hangs", func() bool { return m.stalls.Load() > 0 })
	run.kill()
	m.left.Store(1 << 30)
}

const secondExperiment = `
agent "b" {
  model  = model.m
  system = "Another."
}
experiment "f" {
  agent = agent.b
  suite = suite.s
}
`

func TestARetryReplacesWhatItPicksAndReportsSaySo(t *testing.T) {
	t.Parallel()
	m := newStallingModel(t, "q1 q2 q3 ")
	p := newProject(t, model("m", "openai", m.Server)+suite(5, "")+experiment("", ""))
	first := p.apply(0)
	before := p.run(0, "report", "--json").stdout.String()
	m.wrong.Store("q1 ")

	p.run(1, "plan", "--retry", "outcom == 'fail'").says("did you mean outcome?")
	p.run(2, "apply", "--yes", "--retry", " ")
	p.run(0, "plan", "--retry", "outcome == 'failed'").says("true of no stored answer")
	planned := p.plan("--retry", "outcome == 'fail'", "--out", "retry.plan")
	equal(t, "reasons", fmt.Sprint(planned.Reasons), "[{retry: outcome == 'fail' 3}]")
	near(t, "the bill", planned.Forecast.CostUSD.Mean, 3*costOfYes)
	p.wantPlan(0, 0, "")

	report := p.apply(0, "retry.plan")
	equal(t, "retries", fmt.Sprint(report.Retries),
		fmt.Sprint([]result.Retry{{Expr: "outcome == 'fail'", Replaced: 3, Passed: 2, Variants: map[string]int{"a": 3}}}))
	equal(t, "passed", report.Variants[0].Passed, 4)
	near(t, "lost", report.Spend.LostUSD, 3*costOfYes)
	near(t, "charged", report.Spend.ChargedUSD, 8*costOfYes)
	p.run(0, "report").says("--retry `outcome == 'fail'` replaced 3 trials")
	for _, file := range []string{"trials.csv", "trials.jsonl"} {
		p.run(0, "export", "--out", file)
		equal(t, "retries in "+file, fmt.Sprint(p.report(0, file).Retries), fmt.Sprint(report.Retries))
		p.run(0, "report", file).says("--retry `outcome == 'fail'` replaced 3 trials")
	}
	p.run(0, "plan", "--against", "trials.csv").says("In trials.csv, --retry `outcome == 'fail'` replaced 3 trials")
	equal(t, "the earlier report", p.run(0, "report", "--json", "--run", first.Run).stdout.String(), before)
	p.run(1, "apply", "--yes", "retry.plan").says("stale")
	equal(t, "a finished retry, asked for again", p.plan("--retry", "outcome == 'fail'").Trials.ToRun, 1)

	p.run(0, "prune", "--keep", "1", "--yes")
	equal(t, "retries after pruning", fmt.Sprint(p.report(0).Retries), fmt.Sprint(report.Retries))
	equal(t, "replies", m.replies.Load(), 8)
}

func TestAnInterruptedRetryRollsEachTrialOnce(t *testing.T) {
	t.Parallel()
	m := newStallingModel(t, "q1 q2 q3 ")
	p := newProject(t, model("m", "openai", m.Server)+suite(4, "")+experiment("", "")+secondExperiment)
	p.apply(0)
	retry := []string{"--retry", "outcome == 'fail'"}
	m.killAfter(p, 2, retry...)
	equal(t, "still to replace", p.report(4, "--experiment", "e").Retries[0].Pending, 1)
	m.killAfter(p, 2, retry...) // in the second experiment
	report := decode[result.Report](t, p.run(0, append([]string{"apply", "--yes", "--json"}, retry...)...).stdout.String())
	equal(t, "replies", m.replies.Load(), 8+6)
	for _, e := range report.Experiments {
		equal(t, "replaced in "+e.Name, e.Retries[0].Replaced, 3)
	}
}

func TestAnInterruptedFreshIsFreshForEveryExperiment(t *testing.T) {
	t.Parallel()
	m := newStallingModel(t, "q1 q2 q3 ")
	p := newProject(t, model("m", "openai", m.Server)+suite(3, "")+experiment("", "")+secondExperiment)
	p.apply(0)
	m.wrong.Store("")
	m.killAfter(p, 1, "--fresh")
	equal(t, "reasons", fmt.Sprint(p.plan("--experiment", "f").Reasons), "[{fresh generation 3}]")
	for _, e := range decode[result.Report](t, p.run(0, "apply", "--yes", "--json").stdout.String()).Experiments {
		equal(t, "passed in "+e.Name, e.Variants[0].Passed, 3)
	}
	equal(t, "replies", m.replies.Load(), 12)
}

func TestAppliesWithNothingToRunDoNotGrowTheStore(t *testing.T) {
	t.Parallel()
	p := newProject(t, model("m", "openai", fakeapi.New(t, "openai", yes))+suite(3, "")+experiment("", ""))
	first := p.apply(0)
	size := len(p.read(".sweep/sweep.db"))
	p.check(os.RemoveAll(p.dir + "/results"))
	for range 3 {
		again := p.apply(0)
		equal(t, "run", again.Run, first.Run)
		equal(t, "trials of this run", again.Spend.ThisRun.Trials, 0)
	}
	equal(t, "size", len(p.read(".sweep/sweep.db")), size)
	equal(t, "the results are written again", p.read("results/e/trials.csv") != "", true)

	for range 2 { // a run is stored for other files, and can be pruned
		p.edit(`suite "s"`, "# a comment\n"+`suite "s"`)
		p.apply(0)
	}
	p.run(0, "prune", "--keep", "1", "--yes").says("1 run and 0 trials")
}
