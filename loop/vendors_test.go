package loop_test

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/loop/testdata/fakeapi"
	"github.com/sweep/sweep/loop/testdata/mcpservers"
)

func behindFake(
	t *testing.T, format, id string, respond func(fakeapi.Request) fakeapi.Reply,
) (*fakeapi.Server, loop.Model, *loop.Host) {
	fake := fakeapi.New(t, format, respond)
	model := loop.Model{Provider: format, ID: id, BaseURL: fake.URL, APIKey: loop.Secret("KEY")}
	return fake, model, newHost(t, loop.HostOptions{Secret: secrets(map[string]string{"KEY": fakeapi.Key})})
}

func TestBoundThinkingIsDroppedAfterATrim(t *testing.T) {
	for _, test := range []struct {
		format, id, context string
		kept                bool
	}{
		{"anthropic", "claude-opus-5-5", "full", true},
		{"anthropic", "claude-opus-5-5", "window", false},
		{"anthropic", "claude-fable-5-2", "compact", false},
		{"openai", "anthropic/claude-sonnet-5.6", "window", false},
		{"anthropic", "claude-haiku-4-5", "window", true}, // it needs its thinking back
	} {
		var turn atomic.Int32
		fake, model, host := behindFake(t, test.format, test.id, func(r fakeapi.Request) fakeapi.Reply {
			if len(r.Tools) == 0 || turn.Add(1) == 5 {
				return fakeapi.Reply{Text: "done"}
			}
			return fakeapi.Reply{Reasoning: fmt.Sprint("thought ", turn.Load()), Calls: []fakeapi.Call{{Name: "lookup"}}}
		})
		d := loop.Definition{Model: model, Servers: []loop.Server{lookup("s")}, Context: test.context, ContextKeep: 2}
		same(t, finish(t, prepareOn(t, host, d), asked("q")).Answer, "done")
		last := fake.Requests()[len(fake.Requests())-1]
		same(t, last.Messages[1].Reasoning != "", test.kept)
		if test.context == "full" {
			edited := strings.Replace(string(last.Body), `"q"`, `"another"`, 1)
			mentions(t, fakeapi.Validate(test.format, []byte(edited)), "bound to a different conversation")
		}
	}
}

func TestAnImagesBytesDecideItsType(t *testing.T) {
	for content, want := range map[string]string{
		`"mimeType":"image/jpeg","data":"iVBORw0KGgo="`:           "data:image/png;base64,iVBORw0KGgo=",
		`"mimeType":"application/octet-stream","data":"/9j/4AAQ"`: "data:image/jpeg;base64,/9j/4AAQ",
		`"mimeType":"image/png","data":"PGh0bWw+"`:                "[image/png, 6 bytes, not shown]",
	} {
		camera := &mcpservers.Server{Tools: []mcpservers.Tool{{Name: "snap", Run: func(*mcpservers.Call) string {
			return `{"content":[{"type":"image",` + content + `}]}`
		}}}}
		model := newScript(t, calls("snap {}"), says("done"))
		runOnce(t, model.agent(remote(t, "s", camera)))
		mentions(t, model.sent()[1], want)
	}
}

// growing is a real server with instructions. Its tool open adds another, and touch only says that the list changed.
func growing() *server.MCPServer {
	s := server.NewMCPServer("growing", "1", server.WithToolCapabilities(true), server.WithInstructions("Open first."))
	add := func(name string, do func()) {
		s.AddTool(mcp.NewTool(name), func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			do()
			return mcp.NewToolResultText("ok"), nil
		})
	}
	add("open", func() { add("read", func() {}) })
	add("touch", func() { s.SendNotificationToAllClients(mcp.MethodNotificationToolsListChanged, nil) })
	return s
}

func TestAServersInstructionsAreSentIfAskedFor(t *testing.T) {
	legacy := &mcpservers.Server{Version: "2025-06-18", Intercept: func(call *mcpservers.Call) string {
		if call.Method != "initialize" {
			return ""
		}
		return `"result":{"protocolVersion":"2025-06-18","instructions":"Close last.\n"}`
	}}
	model := newScript(t, says("done"))
	d := model.agent(remote(t, "a", server.NewStreamableHTTPServer(growing())), remote(t, "b", legacy))
	d.System = "Be brief."
	runOnce(t, d)
	d.ServerInstructions = true
	runOnce(t, d)
	mentions(t, model.sent()[0], `"Be brief."`)
	mentions(t, model.sent()[1], `"Be brief.\n\nOpen first.\n\nClose last."`)
}

func TestAChangedListOfToolsWarns(t *testing.T) {
	for tool, warns := range map[string]bool{"open": true, "touch": false} {
		model := newScript(t, calls(tool+" {}"), says("done"))
		in := runOnce(t, model.agent(remote(t, "s", server.NewStreamableHTTPServer(growing()))))
		same(t, strings.Contains(fmt.Sprint(in.Warnings), `server "s" changed its list of tools`), warns)
	}

	// This one does not declare that its tools may change, and only says so once they have.
	var opened atomic.Bool
	quiet := &mcpservers.Server{Version: "2025-06-18", Tools: []mcpservers.Tool{{Name: "open"}}}
	quiet.Intercept = func(call *mcpservers.Call) string {
		switch {
		case call.Method == "tools/call":
			opened.Store(true)
			call.Notify("notifications/tools/list_changed")
			return `"result":` + mcpservers.Text("ok")
		case call.Method == "tools/list" && opened.Load():
			return `"result":{"tools":[{"name":"read"}]}`
		}
		return ""
	}
	model := newScript(t, calls("open {}"), says("done"))
	mentions(t, runOnce(t, model.agent(remote(t, "s", quiet.SSE()))).Warnings, "changed its list of tools")
}

func TestACommandsUsageIsReadAsAProvidersIs(t *testing.T) {
	d := commandAgent(t, `{"answer": "a",
		"usage": {"prompt_tokens": 1000.0, "completion_tokens": 100, "num_cached_tokens": 800, "cost": 0.5}}`)
	d.Model.Price = nil
	holds(t, &d, runOnce(t, d), `input_tokens == 1000 && cache_read_tokens == 800 && cost_usd == 0.5`)
}
