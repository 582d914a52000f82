package anthropic

import (
	"strings"

	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/internal/provider/wire"
)

const openAssistant = `{"role":"assistant","content":[`

func encode(head []byte, conversation []provider.Message) []byte {
	conversation = wire.FromUser(conversation)
	b := wire.Begin(head, conversation)
	for i := range conversation {
		b = wire.Comma(b)
		switch m := &conversation[i]; {
		case m.Role == provider.User:
			b = appendAttachments(append(b, `{"role":"user","content":[`...), m.Attachments)
			b = appendText(b, wire.OrBlank(m.Text))
		case m.Role == provider.ToolTurn:
			b = append(b, `{"role":"user","content":[`...)
			for _, result := range m.Results {
				b = appendResult(b, result)
			}
		case len(m.Raw) > 0:
			b = append(b, m.Raw...)
			continue
		default:
			b = append(b, openAssistant...)
			if len(m.Calls) == 0 || strings.TrimSpace(m.Text) != "" {
				b = appendText(b, wire.OrBlank(m.Text))
			}
			for _, call := range m.Calls {
				b = appendCall(b, call)
			}
		}
		b = append(b, "]}"...)
	}
	return append(b, "]}"...)
}

func appendText(b []byte, text string) []byte {
	return append(wire.AppendField(wire.Comma(b), `{"type":"text","text":`, text), '}')
}

func appendAttachments(b []byte, attachments []provider.Attachment) []byte {
	for _, attached := range attachments {
		kind := "image"
		if attached.IsPDF() {
			kind = "document"
		}
		b = appendMedia(b, kind, attached.MediaType, attached.Base64)
	}
	return b
}

func appendMedia(b []byte, kind, mediaType, base64 string) []byte {
	b = wire.AppendField(wire.Comma(b), `{"type":`, kind)
	b = wire.AppendField(b, `,"source":{"type":"base64","media_type":`, mediaType)
	return append(wire.AppendField(b, `,"data":`, base64), "}}"...)
}

func appendCall(b []byte, call provider.Call) []byte {
	b = wire.AppendField(wire.Comma(b), `{"type":"tool_use","id":`, call.ID)
	b = wire.AppendField(b, `,"name":`, wire.SafeName(call.Name))
	return append(append(append(b, `,"input":`...), wire.Arguments(call)...), '}')
}

func appendResult(b []byte, result provider.Result) []byte {
	b = wire.AppendField(wire.Comma(b), `{"type":"tool_result","tool_use_id":`, result.CallID)
	text, images := wire.Content(result, wire.CommonImages)
	if result.IsError {
		// An error must say something, and only in text.
		b = append(b, `,"is_error":true`...)
		text, images = wire.Content(result, nil)
		text = wire.OrBlank(text)
	}
	hasText := strings.TrimSpace(text) != ""
	if !hasText && len(images) == 0 {
		return append(b, '}')
	}
	b = append(b, `,"content":[`...)
	if hasText {
		b = appendText(b, text)
	}
	for _, image := range images {
		b = appendMedia(b, "image", image.MIMEType, image.Base64)
	}
	return append(b, "]}"...)
}
