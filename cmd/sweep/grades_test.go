package main

import (
	"strings"
	"testing"

	"github.com/sweep/sweep/loop/testdata/fakeapi"
)

func TestWeightAndRequiredChangeTheResultWithoutGradingAgain(t *testing.T) {
	t.Parallel()
	agent := fakeapi.New(t, "openai", yes)
	p := newProject(t, model("m", "openai", agent)+
		suite(1, "check \"exact\" {\nvalue = \"nope\"\n#more\n}")+experiment("", ""))
	equal(t, "failed", p.apply(0).Variants[0].Failed, 1)
	p.edit("#more", "weight = 3\nrequired = false")
	p.wantPlan(0, 0, "")
	variant := p.apply(0).Variants[0]
	equal(t, "passed", variant.Passed, 1)
	near(t, "score", variant.Metrics["score"].Mean, 0.25)
	p.edit("weight = 3", "weight = -1")
	p.run(1, "validate").says("0 or more")
}

func TestAFailedCheckSettlesATrialThoughAnotherBroke(t *testing.T) {
	t.Parallel()
	agent := fakeapi.New(t, "openai", yes)
	p := newProject(t, model("m", "openai", agent)+server("files", "files-in-workdir", "workdir = \"data\"\n#more")+
		suite(1, "check \"exact\" { value = \"nope\" }\n"+`check "command" { command = ["sh", "-c", "exit 2"] }`)+
		experiment("servers = [server.files]", ""))
	p.write("data/note", "")
	report := p.apply(0)
	equal(t, "failed", report.Variants[0].Failed, 1)
	near(t, "score", report.Variants[0].Metrics["score"].Mean, 1.0/3)
	equal(t, "warned", strings.Contains(strings.Join(report.Warnings, "\n"), "exit status 2"), true)
	p.wantPlan(0, 1, "earlier error in a check")

	p.edit("#more", `isolation = "trial"`)
	equal(t, "failed", p.apply(0).Variants[0].Failed, 1)
	p.wantPlan(0, 0, "")
}

func replying(text string) func(fakeapi.Request) fakeapi.Reply {
	return func(r fakeapi.Request) fakeapi.Reply { return fakeapi.Reply{Text: text, Usage: yes(r).Usage} }
}

// asking declares a suite of one question, which has only the checks given.
func asking(checks string) string {
	return "suite \"s\" {\nquestion \"q\" { prompt = \"q\" }\n" + checks + "\n}\n"
}

func TestAnAnswerThatBreaksAnExprFailsIt(t *testing.T) {
	t.Parallel()
	agent := fakeapi.New(t, "openai", func(r fakeapi.Request) fakeapi.Reply { return replying(r.Last().Text)(r) })
	p := newProject(t, model("m", "openai", agent)+experiment("", "")+`suite "s" {
  dataset "d.jsonl" {
    prompt = row.reply
    check "expr" { expr = "fromJSON(answer).x == row.x" }
  }
}`)
	p.write("d.jsonl", `{"reply": "{\"x\": \"a\"}", "x": "a"}`+"\n"+`{"reply": "It is a.", "x": "a"}`)
	variant := p.apply(0).Variants[0]
	equal(t, "passed, failed", [2]int{variant.Passed, variant.Failed}, [2]int{1, 1})
	p.edit("fromJSON(answer).x == row.x", "len(answer) == int(row.x)")
	equal(t, "errors of the file's own", p.apply(4).Variants[0].Errors, 2)
}

func TestNoCheckSeesReasoning(t *testing.T) {
	t.Parallel()
	const reply = "<thinking>Bergen?</thinking>Oslo"
	p := newProject(t, model("m", "anthropic", fakeapi.New(t, "anthropic", replying(reply)))+
		asking(`check "contains" { value = "Bergen" }`)+experiment("#agent", ""))
	wantOslo := func() {
		equal(t, "failed", p.apply(0).Variants[0].Failed, 1)
		record := p.records()[0]
		equal(t, "answer", record.Answer, "Oslo")
		equal(t, "reasoning", record.Steps[1].Reasoning, "Bergen?")
	}
	wantOslo()
	p.write("agent.sh", `echo '{"answer": "`+reply+`"}'`)
	p.edit("#agent", `command = ["sh", "agent.sh"]`)
	wantOslo()
}

func TestAJudgeSeesTheWholeConversation(t *testing.T) {
	t.Parallel()
	agent := fakeapi.New(t, "openai", func(r fakeapi.Request) fakeapi.Reply {
		if len(r.Messages) == 1 {
			return replying("I will refund you.")(r)
		}
		return replying("Goodbye.")(r)
	})
	judge := fakeapi.New(t, "openai", func(r fakeapi.Request) fakeapi.Reply {
		if strings.Contains(r.Last().Text, "I will refund") {
			return verdict("FAIL")
		}
		return verdict("PASS")
	})
	p := newProject(t, model("m", "openai", agent)+model("j", "openai", judge)+asking(judged)+
		experiment(`question_template = "Secretly: {{prompt}}"`, ""))
	p.edit(`prompt = "q"`, `turns = ["Help.", "Bye."]`)
	equal(t, "failed", p.apply(0).Variants[0].Failed, 1)
	equal(t, "the judge sees the variant", strings.Contains(string(judge.Requests()[0].Body), "Secretly"), false)
}

func TestAJudgeTakesSettingsAndAScale(t *testing.T) {
	t.Parallel()
	judge := fakeapi.New(t, "openai", replying(`{"reasoning": "It gives \(x\).", "verdict": "PASS", "score": 3}`))
	p := newProject(t, model("m", "openai", fakeapi.New(t, "openai", yes))+model("j", "openai", judge)+
		asking("check \"judge\" {\nmodel = model.j\nrubric = \"x\"\n#more\n}")+experiment("", ""))
	p.run(4, "apply", "--yes").says("scale = [1, 10]")
	before := len(judge.Requests())
	p.edit("#more", "scale = [1, 5]\ntemperature = 0\nreasoning_effort = \"low\"\nmax_output_tokens = 321")
	near(t, "score", p.apply(0).Variants[0].Metrics["score"].Mean, 0.5)
	equal(t, "requests", len(judge.Requests()), before+1)
	for _, sent := range []string{`"temperature":0`, `"reasoning_effort":"low"`, `tokens":321`, "from 1 to 5"} {
		equal(t, sent, strings.Contains(string(judge.Requests()[before].Body), sent), true)
	}
	p.edit("[1, 5]", "[5, 1]")
	p.run(1, "validate").says("the lowest mark and the highest")
}

func TestACommandIsGivenItsRowAndWatchesFiles(t *testing.T) {
	t.Parallel()
	agent := fakeapi.New(t, "openai", yes)
	p := newProject(t, model("m", "openai", agent)+experiment("", "")+`suite "s" {
  dataset "d.csv" {
    prompt = row.q
    tags   = ["t"]
    check "command" {
      command = ["sh", "grade.sh"]
      watch   = ["mark.json"]
    }
  }
}`)
	p.write("d.csv", "q,gold\nq1,yes\nq2,yes\n")
	p.write("mark.json", `{"score": 1}`)
	p.write("grade.sh", `cat mark.json; grep -q '"row":{"gold":"yes","q":"q."},"tags":\["t"\]}$'`)
	equal(t, "passed", p.apply(0).Variants[0].Passed, 2)
	p.write("d.csv", "q,gold\nq1,yes\nq2,no\n")
	p.wantPlan(0, 1, "changed row")
	equal(t, "passed", p.apply(0).Variants[0].Passed, 1)
	p.write("mark.json", `{"score": 3}`)
	p.wantPlan(0, 2, "changed check")
	equal(t, "errors", p.apply(4).Variants[0].Errors, 2)
	p.edit("watch ", "scale = [0, 4]\nwatch ")
	near(t, "score", p.apply(0).Variants[0].Metrics["score"].Mean, 0.75)
	equal(t, "requests", len(agent.Requests()), 2)
}

func TestChecksThatMayMisleadAreWarnedOf(t *testing.T) {
	t.Parallel()
	p := newProject(t, model("m", "openai", fakeapi.New(t, "openai", replying("**B**")))+
		asking(`check "contains" { value = "12" }`)+experiment("", ""))
	p.run(0, "plan").says("`number`", "`choice`", "whole_word")
	p.edit(`"contains" { value = "12" }`, `"regex" { pattern = "<thinking>.*</thinking>" }`)
	p.run(0, "plan").says("marks of reasoning")
	p.edit(`"regex" { pattern = "<thinking>.*</thinking>" }`, `"exact" { value = "B" }`)
	p.run(0, "apply", "--yes").says("1 trial failed on format alone")
	p.run(0, "report").says("1 trial failed on format alone")
	p.edit(`"exact"`, `"choice"`)
	equal(t, "passed", p.apply(0).Variants[0].Passed, 1)
}

func TestCallsThatACommandAgentDoesNotReportAreUnknown(t *testing.T) {
	t.Parallel()
	p := newProject(t, model("m", "openai", fakeapi.New(t, "openai", yes))+
		asking("check \"tool\" {\nname = \"delete\"\nmax = 0\n}")+experiment(`command = ["sh", "agent.sh"]`, ""))
	for calls, unknown := range map[string]bool{"": true, `, "tool_calls": 2`: true, `, "tool_calls": []`: false} {
		p.write("agent.sh", `echo '{"answer": "done"`+calls+`}'`)
		warnings := strings.Join(p.apply(0).Warnings, "\n")
		equal(t, "warned with"+calls, strings.Contains(warnings, "Unknown is not zero"), unknown)
	}
	p.run(0, "plan").says("it always passes")
}

func TestAToolThatACheckRequiresIsNeverAdvisedAway(t *testing.T) {
	t.Parallel()
	p := newProject(t, model("m", "openai", fakeapi.New(t, "openai", yes))+
		asking(`check "tool" { name = "refund" }`)+experiment("servers = [server.shop]", "")+`server "shop" {
  tool "refund" { expr = "1" }
  tool "spare" { expr = "2" }
}`)
	const advice = `allow_tools = ["shop/refund"]`
	equal(t, "advice", p.apply(0).Variants[0].UnusedTools.AllowTools, advice)
	p.edit(`"tool" { name = "refund" }`, `"expr" { expr = "any(calls, .tool == 'refund')" }`)
	equal(t, "advice with an expr", p.apply(0).Variants[0].UnusedTools.AllowTools, advice)
}
