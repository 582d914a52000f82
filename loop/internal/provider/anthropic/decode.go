package anthropic

import (
	"encoding/json"
	"net/http"
	"strings"

	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/internal/provider/wire"
)

type message struct {
	Content    []json.RawMessage `json:"content"`
	StopReason string            `json:"stop_reason"`
	Model      json.RawMessage   `json:"model"`
	Usage      usage             `json:"usage"`
	Error      json.RawMessage   `json:"error"`
}

type block struct {
	Type     string          `json:"type"`
	Text     string          `json:"text"`
	Thinking string          `json:"thinking"`
	ID       string          `json:"id"`
	Name     string          `json:"name"`
	Input    json.RawMessage `json:"input"`
}

func (c *codec) Decode(response *http.Response, conversation []provider.Message) (provider.Reply, error) {
	return wire.Decode(c, response, conversation)
}

func (*codec) Whole(body []byte, conversation []provider.Message) (provider.Reply, error) {
	var m message
	err := wire.Unmarshal(body, &m)
	switch {
	case err != nil:
	case wire.Present(m.Error):
		err = wire.Failure(m.Error)
	case m.Content == nil:
		err = wire.Unreadable("it holds no content", body)
	default:
		return m.reply(conversation)
	}
	return provider.Reply{Usage: m.Usage.convert()}, err
}

func (m *message) reply(conversation []provider.Message) (provider.Reply, error) {
	reply := provider.Reply{Usage: m.Usage.convert(), Model: wire.Text(m.Model)}
	calls := wire.Calls{Conversation: conversation}
	echo := []byte(openAssistant)
	var text strings.Builder
	plain, last := true, ""
	for _, raw := range m.Content {
		var b block
		if err := wire.Unmarshal(raw, &b); err != nil {
			return reply, err
		}
		switch b.Type {
		case "":
			return reply, wire.Unreadable("a block has no type", raw)
		case "text":
			text.WriteString(b.Text)
			if strings.TrimSpace(b.Text) == "" {
				continue // Anthropic writes empty blocks, but refuses them back.
			}
			echo = append(wire.Comma(echo), raw...)
		case "tool_use":
			plain = false
			echo = appendCall(echo, calls.Add(wire.SafeName(b.ID), b.Name, b.Input))
		default:
			plain = false
			reply.Reasoning = wire.Paragraphs(reply.Reasoning, b.Thinking)
			echo = append(wire.Comma(echo), raw...)
		}
		last = b.Type
	}
	if strings.HasSuffix(last, "thinking") && len(calls.List) == 0 && m.StopReason != "pause_turn" {
		echo = appendText(echo, wire.Blank) // a turn may not end in thinking
	}
	reply.Message = provider.Message{Text: text.String(), Calls: calls.List}
	if !plain {
		reply.Message.Raw = append(echo, "]}"...)
	}
	return finish(m.StopReason, reply, conversation)
}

func finish(reason string, reply provider.Reply, conversation []provider.Message) (provider.Reply, error) {
	switch reason {
	case "end_turn", "stop_sequence":
	case "max_tokens":
		reply.Finish = provider.Length
	case "refusal":
		reply.Finish = provider.Refusal
	case "model_context_window_exceeded":
		reply.Finish = provider.Overflow
	case "pause_turn", "compaction":
		reply.Finish = provider.Paused
	case "tool_use":
		return wire.EndedForCall(reply, conversation)
	default:
		return wire.EndedOddly(reply, reason, conversation)
	}
	return reply, nil
}
