package gemini

import (
	"bytes"
	"cmp"
	"encoding/json"

	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/internal/provider/wire"
)

const openModel = `{"role":"model","parts":[`

// A pause is the Raw of a turn that the model will go on with. Such a turn is
// never sent: the request is repeated with the token, and the next reply takes over its parts.
type pause struct {
	Token string            `json:"continuationToken"`
	Parts []json.RawMessage `json:"parts"`
}

func pauseOf(m *provider.Message) (p pause) {
	if bytes.Contains(m.Raw, []byte(`"continuationToken"`)) && json.Unmarshal(m.Raw, &p) == nil && p.Token != "" {
		return p
	}
	return pause{}
}

func encode(head []byte, conversation []provider.Message) []byte {
	conversation = wire.FromUser(conversation)
	b := wire.Begin(head, conversation)
	var token string
	for i := range conversation {
		m := &conversation[i]
		if token = pauseOf(m).Token; token != "" {
			continue
		}
		b = wire.Comma(b)
		switch {
		case m.Role == provider.User:
			b = append(b, `{"role":"user","parts":[`...)
			for _, attached := range m.Attachments {
				b = appendMedia(b, attached.MediaType, attached.Base64)
			}
			b = appendText(b, wire.OrBlank(m.Text))
		case m.Role == provider.ToolTurn:
			b = appendResults(append(b, `{"role":"user","parts":[`...), m.Results)
		case len(m.Raw) > 0:
			b = append(b, m.Raw...)
			continue
		default:
			b = appendModel(append(b, openModel...), m)
		}
		b = append(b, "]}"...)
	}
	b = append(b, ']')
	if token != "" {
		b = wire.AppendField(b, `,"continuationToken":`, token)
	}
	return append(b, '}')
}

func appendText(b []byte, text string) []byte {
	return append(wire.AppendField(wire.Comma(b), `{"text":`, text), '}')
}

func appendMedia(b []byte, mediaType, base64 string) []byte {
	b = wire.AppendField(wire.Comma(b), `{"inlineData":{"mimeType":`, mediaType)
	return append(wire.AppendField(b, `,"data":`, base64), "}}"...)
}

func appendModel(b []byte, m *provider.Message) []byte {
	if m.Text != "" || len(m.Calls) == 0 {
		b = appendText(b, wire.OrBlank(m.Text))
	}
	for i, call := range m.Calls {
		b = appendCall(append(wire.Comma(b), `{"functionCall":`...), call)
		if i == 0 {
			// Google's stand-in for calls that the model did not sign.
			b = append(b, `,"thoughtSignature":"skip_thought_signature_validator"`...)
		}
		b = append(b, '}')
	}
	return b
}

func appendCall(b []byte, call provider.Call) []byte {
	b = append(appendName(b, call.Name, call.ID), `,"args":`...)
	return append(append(b, wire.Arguments(call)...), '}')
}

// appendName opens a call or its result. Ids are optional, and only the model's own go back.
func appendName(b []byte, name, id string) []byte {
	b = wire.AppendField(b, `{"name":`, wire.SafeName(name))
	if !wire.MadeUp(id) {
		b = wire.AppendField(b, `,"id":`, id)
	}
	return b
}

// appendResults leaves its last turn open. Images get a turn of their own, which every generation of model
// takes: a turn of results may hold nothing else.
func appendResults(b []byte, results []provider.Result) []byte {
	var parts []byte
	for _, result := range results {
		text, images := wire.Content(result, wire.GeminiImages)
		if len(images) > 0 {
			parts = append(wire.AppendField(parts, `,{"text":`, wire.ImagesHeading(result.Name)), '}')
			text = cmp.Or(text, wire.ImagesFollow)
		}
		for _, image := range images {
			parts = appendMedia(parts, image.MIMEType, image.Base64)
		}
		key := `,"response":{"output":`
		if result.IsError {
			key = `,"response":{"error":`
		}
		b = appendName(append(wire.Comma(b), `{"functionResponse":`...), result.Name, result.CallID)
		b = append(wire.AppendField(b, key, text), "}}}"...)
	}
	if parts != nil {
		b = append(append(b, `]},{"role":"user","parts":[`...), parts[1:]...)
	}
	return b
}
