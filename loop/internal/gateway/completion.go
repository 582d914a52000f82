package gateway

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/internal/provider/wire"
)

// overflowBody is OpenAI's answer to a prompt that is too long, which frameworks look for.
const overflowBody = `{"error":{"type":"invalid_request_error","param":"messages","code":"context_length_exceeded",` +
	`"message":"The messages exceed this model's maximum context length."}}`

// deliverTranslated writes a reply as a chat completion. A stream comes all at once.
func (o *Outgoing) deliverTranslated(reply *provider.Reply) {
	r := o.request
	if reply.Finish == provider.Overflow && reply.Usage == nil {
		r.write(http.StatusBadRequest, []byte(overflowBody))
		return
	}
	head := fmt.Sprintf(`"id":"chatcmpl-%s","created":%d,"model":%s`,
		rand.Text(), time.Now().Unix(), wire.String(cmp.Or(reply.Model, o.Settings.Model)))
	message, finish, usage := chatMessage(reply, r.stream), chatFinish(reply), chatUsage(reply.Usage)
	if !r.stream {
		r.write(http.StatusOK, o.relay.redact(fmt.Appendf(nil, `{%s,"object":"chat.completion",`+
			`"choices":[{"index":0,"message":%s,"finish_reason":%q}],"usage":%s}`, head, message, finish, usage)))
		return
	}
	var events []byte
	chunk := func(format string, args ...any) {
		events = fmt.Appendf(events, `data: {%s,"object":"chat.completion.chunk",%s}`+"\n\n",
			head, fmt.Sprintf(format, args...))
	}
	chunk(`"choices":[{"index":0,"delta":%s,"finish_reason":null}]`, message)
	chunk(`"choices":[{"index":0,"delta":{},"finish_reason":%q}]`, finish)
	if !o.hidesUsage && reply.Usage != nil {
		chunk(`"choices":[],"usage":%s`, usage)
	}
	r.to.Header().Set("Content-Type", "text/event-stream")
	r.write(http.StatusOK, o.relay.redact(append(events, "data: [DONE]\n\n"...)))
}

func chatMessage(reply *provider.Reply, delta bool) json.RawMessage {
	message := with("role", wire.String("assistant"))
	message.Set("content", wire.String(reply.Message.Text))
	var calls []json.RawMessage
	for i, call := range reply.Message.Calls {
		fields := object(fmt.Appendf(nil, `{"id":%s,"type":"function","function":{"name":%s,"arguments":%s}}`,
			wire.String(call.ID), wire.String(call.Name), wire.String(cmp.Or(call.Malformed, string(call.Arguments)))))
		if delta {
			fields.Set("index", wire.Int(i))
		}
		calls = append(calls, fields.JSON())
	}
	if calls != nil {
		message.Set("tool_calls", wire.Array(calls))
	}
	if calls != nil && reply.Message.Text == "" {
		message.Set("content", []byte("null"))
	}
	return message.JSON()
}

func chatFinish(reply *provider.Reply) string {
	switch {
	case reply.Finish == provider.Length || reply.Finish == provider.Overflow || reply.Finish == provider.Paused:
		return "length"
	case reply.Finish == provider.Refusal:
		return "content_filter"
	case len(reply.Message.Calls) > 0:
		return "tool_calls"
	}
	return "stop"
}

func chatUsage(u *provider.Usage) string {
	if u == nil {
		return "null"
	}
	return fmt.Sprintf(`{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d,`+
		`"prompt_tokens_details":{"cached_tokens":%d},"completion_tokens_details":{"reasoning_tokens":%d}}`,
		u.Input, u.Output, u.Input+u.Output, u.CacheRead, u.Reasoning)
}
