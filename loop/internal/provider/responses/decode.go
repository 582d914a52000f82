package responses

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/internal/provider/wire"
	"github.com/sweep/sweep/loop/internal/reasoning"
)

type response struct {
	Status      string            `json:"status"`
	Output      []json.RawMessage `json:"output"`
	Model       json.RawMessage   `json:"model"`
	ServiceTier json.RawMessage   `json:"service_tier"`
	Usage       json.RawMessage   `json:"usage"`
	ToolUsage   json.RawMessage   `json:"tool_usage"`
	Error       json.RawMessage   `json:"error"`
	Incomplete  struct {
		Reason string `json:"reason"`
	} `json:"incomplete_details"`
}

type item struct {
	Type      string          `json:"type"`
	Phase     string          `json:"phase"`
	Content   []part          `json:"content"`
	Summary   []part          `json:"summary"`
	Encrypted string          `json:"encrypted_content"`
	CallID    string          `json:"call_id"`
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
}

type part struct {
	Text    string `json:"text"`
	Refusal string `json:"refusal"`
}

// billedItems are the calls of OpenAI's own tools that have a fee.
var billedItems = map[string]string{
	"web_search_call":       provider.WebSearches,
	"file_search_call":      provider.FileSearches,
	"code_interpreter_call": provider.CodeRuns,
	"image_generation_call": provider.ToolImages,
}

func (r *response) usage() *provider.Usage {
	calls := map[string]int{}
	for _, raw := range r.Output {
		var call struct {
			Type   string `json:"type"`
			Action struct {
				Type string `json:"type"`
			} `json:"action"`
		}
		wire.ReadUsage(raw, &call)
		// Opening a page that a search found, or looking in it, has no fee.
		if kind := billedItems[call.Type]; kind != "" && cmp.Or(call.Action.Type, "search") == "search" {
			calls[kind]++
		}
	}
	var tools struct {
		WebSearch struct {
			Requests wire.Count `json:"num_requests"`
		} `json:"web_search"`
	}
	wire.ReadUsage(r.ToolUsage, &tools)
	calls[provider.WebSearches] = cmp.Or(int(tools.WebSearch.Requests), calls[provider.WebSearches])
	usage := wire.OpenAIUsage(r.Usage, r.ServiceTier)
	for kind, count := range calls {
		usage.AddExtra(kind, count-usage.Extra(kind)) // a gateway's usage may have counted them already
	}
	return usage
}

func (c *codec) Decode(response *http.Response, conversation []provider.Message) (provider.Reply, error) {
	return wire.Decode(c, response, conversation)
}

func (*codec) Whole(body []byte, conversation []provider.Message) (provider.Reply, error) {
	var r response
	if err := wire.Unmarshal(body, &r); err != nil {
		return provider.Reply{Usage: r.usage()}, err
	}
	if r.Output == nil && r.Status == "" && !wire.Present(r.Error) {
		return provider.Reply{Usage: r.usage()}, wire.Unreadable("it holds no output", body)
	}
	return r.reply(conversation)
}

func (*codec) Streamed(events *wire.Events, conversation []provider.Message) (provider.Reply, error) {
	var items []json.RawMessage
	for data := events.Next(); data != nil && string(data) != "[DONE]"; data = events.Next() {
		var event struct {
			Type     string          `json:"type"`
			Item     json.RawMessage `json:"item"`
			Response response        `json:"response"`
		}
		if err := wire.Unmarshal(data, &event); err != nil {
			return provider.Reply{}, err
		}
		switch event.Type {
		case "error":
			return provider.Reply{}, wire.Failure(data)
		case "response.output_item.done":
			items = append(items, event.Item)
		case "response.completed", "response.incomplete", "response.failed":
			// Only these items are sure to hold their encrypted reasoning.
			if len(items) >= len(event.Response.Output) {
				event.Response.Output = items
			}
			return event.Response.reply(conversation)
		}
	}
	return provider.Reply{}, events.Unfinished()
}

// A turn is what the items of one response add up to.
type turn struct {
	answer, commentary, reasoning string
	refused                       bool
	calls                         wire.Calls
	echo                          []byte
	// Items sent back with their ids must come with the reasoning before them.
	lostReasoning bool
	last          string
}

func (r *response) reply(conversation []provider.Message) (provider.Reply, error) {
	reply := provider.Reply{Usage: r.usage(), Model: wire.Text(r.Model)}
	if wire.Present(r.Error) {
		return reply, wire.Failure(r.Error)
	}
	t := turn{calls: wire.Calls{Conversation: conversation}, echo: []byte("[")}
	for _, raw := range r.Output {
		if err := t.add(raw); err != nil {
			return reply, err
		}
	}
	answer, inline := reasoning.SplitLeading(cmp.Or(t.answer, t.commentary))
	reply.Message = provider.Message{Text: answer, Calls: t.calls.List}
	reply.Reasoning = cmp.Or(t.reasoning, inline)
	// Reasoning that nothing follows is refused.
	if len(t.echo) > 1 && (t.last != "reasoning" || len(t.calls.List) > 0) {
		reply.Message.Raw = append(t.echo, ']')
	}
	switch {
	case t.refused || r.Incomplete.Reason == "content_filter":
		reply.Finish = provider.Refusal
	case r.Incomplete.Reason == "max_output_tokens" || r.Incomplete.Reason == "max_messages":
		reply.Finish = provider.Length
	case r.Status == "incomplete" && r.Incomplete.Reason != "":
		return wire.EndedOddly(reply, r.Incomplete.Reason, conversation)
	case r.Status != "completed" && r.Status != "":
		return reply, fmt.Errorf("its status is %q %s", r.Status, r.Incomplete.Reason)
	case t.last == "":
		return wire.EndedEmpty(reply)
	}
	return reply, nil
}

func (t *turn) add(raw json.RawMessage) error {
	var it item
	if err := wire.Unmarshal(raw, &it); err != nil {
		return err
	}
	t.last = it.Type
	switch it.Type {
	case "":
		return wire.Unreadable("an item has no type", raw)
	case "reasoning":
		for _, p := range append(it.Summary, it.Content...) {
			t.reasoning = wire.Paragraphs(t.reasoning, p.Text)
		}
		if it.Encrypted == "" && len(it.Content) == 0 {
			t.lostReasoning = true // only its id is left, which names nothing that was stored
			return nil
		}
	case "message":
		if text := t.addMessage(it); t.lostReasoning {
			t.echo = appendText(t.echo, wire.OrBlank(text))
			return nil
		}
	case "function_call":
		call := t.calls.Add(it.CallID, it.Name, it.Arguments)
		if t.lostReasoning {
			t.echo = appendCall(t.echo, call)
			return nil
		}
		fields, err := wire.ParseObject(raw)
		if err != nil {
			return err
		}
		fields.Set("call_id", wire.String(call.ID))
		fields.Set("name", wire.String(wire.SafeName(call.Name)))
		fields.Set("arguments", wire.String(string(call.Arguments)))
		raw = fields.JSON()
	}
	t.echo = append(wire.Comma(t.echo), raw...)
	return nil
}

func (t *turn) addMessage(it item) (text string) {
	for _, p := range it.Content {
		text += p.Text + p.Refusal
		t.refused = t.refused || p.Refusal != ""
	}
	if it.Phase == "commentary" {
		t.commentary = wire.Paragraphs(t.commentary, text)
	} else {
		t.answer = wire.Paragraphs(t.answer, text)
	}
	return text
}
