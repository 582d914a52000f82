package main

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/loop/testdata/fakeapi"
	"github.com/sweep/sweep/sweep/result"
)

func (a *codingAgent) ask(ctx context.Context, prompt string) (*mcp.CallToolResult, error) {
	return a.CallTool(ctx, &mcp.CallToolParams{Name: "ask", Arguments: json.RawMessage(`{"prompt":` + prompt + `}`)})
}

func jsonOf[T any](value T) string {
	encoded, _ := json.Marshal(value)
	return string(encoded)
}

func TestServeGivesTheAnswersThatWereMeasured(t *testing.T) {
	t.Parallel()
	// The answer depends on the system prompt, the question and a tool's result.
	fake := fakeapi.New(t, "anthropic", func(r fakeapi.Request) fakeapi.Reply {
		reply := calling("look_up", jsonOf(map[string]string{"key": r.Messages[0].Text}))(r)
		if reply.Text != "" {
			reply.Text += " " + r.System + " " + r.Messages[0].Text
		}
		return reply
	})
	p := newProject(t, model("m", "anthropic", fake)+lookUpServer+suite(3, "")+experiment("servers = [server.shop]",
		`matrix { system = { brief = "Be brief.", kind = "Be kind." } }`))
	p.apply(0)
	compared := 0
	for _, variant := range []string{"system=brief", "system=kind"} {
		client := p.clientOf("serve", "--variant", variant)
		equal(t, "tools", client.toolNames(), "ask")
		for _, measured := range p.records() {
			if measured.Variant != variant {
				continue
			}
			reply, err := client.ask(t.Context(), jsonOf(measured.Question))
			p.check(err)
			equal(t, "answer", reply.Content[0].(*mcp.TextContent).Text, measured.Answer)
			served := decode[result.Trial](t, jsonOf(reply.Meta["sweep/trial"]))
			near(t, "cost", served.CostUSD, measured.CostUSD.Float())
			near(t, "calls", served.ToolCalls, 1)
			equal(t, "stop", served.StopReason, loop.StopAnswered)
			compared++
		}
		p.check(client.Close())
		client.server.says("3 calls. Charged so far: $0.0319.")
	}
	equal(t, "answers compared", compared, 6)
}

// lookUpServer has a tool that costs a cent, and one that does harm.
const lookUpServer = `
server "shop" {
  tool "look_up" {
    description = "Looks a key up."
    parameters  = { key = "string" }
    expr        = "'stock of ' + args.key"
  }
  tool "erase" {
    description = "Erases everything."
    expr        = "'erased'"
  }
  tool_prices = { look_up = 0.01 }
}
`

func TestServeHasTheContractAsItsSchemas(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", func(r fakeapi.Request) fakeapi.Reply {
		if strings.Contains(r.Last().Text, "13") {
			return yes(r)
		}
		return fakeapi.Reply{Text: "```json\n" + r.Last().Text + "\n```"}
	})
	const numbered = `{ type = "object", required = ["n"], properties = { n = { "$ref" = "#/$defs/n" } }, ` +
		`"$defs" = { n = { type = "integer" } } }`
	p := newProject(t, model("m", "openai", fake)+suite(1, "")+
		experiment("input_schema = "+numbered+"\noutput_schema = "+numbered, "")+
		"agent \"list\" {\nmodel = model.m\noutput_schema = { type = \"array\" }\n}\n")
	p.run(2, "serve").says("there are several agents")

	client := p.clientOf("serve", "--variant", "a", "--description", "Echoes.")
	listed, err := client.ListTools(t.Context(), nil)
	p.check(err)
	tool := listed.Tools[0]
	equal(t, "description", tool.Description, "Echoes.")
	for arguments, fits := range map[string]bool{`{"prompt":{"n":1}}`: true, `{"prompt":{"n":"1"}}`: false, `{}`: false} {
		problem, err := loop.SchemaProblem(json.RawMessage(jsonOf(tool.InputSchema)), arguments)
		p.check(err)
		equal(t, arguments+" fits", problem == "", fits)
	}
	equal(t, "the output schema is the contract", strings.Contains(jsonOf(tool.OutputSchema), `"required":["n"]`), true)
	reply, err := client.ask(t.Context(), `{"n":7}`)
	p.check(err)
	equal(t, "structured", jsonOf(reply.StructuredContent), `{"n":7}`)
	client.gets("ask", `{"prompt":"{\"n\": 9007199254740993}"}`, `{"n": 9007199254740993}`)
	client.isRefused("ask", `{"prompt":{"n":13}}`, "stopped short (contract)")
	client.isRefused("ask", `{"prompt":{"n":"x"}}`, "does not fit")
	client.isRefused("ask", `{"question":"x"}`, "there is no prompt")
	equal(t, "requests", len(fake.Requests()), 3)

	client = p.clientOf("serve", "--variant", "list")
	reply, err = client.ask(t.Context(), `"[1, 2]"`)
	p.check(err)
	equal(t, "structured", jsonOf(reply.StructuredContent), `{"answer":[1,2]}`)
	client.isRefused("ask", `{"prompt":[1]}`, "must be a string")
}

func TestServeKeepsItsBudgetOverConcurrentCalls(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", yes)
	p := newProject(t, model("m", "openai", fake)+suite(1, "")+experiment("max_output_tokens = 20", ""))
	const limit = 0.005
	client := p.clientOf("serve", "--budget", fmt.Sprint(limit))
	client.isRefused("ask", `{"prompt":"`+strings.Repeat("long ", 5000)+`"}`, "cannot cover")
	var answered atomic.Int64
	var group sync.WaitGroup
	for range 40 {
		group.Go(func() {
			if reply, err := client.ask(t.Context(), `"q"`); err == nil && !reply.IsError {
				answered.Add(1)
			}
		})
	}
	group.Wait()
	equal(t, "requests", len(fake.Requests()), int(answered.Load()))
	if spent := float64(answered.Load()) * costOfYes; spent > limit || spent < limit/2 {
		t.Errorf("spent $%v of $%v", spent, limit)
	}

	p.edit("max_output_tokens = 20", "max_output_tokens = null")
	p.run(1, "serve", "--budget", "1").says("a budget cannot be kept")
}

func TestServeEndsACancelledCallAndGoesOn(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	fake := fakeapi.New(t, "openai", func(r fakeapi.Request) fakeapi.Reply {
		if r.Last().Text == "slow" {
			cancel()
			return hang(r)
		}
		return yes(r)
	})
	p := newProject(t, model("m", "openai", fake)+suite(1, "")+experiment("", ""))
	client := p.clientOf("serve", "--concurrency", "1")
	if _, err := client.ask(ctx, `"slow"`); err == nil {
		t.Error("the call was not cancelled")
	}
	client.gets("ask", `{"prompt":"quick"}`, "yes")
	p.check(client.Close())
	client.server.says("Call 1: cancelled, cost unknown", "Call 2: answered, $0.00032.")
}

func TestServeTakesTheCellsThatPromptsName(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", func(r fakeapi.Request) fakeapi.Reply { return fakeapi.Reply{Text: r.System} })
	p := newProject(t, model("m", "openai", fake)+"agent \"a\" {\nmodel = model.m\nsystem = \"Use {{row.context}}.\"\n}\n")
	client := p.clientOf("serve")
	listed, err := client.ListTools(t.Context(), nil)
	p.check(err)
	equal(t, "required", strings.Contains(jsonOf(listed.Tools[0].InputSchema), `"required":["context"]`), true)
	client.gets("ask", `{"prompt":"q","row":{"context":"the manual"}}`, "Use the manual.")
	client.isRefused("ask", `{"prompt":"q"}`, `needs "context"`)
	client.isRefused("ask", `{"prompt":"q","row":{"context":1}}`, "values are strings")
	equal(t, "requests", len(fake.Requests()), 1)
}
