package gemini

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/internal/provider/wire"
)

// A response is a whole reply, or one piece of a stream.
type response struct {
	Candidates []struct {
		Content struct {
			Parts []json.RawMessage `json:"parts"`
		} `json:"content"`
		FinishReason  string `json:"finishReason"`
		FinishMessage string `json:"finishMessage"`
		Continuation  string `json:"continuationToken"`
	} `json:"candidates"`
	Feedback struct {
		BlockReason string `json:"blockReason"`
	} `json:"promptFeedback"`
	Usage *usage          `json:"usageMetadata"`
	Error json.RawMessage `json:"error"`
}

type part struct {
	Text      *string `json:"text"`
	Thought   bool    `json:"thought"`
	Signature string  `json:"thoughtSignature"`
	Call      *struct {
		ID   string          `json:"id"`
		Name string          `json:"name"`
		Args json.RawMessage `json:"args"`
	} `json:"functionCall"`
}

type usage struct {
	Prompt     int `json:"promptTokenCount"`
	ToolPrompt int `json:"toolUsePromptTokenCount"`
	Cached     int `json:"cachedContentTokenCount"`
	Candidates int `json:"candidatesTokenCount"`
	Thoughts   int `json:"thoughtsTokenCount"`
	Total      int `json:"totalTokenCount"`
}

func (u *usage) convert() *provider.Usage {
	if u == nil {
		return nil
	}
	output := u.Candidates + u.Thoughts // Gemini counts thoughts apart, and leaves out any count of 0.
	return wire.WithTotal(provider.Usage{Input: u.Prompt + u.ToolPrompt, CacheRead: u.Cached, Reasoning: u.Thoughts}, &output, u.Total)
}

// A draft is a reply put together from responses.
type draft struct {
	parts                        []json.RawMessage
	finish, detail, continuation string
	blocked                      bool
	usage                        *usage
}

func (d *draft) add(data []byte) error {
	var r response
	err := wire.Unmarshal(data, &r)
	d.usage = cmp.Or(r.Usage, d.usage)
	if wire.Present(r.Error) {
		return wire.Failure(r.Error)
	}
	d.blocked = d.blocked || r.Feedback.BlockReason != ""
	if len(r.Candidates) > 0 {
		c := r.Candidates[0]
		d.parts = append(d.parts, c.Content.Parts...)
		d.finish, d.detail, d.continuation = cmp.Or(c.FinishReason, d.finish), cmp.Or(c.FinishMessage, d.detail), cmp.Or(c.Continuation, d.continuation)
	}
	return err
}

func (c *codec) Decode(response *http.Response, conversation []provider.Message) (provider.Reply, error) {
	return wire.Decode(c, response, conversation)
}

func (*codec) Whole(body []byte, conversation []provider.Message) (provider.Reply, error) {
	var d draft
	err := d.add(body)
	if err == nil && d.finish == "" && !d.blocked && len(d.parts) == 0 {
		err = wire.Unreadable("it holds no candidate", body)
	}
	if err != nil {
		return provider.Reply{Usage: d.usage.convert()}, err
	}
	return d.reply(conversation)
}

func (*codec) Streamed(events *wire.Events, conversation []provider.Message) (provider.Reply, error) {
	var d draft
	for data := events.Next(); data != nil; data = events.Next() {
		if err := d.add(data); err != nil {
			return provider.Reply{}, err
		}
	}
	if d.finish == "" && !d.blocked {
		return provider.Reply{}, events.Unfinished()
	}
	return d.reply(conversation)
}

func (d *draft) reply(conversation []provider.Message) (provider.Reply, error) {
	earlier := 0
	if n := len(conversation); n > 0 {
		parts := pauseOf(&conversation[n-1]).Parts
		earlier, d.parts = len(parts), append(parts, d.parts...)
	}
	reply, err := readParts(d.parts, earlier, conversation)
	reply.Usage = d.usage.convert()
	if err != nil {
		return reply, err
	}
	switch d.finish {
	case "STOP", "":
		if d.blocked {
			reply.Finish = provider.Refusal
		} else if len(d.parts) == 0 {
			err = errors.New("its candidate has no content")
		}
	case "MAX_TOKENS":
		reply.Finish = provider.Length
	case "CONTINUATION":
		if d.continuation == "" {
			return reply, errors.New("it is unfinished, and has no token to go on with")
		}
		reply.Finish, reply.Message = provider.Paused, provider.Message{Text: reply.Message.Text}
		reply.Message.Raw, err = json.Marshal(pause{d.continuation, d.parts})
	case "SAFETY", "RECITATION", "LANGUAGE", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "MODEL_ARMOR", "ESCALATION",
		"IMAGE_SAFETY", "IMAGE_PROHIBITED_CONTENT", "IMAGE_RECITATION":
		reply.Finish = provider.Refusal
	case "MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL", "TOO_MANY_TOOL_CALLS":
		// The model's own mistake. Retrying it out of sight would flatter the model, so it is a call that is not run.
		calls := wire.Calls{Conversation: conversation}
		call := calls.Add("", "malformed_call", nil)
		call.Malformed = cmp.Or(d.detail, d.finish)
		reply.Message = provider.Message{Text: reply.Message.Text, Calls: []provider.Call{call}}
	default:
		err = fmt.Errorf("it ends with finishReason %s %s", d.finish, d.detail)
	}
	return reply, err
}

// readParts leaves out the text of the earlier parts, which a paused reply has already given.
func readParts(parts []json.RawMessage, earlier int, conversation []provider.Message) (provider.Reply, error) {
	var text, thoughts strings.Builder
	calls := wire.Calls{Conversation: conversation}
	echo, plain := []byte(openModel), earlier == 0
	for i, raw := range parts {
		var p part
		if err := wire.Unmarshal(raw, &p); err != nil {
			return provider.Reply{}, err
		}
		switch {
		case p.Call != nil:
			fields, err := wire.ParseObject(raw)
			if err != nil {
				return provider.Reply{}, err
			}
			fields.Set("functionCall", appendCall(nil, calls.Add(p.Call.ID, p.Call.Name, p.Call.Args)))
			raw = fields.JSON()
		case p.Text == nil && p.Signature == "" && len(raw) <= len("null"), p.Text != nil && *p.Text == "" && p.Signature == "":
			continue // an empty part is refused back
		case i < earlier:
		case p.Text != nil && p.Thought:
			thoughts.WriteString(*p.Text)
		case p.Text != nil:
			text.WriteString(*p.Text)
		}
		plain = plain && p.Text != nil && p.Signature == ""
		echo = append(wire.Comma(echo), raw...)
	}
	reply := provider.Reply{Message: provider.Message{Text: text.String(), Calls: calls.List}, Reasoning: thoughts.String()}
	if !plain {
		reply.Message.Raw = append(echo, "]}"...)
	}
	return reply, nil
}
