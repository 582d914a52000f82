package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sweep/sweep/loop/testdata/fakeapi"
	"github.com/sweep/sweep/sweep/result"
)

// taggedShop has ten questions on returns, which only the old prompt answers, and twenty on orders.
func taggedShop(t *testing.T, inExperiment string) (*project, *fakeapi.Server) {
	agent := fakeapi.New(t, "openai", func(r fakeapi.Request) fakeapi.Reply {
		reply := yes(r)
		if strings.HasPrefix(r.Last().Text, "returns") && r.System == "new" {
			reply.Text = "no"
		}
		return reply
	})
	p := newProject(t, model("m", "openai", agent)+`
suite "s" {
  dataset "questions.csv" {
    id     = row.id
    prompt = row.id
    tags   = row.tags
  }
  check "contains" { value = "yes" }
  check "regex" { pattern = "." }
}
`+experiment("", fmt.Sprintf(oldAndNew, "new")+inExperiment))
	rows := "id,tags\n"
	for q := range 10 {
		rows += fmt.Sprintf("returns%d,returns\norder%[1]d,orders\nlate%[1]d,\"[\"\"orders\"\", \"\"a, b\"\"]\"\n", q)
	}
	p.write("questions.csv", rows)
	return p, agent
}

func TestResultsByTagCheckAndStopReasonReachEveryFormat(t *testing.T) {
	t.Parallel()
	p, _ := taggedShop(t, "")
	changed := p.apply(0).Variants[1]
	counts := func(part result.Part) string { return fmt.Sprint(part.Passed, part.Failed, part.Mean) }
	equal(t, "returns", counts(changed.ByTag["returns"]), "0 10 0")
	equal(t, "orders", counts(changed.ByTag["orders"]), "20 0 1")
	equal(t, "a check", counts(changed.ByCheck["regex"]), "30 0 1")
	equal(t, "a stop reason", counts(changed.ByStopReason["answered"]), "20 10 unknown")
	for _, format := range []string{"csv", "jsonl"} {
		p.run(0, "export", "--out", "trials."+format)
		back := p.report(0, "trials."+format).Variants[1]
		equal(t, format, fmt.Sprint(back.ByTag), fmt.Sprint(changed.ByTag))
	}
	p.run(0, "report", "--details").says("Passed, by tag", "0/10", "Passed, by check")
	p.run(0, "report", "--format", "markdown").says("Passed, by tag")
	p.run(0, "report", "--format", "junit").says("system=new, by tag: returns 0/10")
	p.run(0, "report").says(`system=new passes 0 of 10 on the tag "returns", and 20 of 20 on the rest.`)
}

func TestAnExprReadsTagsAndANewTagGradesAgain(t *testing.T) {
	t.Parallel()
	p, agent := taggedShop(t, "")
	p.edit(`check "contains" { value = "yes" }`, `check "expr" { expr = "answer == 'yes' || 'excused' in tags" }`)
	equal(t, "failed", p.apply(0).Variants[1].Failed, 10)
	p.write("questions.csv", strings.Replace(p.read("questions.csv"), "returns3,returns", "returns3,excused", 1))
	equal(t, "failed after a new tag", p.apply(0).Variants[1].Failed, 9)
	equal(t, "requests", len(agent.Requests()), 60)
	equal(t, "to retry", p.plan("--retry", "repetition == 1", "--tag", "excused").Trials.ToRun, 2)
}

func TestAPartRunsOnlyItsTrialsAndPassesNoGate(t *testing.T) {
	t.Parallel()
	p, agent := taggedShop(t, "gate \"g\" {\nmax_broken = 10\non_inconclusive = \"pass\"\n}\ngoal { within = 0.05 }")
	equal(t, "planned", p.plan("--tag", "returns", "--question", "order1", "--variant", "system=new").Trials.ToRun, 11)
	part := p.apply(5, "--tag", "orders")
	equal(t, "requests", len(agent.Requests()), 40)
	equal(t, "winner and gate", fmt.Sprint(part.Winner, part.Gates[0].Verdict), "inconclusive")
	p.run(5, "report").says(`only a part of the experiment (tag "orders")`)
	p.run(0, "export", "--out", "part.csv")
	p.run(0, "export", "--out", "part.jsonl")
	for _, source := range []string{".", "part.csv", "part.jsonl"} {
		back := p.report(5, source, "--margin", "0.5", "--within", "0.5")
		equal(t, "the part in "+source, back.Part, `tag "orders"`)
		equal(t, "the winner in "+source, back.Winner, "")
	}
	p.run(1, "plan", "--tag", "retruns").says(`did you mean "returns"`)

	p.wantPlan(20, 0, "")
	equal(t, "the whole's gate", p.apply(0).Gates[0].Verdict, result.GatePass)
	p.run(0, "plan", "--question", "order1", "--out", "plan.json")
	p.run(5, "apply", "plan.json").says("only a part")
	p.run(0, "prune", "--keep", "1", "--yes")
	equal(t, "to run after a prune", p.plan().Trials.ToRun, 0)
}

func TestCompareWorksAcrossTwoRuns(t *testing.T) {
	t.Parallel()
	p, _ := taggedShop(t, "")
	first := p.apply(0).Run
	p.edit(`new = "new"`, `new = "mended"`)
	p.write("questions.csv", p.read("questions.csv")+"extra,orders\n")
	p.apply(0)
	c := decode[result.Contrast](t, p.run(0, "compare", "system=new@"+first, "system=new", "--json").stdout.String())
	equal(t, "questions, fixed, and verdict", fmt.Sprint(c.Questions, c.Fixed.Count, " ", c.PassRate.Verdict), "30 10 better")
	equal(t, "what differs", fmt.Sprint(c.Fields), "[{system new mended}]")
	equal(t, "warnings", fmt.Sprint(c.Warnings), "[Left out: 1 question that only one of the runs asked.]")
	p.run(1, "compare", "system=new@yesterday", "system=new").says("there is no run", first)
}

func TestTheQuickstartsReportFitsAScreen(t *testing.T) {
	t.Parallel()
	p := newProject(t, "")
	p.run(0, "init", "shop")
	p.run(0, "apply", "shop", "--yes", "--var", "repetitions=1")
	short := p.run(0, "report", "shop").says("sweep report shop --details").stdout.String()
	if lines := strings.Count(short, "\n"); lines > 40 || strings.Count(short, "Allowing for the luck") != 1 {
		t.Errorf("%d lines:\n%s", lines, short)
	}
}
