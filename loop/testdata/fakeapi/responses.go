package fakeapi

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
)

const (
	responsesCountFields = "instructions model parallel_tool_calls input text tool_choice tools reasoning truncation"
	responsesFields      = responsesCountFields + ` max_output_tokens max_tool_calls prompt_cache_key safety_identifier store
		temperature top_logprobs top_p user context_management include metadata moderation prompt prompt_cache_retention
		service_tier stream stream_options prompt_cache_options client_metadata`
)

var itemFields = map[string]string{
	"":                     "role content phase",
	"message":              "type role content id status phase",
	"reasoning":            "type id summary encrypted_content content status",
	"function_call":        "type id call_id name namespace arguments status",
	"function_call_output": "type id call_id name namespace output status",

	"additional_tools":        "type id role tools",
	"custom_tool_call":        "type id call_id name namespace input status",
	"custom_tool_call_output": "type id call_id output",
}

func responsesFormat() format {
	return format{
		base: "/v1",
		route: func(r *http.Request, _ *Request) (bool, bool) {
			counting := r.URL.Path == "/v1/responses/input_tokens"
			return counting, counting || r.URL.Path == "/v1/responses"
		},
		key:      bearer,
		parse:    parseResponses,
		whole:    responsesWhole,
		stream:   responsesStream,
		failure:  openAIFailure,
		overflow: "Your input exceeds the context window of this model. Please adjust your input and try again.",
		countKey: "input_tokens",
	}
}

func parseResponses(r *Request, counting bool) error {
	var body struct {
		openAIRequest
		Instructions string
		Input        []json.RawMessage
		Limit        *int `json:"max_output_tokens"`
		Reasoning    struct{ Effort string }
	}
	fields := responsesFields
	if counting {
		fields = responsesCountFields
	}
	if err := known(r.Body, fields, &body); err != nil {
		return err
	}
	if r.System = body.Instructions; body.Limit != nil {
		r.MaxOutputTokens = *body.Limit
	}
	errs := []error{
		body.check(r, body.Reasoning.Effort, "30m 12h"), oneOf("reasoning.effort", body.Reasoning.Effort, efforts),
		refuseIf(body.Limit != nil && *body.Limit < 16, "max_output_tokens must be at least 16"),
	}
	errs = append(errs, r.addResponsesTools("", body.Tools))
	previous := ""
	for i, raw := range body.Input {
		kind, err := r.addItem(raw)
		if err == nil && kind != "message" && kind != "function_call" && previous == "reasoning" && kind != "reasoning" {
			err = errors.New("reasoning was provided without its required following item")
		}
		if previous = kind; err != nil {
			return fmt.Errorf("input[%d]: %w", i, err)
		}
	}
	return errors.Join(append(errs, refuseIf(previous == "reasoning", "reasoning was provided without its required following item"))...)
}

type responsesPart struct {
	Type, Text, Refusal, Detail string
	ImageURL                    string `json:"image_url"`
	Filename                    string
	FileData                    string `json:"file_data"`
	Annotations, Logprobs       json.RawMessage
}

func (r *Request) addItem(raw json.RawMessage) (kind string, err error) {
	var item struct {
		Type, Role, Name, Arguments string
		Namespace, Input            string
		Content, Output             json.RawMessage
		Tools                       []json.RawMessage
		CallID                      string `json:"call_id"`
		Encrypted                   string `json:"encrypted_content"`
		Summary                     []struct{ Text string }
	}
	if err := json.Unmarshal(raw, &item); err != nil {
		return "", err
	}
	errs := []error{known(raw, itemFields[item.Type], &item)}
	switch item.Type {
	case "reasoning":
		turn, text := r.turn("assistant"), ""
		for _, part := range item.Summary {
			text += part.Text
		}
		turn.Reasoning += text
		errs = append(errs, refuseIf(item.Encrypted != sign(text), "the encrypted content could not be verified"))
	case "additional_tools":
		errs = append(errs, r.addResponsesTools("", item.Tools), refuseIf(item.Role != "developer", "the role must be developer"))
	case "custom_tool_call":
		item.Type, item.Arguments = "function_call", encode(object{"input": item.Input})
		fallthrough
	case "function_call":
		turn := r.turn("assistant")
		turn.Calls = append(turn.Calls, Call{item.CallID, flatName(item.Namespace, item.Name), item.Arguments})
		errs = append(errs, refuseIf(item.CallID == "", "call_id must not be empty"))
	case "function_call_output", "custom_tool_call_output":
		text, images, err := responsesContent(item.Output, "input_text input_image")
		turn := r.turn("tool")
		turn.Results, errs = append(turn.Results, Result{CallID: item.CallID, Text: text, Images: images}), append(errs, err)
	default:
		if item.Role == "system" || item.Role == "developer" {
			text, _, err := responsesContent(item.Content, "input_text")
			r.System += text
			return "system", errors.Join(append(errs, err)...)
		}
		if item.Role == "assistant" {
			text, _, err := responsesContent(item.Content, "output_text refusal")
			r.turn("assistant").Text += text
			return "message", errors.Join(append(errs, err)...)
		}
		text, media, err := responsesContent(item.Content, "input_text input_image input_file")
		r.Messages = append(r.Messages, Message{Role: item.Role, Text: text, Attachments: media})
		return "user", errors.Join(append(errs, err, refuseIf(item.Role != "user", "unknown role %q", item.Role))...)
	}
	return item.Type, errors.Join(errs...)
}

func responsesContent(raw json.RawMessage, types string) (text string, images []Image, err error) {
	text, parts, err := stringOrList[responsesPart](raw)
	errs := []error{err, refuseIf(raw == nil || string(raw) == "null", "content is required")}
	for _, part := range parts {
		errs = append(errs, oneOf("a part's type", part.Type, types))
		if text += part.Text; part.Type == "input_image" {
			image, err := readDataURL(part.ImageURL)
			images, errs = append(images, image), append(errs, err)
		} else if part.Type == "input_file" {
			file, err := readFile(part.Filename, part.FileData)
			images = append(images, file)
			errs = append(errs, err)
		}
	}
	return text, images, errors.Join(errs...)
}

func responsesItems(request Request, reply Reply) []object {
	items := []object{}
	if reply.Reasoning != "" {
		summary := []object{{"type": "summary_text", "text": reply.Reasoning}}
		items = append(items, object{"type": "reasoning", "id": "rs_fake", "summary": summary, "encrypted_content": sign(reply.Reasoning)})
	}
	if reply.Text != "" || len(reply.Calls) == 0 && reply.Finish != Length {
		phase := "final_answer"
		if len(reply.Calls) > 0 {
			phase = "commentary"
		}
		content := []object{{"type": "output_text", "text": reply.Text, "annotations": []object{}}}
		items = append(items, object{"type": "message", "id": "msg_fake", "role": "assistant", "status": "completed", "phase": phase, "content": content})
	}
	for _, call := range reply.Calls {
		items = append(items, request.responsesCall(call))
	}
	return items
}

func responsesWhole(request Request, reply Reply) object {
	body := object{
		"id": "resp_fake", "object": "response", "model": reply.Model,
		"status": "completed", "error": nil, "output": responsesItems(request, reply),
	}
	if reason := map[string]string{Length: "max_output_tokens", Refusal: "content_filter"}[reply.Finish]; reason != "" {
		body["status"], body["incomplete_details"] = "incomplete", object{"reason": reason}
	}
	if u := reply.Usage; !reply.NoUsage {
		writes := object{"ttl_30m_tokens": u.CacheWrite - u.CacheWriteLong, "ttl_12h_tokens": u.CacheWriteLong}
		body["service_tier"] = u.ServiceTier
		body["usage"] = object{
			"cost":         u.BilledUSD,
			"input_tokens": u.Input, "output_tokens": u.Output, "total_tokens": u.Input + u.Output,
			"input_tokens_details":  object{"cached_tokens": u.CacheRead, "cache_write_tokens": u.CacheWrite, "cache_write_tokens_details": writes},
			"output_tokens_details": object{"reasoning_tokens": u.Reasoning},
		}
	}
	return body
}

func responsesStream(request Request, reply Reply) []string {
	events := []string{event(object{"type": "response.created", "response": object{"status": "in_progress", "output": []object{}}})}
	items := responsesItems(request, reply)
	for i, item := range items {
		events = append(events, event(object{"type": "response.output_item.added", "output_index": i, "item": object{"type": item["type"]}}))
		if item["type"] == "message" {
			events = append(events, event(object{"type": "response.output_text.delta", "output_index": i, "delta": reply.Text}))
		}
		events = append(events, event(object{"type": "response.output_item.done", "output_index": i, "item": item}))
		delete(item, "encrypted_content") // only the event above is sure to hold it
	}
	final := responsesWhole(request, reply)
	final["output"] = items
	return append(events, event(object{"type": fmt.Sprint("response.", final["status"]), "response": final}))
}
