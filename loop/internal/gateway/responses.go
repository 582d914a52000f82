package gateway

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/internal/provider/wire"
)

var responses = &format{
	provider:     "openai-responses",
	title:        "Responses",
	root:         "/v1",
	conversation: "input",
	route:        routeByEnd("/responses", "/input_tokens"),
	path:         pathBelow("/input_tokens"),
	system:       responsesSystem,
	setSystem:    setResponsesSystem,
	bound:        boundResponses,
	results:      responsesResults,
	failure:      openAIFailure,
	fromChat:     responsesFromChat,
}

func responsesSystem(body wire.Object) []string {
	return append(leadingSystem(wire.Elements(body.Get("input"))), wire.Text(body.Get("instructions")))
}

func setResponsesSystem(body *wire.Object, text string, replace bool) {
	if !replace {
		body.Set("instructions", addText(body.Get("instructions"), text))
		return
	}
	body.Set("instructions", wire.String(text))
	items := wire.Elements(body.Get("input"))
	if leading := len(leadingSystem(items)); leading > 0 && leading < len(items) {
		// Codex sends its tools among them, under the developer's role.
		isPrompt := func(item json.RawMessage) bool { return object(item).Get("content") != nil }
		kept := slices.DeleteFunc(slices.Clone(items[:leading]), isPrompt)
		body.Set("input", wire.Array(append(kept, items[leading:]...)))
	}
}

func boundResponses(_ *Target, body *wire.Object, o *Outgoing) error {
	if string(body.Get("background")) == "true" {
		return errors.New("a background response is billed after the reply, so it cannot be metered; turn background off")
	}
	if limit := o.limit(count(body.Get("max_output_tokens"))); limit > 0 {
		body.Set("max_output_tokens", wire.Int(limit))
	}
	o.Continues = wire.Present(body.Get("previous_response_id")) || wire.Present(body.Get("conversation")) ||
		mentions(body.Get("input"), `"item_reference"`) > 0
	if wire.Present(body.Get("prompt")) { // one that the provider stores
		o.Unseen++
	}
	o.Unseen += mentions(body.Get("tools"), `"web_search`, `"file_search"`, `"code_interpreter"`, `"mcp"`)
	return nil
}

func responsesResults(item wire.Object) []provider.Result {
	if !strings.HasSuffix(wire.Text(item.Get("type")), "_call_output") {
		return nil
	}
	output := item.Get("output")
	text := textOf(output)
	if len(output) > 0 && output[0] != '"' && output[0] != '[' {
		text = string(output)
	}
	return []provider.Result{{CallID: wire.Text(item.Get("call_id")), Text: text}}
}

// otherCalls finds the calls of a reply that are for the program to run and are not functions, such as a patch.
func otherCalls(reply *provider.Reply) []provider.Call {
	var calls []provider.Call
	for _, raw := range wire.Elements(reply.Message.Raw) {
		item := object(raw)
		kind, isCall := strings.CutSuffix(wire.Text(item.Get("type")), "_call")
		if !isCall || kind == "function" || !wire.Present(item.Get("call_id")) {
			continue
		}
		call := provider.Call{ID: wire.Text(item.Get("call_id")), Name: kind}
		if name := wire.Text(item.Get("name")); name != "" {
			call.Name = name
		}
		for _, key := range []string{"type", "id", "call_id", "name", "status"} {
			item.Take(key)
		}
		call.Arguments = item.JSON()
		calls = append(calls, call)
	}
	return calls
}

func responsesFromChat(c chatOptions) wire.Object {
	var extra wire.Object
	if c.tool != "" {
		extra.Set("tool_choice", append(wire.AppendField(nil, `{"type":"function","name":`, c.tool), '}'))
	} else if c.toolChoice != "" {
		extra.Set("tool_choice", wire.String(c.toolChoice))
	}
	if c.oneCall {
		extra.Set("parallel_tool_calls", []byte("false"))
	}
	if c.wantsJSON {
		shape := with("type", wire.String("json_object"))
		if c.schema != nil {
			shape = append(with("type", wire.String("json_schema")), c.schema...)
		}
		extra.Set("text", with("format", shape.JSON()).JSON())
	}
	return extra
}
