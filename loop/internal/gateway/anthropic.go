package gateway

import (
	"fmt"

	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/internal/provider/wire"
)

var anthropic = &format{
	provider:     "anthropic",
	title:        "Anthropic Messages",
	conversation: "messages",
	route:        routeByEnd("v1/messages", "/count_tokens"),
	path:         pathBelow("/count_tokens"),
	system:       func(body wire.Object) []string { return []string{textOf(body.Get("system"))} },
	setSystem:    setAnthropicSystem,
	bound:        boundAnthropic,
	results:      anthropicResults,
	failure:      anthropicFailure,
	fromChat:     anthropicFromChat,
}

const leastThinking = 1024

// continuesThread reports whether a request holds only what is new in a conversation that the provider keeps.
func continuesThread(body wire.Object) bool {
	return wire.Text(object(body.Get("thread")).Get("type")) == "continue"
}

func setAnthropicSystem(body *wire.Object, text string, replace bool) {
	if continuesThread(*body) {
		return // it has the prompt of its first request, and is refused another
	}
	if replace {
		body.Take("system")
	}
	body.Set("system", addText(body.Get("system"), text))
}

func boundAnthropic(_ *Target, body *wire.Object, o *Outgoing) error {
	limit := o.limit(count(body.Get("max_tokens")))
	if limit > 0 {
		body.Set("max_tokens", wire.Int(limit))
	}
	// The provider refuses a budget for thinking that is not below the cap.
	if thinking := object(body.Get("thinking")); o.Capped && count(thinking.Get("budget_tokens")) >= limit {
		thinking.Set("budget_tokens", wire.Int(limit-1))
		if body.Set("thinking", thinking.JSON()); limit <= leastThinking {
			body.Take("thinking")
		}
		o.Warnings = append(o.Warnings, "the program's budget for thinking was lowered to fit max_output_tokens")
	}
	o.Continues = continuesThread(*body)
	o.Unseen += mentions(body.Get("tools"), `"web_search_`, `"web_fetch_`, `"code_execution_`, `"mcp_toolset"`)
	return nil
}

func anthropicResults(message wire.Object) []provider.Result {
	var results []provider.Result
	for _, raw := range wire.Elements(message.Get("content")) {
		if block := object(raw); wire.Text(block.Get("type")) == "tool_result" {
			results = append(results, provider.Result{
				CallID:  wire.Text(block.Get("tool_use_id")),
				Text:    textOf(block.Get("content")),
				IsError: string(block.Get("is_error")) == "true",
			})
		}
	}
	return results
}

func anthropicFailure(_ int, message string) []byte {
	return fmt.Appendf(nil, `{"type":"error","error":{"type":"invalid_request_error","message":%s}}`, wire.String(message))
}

func anthropicFromChat(c chatOptions) wire.Object {
	var extra wire.Object
	if c.toolChoice != "" || c.oneCall {
		kind := map[string]string{"": "auto", "none": "none", "required": "any"}[c.toolChoice]
		choice := with("type", wire.String(kind))
		if c.tool != "" {
			choice = append(with("type", wire.String("tool")), with("name", wire.String(c.tool))...)
		}
		if c.oneCall && kind != "none" {
			choice.Set("disable_parallel_tool_use", []byte("true"))
		}
		extra.Set("tool_choice", choice.JSON())
	}
	if schema := c.schema.Get("schema"); schema != nil {
		extra.Set("output_config", fmt.Appendf(nil, `{"format":{"type":"json_schema","schema":%s}}`, schema))
	}
	if c.stop != nil {
		extra.Set("stop_sequences", c.stop)
	}
	return extra
}
