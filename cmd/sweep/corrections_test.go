package main

import (
	"strings"
	"testing"

	"github.com/sweep/sweep/sweep/result"
)

func (p *project) passedQuestions() string {
	var passed []string
	for _, record := range p.records() {
		if record.Outcome == result.Pass {
			passed = append(passed, record.Question)
		}
	}
	return strings.Join(passed, " ")
}

func TestAnUpgradeGradesAgainOnlyWhatACorrectionChanges(t *testing.T) {
	t.Parallel()
	p := releasedProject(t, "grades")
	equal(t, "passed in the old run", p.passedQuestions(), "right reasoning conversation")
	p.wantPlan(0, 5, "judge is asked again")
	forecast := p.plan().Forecast
	equal(t, "the judge is forecast", forecast.JudgeCostUSD.Mean.Float() > 0, true)
	before := p.records()

	// A run that ends before the judge is asked does not show the verdict that it was to replace.
	p.run(4, "apply", "--yes", "--budget", "0.000001")
	equal(t, "passes by an old verdict", strings.Contains(p.passedQuestions(), "conversation"), false)

	spend := p.apply(0).Spend.ThisRun
	equal(t, "passed", p.passedQuestions(), "right latex cost command")
	near(t, "the agent's tokens", spend.InputTokens, 0)
	equal(t, "the judge of one turn", p.records()[0].JudgeCostUSD, before[0].JudgeCostUSD)
	near(t, "paid to judges", spend.JudgeUSD, p.records()[4].JudgeCostUSD.Float())
	p.wantPlan(0, 0, "")
}

func TestAnUpgradeKeepsTheGradeOfAWorkdirThatIsGone(t *testing.T) {
	t.Parallel()
	p := releasedProject(t, "workdir")
	p.wantPlan(0, 0, "")
	p.run(0, "plan", "--json").says("Those grades stand")
	equal(t, "passed", p.apply(0).Variants[0].Passed, 2)
	p.write("questions.csv", "prompt,gold\nq1,a\nq2,changed\n")
	p.wantPlan(1, 0, "needs the trial's workdir")
}
