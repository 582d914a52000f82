package fakeapi

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/sweep/sweep/loop/internal/provider/family"
)

const (
	anthropicCountFields = "model messages system tools tool_choice thinking output_config cache_control speed"
	anthropicFields      = anthropicCountFields + " max_tokens stream inference_geo container diagnostics metadata service_tier stop_sequences"
)

var (
	anthropicName = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,128}$`)
	propertyName  = regexp.MustCompile(`^[a-zA-Z0-9_.-]{1,64}$`)
	blockFields   = map[string]string{
		"text": "type text citations cache_control", "image": "type source cache_control",
		"document": "type source title context citations cache_control",
		"thinking": "type thinking signature", "redacted_thinking": "type data",
		"tool_use": "type id name input caller cache_control", "tool_result": "type tool_use_id content is_error cache_control",
	}
)

func anthropicFormat() format {
	return format{
		route: func(r *http.Request, _ *Request) (bool, bool) {
			counting := r.URL.Path == "/v1/messages/count_tokens"
			return counting, counting || r.URL.Path == "/v1/messages"
		},
		key: func(h http.Header) string {
			if h.Get("Anthropic-Version") == "2023-06-01" {
				return h.Get("X-Api-Key")
			}
			return cmp.Or(bearer(h), h.Get("X-Api-Key"))
		},
		parse:    parseAnthropic,
		whole:    anthropicWhole,
		stream:   anthropicStream,
		failure:  anthropicFailure,
		overflow: "prompt is too long: 210000 tokens > 200000 maximum",
		countKey: "input_tokens",
	}
}

func anthropicFailure(status int, _, message string) object {
	kind := map[int]string{
		400: "invalid_request_error", 401: "authentication_error", 402: "billing_error", 403: "permission_error",
		404: "not_found_error", 429: "rate_limit_error", 529: "overloaded_error",
	}[status]
	return object{"type": "error", "error": object{"type": cmp.Or(kind, "api_error"), "message": message}}
}

type cacheControl struct{ Type, TTL string }

func (c *cacheControl) check() error {
	return refuseIf(c != nil && (c.Type != "ephemeral" || oneOf("", c.TTL, "5m 1h") != nil), "invalid cache_control")
}

type anthropicRequest struct {
	Model       string
	Limit       int `json:"max_tokens"`
	Stream      bool
	Temperature *float64
	TopP        *float64 `json:"top_p"`
	System      json.RawMessage
	Tools       []json.RawMessage
	Messages    []json.RawMessage
	Cache       *cacheControl           `json:"cache_control"`
	Output      struct{ Effort string } `json:"output_config"`
	Thinking    struct{ Type string }
	ToolChoice  struct{ Type string } `json:"tool_choice"`
}

func parseAnthropic(r *Request, counting bool) error {
	version := "2023-06-01" // for a body without headers
	if r.Header != nil {
		version = r.Header.Get("Anthropic-Version")
	}
	fields := anthropicFields
	switch {
	case version != "2023-06-01" && version != "2026-10-21":
		return fmt.Errorf("invalid anthropic-version header %q", version)
	case counting:
		fields = anthropicCountFields
	case version == "2023-06-01":
		fields += " temperature top_p top_k"
	}
	var body anthropicRequest
	if err := known(r.Body, fields, &body); err != nil {
		return err
	}
	r.Model, r.MaxOutputTokens, r.Stream = body.Model, body.Limit, body.Stream
	system, err := readBlocks(body.System, "text")
	r.System = system.Text
	errs := []error{
		err, body.Cache.check(), inRange("temperature", body.Temperature, 1), inRange("top_p", body.TopP, 1),
		oneOf("output_config.effort", body.Output.Effort, "low medium high xhigh max"),
		refuseIf(body.Model == "", "model: field required"),
		refuseIf(!counting && body.Limit < 1, "max_tokens: field required"),
		refuseIf(body.Limit > 21333 && !body.Stream, "streaming is required for operations that may take longer than 10 minutes"),
		refuseIf(strings.Count(string(r.Body), `"cache_control":{"type":"ephemeral"`) > 4, "at most 4 blocks may have cache_control"),
	}
	model := family.Of(body.Model)
	errs = append(errs, checkSettings(model, body.Output.Effort, body.Temperature, body.TopP),
		refuseIf(!model.TakesThinking(body.Thinking.Type), "this thinking.type is not supported for this model"),
		refuseIf(model.NoForcedTool && (body.ToolChoice.Type == "any" || body.ToolChoice.Type == "tool"),
			"a forced tool_choice is not supported for this model"))
	for _, raw := range body.Tools {
		errs = append(errs, r.addAnthropicTool(raw))
	}
	for i, raw := range body.Messages {
		if err := r.addAnthropicMessage(raw); err != nil {
			return fmt.Errorf("messages.%d: %w", i, err)
		}
	}
	return errors.Join(errs...)
}

func (r *Request) addAnthropicTool(raw json.RawMessage) error {
	var tool struct {
		Name, Description string
		Schema            json.RawMessage `json:"input_schema"`
		Cache             *cacheControl   `json:"cache_control"`
	}
	var schema struct{ Properties map[string]json.RawMessage }
	errs := []error{strict(raw, &tool)}
	errs = append(errs, tool.Cache.check(), json.Unmarshal(tool.Schema, &schema), r.addTool(Tool{tool.Name, tool.Description, tool.Schema}, anthropicName, false))
	for name := range schema.Properties {
		errs = append(errs, refuseIf(!propertyName.MatchString(name), "property keys should match %s", propertyName))
	}
	return errors.Join(errs...)
}

func (r *Request) addAnthropicMessage(raw json.RawMessage) error {
	var m struct {
		Role    string
		Content json.RawMessage
	}
	if err := strict(raw, &m); err != nil {
		return err
	}
	types, ok := map[string]string{"user": "text image document tool_result", "assistant": "text thinking redacted_thinking tool_use"}[m.Role]
	if !ok || len(r.Messages) == 0 && m.Role != "user" {
		return fmt.Errorf("unexpected role %q", m.Role)
	}
	c, err := readBlocks(m.Content, types)
	if c.Role = m.Role; c.Results != nil {
		c.Role = "tool"
	}
	r.Messages = append(r.Messages, c.Message)
	return errors.Join(err, refuseIf(c.last == "", "content must not be empty"),
		refuseIf(c.last == "thinking" && c.Calls == nil, "the final block in an assistant message cannot be thinking"))
}

// blocks is what a list of content blocks adds up to.
type blocks struct {
	Message
	last string
}

func readBlocks(content json.RawMessage, types string) (c blocks, err error) {
	text, list, err := stringOrList[json.RawMessage](content)
	if c.Text = text; strings.TrimSpace(text) != "" {
		c.last = "text"
	}
	for _, raw := range list {
		err = errors.Join(err, c.add(raw, types))
	}
	return c, err
}

func (c *blocks) add(raw json.RawMessage, types string) error {
	var b struct {
		Type, Text, Thinking, Signature, ID, Name string
		Input, Content                            json.RawMessage
		ToolUseID                                 string        `json:"tool_use_id"`
		IsError                                   bool          `json:"is_error"`
		Cache                                     *cacheControl `json:"cache_control"`
		Source                                    struct {
			Type, Data string
			MediaType  string `json:"media_type"`
		}
	}
	if err := json.Unmarshal(raw, &b); err != nil {
		return err
	}
	err := errors.Join(oneOf("a block's type", b.Type, types), known(raw, blockFields[b.Type], &b), b.Cache.check())
	previous := c.last
	switch c.last = b.Type; b.Type {
	case "text":
		c.Text += b.Text
		return errors.Join(err, refuseIf(strings.TrimSpace(b.Text) == "", "text content blocks must contain non-whitespace text"))
	case "image", "document":
		media := Image{b.Source.MediaType, b.Source.Data}
		c.Attachments = append(c.Attachments, media)
		check := map[string]func(Image) error{"image": checkImage, "document": checkPDF}[b.Type]
		return errors.Join(err, check(media), refuseIf(b.Source.Type != "base64", "the fake takes only base64 sources"))
	case "thinking":
		return errors.Join(err, c.addSigned(b.Thinking, b.Signature),
			refuseIf(previous != "" && c.Reasoning == b.Thinking && previous != "redacted_thinking", "a message with thinking must start with it"))
	case "tool_use":
		c.Calls = append(c.Calls, Call{b.ID, b.Name, string(b.Input)})
		return errors.Join(err, refuseIf(!anthropicName.MatchString(b.ID), "tool_use.id should match %s", anthropicName))
	case "tool_result":
		inner, innerErr := readBlocks(b.Content, "text image")
		c.Results = append(c.Results, Result{CallID: b.ToolUseID, Text: inner.Text, Images: inner.Attachments, IsError: b.IsError})
		return errors.Join(err, innerErr, refuseIf(previous != "" && previous != b.Type, "tool_result blocks must come first"),
			refuseIf(b.IsError && (inner.last == "" || inner.Attachments != nil), "content must be text, and not empty, if is_error is true"))
	}
	return err
}

func anthropicStop(reply Reply) string {
	if reason := map[string]string{Length: "max_tokens", Refusal: "refusal", Paused: "pause_turn"}[reply.Finish]; reason != "" {
		return reason
	}
	if len(reply.Calls) > 0 {
		return "tool_use"
	}
	return "end_turn"
}

func anthropicUsage(u Usage) object {
	return object{
		"input_tokens": u.Input - u.CacheRead - u.CacheWrite, "output_tokens": u.Output,
		"service_tier":            u.ServiceTier,
		"cache_read_input_tokens": u.CacheRead, "cache_creation_input_tokens": u.CacheWrite,
		"cache_creation":        object{"ephemeral_5m_input_tokens": u.CacheWrite - u.CacheWriteLong, "ephemeral_1h_input_tokens": u.CacheWriteLong},
		"output_tokens_details": object{"thinking_tokens": u.Reasoning},
	}
}

func anthropicWhole(_ Request, reply Reply) object {
	content := []object{}
	if reply.Reasoning != "" {
		content = append(content, object{"type": "thinking", "thinking": reply.Reasoning, "signature": reply.signature()})
	}
	if reply.Text != "" {
		content = append(content, object{"type": "text", "text": reply.Text, "citations": nil})
	}
	for _, call := range reply.Calls {
		content = append(content, object{"type": "tool_use", "id": call.ID, "name": call.Name, "input": input(call), "caller": object{"type": "direct"}})
	}
	body := object{
		"id": reply.id, "type": "message", "role": "assistant", "model": reply.Model,
		"content": content, "stop_reason": anthropicStop(reply),
	}
	if !reply.NoUsage {
		body["usage"] = anthropicUsage(reply.Usage)
	}
	return body
}

func anthropicStream(_ Request, reply Reply) []string {
	start := object{"id": reply.id, "type": "message", "role": "assistant", "model": reply.Model, "content": []object{}}
	end := object{"type": "message_delta", "delta": object{"stop_reason": anthropicStop(reply)}}
	if u := reply.Usage; !reply.NoUsage {
		end["usage"] = object{"input_tokens": nil, "output_tokens": u.Output, "output_tokens_details": object{"thinking_tokens": u.Reasoning}}
		u.Output, u.Reasoning = 1, 0
		start["usage"] = anthropicUsage(u)
	}
	events := []string{event(object{"type": "message_start", "message": start}), event(object{"type": "ping"})}
	index := 0
	block := func(first object, kind, key, text string, last ...object) {
		events = append(events, event(object{"type": "content_block_start", "index": index, "content_block": first}))
		var deltas []object
		for _, piece := range pieces(text) {
			deltas = append(deltas, object{"type": kind, key: piece})
		}
		for _, delta := range append(deltas, last...) {
			events = append(events, event(object{"type": "content_block_delta", "index": index, "delta": delta}))
		}
		events = append(events, event(object{"type": "content_block_stop", "index": index}))
		index++
	}
	if reply.Reasoning != "" {
		block(object{"type": "thinking", "thinking": "", "signature": ""}, "thinking_delta", "thinking", reply.Reasoning,
			object{"type": "signature_delta", "signature": reply.signature()})
	}
	block(object{"type": "text", "text": ""}, "text_delta", "text", reply.Text)
	for _, call := range reply.Calls {
		block(object{"type": "tool_use", "id": call.ID, "name": call.Name, "input": object{}}, "input_json_delta", "partial_json", call.Arguments)
	}
	return append(events, event(end), event(object{"type": "message_stop"}))
}
