package anthropic

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/internal/provider/wire"
)

type message struct {
	Content    []json.RawMessage `json:"content"`
	StopReason string            `json:"stop_reason"`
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

type usage struct {
	Input         int  `json:"input_tokens"`
	Output        *int `json:"output_tokens"`
	CacheRead     int  `json:"cache_read_input_tokens"`
	CacheWrite    int  `json:"cache_creation_input_tokens"`
	CacheCreation struct {
		Short int `json:"ephemeral_5m_input_tokens"`
		Long  int `json:"ephemeral_1h_input_tokens"`
	} `json:"cache_creation"`
	OutputDetails struct {
		Thinking int `json:"thinking_tokens"`
	} `json:"output_tokens_details"`
}

func (u *usage) convert() *provider.Usage {
	if u.Output == nil || u.Input < 0 {
		return nil
	}
	written := max(u.CacheWrite, u.CacheCreation.Short+u.CacheCreation.Long)
	return wire.Checked(provider.Usage{
		Input:          u.Input + u.CacheRead + written, // Anthropic counts the cache outside input_tokens.
		CacheRead:      u.CacheRead,
		CacheWrite:     written,
		CacheWriteLong: u.CacheCreation.Long,
		Output:         *u.Output,
		Reasoning:      min(u.OutputDetails.Thinking, *u.Output),
	})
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
	reply := provider.Reply{Usage: m.Usage.convert()}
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
	var err error
	reply.Finish, err = finish(m.StopReason, reply.Message)
	return reply, err
}

func finish(reason string, m provider.Message) (provider.Finish, error) {
	switch reason {
	case "end_turn", "stop_sequence":
		return provider.Done, nil
	case "max_tokens":
		return provider.Length, nil
	case "refusal":
		return provider.Refusal, nil
	case "model_context_window_exceeded":
		return provider.Overflow, nil
	case "pause_turn":
		return provider.Paused, nil
	case "tool_use":
		if len(m.Calls) == 0 {
			return 0, errors.New("it ends for a tool call, but holds none")
		}
		return provider.Done, nil
	}
	if reason == "" && (m.Text != "" || len(m.Calls) > 0) {
		return provider.Done, nil
	}
	return 0, fmt.Errorf("it ends with the unknown stop_reason %q", reason)
}
