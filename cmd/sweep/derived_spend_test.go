package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sweep/sweep/loop/testdata/fakeapi"
	"github.com/sweep/sweep/sweep/result"
)

func TestDerivedSpendCountsEachRequestOnceInStoreAndExports(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", plodding)
	p := newProject(t, limited(fake, judged, "matrix { max_iterations = [2, 3, 4, 10] }"))
	want := func(when string, requests, verdicts float64, args ...string) {
		t.Helper()
		stored := p.apply(0, args...).Spend
		near(t, when+", the agent", stored.AgentUSD, requests*costOfYes)
		near(t, when+", the judge", stored.JudgeUSD, verdicts*costOfVerdict)
		p.wantSpendInExports(stored)
	}
	want("at first", 21, 6)
	want("with an origin counted as lost", 21, 6, "--retry", "question == 'q1' && variant == 'max_iterations=10'")
	p.edit("[2, 3, 4, 10]", "[2, 3, 4]")
	want("without origins", 1+2+3+4+4+4, 4)
	p.edit(`rubric = "`, `rubric = "Now: `)
	want("with a new rubric", 1+2+3+4+4+4, 4)

	p.write("bare.csv", strings.ReplaceAll(p.read("results/e/trials.csv"), "spent_", "other_"))
	bare := p.report(0, "bare.csv")
	equal(t, "known without the columns", bare.Spend.AgentUSD.IsKnown(), false)
	wantWithin(t, "the warnings", strings.Join(bare.Warnings, " "), "cannot tell what was spent")
}

func TestARetryOfDerivedTrialsRunsOnlyTheHighestThatItPicks(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", plodding)
	p := newProject(t, limited(fake, "", "matrix { max_iterations = [2, 3, 4, 10] }"))
	p.apply(0)
	before := p.outcomes()
	retry := []string{"--retry", "stop_reason == 'max_iterations'"}
	planned := p.plan(retry...)
	equal(t, "planned", planned.Trials, result.TrialCounts{Total: 24, Stored: 15, ToRun: 4, ToDerive: 5})
	const requests = 2 + 3 + 4 + 4 // for q3 to q6
	forecast := planned.Forecast.CostUSD.Mean.Float() / costOfYes
	equal(t, "the forecast is about that", forecast > requests-3 && forecast < requests+3, true)
	e := p.apply(0, retry...)
	equal(t, "requests", len(fake.Requests()), 21+requests)
	equal(t, "trials run", e.Spend.ThisRun.Trials, 4)
	near(t, "the agent", e.Spend.AgentUSD, (21+requests)*costOfYes)
	equal(t, "outcomes", fmt.Sprint(p.outcomes()), fmt.Sprint(before))
	p.wantPlan(0, 0, "")
}
