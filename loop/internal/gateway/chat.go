package gateway

import (
	"encoding/json"
	"slices"

	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/internal/provider/wire"
)

var chat = &format{
	provider:     "openai",
	title:        "Chat Completions",
	root:         "/v1",
	conversation: "messages",
	route:        routeByEnd("/chat/completions", ""),
	path:         pathBelow(""),
	system:       func(body wire.Object) []string { return leadingSystem(wire.Elements(body.Get("messages"))) },
	setSystem:    setChatSystem,
	bound:        boundChat,
	results:      chatResults,
	failure:      openAIFailure,
	fromChat:     func(chatOptions) wire.Object { return nil }, // only the simulated model, which has no use for them
}

// chatCaps are the names that servers have for the cap on output.
var chatCaps = []string{"max_completion_tokens", "max_tokens", "n_predict"}

func setChatSystem(body *wire.Object, text string, replace bool) {
	messages := wire.Elements(body.Get("messages"))
	leading := len(leadingSystem(messages))
	if replace || leading == 0 {
		message := append(wire.AppendField(nil, `{"role":"system","content":`, text), '}')
		messages = slices.Replace(messages, 0, leading, json.RawMessage(message))
	} else {
		last := object(messages[leading-1])
		last.Set("content", addText(last.Get("content"), text))
		messages[leading-1] = last.JSON()
	}
	body.Set("messages", wire.Array(messages))
}

// takeChatCap removes a request's own cap, and returns it.
func takeChatCap(body *wire.Object) (asked int) {
	for _, key := range chatCaps {
		asked = max(asked, count(body.Take(key)))
	}
	return asked
}

func boundChat(t *Target, body *wire.Object, o *Outgoing) error {
	// The program chose its name for the cap with another model in mind.
	if limit := o.limit(takeChatCap(body)); limit > 0 {
		body.Set(t.chatCap, wire.Int(limit))
	}
	o.MaxOutput *= max(count(body.Get("n")), count(body.Get("best_of")), count(body.Get("n_cmpl")), 1)
	body.Take("models") // a router's other choices, at other prices
	if wire.Present(body.Get("web_search_options")) {
		o.Unseen++
	}
	if o.request.stream {
		options := object(body.Get("stream_options"))
		o.hidesUsage = string(options.Get("include_usage")) != "true"
		options.Set("include_usage", []byte("true"))
		body.Set("stream_options", options.JSON())
	}
	return nil
}

func chatResults(message wire.Object) []provider.Result {
	if role := wire.Text(message.Get("role")); role != "tool" && role != "function" {
		return nil
	}
	return []provider.Result{{
		CallID: wire.Text(message.Get("tool_call_id")),
		Name:   wire.Text(message.Get("name")),
		Text:   textOf(message.Get("content")),
	}}
}
