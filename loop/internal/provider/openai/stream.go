package openai

import (
	"cmp"
	"encoding/json"

	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/internal/provider/wire"
)

// A draft is a message put together from a stream's deltas.
type draft struct {
	content, refusal, reasoning, reasoningContent []byte

	calls   []*draftCall
	byIndex map[int]*draftCall
	details []*draftDetail
	extra   json.RawMessage
	blocks  []json.RawMessage
}

type draftCall struct {
	toolCall
	arguments []byte
}

type draftDetail struct {
	fields wire.Object
	key    string // the field that arrives in pieces
	text   []byte
}

func (c *codec) Streamed(events *wire.Events, conversation []provider.Message) (provider.Reply, error) {
	var (
		d      = draft{byIndex: map[int]*draftCall{}}
		used   *provider.Usage
		model  string
		tier   json.RawMessage
		finish string
		done   bool
	)
	for data := events.Next(); data != nil; data = events.Next() {
		if done = string(data) == "[DONE]"; done {
			break
		}
		var chunk completion
		err := cmp.Or(wire.Unmarshal(data, &chunk), chunk.failure())
		if wire.Present(chunk.ServiceTier) {
			tier = chunk.ServiceTier
		}
		chunk.ServiceTier = tier
		used = cmp.Or(chunk.usage(), used)
		model = cmp.Or(wire.Text(chunk.Model), model)
		if err == nil && len(chunk.Choices) > 0 {
			finish = cmp.Or(chunk.Choices[0].FinishReason, finish)
			err = d.add(cmp.Or(chunk.Choices[0].Delta, chunk.Choices[0].Message))
		}
		if err != nil {
			return provider.Reply{Usage: used}, err
		}
	}
	// A reply that is whole but lost its usage was paid for: it is kept, at an unknown cost.
	if !done && finish == "" {
		return provider.Reply{Usage: used}, events.Unfinished()
	}
	reply, err := c.reply(d.message(), finish, used, conversation)
	reply.Model = model
	return reply, err
}

func (d *draft) add(delta *message) error {
	if delta == nil {
		return nil
	}
	text, thinking, err := readContent(delta.Content)
	d.content = append(d.content, text...)
	d.refusal = append(d.refusal, delta.Refusal...)
	d.reasoning = append(append(d.reasoning, wire.Text(delta.Reasoning)...), thinking...)
	d.reasoningContent = append(d.reasoningContent, wire.Text(delta.ReasoningContent)...)
	if wire.Present(delta.ExtraContent) {
		d.extra = delta.ExtraContent
	}
	d.blocks = append(d.blocks, wire.Elements(delta.ThinkingBlocks)...)
	for _, detail := range wire.Elements(delta.ReasoningDetails) {
		d.addDetail(detail)
	}
	if delta.FunctionCall != nil {
		d.addCall(toolCall{Function: *delta.FunctionCall})
	}
	for _, call := range delta.ToolCalls {
		d.addCall(call)
	}
	return err
}

// addCall goes by the index, but some servers leave it out or give every call the same.
func (d *draft) addCall(piece toolCall) {
	index := -1
	if piece.Index != nil {
		index = int(*piece.Index)
	}
	call, id := d.byIndex[index], wire.Text(piece.ID)
	if call == nil || piece.Function.Name != "" && call.Function.Name != "" &&
		(id != "" && id != wire.Text(call.ID) || len(piece.Function.Arguments) > len(`""`) && json.Valid(call.arguments)) {
		call = &draftCall{}
		d.calls, d.byIndex[index] = append(d.calls, call), call
	}
	if id != "" && call.ID == nil {
		call.ID = piece.ID
	}
	call.Function.Name = cmp.Or(call.Function.Name, piece.Function.Name)
	if wire.Present(piece.ExtraContent) {
		call.ExtraContent = piece.ExtraContent
	}
	if arguments := piece.Function.Arguments; wire.Present(arguments) && arguments[0] != '"' {
		call.arguments = append(call.arguments, arguments...)
	} else {
		call.arguments = append(call.arguments, wire.Text(arguments)...)
	}
}

// addDetail joins the pieces of one reasoning block, whose signature covers the whole.
func (d *draft) addDetail(raw json.RawMessage) {
	fields, err := wire.ParseObject(raw)
	if err != nil {
		return
	}
	var key string
	switch wire.Text(fields.Get("type")) {
	case "reasoning.text":
		key = "text"
	case "reasoning.summary":
		key = "summary"
	}
	last := len(d.details) - 1
	if key == "" || last < 0 || d.details[last].key != key || string(d.details[last].fields.Get("index")) != string(fields.Get("index")) {
		d.details = append(d.details, &draftDetail{fields: fields, key: key, text: []byte(wire.Text(fields.Get(key)))})
		return
	}
	detail := d.details[last]
	detail.text = append(detail.text, wire.Text(fields.Get(key))...)
	for _, m := range fields {
		if wire.Present(m.Value) && string(m.Value) != `""` {
			detail.fields.Set(m.Key, m.Value)
		}
	}
}

func (d *draft) message() *message {
	m := &message{Content: wire.String(string(d.content)), Refusal: string(d.refusal), ExtraContent: d.extra}
	if len(d.reasoning) > 0 {
		m.Reasoning = wire.String(string(d.reasoning))
	}
	if len(d.reasoningContent) > 0 {
		m.ReasoningContent = wire.String(string(d.reasoningContent))
	}
	if d.blocks != nil {
		m.ThinkingBlocks = wire.Array(d.blocks)
	}
	var details []json.RawMessage
	for _, detail := range d.details {
		if len(detail.text) > 0 && detail.key != "" {
			detail.fields.Set(detail.key, wire.String(string(detail.text)))
		}
		details = append(details, detail.fields.JSON())
	}
	if details != nil {
		m.ReasoningDetails = wire.Array(details)
	}
	for _, call := range d.calls {
		call.Function.Arguments = wire.String(string(call.arguments))
		m.ToolCalls = append(m.ToolCalls, call.toolCall)
	}
	return m
}
