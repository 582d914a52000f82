package openai

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/internal/provider/wire"
)

type completion struct {
	Choices []choice        `json:"choices"`
	Usage   *usage          `json:"usage"`
	Error   json.RawMessage `json:"error"`
}

type choice struct {
	Message      *message        `json:"message"`
	Delta        *message        `json:"delta"`
	FinishReason string          `json:"finish_reason"`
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
	Index        *int            `json:"index"`
	ID           json.RawMessage `json:"id"`
	Function     function        `json:"function"`
	ExtraContent json.RawMessage `json:"extra_content"`
}

type function struct {
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
}

type usage struct {
	Prompt        int  `json:"prompt_tokens"`
	Completion    *int `json:"completion_tokens"`
	Total         int  `json:"total_tokens"`
	CacheHit      int  `json:"prompt_cache_hit_tokens"`     // DeepSeek
	CacheRead     int  `json:"cache_read_input_tokens"`     // gateways to Anthropic
	CacheCreation int  `json:"cache_creation_input_tokens"` // likewise
	PromptDetails struct {
		Cached     int `json:"cached_tokens"`
		CacheWrite int `json:"cache_write_tokens"`
	} `json:"prompt_tokens_details"`
	CompletionDetails struct {
		Reasoning int `json:"reasoning_tokens"`
	} `json:"completion_tokens_details"`
}

func (u *usage) convert() *provider.Usage {
	if u == nil {
		return nil
	}
	return wire.WithTotal(provider.Usage{
		Input:      u.Prompt,
		CacheRead:  cmp.Or(u.PromptDetails.Cached, u.CacheHit, u.CacheRead),
		CacheWrite: cmp.Or(u.PromptDetails.CacheWrite, u.CacheCreation),
		Reasoning:  u.CompletionDetails.Reasoning,
	}, u.Completion, u.Total)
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

func (*codec) Whole(body []byte, conversation []provider.Message) (provider.Reply, error) {
	var c completion
	err := wire.Unmarshal(body, &c)
	if err == nil {
		err = c.failure()
	}
	if err == nil && (len(c.Choices) == 0 || c.Choices[0].Message == nil && c.Choices[0].FinishReason != "content_filter") {
		err = wire.Unreadable("it holds no message", body)
	}
	if err != nil {
		return provider.Reply{Usage: c.Usage.convert()}, err
	}
	m := c.Choices[0].Message
	if m == nil {
		m = &message{}
	}
	return m.reply(c.Choices[0].FinishReason, c.Usage, conversation)
}

func (m *message) reply(finish string, u *usage, conversation []provider.Message) (provider.Reply, error) {
	content, thinking, err := readContent(m.Content)
	answer, inline := wire.SplitThinking(content)
	reply := provider.Reply{
		Message:   provider.Message{Text: cmp.Or(answer, m.Refusal)},
		Reasoning: cmp.Or(wire.Text(m.ReasoningContent), wire.Text(m.Reasoning), thinking, inline),
		Usage:     u.convert(),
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
	reply.Message.Raw = m.echo(content, calls.List)
	reply.Finish, err = m.finish(finish, reply)
	return reply, err
}

func (m *message) finish(reason string, reply provider.Reply) (provider.Finish, error) {
	called := len(reply.Message.Calls) > 0
	switch {
	case reason == "content_filter" || reason == "refusal" || m.Refusal != "":
		return provider.Refusal, nil
	case reason == "length" || reason == "max_tokens":
		return provider.Length, nil
	case reason == "model_length" || reason == "model_context_window_exceeded":
		return provider.Overflow, nil
	case reason == "error" || reason == "abort" || reason == "insufficient_system_resource":
		return 0, fmt.Errorf("the server gave up with finish_reason %q", reason)
	case called:
		return provider.Done, nil
	case reason == "tool_calls" || reason == "function_call":
		return 0, errors.New("it ends for a tool call, but holds none")
	case reply.Message.Text == "" && (reason != "stop" || !wire.Present(m.Content) && reply.Reasoning == ""):
		return 0, errors.New("its message has no content")
	}
	return provider.Done, nil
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
func (m *message) echo(content string, calls []provider.Call) json.RawMessage {
	if len(calls) == 0 && !wire.Present(m.ReasoningDetails) && !wire.Present(m.ThinkingBlocks) && !wire.Present(m.ExtraContent) {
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
	if len(calls) > 0 { // plain reasoning is wanted back only while the model is still at work
		keep(`,"reasoning_content":`, m.ReasoningContent)
		keep(`,"reasoning":`, m.Reasoning)
	}
	return append(b, '}')
}
