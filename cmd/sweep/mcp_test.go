package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sweep/sweep/loop/testdata/fakeapi"
	"github.com/sweep/sweep/sweep/result"
)

// A codingAgent drives `sweep mcp` with the official SDK, which ends the session at any stray output.
type codingAgent struct {
	*mcp.ClientSession
	t        *testing.T
	server   *process
	progress syncBuffer
}

func (p *project) codingAgent(args ...string) *codingAgent {
	p.t.Helper()
	return p.clientOf(append([]string{"mcp"}, args...)...)
}

// clientOf connects to a command that serves MCP.
func (p *project) clientOf(args ...string) *codingAgent {
	p.t.Helper()
	a := &codingAgent{t: p.t}
	client := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, &mcp.ClientOptions{
		ProgressNotificationHandler: func(_ context.Context, r *mcp.ProgressNotificationClientRequest) {
			fmt.Fprintf(&a.progress, "%v/%v ", r.Params.Progress, r.Params.Total)
		},
	})
	command := p.command(args...)
	a.server = command
	command.Stdout = nil
	var err error
	a.ClientSession, err = client.Connect(p.t.Context(), &mcp.CommandTransport{Command: command.Cmd}, nil)
	p.check(err)
	p.t.Cleanup(func() { _ = a.Close() })
	return a
}

func (a *codingAgent) expect(isError bool, tool, arguments string, texts ...string) string {
	a.t.Helper()
	params := &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments), Meta: mcp.Meta{"progressToken": "p"}}
	reply, err := a.CallTool(a.t.Context(), params)
	if err != nil {
		a.t.Errorf("%s %s: %v", tool, arguments, err)
		return ""
	}
	said := reply.Content[0].(*mcp.TextContent).Text
	if reply.IsError != isError {
		a.t.Errorf("%s %s: is an error: %v\n%s", tool, arguments, reply.IsError, said)
	}
	for _, text := range texts {
		if !strings.Contains(said, text) {
			a.t.Errorf("%s %s does not say %q:\n%s", tool, arguments, text, said)
		}
	}
	return said
}

func (a *codingAgent) gets(tool, arguments string, texts ...string) string {
	a.t.Helper()
	return a.expect(false, tool, arguments, texts...)
}

func (a *codingAgent) isRefused(tool, arguments string, texts ...string) string {
	a.t.Helper()
	return a.expect(true, tool, arguments, texts...)
}

func (a *codingAgent) toolNames() string {
	var names []string
	for tool, err := range a.Tools(a.t.Context(), nil) {
		if err != nil {
			a.t.Fatal(err)
		}
		names = append(names, tool.Name)
	}
	return strings.Join(names, " ")
}

func TestMCPFromPlanToReport(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", func(r fakeapi.Request) fakeapi.Reply {
		reply := yes(r)
		if strings.Contains(string(r.Body), "Be curt") && r.Last().Text != "q1" {
			reply.Text = "no \x1b[31m"
		}
		return reply
	})
	p := newProject(t, `variable "n" { default = 1 }`+model("m", "openai", fake)+suite(3, "")+
		experiment("", "repetitions = var.n\nmatrix {\nsystem = { old = \"Be curt.\", new = \"Be kind.\" }\n}"))
	a := p.codingAgent("--budget", "1")
	equal(t, "tools", a.toolNames(), "apply compare explain plan report show validate")
	a.gets("validate", `{"vars": {"n": 4}}`, "2 variants × 3 questions × 4 repetitions")
	a.isRefused("report", `{}`, "no stored run")
	a.gets("plan", `{}`, "6 trials to run", "$1.00 left")
	a.isRefused("plan", `{"pilot": 2}`, "pilot")
	equal(t, "requests before apply", len(fake.Requests()), 0)

	a.gets("apply", `{}`, "charged $0.0019", "system=new")
	eventually(t, "progress arrives", func() bool { return strings.Contains(a.progress.String(), "6/6") })
	a.gets("apply", `{}`, "charged $0. ")
	equal(t, "requests", len(fake.Requests()), 6)
	report := decode[result.Report](t, a.gets("report", `{"format": "json", "at_least": 0.9}`)).Experiments[0]
	equal(t, "winner", report.Winner, "system=new")
	a.gets("report", `{"run": "`+report.Run+`"}`, "This is run "+report.Run, "33", "100")
	a.gets("compare", `{"a": "system=old", "b": "system=new"}`, "2 fixed", "Be kind.")
	a.gets("explain", `{"variants": ["system=old"]}`, "system=old fails 2 of", "--question")
	a.isRefused("compare", `{"a": "system=old", "b": "newest"}`, "newest")
	shown := a.gets("show", `{"variant": "system=old"}`, "on q2", "FAIL", "did not pass on: q3.")
	equal(t, "an escape got through", strings.Contains(shown, "\x1b"), false)

	p.edit("system =", "sistem =")
	a.isRefused("validate", `{}`, "sweep.hcl line", `"system"`)
	p.check(a.Close())
}

func TestMCPStaysInItsFolderAndSpendsNothingWithoutABudget(t *testing.T) {
	t.Parallel()
	hcl := model("m", "openai", fakeapi.New(t, "openai", yes)) + suite(1, "") + experiment("", "")
	p := newProject(t, hcl)
	p.write("served/inner/sweep.hcl", hcl)
	p.write("served-not/sweep.hcl", hcl)
	p.check(os.Symlink(p.dir, filepath.Join(p.dir, "served", "link")))
	a := p.codingAgent("served")
	equal(t, "tools", a.toolNames(), "compare explain plan report show validate")
	if _, err := a.CallTool(t.Context(), &mcp.CallToolParams{Name: "apply"}); err == nil {
		t.Error("apply was accepted")
	}
	at := func(path string) string { return fmt.Sprintf(`{"path": %q}`, path) }
	for _, path := range []string{"inner", "inner/sweep.hcl", filepath.Join(p.dir, "served", "inner")} {
		a.gets("validate", at(path), "valid")
	}
	for _, path := range []string{"..", "../served-not", "inner/../../sweep.hcl", "../absent", "link", "link/sweep.hcl", p.dir} {
		a.isRefused("validate", at(path), "is outside")
	}
	a.isRefused("report", at("absent.csv"), "there is no")
	p.write("served/inner/other.hcl", hcl)
	p.codingAgent("served/inner/sweep.hcl").isRefused("validate", at("other.hcl"), "is outside")
	p.run(1, "mcp", "absent").says("absent")
}

func TestMCPBudgetHoldsOverConcurrentCalls(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", yes)
	p := newProject(t, "")
	for i := range 4 { // each has a store of its own, so only the server stands between them
		p.write(fmt.Sprint(i, "/sweep.hcl"), model("m", "openai", fake)+suite(20, "")+experiment("max_output_tokens = 20", "repetitions = 1"))
	}
	a := p.codingAgent("--budget", "0.01")
	var calls sync.WaitGroup
	for i := range 4 {
		calls.Go(func() { a.gets("apply", fmt.Sprintf(`{"path": "%d", "budget_usd": 5}`, i)) })
	}
	calls.Wait()
	if spent := float64(len(fake.Requests())) * costOfYes; spent > 0.01 || spent < 0.007 {
		t.Errorf("spent $%v of $0.01", spent)
	}
}

func TestMCPChargesCancelledAndFailedCalls(t *testing.T) {
	t.Parallel()
	var hanging atomic.Bool
	hanging.Store(true)
	fake := fakeapi.New(t, "openai", func(r fakeapi.Request) fakeapi.Reply {
		if hanging.Load() {
			return hang(r)
		}
		return yes(r)
	})
	p := newProject(t, model("m", "openai", fake)+suite(1, "")+experiment("max_output_tokens = 50000", "repetitions = 1"))
	a := p.codingAgent("--budget", "0.5")
	ctx, cancel := context.WithCancel(t.Context())
	go func() { _, _ = a.CallTool(ctx, &mcp.CallToolParams{Name: "apply"}) }()
	eventually(t, "a request is in flight", func() bool { return len(fake.Requests()) == 1 })
	a.gets("report", `{}`, "This is run")
	cancel()
	hanging.Store(false)
	a.gets("apply", `{}`, "charged $0. ", "$0.09") // the request that was cut off counts at its worst: just over $0.40
	equal(t, "requests", len(fake.Requests()), 1)

	p.edit("50000", "20")
	p.check(os.RemoveAll(filepath.Join(p.dir, "results")))
	p.write("results/e", "a file where the folder should go")
	a.isRefused("apply", `{}`, "charged $0.00032")
	p.edit("= 20", "= 21")
	a.isRefused("apply", `{"budget_usd": 0}`, "no budget")
	p.edit("max_output_tokens = 21", `command = ["sweep", "--version"]`)
	a.isRefused("apply", `{}`, "no budget can cap it")
}

func TestMCPResultsAreBoundedAndCanBeReadOn(t *testing.T) {
	t.Parallel()
	long := "yes " + strings.Repeat("€", 20_000)
	fake := fakeapi.New(t, "openai", func(fakeapi.Request) fakeapi.Reply { return fakeapi.Reply{Text: long} })
	p := newProject(t, model("m", "openai", fake)+suite(1, "")+experiment("", "repetitions = 1"))
	p.apply(0)
	a := p.codingAgent()
	cut := regexp.MustCompile(`\n\[Cut at .* offset (\d+)\.\]$`)
	whole := ""
	for offset := "0"; offset != ""; {
		part := a.gets("show", `{"format": "json", "offset": `+offset+`}`)
		equal(t, "a result is too long", len(part) > 24_200, false)
		whole, offset = whole+cut.ReplaceAllString(part, ""), ""
		if match := cut.FindStringSubmatch(part); match != nil {
			offset = match[1]
		}
	}
	equal(t, "the answer is whole", decode[result.Record](t, whole).Answer == long, true)
	a.gets("show", `{"offset": 99999999}`, "has only")
	a.isRefused("show", `{"offset": -1}`, "offset")
}
