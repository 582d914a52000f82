package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sweep/sweep/loop/testdata/fakeapi"
)

func TestOnlyWhatIsMissingRuns(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", yes)
	p := newProject(t, model("m", "openai", fake)+suite(1, "")+experiment("", "repetitions = 4"))
	first := p.apply(0)
	equal(t, "requests", len(fake.Requests()), 4)
	p.apply(0)
	equal(t, "requests", len(fake.Requests()), 4)
	p.edit("repetitions = 4", "repetitions = 6")
	p.wantPlan(2, 0, "more repetitions")
	equal(t, "passed", p.apply(0).Variants[0].Passed, 6)
	equal(t, "requests", len(fake.Requests()), 6)
	equal(t, "passed in the first run", p.report(0, "--run", first.Run).Variants[0].Passed, 4)
	p.run(1, "report", "--run", "1999").says(first.Run)
	p.run(0, "history").says(first.Run)
}

const shop = `
server "shop" {
  watch = ["data/**"]
  tool "stock" {
    description = "Counts stock."
    expr        = "3"
  }
  tool "price" { expr = "4" }
}
server "spare" {
  tool "other" { expr = "5" }
}
`

func TestWhatMakesStoredTrialsStale(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", calling("stock", "{}"))
	p := newProject(t, model("m", "openai", fake)+shop+suite(2, `check "tool" { name = "shop/stock" }`)+
		experiment("servers = [server.shop]\nsystem = file(\"prompt.md\")\n#more", ""))
	p.write("prompt.md", "Be brief.\n")
	p.write("data/a.txt", "one")
	p.apply(0)
	original := p.read("sweep.hcl")

	for _, test := range []struct {
		old, replacement string
		toRun, toGrade   int
		reason           string
	}{
		{"[server.shop]", "[server.shop, server.spare]", 2, 0, "changed servers"},
		{"#more", `tool_descriptions = { "shop/stock" = "Stock." }`, 2, 0, "changed tool description (shop/stock)"},
		{"Counts stock.", "Counts.", 2, 0, "changed tool description (shop/stock)"},
		{"#more", `deny_tools = ["shop/price"]`, 2, 0, "changed tool policy"},
		{"#more", "max_iterations = 3", 2, 0, "changed max_iterations"},
		{"#more", "temperature = 0", 2, 0, "changed temperature"},
		{"m-id", "other-id", 2, 0, "changed model"},
		{`"m-id"`, "\"m-id\"\nversion = 2", 2, 0, "changed model"},
		{`watch = `, "version = \"2\"\nwatch = ", 2, 0, "changed servers"},
		{`prompt = "q1"`, `prompt = "q one"`, 1, 0, "changed question"},
		{`value = "yes"`, `value = "no"`, 0, 2, "changed check"},
		{"#more", "# a comment", 0, 0, ""},
		{"#more", "max_iterations = 10", 0, 0, ""},
		{"input = 2", "input = 3", 0, 0, ""},
		{`secret("KEY")`, "secret(\"OTHER\")\nconcurrency = 2", 0, 0, ""},
		{`question "q1"`, `question "renamed"`, 0, 0, ""},
	} {
		p.edit(test.old, test.replacement)
		p.wantPlan(test.toRun, test.toGrade, test.reason)
		p.write("sweep.hcl", original)
	}
	p.write("prompt.md", "Be long.\n")
	p.wantPlan(2, 0, "changed prompt")
	p.run(0, "report").says("Files have changed since this run (prompt.md)")
	p.write("prompt.md", "Be brief.\r\n")
	p.write("data/a.txt", "two")
	p.wantPlan(2, 0, "changed script or watched files")
	p.write("data/a.txt", "one")

	for _, rename := range [][2]string{{`"a"`, `"b"`}, {"agent.a", "agent.b"}, {`"m"`, `"n"`}, {"model.m", "model.n"}, {"shop", "store"}} {
		p.edit(rename[0], rename[1])
	}
	moved := filepath.Join(t.TempDir(), "moved")
	p.check(os.Rename(p.dir, moved))
	p.dir = moved
	p.wantPlan(0, 2, "changed check")
	variant := p.apply(0).Variants[0]
	equal(t, "passed under the new names", variant.Passed, 2)
	equal(t, "tool", variant.Tools[0].Tool, "store/stock")
	equal(t, "requests", len(fake.Requests()), 4)
}

func TestUnsetIsNotZero(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", yes)
	p := newProject(t, model("m", "openai", fake)+suite(1, "")+experiment("", "matrix { temperature = [null, 0] }"))
	p.apply(0)
	p.edit("[null, 0]", "[null, 0, 0.5]")
	p.wantPlan(1, 0, "new level temperature=0.5")
	p.apply(0)
	var sent []string
	for _, r := range fake.Requests() {
		sent = append(sent, fmt.Sprint(decode[map[string]any](t, string(r.Body))["temperature"]))
	}
	slices.Sort(sent)
	equal(t, "temperatures", strings.Join(sent, " "), "0 0.5 <nil>")
}

func TestVariantsThatLookAlikeToTheModelRunOnce(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", yes)
	p := newProject(t, model("m", "openai", fake)+shop+suite(3, "")+
		experiment("servers = [server.shop]", `matrix { deny_tools = { none = [], idle = ["spare/*"] } }`))
	p.wantPlan(3, 0, "first run")
	report := p.apply(0)
	equal(t, "requests", len(fake.Requests()), 3)
	equal(t, "passed", report.Variants[0].Passed+report.Variants[1].Passed, 6)
	near(t, "spend", report.Spend.AgentUSD, 3*costOfYes)
}

func TestQuestionsWithOnePromptGetTheirOwnTrials(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", yes)
	p := newProject(t, model("m", "openai", fake)+suite(2, "")+experiment("", ""))
	p.edit(`prompt = "q2"`, `prompt = "q1"`)
	p.apply(0)
	equal(t, "requests", len(fake.Requests()), 2)
}

func TestFreshOpensAGenerationAndDeletesNothing(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", yes)
	p := newProject(t, model("m", "openai", fake)+suite(3, "")+experiment("", "budget = 1"))
	first := p.apply(0)
	equal(t, "basis of a fresh forecast", p.plan("--fresh").Forecast.Basis, "history")
	p.run(0, "plan", "--fresh", "--pilot", "1", "--yes")
	p.wantPlan(2, 0, "not yet run")
	near(t, "charged to the new budget", p.apply(0).Spend.ChargedUSD, 3*costOfYes)
	equal(t, "requests", len(fake.Requests()), 6)
	equal(t, "the first run", p.report(0, "--run", first.Run).Variants[0].Passed, 3)
	p.edit(`experiment "e"`, `experiment "renamed"`)
	p.run(0, "plan").says("run again under --fresh")
}

func TestExperimentsShareTrials(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", yes)
	p := newProject(t, model("m", "openai", fake)+suite(2, "")+experiment("", "")+
		"experiment \"f\" {\nagent = agent.a\nsuite = suite.s\nrepetitions = 2\n}\n")
	p.apply(0)
	equal(t, "requests", len(fake.Requests()), 4)
	p.run(1, "export").says("--experiment")
	equal(t, "rows", len(p.records("--experiment", "f")), 4)
}

func TestIsolatedTrialsDoNotSeeEachOther(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", calling("bump", "{}"))
	p := newProject(t, model("m", "openai", fake)+server("c", "counter", `isolation = "trial"`)+suite(1, "")+experiment("servers = [server.c]", "repetitions = 3"))
	p.apply(0, "--concurrency", "3")
	var answers []string
	for _, record := range p.records() {
		answers = append(answers, record.Answer)
	}
	equal(t, "answers", strings.Join(answers, ", "), "yes 1, yes 1, yes 1")
}

func TestASavedPlanIsRefusedOnceItIsStale(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", yes)
	p := newProject(t, "variable \"n\" { default = 1 }\n"+model("m", "openai", fake)+shop+suite(2, "")+experiment("servers = [server.shop]", "repetitions = var.n"))
	p.write("data/a.txt", "one")
	p.check(os.Mkdir(filepath.Join(p.dir, "plans"), 0o755))
	p.run(0, "plan", "--var", "n=2", "--out", "plans/next.plan")
	p.write("data/a.txt", "two")
	p.run(1, "apply", "--yes", "plans/next.plan").says("stale", "a watched file")
	p.write("data/a.txt", "one")
	p.edit("Counts stock.", "Counts.")
	p.run(1, "apply", "--yes", "plans/next.plan").says("stale", "sweep.hcl")
	equal(t, "requests", len(fake.Requests()), 0)
	p.edit("Counts.", "Counts stock.")
	equal(t, "passed", p.apply(0, "plans/next.plan").Variants[0].Passed, 4)
}
