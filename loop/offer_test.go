package loop_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/loop/testdata/mcpservers"
)

// A toolUser is an outside agent's client of the tools that it is offered, on the official SDK.
type toolUser struct {
	*mcp.ClientSession
	ctx context.Context
}

func (u toolUser) call(name, arguments string) string {
	result, err := u.CallTool(u.ctx, &mcp.CallToolParams{Name: name, Arguments: json.RawMessage(arguments)})
	if err != nil {
		return "refused"
	}
	return result.Content[0].(*mcp.TextContent).Text
}

// usingTools is an agent whose report is what act returns.
func usingTools(t *testing.T, act func(toolUser) string, servers ...loop.Server) *service {
	s := newService(t, func(w http.ResponseWriter, r *http.Request, _ int, input posted) {
		client := mcp.NewClient(&mcp.Implementation{Name: "agent"}, nil)
		session, err := client.Connect(r.Context(), &mcp.StreamableClientTransport{Endpoint: input.MCPURL}, nil)
		if err != nil {
			t.Error(err)
			return
		}
		defer session.Close()
		fmt.Fprint(w, act(toolUser{session, r.Context()}))
	})
	s.Servers = servers
	return s
}

func answerOf(parts ...string) string { return `{"answer": ` + quoted(strings.Join(parts, "|")) + "}" }

func TestOfferedToolsAreUnderThePolicy(t *testing.T) {
	tools := program("s", "named", "kept", "denied", "guarded", "long_result")
	tools.ToolPrices = map[string]float64{"kept": 0.25}
	s := usingTools(t, func(u toolUser) string {
		var seen []string
		for tool := range u.Tools(u.ctx, nil) {
			seen = append(seen, tool.Name+": "+tool.Description)
		}
		return answerOf(append(seen, u.call("kept", "{}"), u.call("denied", "{}"), u.call("guarded", "{}"))...)
	}, tools)
	s.DenyTools = []string{"s/denied", "s/long*"}
	s.ApproveTools = []string{"s/guarded"}
	s.ToolDescriptions = map[string]string{"s/kept": "Reworded."}
	in := asked("question")
	var l ledger
	must(t, prepare(t, s.Definition).Run(t.Context(), in, loop.RunOptions{Reserve: l.reserve}))
	same(t, in.Answer, "guarded: Returns its name.|kept: Reworded.|kept|refused|"+
		"The tool was not run, because the user did not approve this call.")
	same(t, kindsOf(in), "user tool tool model")
	same(t, *in.Steps[1].CostUSD, 0.25)
	same(t, l.reserved, []float64{0, 0.25})
	same(t, in.CallsReported, true)
	same(t, in.Warnings, nil)
	holds(t, &s.Definition, in, `calls[0].server == "s" && calls[0].tool == "kept" && calls[1].is_error`)

	// The address dies with the turn.
	_, err := mcp.NewClient(&mcp.Implementation{Name: "late"}, nil).
		Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: s.received()[0].MCPURL, MaxRetries: -1}, nil)
	same(t, err != nil, true)

	s.DenyTools = []string{"s/denyed"}
	_, err = newHost(t, loop.HostOptions{}).Prepare(t.Context(), s.Definition, nil)
	mentions(t, err, `did you mean "denied"`)
}

func TestOfferedServersAreIsolatedAndLastForTheConversation(t *testing.T) {
	counter := program("s", "counter")
	counter.Isolation = "trial"
	agent := prepare(t, usingTools(t, func(u toolUser) string { return answerOf(u.call("bump", "{}")) }, counter).Definition)
	same(t, finish(t, agent, asked("one", "two")).Answer, "2")
	same(t, finish(t, agent, asked("one")).Answer, "1")
}

func TestOfferedCallsThatAreAlsoReportedCountOnce(t *testing.T) {
	for report, want := range map[string]string{
		`[]`: "echo echo",
		`3`:  "echo echo unnamed",
		`["mcp__sweep__echo", "own", {"name": "s/echo", "arguments": {"text": "b"}}, "echo"]`: "echo echo own echo",
	} {
		s := usingTools(t, func(u toolUser) string {
			var calls sync.WaitGroup
			calls.Go(func() { u.call("echo", `{"text": "a"}`) })
			calls.Go(func() { u.call("echo", `{"text": "b"}`) })
			calls.Wait()
			return `{"answer": "", "tool_calls": ` + report + "}"
		}, remote(t, "s", mcpservers.New("echo")))
		var names []string
		for _, call := range callsOf(runOnce(t, s.Definition)) {
			names = append(names, call.Tool)
		}
		same(t, strings.Join(names, " "), want)
	}
}

func TestACommandIsToldWhereItsToolsAre(t *testing.T) {
	d := commandAgent(t, "mcp")
	d.Command.IO = "text"
	d.Servers = []loop.Server{lookup("s")}
	path, rest, _ := strings.Cut(runOnce(t, d).Answer, " http")
	address, config, _ := strings.Cut(rest, " ")
	same(t, config, `{"mcpServers":{"sweep":{"type":"http","url":"http`+address+`"}}}`)
	_, err := os.Stat(path)
	same(t, errors.Is(err, os.ErrNotExist), true)
}

func TestAnAgentThatIgnoresItsServersIsPointedOut(t *testing.T) {
	d := commandAgent(t, `{"answer": "Paris"}`)
	d.Servers = []loop.Server{lookup("s")}
	in := runOnce(t, d)
	mentions(t, in.Warnings, "never asked for the tools")
	same(t, in.CallsReported, false)
}

func TestAnAgentMayNeedItsServersInOnlyOneTurn(t *testing.T) {
	s := newService(t, func(w http.ResponseWriter, r *http.Request, _ int, input posted) {
		if input.Prompt == "two" {
			client := mcp.NewClient(&mcp.Implementation{Name: "agent"}, nil)
			if session, err := client.Connect(r.Context(), &mcp.StreamableClientTransport{Endpoint: input.MCPURL}, nil); err == nil {
				toolUser{session, r.Context()}.call("lookup", "{}")
				session.Close()
			}
		}
		fmt.Fprint(w, answerOf("ok"))
	})
	s.Servers = []loop.Server{lookup("s")}
	same(t, len(finish(t, prepare(t, s.Definition), asked("one", "two", "three")).Warnings), 0)
}

func TestAnOfferedCallThatTheBudgetRefusesLeavesTheTrialUnfinished(t *testing.T) {
	priced := lookup("s")
	priced.ToolPrices = map[string]float64{"lookup": 1}
	s := usingTools(t, func(u toolUser) string { return answerOf(u.call("lookup", "{}")) }, priced)
	spent, in := errors.New("the budget is spent"), asked("question")
	err := prepare(t, s.Definition).Run(t.Context(), in, loop.RunOptions{
		Reserve: func(_ context.Context, worstUSD float64) (func(float64), error) {
			if worstUSD > 0 {
				return nil, spent
			}
			return nil, nil
		},
	})
	same(t, errors.Is(err, spent), true)
	same(t, string(in.Stop)+in.Answer, "")
}

func TestAPauseLetsAnAgentFinishWithItsTools(t *testing.T) {
	pause := make(chan struct{})
	s := usingTools(t, func(u toolUser) string {
		close(pause)
		return answerOf(u.call("lookup", "{}"))
	}, lookup("s"))
	in := asked("question")
	must(t, prepare(t, s.Definition).Run(t.Context(), in, loop.RunOptions{Pause: pause}))
	same(t, in.Answer, "s")
}

func TestAnAgentThatFailsAfterOfferedCallsBeginsAgain(t *testing.T) {
	s := usingTools(t, func(u toolUser) string { return u.call("lookup", "{}") }, lookup("s"))
	agent, in := prepare(t, s.Definition), asked("question")
	mentions(t, agent.Run(t.Context(), in, loop.RunOptions{}), "JSON object")
	same(t, errors.Is(agent.Run(t.Context(), in, loop.RunOptions{}), loop.ErrCannotResume), true)
}

func TestAnOutageOfAnOfferedServerIsNotTheAgents(t *testing.T) {
	t.Parallel()
	var refusals atomic.Int64
	echo := mcpservers.New("echo")
	flaky := remote(t, "s", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if refusals.Add(-1) >= 0 {
			w.Header().Set("Retry-After-Ms", "20")
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		echo.ServeHTTP(w, r)
	}))
	s := usingTools(t, func(u toolUser) string {
		refusals.Store(2)
		return answerOf(u.call("echo", `{"text": "back"}`))
	}, flaky)
	in := asked("question")
	must(t, prepare(t, s.Definition).Run(t.Context(), in, loop.RunOptions{Wait: time.Minute}))
	same(t, in.Answer+" "+kindsOf(in), "back user tool model")
	same(t, in.Steps[1].Wait >= 40*time.Millisecond, true)
}

func TestAnOfferedCallThatTheAgentGivesUpOnIsRecorded(t *testing.T) {
	t.Parallel()
	begun, release := make(chan struct{}), make(chan struct{})
	slow := remote(t, "s", &mcpservers.Server{Tools: []mcpservers.Tool{{Name: "slow", Run: func(*mcpservers.Call) string {
		close(begun)
		<-release
		return mcpservers.Text("late")
	}}}})
	defer close(release)
	s := usingTools(t, func(u toolUser) string {
		var giveUp context.CancelFunc
		u.ctx, giveUp = context.WithCancel(u.ctx)
		go func() { <-begun; giveUp() }()
		return answerOf(u.call("slow", "{}"))
	}, slow)
	holds(t, &s.Definition, runOnce(t, s.Definition), `answer == "refused" && len(calls) == 1 && calls[0].is_error`)
}

func TestAMeteredServicesCallsCountOnceWhoeverSeesThem(t *testing.T) {
	model, fake := fakeModel(t, "openai", findsThenSays)
	s := newService(t, func(w http.ResponseWriter, r *http.Request, _ int, input posted) {
		session, err := mcp.NewClient(&mcp.Implementation{Name: "agent"}, nil).
			Connect(r.Context(), &mcp.StreamableClientTransport{Endpoint: input.MCPURL}, nil)
		if err != nil {
			t.Error(err)
			return
		}
		defer session.Close()
		c := &client{t: t, env: map[string]string{"OPENAI_BASE_URL": input.BaseURL, "OPENAI_API_KEY": input.APIKey}}
		c.ask("openai", conversationIn("openai", "", false))
		toolUser{session, r.Context()}.call("find", `{"q":"x"}`)
		c.ask("openai", conversationIn("openai", "", true))
		fmt.Fprint(w, `{"answer": "done", "tool_calls": ["find"], "usage": {"input_tokens": 1, "output_tokens": 1}}`)
	})
	s.Model = model
	s.Command.Metered = true
	s.Servers = []loop.Server{{
		Name: "s", Tools: []loop.FixtureTool{{Name: "find", Expr: `"found"`}}, ToolPrices: map[string]float64{"find": 0.5},
	}}
	in := runOnce(t, s.Definition)
	same(t, kindsOf(in), "user model tool model program")
	same(t, callsOf(in)[0].Server, "s")
	same(t, measuredAs(s.Definition, in, "cost_usd"), 2*replyCost+0.5)
	same(t, len(fake.Requests()), 2)
	same(t, s.received()[0].APIKey == model.APIKey, false)
}
