package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/loop/testdata/fakeapi"
	"github.com/sweep/sweep/loop/testdata/mcpservers"
)

// auditBlock declares a tester on model m, whose contract asks only for a verdict.
func auditBlock(inside string) string {
	return `
agent "tester" { model = model.m }
audit "all" {
  tester   = agent.tester
  contract = { type = "object", required = ["verdict"] }
` + inside + "\n}\n"
}

const testerVerdict = `{"verdict": "works", "catalogue_tokens": 1, "outcome": "failed"}`

// testerCalling makes its calls at once, and then gives a verdict.
func testerCalling(calls ...fakeapi.Call) func(fakeapi.Request) fakeapi.Reply {
	return func(r fakeapi.Request) fakeapi.Reply {
		reply := yes(r)
		if reply.Text = testerVerdict; len(r.Messages) == 1 && len(r.Tools) > 0 {
			reply.Text, reply.Calls = "", calls
		}
		return reply
	}
}

var testerEcho = fakeapi.Call{Name: "echo", Arguments: `{"text": "hello"}`}

func TestAuditTesterNeedsNoKeyByDefault(t *testing.T) {
	t.Parallel()
	p := newProject(t, "")
	p.writeList(map[string]listedServer{"reads": listed("echo", nil), "writes": listed("named", nil, "delete_all", "get_and_clear")})
	p.run(2, "audit", "mcp.json", "--sandbox", "none", "--tester").says("--yes")
	p.run(0, "audit", "mcp.json", "--sandbox", "none", "--tester", "--yes", "--out-dir", "out").says("simulated")
	f := p.finding("reads")
	equal(t, "outcome", f.Outcome, "tested")
	equal(t, "labelled", f.Test.Simulated, true)
	equal(t, "calls", fmt.Sprint(len(f.Test.Calls), " ", f.Test.Calls[0].Tool), "1 echo")
	wantWithin(t, "the report", string(f.TesterSays), `"works"`, "tagline", "user_phrases", "tools_substituted")
	wantWithin(t, "the page", p.read("out/reads.html"), "simulated", "Nothing here is a measurement")
	equal(t, "calls of tools that write", len(p.finding("writes").Test.Calls), 0)
}

func TestAuditTesterOnTargets(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "anthropic", testerCalling(testerEcho))
	p := newProject(t, model("m", "anthropic", fake)+auditBlock(`
  brief = "Be brief."
  targets "targets.jsonl" {
    name     = row.name
    command  = row.command
    task     = row.task
    requires = row.requires
    readme   = row.readme
  }`))
	row := func(name, kind, requires string) string {
		return fmt.Sprintf(`{"name": %q, "command": %s, "task": "Greet %[1]s.", "requires": %[3]q, "readme": "About %[1]s."}`+"\n", name, hclList(mcpservers.Command(kind)), requires)
	}
	p.write("targets.jsonl", row("good", "echo", "")+row("keyless", "echo", "NOT_SET")+row("crash", "exit-at-start", ""))
	p.run(2, "audit", ".", "--sandbox", "none", "--tester").says("to try: 2", "--yes")
	equal(t, "requests before approval", len(fake.Requests()), 0)

	near(t, "spend", p.audit(".", "--tester", "--yes").SpentUSD, 3*costOfYes)
	good, keyless := p.finding("good"), p.finding("keyless")
	equal(t, "outcomes", good.Outcome+" "+keyless.Outcome+" "+p.finding("crash").Outcome, "tested skipped failed")
	equal(t, "the model's word is no measurement", *good.CatalogueTokens > 1, true)
	equal(t, "the call", good.Test.Calls[0].Result, "hello")
	near(t, "its cost", good.Test.CostUSD, 2*costOfYes)
	wantWithin(t, "what was learned without the variable", string(keyless.TesterSays), "verdict")
	for _, r := range fake.Requests() {
		if prompt := r.Messages[0].Text; len(r.Tools) == 0 {
			wantWithin(t, "the prompt", prompt, "Be brief.", "About keyless.", "echo: Returns its text.", "NOT_SET")
		} else {
			wantWithin(t, "the prompt", prompt, "Be brief.", "About good.", "Greet good.")
		}
	}
	p.edit("input = 2", "input = 4")
	near(t, "the spend of a second audit", p.audit(".", "--tester").SpentUSD, 0)
	near(t, "the cost at the new price", p.finding("good").Test.CostUSD, 2*(costOfYes+0.00016))
	equal(t, "requests", len(fake.Requests()), 3)
}

func TestAuditTesterCarriesOnAfterAnOutage(t *testing.T) {
	t.Parallel()
	var mended atomic.Bool
	fake := fakeapi.New(t, "openai", func(r fakeapi.Request) fakeapi.Reply {
		if len(r.Messages) > 1 && !mended.Load() {
			return fakeapi.Reply{Status: 401, Text: "no"}
		}
		return testerCalling(testerEcho)(r)
	})
	p := newProject(t, model("m", "openai", fake)+server("one", "echo", "")+auditBlock("servers = [server.one]"))
	f := p.audit(".", "--tester", "--yes").Servers[0]
	equal(t, "outcome", f.Outcome, "measured")
	wantWithin(t, "the problem", f.Test.Problem, "401")
	mended.Store(true)
	report := p.audit(".", "--tester", "--yes")
	equal(t, "outcome", report.Servers[0].Outcome, "tested")
	near(t, "only the missing request is paid for", report.SpentUSD, costOfYes)
}

func TestAuditTesterGetsOneChanceToMendItsAnswer(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", func(r fakeapi.Request) fakeapi.Reply {
		if len(r.Messages) > 1 && strings.Contains(r.Messages[0].Text, "mends") {
			return testerCalling()(r)
		}
		return yes(r)
	})
	p := newProject(t, model("m", "openai", fake)+server("mends", "echo", "")+server("never", "echo", "")+auditBlock("servers = [server.mends, server.never]"))
	p.audit(".", "--tester", "--yes")
	p.audit(".", "--tester")
	equal(t, "outcomes", p.finding("mends").Outcome+" "+p.finding("never").Outcome, "tested measured")
	wantWithin(t, "the problem", p.finding("never").Test.Problem, "JSON")
	wantWithin(t, "the page", p.read("out/mends.html"), "called no tool")
	equal(t, "requests", len(fake.Requests()), 4)
}

func TestAuditBudgetHoldsOverAudits(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", func(fakeapi.Request) fakeapi.Reply {
		return fakeapi.Reply{Text: testerVerdict, Usage: fakeapi.Usage{Output: 7500, Input: 100}} // $0.0602, of a worst case near $0.07
	})
	p := newProject(t, model("m", "openai", fake)+server("a", "echo", "")+server("b", "echo", "")+server("c", "echo", "")+
		auditBlock("budget = 0.15\nservers = [server.a, server.b, server.c]"))
	p.run(0, "audit", ".", "--sandbox", "none", "--tester", "--yes", "--budget", "0.1").says("1 tested, 2 measured", "the budget is reached")
	for range 2 {
		p.run(0, "audit", ".", "--sandbox", "none", "--tester", "--yes").says("2 tested, 1 measured")
	}
	equal(t, "requests", len(fake.Requests()), 2)
	p.edit("price    = {", "# {")
	p.run(1, "audit", ".", "--sandbox", "none", "--tester", "--yes").says("price")
}

func TestAuditOfAListWithATesterFromExperimentFiles(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "gemini", testerCalling(testerEcho))
	p := newProject(t, model("m", "gemini", fake)+"agent \"mine\" {\nmodel = model.m\noutput_schema = { type = \"object\" }\n}")
	p.write(".env", "IN_DOT_ENV=some-value\n")
	p.writeList(map[string]listedServer{"one": listed("echo", map[string]string{"TOKEN": "${IN_DOT_ENV}"})})
	p.run(1, "audit", "mcp.json", "--agent", "mine").says("--with")
	f := p.audit("mcp.json", "--with", ".", "--agent", "mine", "--yes").Servers[0]
	equal(t, "outcome", f.Outcome, "tested")
	equal(t, "simulated", f.Test.Simulated, false)
}

func TestAuditUnderBubblewrap(t *testing.T) {
	t.Parallel()
	if _, err := loop.SandboxEngine("bubblewrap"); err != nil {
		t.Skipf("bubblewrap does not work here: %v", err)
	}
	home := t.TempDir()
	read := func(path string) fakeapi.Call {
		return fakeapi.Call{Name: "read", Arguments: fmt.Sprintf(`{"path": %q}`, path)}
	}
	fake := fakeapi.New(t, "openai", func(r fakeapi.Request) fakeapi.Reply {
		if strings.Contains(r.Messages[0].Text, `"env"`) {
			return testerCalling(fakeapi.Call{Name: "environ"})(r)
		}
		return testerCalling(read(filepath.Join(home, "private")), read("given.txt"), read("../.env"), read(".env"))(r)
	})
	p := newProject(t, model("m", "openai", fake)+server("env", "secret-echo", `env = { GIVEN = "yes" }`)+
		server("files", "files-in-workdir", `workdir = "work"`)+server("copy", "files-in-workdir", "workdir = \"work\"\nisolation = \"trial\"")+
		server("beside", "files-in-workdir", `workdir = "."`)+server("setup", "echo", `setup = ["touch", "ran"]`)+
		auditBlock("servers = [server.env, server.files, server.copy, server.beside, server.setup]"))
	p.env = append(p.env, "HOME="+home, "NOT_GIVEN=private words")
	p.check(os.WriteFile(filepath.Join(home, "private"), []byte("private words"), 0o644))
	p.write(".env", "UNUSED=private words")
	p.write("work/given.txt", "open words")

	report := p.audit(".", "--tester", "--yes", "--sandbox", "bubblewrap")
	for _, f := range report.Servers[:4] {
		equal(t, f.Name, fmt.Sprint(f.Outcome, " ", f.Sandbox, " ", *f.Network), "tested bubblewrap false")
		equal(t, f.Name+" saw what is private", strings.Contains(fmt.Sprint(f.Test.Calls), "private words"), false)
	}
	wantWithin(t, "the variables", p.finding("env").Test.Calls[0].Result, "GIVEN=yes")
	equal(t, "a file in the workdir", p.finding("files").Test.Calls[1].Result, "open words")
	equal(t, "a file in its copy", p.finding("copy").Test.Calls[1].Result, "open words")
	equal(t, "a server with setup", p.finding("setup").Outcome, "skipped")
	_, ran := p.files()["ran"]
	equal(t, "its setup ran", ran, false)

	p.edit(`, server.setup]`, "]")
	p.audit(".", "--tester", "--yes")
	equal(t, "the same file without a sandbox", p.finding("files").Test.Calls[0].Result, "private words")
}

func TestAuditTestersShareTheModelsLimits(t *testing.T) {
	t.Parallel()
	var inFlight atomic.Int32
	fake := fakeapi.New(t, "openai", func(r fakeapi.Request) fakeapi.Reply {
		defer inFlight.Add(-1)
		if inFlight.Add(1) > 1 {
			t.Error("two requests at once")
		}
		time.Sleep(100 * time.Millisecond) // gives another the chance to overlap
		return testerCalling()(r)
	})
	p := newProject(t, model("m", "openai", fake)+server("a", "echo", "")+server("b", "echo", "")+auditBlock("servers = [server.a, server.b]"))
	p.edit("price    =", "concurrency = 1\nprice =")
	p.run(0, "audit", ".", "--sandbox", "none", "--tester", "--yes").says("2 tested")
}

func TestAuditSimulatedSpendLeavesTheBudgetWhole(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", testerCalling(fakeapi.Call{Name: "fail"}))
	p := newProject(t, model("m", "openai", fake)+server("one", "shapes", "")+auditBlock("budget = 0.5\nservers = [server.one]"))
	p.edit("tester   = agent.tester", "")
	simulated := p.audit(".", "--tester", "--yes")
	equal(t, "the simulated tester keeps any contract", simulated.Servers[0].Outcome, "tested")
	equal(t, "it spent", simulated.SpentUSD.Float() > 0.0005, true)
	p.run(0, "audit", ".", "--sandbox", "none", "--agent", "tester", "--yes").says("$0.50.", "every call")
}
