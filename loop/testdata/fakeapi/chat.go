package fakeapi

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"

	"github.com/sweep/sweep/loop/internal/provider/family"
)

const chatFields = `messages model frequency_penalty logprobs max_completion_tokens max_tokens n presence_penalty
	prompt_cache_key safety_identifier seed store temperature top_logprobs top_p parallel_tool_calls user audio logit_bias
	metadata modalities moderation prompt_cache_retention reasoning_effort service_tier stop stream stream_options verbosity
	prediction prompt_cache_options response_format tool_choice tools web_search_options`

const efforts = "none minimal low medium high xhigh max"

var reasoningModel = regexp.MustCompile(`^(o\d|gpt-[5-9])`)

func chatFormat() format {
	return format{
		base:     "/v1",
		route:    func(r *http.Request, _ *Request) (bool, bool) { return false, r.URL.Path == "/v1/chat/completions" },
		key:      bearer,
		parse:    parseChat,
		whole:    chatWhole,
		stream:   chatStream,
		failure:  openAIFailure,
		overflow: "This model's maximum context length is 128000 tokens. However, your messages resulted in 130000 tokens.",
	}
}

func openAIFailure(status int, code, message string) object {
	kind := "invalid_request_error"
	switch {
	case status == http.StatusUnauthorized:
		code = "invalid_api_key"
	case status == http.StatusTooManyRequests:
		kind, code = "requests", "rate_limit_exceeded"
	case status >= http.StatusInternalServerError:
		kind = "server_error"
	}
	return object{"error": object{"message": message, "type": kind, "param": nil, "code": code}}
}

// openAIRequest is what both of OpenAI's formats take.
type openAIRequest struct {
	Model       string
	Stream      bool
	Temperature *float64
	TopP        *float64             `json:"top_p"`
	Retention   string               `json:"prompt_cache_retention"`
	Cache       struct{ TTL string } `json:"prompt_cache_options"`
	Tools       []json.RawMessage
}

func (b openAIRequest) check(r *Request, effort, ttls string) error {
	model := family.Of(b.Model)
	r.Model, r.Stream = b.Model, b.Stream
	return errors.Join(
		refuseIf(b.Model == "", "you must provide a model"),
		checkSettings(model, effort, b.Temperature, b.TopP),
		refuseIf(b.Retention == "in_memory" && model.Cache != 0, "this model supports only 24h retention"),
		inRange("temperature", b.Temperature, 2), inRange("top_p", b.TopP, 1),
		oneOf("prompt_cache_retention", b.Retention, "in_memory 24h"), oneOf("prompt_cache_options.ttl", b.Cache.TTL, ttls),
	)
}

func parseChat(r *Request, _ bool) error {
	var body struct {
		openAIRequest
		Messages      []json.RawMessage
		Older         *int   `json:"max_tokens"`
		Newer         *int   `json:"max_completion_tokens"`
		Effort        string `json:"reasoning_effort"`
		StreamOptions *struct {
			Usage bool `json:"include_usage"`
		} `json:"stream_options"`
	}
	if err := known(r.Body, chatFields, &body); err != nil {
		return err
	}
	limit := cmp.Or(body.Older, body.Newer)
	if limit != nil {
		r.MaxOutputTokens = *limit
	}
	r.streamUsage = body.StreamOptions != nil && body.StreamOptions.Usage
	errs := []error{
		body.check(r, body.Effort, "30m"), oneOf("reasoning_effort", body.Effort, efforts),
		checkChat(family.Of(body.Model), body.Effort, len(body.Tools) > 0),
		refuseIf(limit != nil && *limit < 1, "the output cap must be at least 1"),
		refuseIf(body.Older != nil && body.Newer != nil, "max_tokens and max_completion_tokens cannot both be set"),
		refuseIf(body.Older != nil && reasoningModel.MatchString(body.Model), "max_tokens is not supported with this model"),
		refuseIf(body.StreamOptions != nil && !body.Stream, "stream_options is only allowed when stream is true"),
		refuseIf(body.Tools != nil && len(body.Tools) == 0, "tools must not be empty"),
	}
	for _, raw := range body.Tools {
		var tool struct {
			Type     string
			Function struct {
				Name, Description string
				Parameters        json.RawMessage
				Strict            bool
			}
		}
		errs = append(errs, strict(raw, &tool), refuseIf(tool.Type != "function", "a tool's type must be function"),
			r.addTool(Tool{tool.Function.Name, tool.Function.Description, tool.Function.Parameters}, plainName, true))
	}
	for i, raw := range body.Messages {
		if err := r.addChatMessage(raw); err != nil {
			return fmt.Errorf("messages[%d]: %w", i, err)
		}
	}
	return errors.Join(errs...)
}

type chatMessage struct {
	Role       string
	Content    json.RawMessage
	ToolCallID string `json:"tool_call_id"`
	ToolCalls  []struct {
		ID, Type string
		Function struct{ Name, Arguments string }
	} `json:"tool_calls"`
	Details   []struct{ Text, Signature string } `json:"reasoning_details"`
	Reasoning *string                            `json:"reasoning_content"`
}

type chatPart struct {
	Type, Text string
	ImageURL   struct{ URL, Detail string } `json:"image_url"`
	File       struct {
		Filename string
		Data     string `json:"file_data"`
	}
}

// chatRoles lists the fields of each role. Compatible servers add the reasoning ones.
var chatRoles = map[string]string{
	"system": "role content name", "developer": "role content name", "user": "role content name", "tool": "role content tool_call_id",
	"assistant": "role content name refusal tool_calls reasoning reasoning_content reasoning_details thinking_blocks extra_content",
}

func (r *Request) addChatMessage(raw json.RawMessage) error {
	var m chatMessage
	if err := json.Unmarshal(raw, &m); err != nil {
		return err
	}
	text, parts, err := stringOrList[chatPart](m.Content)
	errs := []error{
		err, known(raw, chatRoles[m.Role], &m),
		refuseIf((m.Content == nil || string(m.Content) == "null") && len(m.ToolCalls) == 0, "content is required"),
		refuseIf(m.ToolCalls != nil && len(m.ToolCalls) == 0, "tool_calls must not be empty"),
	}
	var images []Image
	for _, part := range parts {
		if text += part.Text; part.Type != "text" {
			image, err := readDataURL(part.ImageURL.URL)
			if part.Type == "file" {
				image, err = readFile(part.File.Filename, part.File.Data)
			}
			errs = append(errs, oneOf("a part's type", part.Type, "image_url file"))
			images, errs = append(images, image), append(errs, err, refuseIf(m.Role != "user", "only a user message may hold images"))
		}
	}
	switch {
	case m.Role == "system" || m.Role == "developer":
		r.System += text
	case m.Role == "tool":
		turn := r.turn("tool")
		turn.Results = append(turn.Results, Result{CallID: m.ToolCallID, Text: text})
	case m.Role == "user" && r.endsInResults() && family.Of(r.Model).NoUserAfterTool:
		return errors.New("unexpected role 'user' after role 'tool'")
	case images != nil:
		r.addWithMedia(Message{Role: m.Role, Text: text, Attachments: images})
	default:
		turn := Message{Role: m.Role, Text: text}
		for _, call := range m.ToolCalls {
			turn.Calls = append(turn.Calls, Call{call.ID, call.Function.Name, call.Function.Arguments})
			errs = append(errs, refuseIf(call.ID == "" || call.Type != "function", "a tool call needs an id and the type function"))
		}
		for _, detail := range m.Details {
			errs = append(errs, turn.addSigned(detail.Text, detail.Signature))
		}
		if m.Reasoning != nil {
			turn.Reasoning = *m.Reasoning
			turn.hasReasoning = true
		}
		r.Messages = append(r.Messages, turn)
	}
	return errors.Join(errs...)
}

func chatFinish(reply Reply) string {
	switch {
	case reply.Finish == Length:
		return "length"
	case reply.Finish == Refusal:
		return "content_filter"
	case len(reply.Calls) > 0:
		return "tool_calls"
	}
	return "stop"
}

func chatUsage(u Usage) object {
	return object{
		"prompt_tokens": u.Input, "completion_tokens": u.Output, "total_tokens": u.Input + u.Output,
		"cost":                      u.BilledUSD,
		"prompt_tokens_details":     object{"cached_tokens": u.CacheRead, "cache_write_tokens": u.CacheWrite},
		"completion_tokens_details": object{"reasoning_tokens": u.Reasoning},
	}
}

func chatDetails(text, signature string) []object {
	return []object{{"type": "reasoning.text", "index": 0, "text": text, "signature": signature}}
}

func chatWhole(request Request, reply Reply) object {
	message := object{"role": "assistant", "content": reply.Text, "refusal": nil, "annotations": []object{}}
	var calls []object
	for _, call := range reply.Calls {
		calls = append(calls, object{"id": call.ID, "type": "function", "function": object{"name": call.Name, "arguments": call.Arguments}})
	}
	if calls != nil {
		if message["tool_calls"] = calls; reply.Text == "" {
			message["content"] = nil
		}
	}
	if family.Of(request.Model).NeedsReasoning {
		message["reasoning_content"] = reply.Reasoning
	} else if reply.Reasoning != "" {
		message["reasoning"], message["reasoning_details"] = reply.Reasoning, chatDetails(reply.Reasoning, reply.signature())
	}
	body := object{
		"id": "chatcmpl-fake", "object": "chat.completion", "created": 1, "model": reply.Model,
		"choices": []object{{"index": 0, "message": message, "finish_reason": chatFinish(reply)}},
	}
	if !reply.NoUsage {
		body["usage"] = chatUsage(reply.Usage)
		body["service_tier"] = reply.Usage.ServiceTier
	}
	return body
}

func chatStream(request Request, reply Reply) (events []string) {
	send := func(delta object, finish any) {
		choices := []object{{"index": 0, "delta": delta, "finish_reason": finish}}
		chunk := object{"object": "chat.completion.chunk", "model": reply.Model, "choices": choices, "usage": nil}
		events = append(events, event(chunk))
	}
	send(object{"role": "assistant", "content": ""}, nil)
	if family.Of(request.Model).NeedsReasoning {
		send(object{"reasoning_content": reply.Reasoning}, nil)
		reply.Reasoning = ""
	}
	for _, piece := range pieces(reply.Reasoning) {
		send(object{"reasoning": piece, "reasoning_details": chatDetails(piece, "")}, nil)
	}
	if reply.Reasoning != "" {
		send(object{"reasoning_details": chatDetails("", reply.signature())}, nil)
	}
	for _, piece := range pieces(reply.Text) {
		send(object{"content": piece}, nil)
	}
	for i, call := range reply.Calls {
		send(object{"tool_calls": []object{{"index": i, "id": call.ID, "type": "function", "function": object{"name": call.Name, "arguments": ""}}}}, nil)
		for _, piece := range pieces(call.Arguments) {
			send(object{"tool_calls": []object{{"index": i, "function": object{"arguments": piece}}}}, nil)
		}
	}
	send(object{}, chatFinish(reply))
	if request.streamUsage && !reply.NoUsage {
		events = append(events, event(object{
			"choices": []object{}, "usage": chatUsage(reply.Usage), "service_tier": reply.Usage.ServiceTier,
		}))
	}
	return append(events, "data: [DONE]\n\n")
}
