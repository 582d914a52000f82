package main

import (
	"fmt"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sweep/sweep/loop/testdata/fakeapi"
	"github.com/sweep/sweep/loop/testdata/mcpservers"
)

func warnsOf(t *testing.T, warnings []string, text string, want bool) {
	t.Helper()
	if strings.Contains(fmt.Sprint(warnings), text) != want {
		t.Errorf("a warning of %q: want %v, got %q", text, want, warnings)
	}
}

func TestAGatewaysBillIsTheCostWhereThereIsNoPrice(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", func(fakeapi.Request) fakeapi.Reply {
		return fakeapi.Reply{RawBody: `{"choices":[{"message":{"content":"yes"},"finish_reason":"stop"}],
			"usage":{"prompt_tokens":1000.0,"completion_tokens":100,"num_cached_tokens":800,"cost":0.004}}`}
	})
	p := newProject(t, model("m", "openai", fake)+suite(2, "")+experiment("", ""))
	report := p.apply(0)
	near(t, "at the price", report.Variants[0].AgentCostUSD, 2*0.0016)
	near(t, "billed", report.Variants[0].BilledUSD, 2*0.004)
	warnsOf(t, report.Warnings, "the gateway billed $0.008", true)
	p.run(0, "show").says("billed $0.004")

	p.edit("input = 2, output = 8", "input = 14, output = 8")
	warnsOf(t, p.report(0).Warnings, "gateway billed", false)
	p.edit("price    =", "#")
	report = p.report(0)
	near(t, "by the bill", report.Variants[0].AgentCostUSD, 2*0.004)
	near(t, "in all", report.Spend.AgentUSD, 2*0.004)
	equal(t, "the step", *p.records()[0].Steps[1].CostUSD, 0.004)
	equal(t, "requests", len(fake.Requests()), 2)
}

func TestTheModelThatAnsweredIsShownAndWarnedOf(t *testing.T) {
	t.Parallel()
	var answering atomic.Value
	fake := fakeapi.New(t, "gemini", func(r fakeapi.Request) fakeapi.Reply {
		reply := yes(r)
		reply.Model = answering.Load().(string)
		return reply
	})
	p := newProject(t, model("m", "gemini", fake)+suite(2, "")+experiment("", "repetitions = 1"))
	answering.Store("m-id-2026-01-05")
	report := p.apply(0)
	warnsOf(t, report.Warnings, "answered by", false)
	equal(t, "in the report", fmt.Sprint(report.Variants[0].AnsweredBy), "[m-id-2026-01-05]")
	equal(t, "in the export", p.records()[0].Steps[1].Model, "m-id-2026-01-05")
	p.run(0, "show").says("by m-id-2026-01-05")

	answering.Store("m-id-2026-06-01")
	p.edit("repetitions = 1", "repetitions = 2")
	warnsOf(t, p.apply(0).Warnings, "m-id-2026-01-05 (2 trials) and m-id-2026-06-01 (2 trials), so these", true)
	answering.Store("another")
	warnsOf(t, p.apply(0, "--fresh").Warnings, "by another (4 trials), and before --fresh by m-id-2026-01-05", true)
	warnsOf(t, p.apply(0, "--fresh").Warnings, "by another (4 trials). The results are that model's", true)
}

func TestAJudgeThatIsAnotherModelIsWarnedOf(t *testing.T) {
	t.Parallel()
	judge := fakeapi.New(t, "anthropic", func(fakeapi.Request) fakeapi.Reply {
		reply := verdict("PASS")
		reply.Model = "another"
		return reply
	})
	p := newProject(t, model("m", "openai", fakeapi.New(t, "openai", yes))+model("j", "anthropic", judge)+
		suite(2, "check \"judge\" {\n model = model.j\n rubric = \"Agrees.\"\n}")+experiment("", ""))
	warnsOf(t, p.apply(0).Warnings, "Requests for j-id were answered by another (2 grades)", true)
}

func TestPlanObjectsToWhatAModelRefusesOrIgnores(t *testing.T) {
	t.Parallel()
	const tools = `server "s" {
  tool "add" { expr = "1" }
}
`
	p := newProject(t, "model \"m\" {\n provider = \"openai\"\n id = \"gpt-5.6\"\n}\n"+tools+suite(1, "")+
		experiment("servers = [server.s]", ""))
	p.run(0, "validate")
	p.run(1, "plan").says("gpt-5.6 refuses tools", `"openai-responses"`)
	p.edit(`id = "gpt-5.6"`, "id = \"gpt-5.6\"\n base_url = \"http://127.0.0.1:1/v1\"")
	warnsOf(t, p.plan().Warnings, `"openai-responses"`, true)

	p.write("sweep.hcl", "model \"m\" {\n provider = \"gemini\"\n id = \"gemini-3.6-flash\"\n}\n"+suite(1, "")+
		experiment("", "matrix {\n temperature = [0, 0.5, 1]\n}"))
	equal(t, "warnings", strings.Count(fmt.Sprint(p.plan().Warnings), "ignores temperature"), 1)
}

func TestServersInstructionsAreCountedAndPartOfTheIdentity(t *testing.T) {
	t.Parallel()
	var instructions atomic.Value
	instructions.Store("Always echo twice.")
	echo := mcpservers.New("echo")
	echo.Intercept = func(call *mcpservers.Call) string {
		if call.Method != "server/discover" {
			return ""
		}
		return fmt.Sprintf(`"result":{"supportedVersions":[%q],"instructions":%q}`, mcpservers.Modern, instructions.Load())
	}
	remote := httptest.NewServer(echo)
	t.Cleanup(remote.Close)
	fake := fakeapi.New(t, "anthropic", yes)
	p := newProject(t, model("m", "anthropic", fake)+fmt.Sprintf("server \"s\" { url = %q }\n", remote.URL)+suite(1, "")+
		experiment("servers = [server.s]", "# axes"))
	p.run(0, "tools").says("+ instructions", "~3")
	p.run(0, "tools", "--json").says(`"instructions_tokens": 3`)
	warnsOf(t, p.plan().Notes, "server_instructions = true", true)

	p.edit("# axes", "matrix {\n server_instructions = [false, true]\n}")
	p.apply(0)
	equal(t, "system prompts", fake.Requests()[0].System+fake.Requests()[1].System, "Always echo twice.")
	instructions.Store("Never echo.")
	p.wantPlan(1, 0, "servers' instructions")
}

// spender is a command agent that notes each of its runs, and then runs a script.
func spender(t *testing.T, script string) string {
	command := hclList([]string{"sh", "-c", "read -r input; echo >> runs; " + script})
	return model("m", "openai", fakeapi.New(t, "openai", yes)) + suite(40, "") +
		experiment("command = "+command, "budget = 0.20")
}

func TestABudgetThatACommandCannotKeepStopsTheRun(t *testing.T) {
	t.Parallel()
	for _, script := range []string{`echo '{"answer": "yes"}'`, "exit 3"} {
		p := newProject(t, spender(t, script))
		report := p.apply(4)
		equal(t, "runs", len(p.read("runs")), 2)
		equal(t, "some spend is known", report.Spend.AgentUSD.IsKnown() || report.Spend.ChargedUSD.IsKnown() ||
			report.Spend.ThisRun.AgentUSD.IsKnown(), false)
		warnsOf(t, report.Warnings, "The budget cannot be kept", true)
		warnsOf(t, p.plan().Warnings, "no usage in 2 runs", true)
	}
}

func TestACommandsRareCrashIsChargedLikeItsOtherRuns(t *testing.T) {
	t.Parallel()
	// The first run crashes, and each of the others costs 3 cents.
	p := newProject(t, spender(t, `[ -e crashed ] || { : > crashed; exit 3; }; `+
		`echo '{"answer": "yes", "usage": {"input_tokens": 15000, "output_tokens": 0}}'`))
	report := p.apply(4)
	equal(t, "runs", len(p.read("runs")), 6)
	near(t, "charged", report.Spend.ChargedUSD, 0.18)
	warnsOf(t, report.Warnings, "The budget was reached", true)
}

func TestWorkersStopForABudgetThatCannotBeKept(t *testing.T) {
	t.Parallel()
	f := newFleet(t, spender(t, `echo '{"answer": "yes"}'`))
	coordinator := f.coordinate()
	machine := f.machine()
	f.workOn(machine)
	coordinator.ends(4)
	equal(t, "runs", len(machine.read("runs")), 2)
}
