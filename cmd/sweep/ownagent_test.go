//go:build integration

package main

import (
	"os"
	"testing"
)

func TestAnAgentInPythonTakesPart(t *testing.T) {
	t.Parallel()
	p := example(t, "own-agent")
	p.env = append(p.env, "HOME="+os.Getenv("HOME")) // version managers keep Python there
	report := p.apply(0)
	equal(t, "winner", report.Winner, "passages=1,stem=true")
	equal(t, "failed without stemming", report.Variant("passages=1,stem=false").Failed, 4)
	p.run(0, "show", "--variant", string(report.Winner), "--question", "returns").
		says("model, iteration 2", "tool search", "The program itself")
	p.wantPlan(0, 0, "")
	p.write("agent.py", p.read("agent.py")+"# changed\n")
	p.wantPlan(48, 0, "watched files")
}
