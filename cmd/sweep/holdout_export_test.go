package main

import (
	"strings"
	"testing"

	"github.com/sweep/sweep/sweep/result"
)

func TestAnExportCountsHeldTrialsInItsSpendAndGivesNoHeldQuestion(t *testing.T) {
	t.Parallel()
	p, agent := heldShop(t, func(system, _ string) bool { return system == "new" })
	e := p.apply(0)
	for _, file := range []string{"trials.csv", "trials.jsonl"} {
		p.run(0, "export", "--out", file)
		near(t, file, p.report(0, file).Spend.AgentUSD, float64(len(agent.Requests()))*costOfYes)
	}
	p.run(0, "questions", "trials.jsonl", "--out", "life.jsonl")
	asked := map[string]bool{}
	for line := range strings.Lines(p.read("life.jsonl")) {
		asked[decode[result.Question](t, line).Prompt] = true
	}
	equal(t, "questions", len(asked), e.Questions)
	for _, id := range p.heldIDs() {
		equal(t, id+" is given", asked[id], false)
	}
}
