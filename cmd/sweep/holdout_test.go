package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sweep/sweep/loop/testdata/fakeapi"
	"github.com/sweep/sweep/sweep/result"
)

// heldShop has 60 questions, which a prompt answers if answers says so.
func heldShop(t *testing.T, answers func(system, question string) bool) (*project, *fakeapi.Server) {
	agent := fakeapi.New(t, "openai", func(r fakeapi.Request) fakeapi.Reply {
		reply := yes(r)
		if !answers(r.System, r.Last().Text) {
			reply.Text = "no"
		}
		return reply
	})
	p := newProject(t, model("m", "openai", agent)+`
suite "s" {
  dataset "questions.csv" {
    id     = row.id
    prompt = row.id
    tags   = ["all"]
  }
  check "contains" { value = "yes" }
}
agent "a" {
  model  = model.m
  system = "old"
}
experiment "e" {
  agent   = agent.a
  suite   = suite.s
  holdout = 0.4
  matrix { system = ["old", "new", "bad"] }
}
`)
	p.write("questions.csv", heldShopRows(60))
	return p, agent
}

func heldShopRows(questions int) string {
	rows := "id,source\n"
	for q := range questions {
		rows += fmt.Sprintf("q%d,s%d\n", q, q/3)
	}
	return rows
}

// heldIDs lists the questions that an export marks as held.
func (p *project) heldIDs() (ids []string) {
	for line := range strings.Lines(p.run(0, "export", "--format", "jsonl").stdout.String()) {
		row := decode[struct {
			Question string
			Use      int `json:"holdout_use"`
		}](p.t, line)
		if row.Use > 0 && !slices.Contains(ids, row.Question) {
			ids = append(ids, row.Question)
		}
	}
	return ids
}

func TestAHoldoutTestsOnlyTheChoiceAndOnlyOnce(t *testing.T) {
	t.Parallel()
	p, agent := heldShop(t, func(system, _ string) bool { return system == "new" })
	planned := p.plan()
	choosing, held := planned.Questions, planned.HeldQuestions
	equal(t, "questions", choosing+held, 60)
	equal(t, "planned", planned.Trials.ToRun, 3*choosing+2*held)

	e := p.apply(0)
	equal(t, "requests", len(agent.Requests()), 3*choosing+2*held)
	equal(t, "the test", fmt.Sprint(e.Holdout.Chosen, " ", e.Holdout.Verdict, " ", e.Holdout.Uses), "system=new better 1")
	equal(t, "its questions", e.Holdout.Comparison.Questions, held)
	equal(t, "the table's trials", e.Variants[1].Passed, choosing)
	equal(t, "the headline", e.Summary, e.Holdout.Summary)
	p.wantPlan(0, 0, "")
	equal(t, "the same run", p.apply(0).Run, e.Run)

	ids := p.heldIDs()
	equal(t, "held", len(ids), held)
	for _, request := range agent.Requests()[:3*choosing] {
		if slices.Contains(ids, request.Last().Text) {
			t.Errorf("%s was asked before the choice was made", request.Last().Text)
		}
	}
	for _, format := range []string{"csv", "jsonl"} {
		p.run(0, "export", "--out", "trials."+format)
		back := p.report(0, "trials."+format)
		equal(t, format, fmt.Sprint(back.Summary, back.Questions, back.Complete), fmt.Sprint(e.Summary, choosing, true))
	}
	p.run(0, "show", "--question", ids[0], "--variant", "system=new").says("yes")
	p.run(0, "show", "trials.jsonl", "--question", ids[0], "--variant", "system=new").says("yes")
	p.run(1, "plan", "--question", ids[0]).says("spoil the final test")
	equal(t, "a tag's trials", p.plan("--tag", "all").Trials.Total, 3*choosing)

	p.write("questions.csv", heldShopRows(90))
	equal(t, "uses, with more questions", p.apply(0).Holdout.Uses, 2)
	for _, id := range p.heldIDs() {
		var number int
		_, _ = fmt.Sscanf(id, "q%d", &number)
		equal(t, id+" was held", number >= 60 || slices.Contains(ids, id), true)
	}
}

func TestHeldResultsDoNotChangeTheChoice(t *testing.T) {
	t.Parallel()
	first, _ := heldShop(t, func(string, string) bool { return true })
	first.apply(0)
	ids := first.heldIDs()

	// "new" leads by one question where the choice is made, and "bad" would lead by far on them all.
	p, _ := heldShop(t, func(system, question string) bool {
		if slices.Contains(ids, question) {
			return system != "new"
		}
		return system == "new" && question == "q"+fmt.Sprint(firstNotIn(ids))
	})
	p.edit("holdout = 0.4", `gate "g" {
max_broken = 0
where = "variant == 'system=new'"
}`)
	p.apply(3)
	p.edit("suite   = suite.s", "suite = suite.s\nholdout = 0.4")
	e := p.apply(3)
	equal(t, "the test", fmt.Sprint(e.Holdout.Chosen, " ", e.Holdout.Verdict), "system=new worse")
	p.run(3, "report").says("No gain is shown", "did not hold these questions out", "on the held-out questions")
}

func firstNotIn(ids []string) (number int) {
	for slices.Contains(ids, fmt.Sprint("q", number)) {
		number++
	}
	return number
}

func TestUsesOfAHoldoutAreCountedAcrossNamesAndPrunes(t *testing.T) {
	t.Parallel()
	p, _ := heldShop(t, func(system, _ string) bool { return strings.HasPrefix(system, "new") })
	equal(t, "first", p.apply(0).Holdout.Uses, 1)
	p.edit(`"new"`, `"newer"`)
	equal(t, "another choice", p.apply(0).Holdout.Uses, 2)
	p.run(0, "prune", "--keep", "1", "--yes")
	p.edit(`experiment "e"`, `experiment "f"`)
	equal(t, "the same test by another name", p.apply(0).Holdout.Uses, 2)
	h := p.apply(0, "--fresh").Holdout
	equal(t, "fresh trials", h.Uses, 3)
	near(t, "p", h.PAdjusted, 6*h.Comparison.PassRate.P.Float())
}

func TestAHoldoutThatTheBudgetCutsShortHasNoVerdict(t *testing.T) {
	t.Parallel()
	p, agent := heldShop(t, func(system, _ string) bool { return system == "new" })
	p.edit(`system = "old"`, "system = \"old\"\nmax_output_tokens = 10")
	planned := p.plan()
	each := p.apply(0, "--tag", "all").Spend.AgentUSD.Float() / float64(3*planned.Questions)
	e := p.apply(4, "--budget", fmt.Sprint(each*float64(planned.HeldQuestions)))
	equal(t, "cut short", fmt.Sprint(e.Holdout.Chosen, " ", e.Holdout.Verdict), "system=new untested")
	h := p.apply(0).Holdout
	equal(t, "finished", fmt.Sprint(h.Verdict, " ", h.Uses), "better 1")
	equal(t, "requests", len(agent.Requests()), planned.Trials.ToRun)
}

func TestAHoldoutKeepsGroupsWholeAndFollowsARace(t *testing.T) {
	t.Parallel()
	p, _ := heldShop(t, func(system, _ string) bool { return system == "new" })
	p.edit("prompt = row.id", "prompt = row.id\ngroup = row.source")
	p.edit("holdout = 0.4", "holdout = 0.4\ngoal {\nwithin = 0.05\nrace = true\n}")
	e := p.apply(0)
	equal(t, "chosen", e.Holdout.Chosen, result.Name("system=new"))
	p.wantPlan(0, 0, "")
	inGroup := map[int]int{}
	for _, id := range p.heldIDs() {
		var number int
		_, _ = fmt.Sscanf(id, "q%d", &number)
		inGroup[number/3]++
	}
	equal(t, "held groups", 3*len(inGroup), e.Holdout.Questions)

	p.edit("holdout = 0.4", "holdout = 40")
	p.run(1, "plan").says("Write 40% as 0.4")
	p.edit("holdout = 40", "holdout = 0.0001")
	p.run(1, "plan").says("would hold out 0 of 60 questions")
}
