package openai

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"

	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/internal/provider/wire"
	"github.com/sweep/sweep/loop/internal/reasoning"
)

type completion struct {
	Choices     []choice        `json:"choices"`
	Model       json.RawMessage `json:"model"`
	ServiceTier json.RawMessage `json:"service_tier"`
	Usage       json.RawMessage `json:"usage"`
	Groq        struct {
		Usage json.RawMessage `json:"usage"`
	} `json:"x_groq"`
	Error json.RawMessage `json:"error"`
}

type choice struct {
	Message      *message        `json:"message"`
	Delta        *message        `json:"delta"`
	FinishReason string          `json:"finish_reason"`
	Usage        json.RawMessage `json:"usage"` // Moonshot's streams
	Error        json.RawMessage `json:"error"`
}

type message struct {
	Content          json.RawMessage `json:"content"` // a string, or a list of parts
	Refusal          string          `json:"refusal"`
	ToolCalls        []toolCall      `json:"tool_calls"`
	FunctionCall     *function       `json:"function_call"`
	Reasoning        json.RawMessage `json:"reasoning"`
	ReasoningContent json.RawMessage `json:"reasoning_content"`
	ReasoningDetails json.RawMessage `json:"reasoning_details"`
	ThinkingBlocks   json.RawMessage `json:"thinking_blocks"`
	ExtraContent     json.RawMessage `json:"extra_content"`
}

type toolCall struct {
	Index        *wire.Count     `json:"index"`
	ID           json.RawMessage `json:"id"`
	Function     function        `json:"function"`
	ExtraContent json.RawMessage `json:"extra_content"`
}

type function struct {
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
}

// usage returns the first usage that can be believed, of the places where servers put it.
func (c *completion) usage() *provider.Usage {
	usage := cmp.Or(wire.OpenAIUsage(c.Usage, c.ServiceTier), wire.OpenAIUsage(c.Groq.Usage, c.ServiceTier))
	if usage == nil && len(c.Choices) > 0 {
		return wire.OpenAIUsage(c.Choices[0].Usage, c.ServiceTier)
	}
	return usage
}

func (c *completion) failure() error {
	switch {
	case wire.Present(c.Error):
		return wire.Failure(c.Error)
	case len(c.Choices) > 0 && wire.Present(c.Choices[0].Error):
		return wire.Failure(c.Choices[0].Error)
	}
	return nil
}

func (c *codec) Decode(response *http.Response, conversation []provider.Message) (provider.Reply, error) {
	return wire.Decode(c, response, conversation)
}

func (c *codec) Whole(body []byte, conversation []provider.Message) (provider.Reply, error) {
	var whole completion
	err := wire.Unmarshal(body, &whole)
	if err == nil {
		err = whole.failure()
	}
	if err == nil && !whole.holdsReply() {
		err = wire.Unreadable("it holds no message", body)
	}
	if err != nil {
		return provider.Reply{Usage: whole.usage()}, err
	}
	first := whole.Choices[0]
	reply, err := c.reply(cmp.Or(first.Message, &message{}), first.FinishReason, whole.usage(), conversation)
	reply.Model = wire.Text(whole.Model)
	return reply, err
}

func (c *completion) holdsReply() bool {
	return len(c.Choices) > 0 && (c.Choices[0].Message != nil || c.Choices[0].FinishReason == "content_filter")
}

func (c *codec) reply(
	m *message, finish string, usage *provider.Usage, conversation []provider.Message,
) (provider.Reply, error) {
	content, thinking, err := readContent(m.Content)
	answer, inline := reasoning.SplitLeading(content)
	reply := provider.Reply{
		Message:   provider.Message{Text: cmp.Or(answer, m.Refusal)},
		Reasoning: cmp.Or(wire.Text(m.ReasoningContent), wire.Text(m.Reasoning), thinking, inline),
		Usage:     usage,
	}
	if err != nil {
		return reply, err
	}
	if m.FunctionCall != nil && m.FunctionCall.Name != "" && len(m.ToolCalls) == 0 {
		m.ToolCalls = []toolCall{{Function: *m.FunctionCall}}
	}
	calls := wire.Calls{Conversation: conversation}
	for _, call := range m.ToolCalls {
		calls.Add(wire.Text(call.ID), call.Function.Name, call.Function.Arguments)
	}
	reply.Message.Calls = calls.List
	if len(calls.List) == 0 {
		content = reply.Message.Text
	}
	reply.Message.Raw = c.echo(m, content, calls.List)
	return m.finish(finish, reply, conversation)
}

func (m *message) finish(reason string, reply provider.Reply, conversation []provider.Message) (provider.Reply, error) {
	called := len(reply.Message.Calls) > 0
	switch {
	case reason == "content_filter" || reason == "refusal" || m.Refusal != "":
		reply.Finish = provider.Refusal
	case reason == "length" || reason == "max_tokens":
		reply.Finish = provider.Length
	case reason == "model_length" || reason == "model_context_window_exceeded":
		reply.Finish = provider.Overflow
	case reason == "tool_calls" || reason == "function_call":
		return wire.EndedForCall(reply, conversation)
	case reason != "stop":
		return wire.EndedOddly(reply, reason, conversation)
	case !called && !wire.Present(m.Content) && reply.Reasoning == "":
		return wire.EndedEmpty(reply)
	}
	return reply, nil
}

func readContent(raw json.RawMessage) (text, thinking string, err error) {
	if !wire.Present(raw) || raw[0] == '"' {
		return wire.Text(raw), "", nil
	}
	type part struct {
		Type, Text string
		Thinking   json.RawMessage
	}
	var parts []part
	if err := wire.Unmarshal(raw, &parts); err != nil {
		return "", "", err
	}
	var answer, thoughts []byte
	for _, p := range parts {
		if p.Type == "text" || p.Type == "output_text" {
			answer = append(answer, p.Text...)
		}
		thoughts = append(thoughts, wire.Text(p.Thinking)...)
		var inner []part
		if json.Unmarshal(p.Thinking, &inner) == nil {
			for _, thought := range inner {
				thoughts = append(thoughts, thought.Text...)
			}
		}
	}
	return string(answer), string(thoughts), nil
}

// echo returns the turn as it must be sent back, or nil if its text says it all.
func (c *codec) echo(m *message, content string, calls []provider.Call) json.RawMessage {
	// Where there are tools, DeepSeek and its like want reasoning_content back from every turn.
	var reasoning json.RawMessage
	if len(calls) > 0 || len(c.tools) > 0 {
		reasoning = m.ReasoningContent
	}
	if c.needsReasoning && !wire.Present(reasoning) {
		reasoning = wire.String("")
	}
	kept := []json.RawMessage{m.ReasoningDetails, m.ThinkingBlocks, m.ExtraContent, reasoning}
	if len(calls) == 0 && !slices.ContainsFunc(kept, wire.Present) {
		return nil
	}
	extras := make([]json.RawMessage, len(m.ToolCalls))
	for i, call := range m.ToolCalls {
		extras[i] = call.ExtraContent
	}
	b := appendAssistant(nil, content, calls, extras)
	keep := func(key string, value json.RawMessage) {
		if wire.Present(value) {
			b = append(append(b, key...), value...)
		}
	}
	keep(`,"reasoning_details":`, m.ReasoningDetails)
	keep(`,"thinking_blocks":`, m.ThinkingBlocks)
	keep(`,"extra_content":`, m.ExtraContent)
	keep(`,"reasoning_content":`, reasoning)
	if len(calls) > 0 { // this is wanted back only while the model is still at work
		keep(`,"reasoning":`, m.Reasoning)
	}
	return append(b, '}')
}
