package anthropic

import (
	"cmp"
	"encoding/json"
	"errors"

	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/internal/provider/wire"
)

type event struct {
	Type    string          `json:"type"`
	Index   int             `json:"index"`
	Block   json.RawMessage `json:"content_block"`
	Error   json.RawMessage `json:"error"`
	Usage   json.RawMessage `json:"usage"`
	Message struct {
		Model json.RawMessage `json:"model"`
		Usage json.RawMessage `json:"usage"`
	} `json:"message"`
	Delta struct {
		Text        string          `json:"text"`
		Thinking    string          `json:"thinking"`
		Signature   string          `json:"signature"`
		PartialJSON string          `json:"partial_json"`
		StopReason  string          `json:"stop_reason"`
		Summary     json.RawMessage `json:"content"`           // of a compaction
		Encrypted   json.RawMessage `json:"encrypted_content"` // likewise
	} `json:"delta"`
}

// A draft is a block put together from a stream's deltas.
type draft struct {
	start                                     wire.Object
	text, thinking, signature, input, summary []byte
}

// Streamed reports no usage for a stream that breaks: its count of output so far would pass for the bill.
func (*codec) Streamed(events *wire.Events, conversation []provider.Message) (provider.Reply, error) {
	var (
		m      message
		drafts []draft
	)
	for data := events.Next(); data != nil; data = events.Next() {
		var e event
		err := wire.Unmarshal(data, &e)
		switch e.Type {
		case "error":
			err = wire.Failure(data)
		case "message_start":
			m.Model = e.Message.Model
			wire.ReadUsage(e.Message.Usage, &m.Usage)
			m.Usage.Output = nil
		case "content_block_start":
			start, parseErr := wire.ParseObject(e.Block)
			drafts = append(drafts, draft{start: start})
			err = cmp.Or(err, parseErr)
			if wire.Text(start.Get("type")) == "fallback" { // another model takes over
				to, _ := wire.ParseObject(start.Get("to"))
				m.Model = to.Get("model")
			}
		case "content_block_delta":
			if e.Index < 0 || e.Index >= len(drafts) {
				return provider.Reply{}, errors.New("the stream adds to a block that it never began")
			}
			drafts[e.Index].add(&e)
		case "message_delta":
			m.StopReason = cmp.Or(e.Delta.StopReason, m.StopReason)
			wire.ReadUsage(e.Usage, &m.Usage)
		}
		if err != nil {
			return provider.Reply{}, err
		}
		if e.Type == "message_stop" {
			break
		}
	}
	if m.StopReason == "" {
		return provider.Reply{}, events.Unfinished()
	}
	for _, d := range drafts {
		m.Content = append(m.Content, d.block())
	}
	return m.reply(conversation)
}

func (d *draft) add(e *event) {
	d.text = append(d.text, e.Delta.Text...)
	d.thinking = append(d.thinking, e.Delta.Thinking...)
	d.signature = append(d.signature, e.Delta.Signature...)
	d.input = append(d.input, e.Delta.PartialJSON...)
	d.summary = append(d.summary, wire.Text(e.Delta.Summary)...)
	if wire.Present(e.Delta.Encrypted) {
		d.start.Set("encrypted_content", e.Delta.Encrypted)
	}
}

func (d *draft) block() json.RawMessage {
	extend := func(key string, more []byte) {
		if len(more) > 0 {
			d.start.Set(key, wire.String(wire.Text(d.start.Get(key))+string(more)))
		}
	}
	extend("text", d.text)
	extend("thinking", d.thinking)
	extend("signature", d.signature)
	extend("content", d.summary)
	if json.Valid(d.input) {
		d.start.Set("input", d.input)
	} else {
		extend("input", d.input) // as a string, which marks the call as malformed
	}
	return d.start.JSON()
}
