package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sweep/sweep/loop/testdata/fakeapi"
)

// wrongOn answers rightly unless the system prompt holds a word.
func wrongOn(word string) func(fakeapi.Request) fakeapi.Reply {
	return func(r fakeapi.Request) fakeapi.Reply {
		reply := yes(r)
		if strings.Contains(r.System, word) {
			reply.Text = "no"
		}
		return reply
	}
}

func TestAPartialRunReadsBackAsPartial(t *testing.T) {
	t.Parallel()
	p := newProject(t, model("m", "openai", fakeapi.New(t, "openai", yes))+suite(40, "")+
		experiment("", "repetitions = 3\nmatrix { seed = [1, 2] }\ngoal { within = 0.05 }"))
	p.run(0, "plan", "--pilot", "20", "--yes")
	stored := p.report(4)
	for _, file := range []string{"partial.csv", "partial.jsonl"} {
		p.run(0, "export", "--out", file)
		read := p.report(4, file, "--within", "0.05")
		equal(t, file, fmt.Sprint(read.Complete, read.Winner, read.Questions, read.Variants[0].Missing),
			fmt.Sprint(false, stored.Winner, 40, stored.Variants[0].Missing))
		p.run(1, "replay", file, "--within", "0.05")
	}
	p.run(2, "export", "--out", "trials.xlsx").says("cannot write a .xlsx file")
}

func TestAnExportKeepsWhatEachVariantIsComparedWith(t *testing.T) {
	t.Parallel()
	p := newProject(t, model("m", "openai", fakeapi.New(t, "openai", wrongOn("rash")))+suite(30, "")+
		experiment(`system = "calm"`, "matrix { system = [\"rash\", \"calm\"] }\ngate \"g\" { margin = 0.05 }"))
	p.apply(3)
	equal(t, "baseline", p.report(3, "results/e/trials.csv", "--margin", "0.05").Baseline, "system=calm")

	p.edit(`matrix { system = ["rash", "calm"] }`, "")
	p.commit()
	p.edit(`"calm"`, `"rash"`)
	p.apply(3, "--against", "HEAD")
	equal(t, "counterpart", p.report(3, "results/e/trials.csv", "--margin", "0.05").Comparisons[0].Against, "a@HEAD")
}

func TestTrialsInErrorCannotHideACost(t *testing.T) {
	t.Parallel()
	for what, gap := range map[string]string{"the judge broke on a dear answer": "b,dear,,9\n", "the dear question is missing": ""} {
		p := newProject(t, "")
		own := map[bool]string{true: "0.9", false: "1.2"}[gap != ""]
		dear := map[bool]string{true: "1", false: "50"}[gap != ""]
		p.write("trials.csv", "variant,question,pass,cost_usd\n"+repeated(39, "a,q%d,1,1")+"a,dear,1,"+dear+"\n"+repeated(39, "b,q%d,1,"+own)+gap)
		report := p.report(4, "trials.csv", "--within", "0.1")
		equal(t, what, fmt.Sprint(report.Goal.Leader, ";", report.Winner), "b;")
	}
}

func TestAJudgesErrorCannotPassACostGate(t *testing.T) {
	t.Parallel()
	agent := fakeapi.New(t, "openai", func(r fakeapi.Request) fakeapi.Reply {
		reply := yes(r)
		if r.Last().Text == "q1" {
			reply.Text, reply.Usage.Output = "yes, at length", 8000
		}
		return reply
	})
	judge := fakeapi.New(t, "openai", func(r fakeapi.Request) fakeapi.Reply {
		reply := verdict("PASS")
		if strings.Contains(r.Last().Text, "at length") {
			reply.Text = "Hard to say."
		}
		return reply
	})
	p := newProject(t, model("m", "openai", agent)+model("j", "openai", judge)+suite(20, judged)+experiment("", `gate "cheap" { expr = "cost_usd.mean < 0.001" }`))
	report := p.apply(4)
	equal(t, "verdict", string(report.Gates[0].Verdict), "inconclusive")
	near(t, "the parts of the spend", report.Spend.ChargedUSD, report.Spend.AgentUSD.Float()+report.Spend.JudgeUSD.Float()+report.Spend.LostUSD.Float())
}

func TestACorrectedPriceIsNoChangeInTheAgent(t *testing.T) {
	t.Parallel()
	p := newProject(t, model("m", "openai", fakeapi.New(t, "openai", yes))+suite(10, "")+experiment(`system = "one"`, `gate "g" { max_cost_increase = 0.15 }`))
	p.apply(0)
	p.run(0, "export", "--out", "main.csv")
	p.commit()
	p.edit("output = 8", "output = 80")
	p.edit(`"one"`, `"two"`)
	near(t, "ratio", p.apply(0, "--against", "HEAD").Comparisons[0].CostUSD.Ratio.Mean, 1)
	p.run(0, "plan", "--against", "main.csv").says("prices its tokens otherwise")
	p.edit("output = 80", "output = 8")
	equal(t, "warnings at the same price", strings.Contains(fmt.Sprint(p.plan("--against", "main.csv").Warnings), "otherwise"), false)
}

func TestAgainstSaysWhenItCannotFail(t *testing.T) {
	t.Parallel()
	p := newProject(t, "")
	p.write("prompt.md", "Be brief.")
	p.write("sweep.hcl", simulatedModel+suite(1, "")+experiment(fmt.Sprintf("system = file(%q)", p.dir+"/prompt.md"), ""))
	p.commit()
	p.run(0, "plan", "--against", "HEAD").says("has no gate", "prompt.md is an absolute path")
}

func TestARaceDecidesOnlyItsOwnQuestion(t *testing.T) {
	t.Parallel()
	p := newProject(t, model("m", "openai", fakeapi.New(t, "openai", func(r fakeapi.Request) fakeapi.Reply {
		reply := wrongOn("rash")(r)
		reply.Usage.Output = 10 * len(r.System)
		return reply
	}))+suite(200, "")+experiment(`system = "careful"`, "matrix { system = [\"careful\", \"rash\"] }\ngoal {\nwithin = 0.05\nrace = true\n}"))
	equal(t, "status", string(p.apply(0).Variants[1].Status), "dropped")
	equal(t, "winner of the same goal", p.report(0, "--within", "0.05").Winner, "system=careful")
	equal(t, "winner of another goal", p.report(0, "--at-least", "0").Winner, "")
	p.run(0, "report", "--where", "system == 'rash'").says("Only variants where", "raced for another goal")
}

func TestPaidTrialsAreNotGivenUpUnawares(t *testing.T) {
	t.Parallel()
	p := newProject(t, model("m", "openai", fakeapi.New(t, "openai", yes))+suite(10, "")+experiment("", ""))
	p.apply(0)
	p.run(0, "plan", "--fresh", "--pilot", "2", "--yes")
	p.run(0, "plan", "--fresh").says("generation is unfinished")
	p.run(0, "prune", "--keep", "1", "--yes").says("Deleted 0 runs and 0 trials")
}

func TestLikelySlipsAreWarnedOf(t *testing.T) {
	t.Parallel()
	p := newProject(t, simulatedModel+suite(0, `dataset "q.csv" { prompt = "Say {{ row.q }}" }`)+
		experiment(`system = "prompt.md"`, `gate "g" { max_cost_increase = 15 }`))
	p.write("q.csv", "q\none\n")
	p.write("prompt.md", "Be brief.")
	p.run(0, "validate").says("write ${row.NAME}", `write file("prompt.md")`, "15% is written 0.15")
	p.write("other.hcl", `agent "b" { model = model.m }`)
	p.run(1, "validate", "other.hcl").says("name the folder")
}
