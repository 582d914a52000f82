package gemini

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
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
		FinishReason  string          `json:"finishReason"`
		FinishMessage string          `json:"finishMessage"`
		Continuation  string          `json:"continuationToken"`
		Grounding     json.RawMessage `json:"groundingMetadata"`
	} `json:"candidates"`
	Feedback struct {
		BlockReason string `json:"blockReason"`
	} `json:"promptFeedback"`
	Model json.RawMessage `json:"modelVersion"`
	Usage json.RawMessage `json:"usageMetadata"`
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
	Prompt      wire.Count `json:"promptTokenCount"`
	ToolPrompt  wire.Count `json:"toolUsePromptTokenCount"`
	Cached      wire.Count `json:"cachedContentTokenCount"`
	Candidates  wire.Count `json:"candidatesTokenCount"`
	Thoughts    wire.Count `json:"thoughtsTokenCount"`
	Total       wire.Count `json:"totalTokenCount"`
	ServiceTier string     `json:"serviceTier"`
	TrafficType string     `json:"trafficType"` // Google Cloud's name for it

	PromptDetails     modalities `json:"promptTokensDetails"`
	ToolPromptDetails modalities `json:"toolUsePromptTokensDetails"`
	CachedDetails     modalities `json:"cacheTokensDetails"`
	CandidatesDetails modalities `json:"candidatesTokensDetails"`
	wire.Bill
}

type modalities []struct {
	Modality string     `json:"modality"`
	Tokens   wire.Count `json:"tokenCount"`
}

func (list modalities) of(modality string) (tokens int) {
	for _, m := range list {
		if m.Modality == modality {
			tokens += int(m.Tokens)
		}
	}
	return tokens
}

func readUsage(raw json.RawMessage) *provider.Usage {
	var u usage
	wire.ReadUsage(raw, &u)
	if min(u.Prompt, u.ToolPrompt, u.Candidates) < 0 {
		return nil
	}
	// Gemini counts thoughts apart, and leaves out any count of 0.
	total := wire.WithTotal(provider.Usage{
		Input: int(u.Prompt + u.ToolPrompt), CacheRead: int(u.Cached),
		Output: int(u.Candidates + u.Thoughts), Reasoning: int(u.Thoughts),
		ServiceTier: strings.ToLower(cmp.Or(u.ServiceTier, strings.TrimPrefix(u.TrafficType, "TRAFFIC_TYPE_"))),
		BilledUSD:   u.USD(),
	}, true, int(u.Total))
	total.AddExtra(provider.AudioInput, u.PromptDetails.of("AUDIO")+u.ToolPromptDetails.of("AUDIO"))
	total.AddExtra(provider.AudioCacheRead, u.CachedDetails.of("AUDIO"))
	total.AddExtra(provider.AudioOutput, u.CandidatesDetails.of("AUDIO"))
	total.AddExtra(provider.ImageOutput, u.CandidatesDetails.of("IMAGE"))
	return total
}

// A draft is a reply put together from responses.
type draft struct {
	parts                        []json.RawMessage
	finish, detail, continuation string
	blocked                      bool
	usage                        *provider.Usage
	model                        string
	queries                      []string // of Google Search, each once
}

func (d *draft) addQueries(metadata json.RawMessage) {
	var grounding struct {
		Queries []string `json:"webSearchQueries"`
	}
	wire.ReadUsage(metadata, &grounding)
	for _, query := range grounding.Queries {
		if query != "" && !slices.Contains(d.queries, query) {
			d.queries = append(d.queries, query)
		}
	}
}

// searches is how many are billed: each query, or before Gemini 3 one for the whole request.
func (d *draft) searches() int {
	if strings.Contains(d.model, "gemini-1.") || strings.Contains(d.model, "gemini-2.") {
		return min(len(d.queries), 1)
	}
	return len(d.queries)
}

func (d *draft) add(data []byte) error {
	var r response
	err := wire.Unmarshal(data, &r)
	d.usage = cmp.Or(readUsage(r.Usage), d.usage)
	d.model = cmp.Or(wire.Text(r.Model), d.model)
	if wire.Present(r.Error) {
		return wire.Failure(r.Error)
	}
	d.blocked = d.blocked || r.Feedback.BlockReason != ""
	if len(r.Candidates) > 0 {
		c := r.Candidates[0]
		d.parts = append(d.parts, c.Content.Parts...)
		d.finish = cmp.Or(c.FinishReason, d.finish)
		d.detail = cmp.Or(c.FinishMessage, d.detail)
		d.continuation = cmp.Or(c.Continuation, d.continuation)
		d.addQueries(c.Grounding)
	}
	// The queries and the usage may come in different pieces.
	d.usage.AddExtra(provider.WebSearches, d.searches()-d.usage.Extra(provider.WebSearches))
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
		return provider.Reply{Usage: d.usage}, err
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
	reply.Usage = d.usage
	reply.Model = d.model
	if err != nil {
		return reply, err
	}
	switch d.finish {
	case "STOP", "":
		if d.blocked {
			reply.Finish = provider.Refusal
		} else if len(d.parts) == 0 {
			return wire.EndedEmpty(reply)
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
		if len(reply.Message.Calls) > 0 && d.finish != "MALFORMED_FUNCTION_CALL" {
			break // the calls are whole, and the loop answers one of a tool that it does not offer
		}
		// The model's own mistake. Retrying it out of sight would flatter the model, so it is a call that is not run.
		calls := wire.Calls{Conversation: append(slices.Clip(conversation), reply.Message)}
		call := calls.Add("", "malformed_call", nil)
		call.Malformed = cmp.Or(d.detail, d.finish)
		reply.Message = provider.Message{Text: reply.Message.Text, Calls: append(reply.Message.Calls, call)}
	default:
		return wire.EndedOddly(reply, d.finish, conversation)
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
