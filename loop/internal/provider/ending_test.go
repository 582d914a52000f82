package provider_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/sweep/sweep/loop/internal/blame"
	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/testdata/fakeapi"
)

// ended is a billed reply in a format. Its text is JSON.
func ended(format, text, reason string) string {
	switch format {
	case "openai":
		return `{"choices":[{"message":{"content":` + text + `},"finish_reason":"` + reason + `"}],` +
			`"usage":{"prompt_tokens":9,"completion_tokens":3}}`
	case "anthropic":
		return `{"content":[{"type":"text","text":` + text + `}],"stop_reason":"` + reason + `",` +
			`"usage":{"input_tokens":9,"output_tokens":3}}`
	case "gemini":
		return `{"candidates":[{"content":{"parts":[{"text":` + text + `}]},"finishReason":"` + reason + `"}],` +
			`"usageMetadata":{"promptTokenCount":9,"candidatesTokenCount":3}}`
	}
	return `{"status":"incomplete","incomplete_details":{"reason":"` + reason + `"},` +
		`"output":[{"type":"message","content":[{"text":` + text + `}]}],"usage":{"input_tokens":9,"output_tokens":3}}`
}

func TestOddEndings(t *testing.T) {
	for _, format := range fakeapi.Formats {
		codec := newCodec(t, format, settings())
		for _, reason := range []string{"MALFORMED_RESPONSE", "schema_enforcement_failed", "reasoning_deadline_exceeded"} {
			for status, body := range map[int]string{
				200: ended(format, "null", reason), 400: `{"error":{"code":"` + reason + `"}}`,
			} {
				reply, err := decode(codec, status, body, nil)
				if err != nil || reply.Finish != provider.Botched || reply.Usage == nil {
					t.Errorf("%s: %s gave %+v, %v", format, body, reply, err)
				}
			}
		}
		if reply, err := decode(codec, 200, ended(format, `"half"`, "network_error"), nil); err == nil || reply.Usage == nil {
			t.Errorf("%s: half an answer gave %+v", format, reply)
		}
		reply, err := decode(codec, 200, ended(format, `"whole"`, "novel"), nil)
		if err != nil || reply.Finish != provider.Done || reply.Oddity != "novel" {
			t.Errorf("%s: an unknown reason gave %+v, %v", format, reply, err)
		}
	}
}

func TestABilledEmptyReplyIsTheModels(t *testing.T) {
	for format, body := range map[string]string{
		"openai":           ended("openai", "null", "stop"),
		"anthropic":        `{"content":[],"stop_reason":"end_turn","usage":{"input_tokens":9,"output_tokens":3}}`,
		"gemini":           `{"candidates":[{"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":9}}`,
		"openai-responses": `{"status":"completed","output":[],"usage":{"input_tokens":9,"output_tokens":3}}`,
	} {
		if reply, err := decode(newCodec(t, format, settings()), 200, body, nil); err != nil || reply.Usage.Input != 9 {
			t.Errorf("%s: %+v, %v", format, reply, err)
		}
	}
}

func TestARefusedCallIsTheModelsMalformedCall(t *testing.T) {
	for _, format := range fakeapi.Formats {
		codec := newCodec(t, format, settings())
		for status, body := range map[int]string{
			400: `{"error":{"code":"tool_use_failed","message":"Failed to call a function."}}`,
			500: `{"error":"error parsing tool call: raw='{'"}`,
		} {
			reply, err := decode(codec, status, body, ask("q"))
			if err != nil || len(reply.Message.Calls) != 1 || reply.Message.Calls[0].Malformed == "" {
				t.Fatalf("%s: %s gave %+v, %v", format, body, reply, err)
			}
			if err := fakeapi.Validate(format, codec.Encode(answered(ask("q"), reply))); err != nil {
				t.Error(format, err)
			}
		}
	}
}

func TestALongConversationIsToldFromALargeCap(t *testing.T) {
	const window = "This model's maximum context length is 8192 tokens. However, "
	for message, overflow := range map[string]bool{
		"Prompt too long":                                 true,
		"too_many_prompt_tokens":                          true,
		window + "your messages resulted in 9000 tokens.": true,
		window + "you requested 9000 tokens (8000 in the messages, 1000 in the completion)":                       true,
		"input length and `max_tokens` exceed context limit: 198000 + 8192 > 200000":                              true,
		window + "you requested 8206 tokens (14 in the messages, 8192 in the completion)":                         false,
		window + "you requested 8192 output tokens and your prompt contains 14 input tokens":                      false,
		"input length and `max_tokens` exceed context limit: 14 + 8192 > 8192":                                    false,
		"`inputs` tokens + `max_new_tokens` must be <= 8192. Given: 14 `inputs` tokens and 8192 `max_new_tokens`": false,
	} {
		reply, err := decode(newCodec(t, "openai", settings()), 400, `{"error":{"message":"`+message+`"}}`, nil)
		failure, refused := errors.AsType[*provider.Error](err)
		named := refused && failure.Fault == blame.Rejected && strings.Contains(err.Error(), "max_output_tokens")
		if overflow != (reply.Finish == provider.Overflow) || overflow == named {
			t.Errorf("%s gave %+v, %v", message, reply, err)
		}
	}
}

func TestAStreamThatOpensWithAnErrorIsNotBilled(t *testing.T) {
	const overloaded = `data: {"type":"error","error":{"type":"overloaded_error"}}` + "\n\n"
	const half = `data: {"choices":[{"delta":{"content":"half"}}]}` + "\n\n"
	for _, format := range fakeapi.Formats {
		for body, declined := range map[string]bool{overloaded: true, half + overloaded: false} {
			_, err := decode(newCodec(t, format, settings()), 200, body, nil)
			if failure, ok := errors.AsType[*provider.Error](err); !ok || failure.Declined != declined {
				t.Errorf("%s: %q gave %#v", format, body, err)
			}
		}
	}
}
