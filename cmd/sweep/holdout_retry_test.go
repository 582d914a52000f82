package main

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sweep/sweep/loop/testdata/fakeapi"
	"github.com/sweep/sweep/sweep/result"
)

func TestARetryLeavesHeldTrialsAlone(t *testing.T) {
	t.Parallel()
	var lucky atomic.Bool
	p, agent := heldShop(t, func(system, question string) bool {
		return system == "new" && (lucky.Load() || len(question) == 2)
	})
	first := p.apply(0)
	requests := len(agent.Requests())
	lucky.Store(true)
	const failures = "outcome == 'fail' && variant == 'system=new'"
	p.run(0, "plan", "--retry", failures).says("--retry leaves out the")
	h := p.apply(0, "--retry", failures).Holdout
	equal(t, "run again", len(agent.Requests())-requests, first.Variants[1].Failed)
	equal(t, "the test", fmt.Sprint(h.Summary, h.Uses), fmt.Sprint(first.Holdout.Summary, 1))

	p.edit("holdout = 0.4", "# none")
	p.apply(0, "--retry", failures)
	p.edit("# none", "holdout = 0.4")
	equal(t, "uses, after a retry without the holdout", p.apply(0).Holdout.Uses, 2)
}

func TestATestThatRunsAgainAfterAPruneIsAnotherUse(t *testing.T) {
	t.Parallel()
	p, _ := heldShop(t, func(system, _ string) bool { return strings.HasPrefix(system, "new") })
	p.apply(0)
	p.edit(`"new"`, `"newer"`)
	p.apply(0)
	p.run(0, "prune", "--keep", "1", "--yes")
	p.edit(`"newer"`, `"new"`)
	e := p.apply(0)
	equal(t, "uses", e.Holdout.Uses, 3)
	equal(t, "the same run", p.apply(0).Run, e.Run)
}

func TestASearchHasNoLeaderUntilItsRetryIsDone(t *testing.T) {
	t.Parallel()
	for _, holdout := range []string{"", "holdout = 0.4"} {
		p := searchedMatrix(t, fakeapi.New(t, "openai", byLevels), holdout)
		p.apply(0)
		cut := p.apply(4, "--retry", "outcome == 'fail'")
		for _, e := range []*result.Experiment{cut, p.report(4), p.apply(4)} {
			equal(t, "some are pending", e.Retries[0].Pending > 0, true)
			equal(t, "the result", fmt.Sprint(e.Complete, e.Search.Finished, e.Winner == ""), "false false true")
		}
		p.edit(fmt.Sprint("budget = ", searchBudget), "budget = 0.35")
		equal(t, "with more money", p.apply(0).Winner, bestOfMatrix)
	}
}

func TestARetryOfAPartBeginsANewSearch(t *testing.T) {
	t.Parallel()
	var broken atomic.Bool
	p := searchedMatrix(t, fakeapi.New(t, "openai", func(r fakeapi.Request) fakeapi.Reply {
		reply := byLevels(r)
		if broken.Load() && r.System == "s7" && strings.HasPrefix(r.Last().Text, "t7") {
			reply.Text = "no"
		}
		return reply
	}), "")
	p.edit(fmt.Sprint("budget = ", searchBudget), "budget = 0.1")
	p.edit("[for i in range(8) : \"s${i}\"]", `["s0", "s7"]`)
	p.edit("i in range(8)", "i in [0, 7]")
	equal(t, "the first leader", p.apply(0).Winner, bestOfMatrix)
	broken.Store(true)
	p.apply(0, "--variant", bestOfMatrix, "--retry", "outcome == 'pass'")
	equal(t, "it still leads", p.apply(0).Winner == bestOfMatrix, false)
}
