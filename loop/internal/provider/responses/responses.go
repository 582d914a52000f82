// Package responses speaks OpenAI's Responses format, storing nothing at the provider.
package responses

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"slices"

	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/internal/provider/wire"
)

// Spec describes the provider.
var Spec = provider.Spec{
	Name:          "openai-responses",
	Vendor:        "openai",
	TelemetryName: "openai",
	KeyVariable:   "OPENAI_API_KEY",
	KeyHeader:     wire.OpenAIKeyHeader,
	NewCodec:      New,
}

const minOutputTokens = 16

type codec struct {
	wire.Route
	count           wire.Route
	tools           []provider.Tool
	head, countHead []byte // up to the first item of input
}

// New returns the codec for the settings, or a [provider.SettingError] for each that it cannot send.
func New(s provider.Settings) (provider.Codec, error) {
	b := wire.NewOpenAI(wire.NewBuilder(s))
	if s.Seed != nil {
		b.Refuse("seed", `openai-responses has no seed; `+
			`use provider "openai", or add "seed" to the model's unsupported list`)
	}
	if s.ReasoningEffort != "" {
		b.Body.Set("reasoning", append(wire.AppendField(nil, `{"effort":`, s.ReasoningEffort), '}'))
	}
	if s.MaxOutputTokens >= minOutputTokens {
		b.Body.Set("max_output_tokens", wire.Int(s.MaxOutputTokens))
	} else if s.MaxOutputTokens > 0 {
		b.Refuse("max_output_tokens", "openai-responses does not take %d; use %d or more", s.MaxOutputTokens,
			minOutputTokens)
	}
	b.Cache("12h")
	if b.Stream(b.Own && b.Long()) {
		b.Body.Set("stream", []byte("true"))
	}
	if b.Extra.Get("store") == nil {
		b.Body.Set("store", []byte("false"))
	}
	if s.System != "" {
		b.Body.Set("instructions", wire.String(s.System))
	}
	c := &codec{Route: b.Route("responses"), count: b.Route("responses/input_tokens"), tools: setTools(b)}
	b.Merge(map[string]string{
		"model":              wire.UseID,
		"input":              wire.UseSystem,
		"instructions":       wire.UseSystem,
		"tools":              wire.UseServers,
		"maxoutputtokens":    wire.UseCap,
		"n":                  wire.UseOne,
		"previousresponseid": wire.NoState,
		"conversation":       wire.NoState,
		"background":         wire.NoState,
	})
	if err := b.Err(); err != nil {
		return nil, err
	}
	c.head = b.Body.Open("input")
	c.countHead = slices.DeleteFunc(b.Body, func(m wire.Member) bool {
		return !slices.Contains([]string{"model", "instructions", "tools", "tool_choice", "parallel_tool_calls",
			"reasoning", "text"}, m.Key)
	}).Open("input")
	return c, nil
}

func setTools(b wire.OpenAI) []provider.Tool {
	tools := b.Tools(wire.Dialect{Name: "openai-responses", Explicit: true})
	var list []json.RawMessage
	for _, tool := range tools {
		declaration := wire.Declare(tool, "parameters")
		declaration.Set("type", wire.String("function"))
		// Strict, the default, would make every optional parameter required.
		declaration.Set("strict", []byte("false"))
		list = append(list, declaration.JSON())
	}
	if list != nil {
		b.Body.Set("tools", wire.Array(list))
	}
	return tools
}

func (c *codec) Tools() []provider.Tool { return c.tools }

func (c *codec) Encode(conversation []provider.Message) []byte { return encode(c.head, conversation) }

func (c *codec) CountRequest(ctx context.Context, conversation []provider.Message) (*http.Request, error) {
	return c.count.Request(ctx, encode(c.countHead, conversation))
}

func (*codec) DecodeCount(response *http.Response) (int, error) {
	return wire.DecodeCount(response, "input_tokens")
}

func encode(head []byte, conversation []provider.Message) []byte {
	b := wire.Begin(head, conversation)
	for i := range conversation {
		m := &conversation[i]
		switch items := bytes.TrimSpace(m.Raw); {
		case len(m.Attachments) > 0:
			b = appendWithAttachments(wire.Comma(b), m)
		case m.Role == provider.User:
			b = append(wire.AppendField(wire.Comma(b), `{"role":"user","content":`, m.Text), '}')
		case m.Role == provider.ToolTurn:
			for _, result := range m.Results {
				b = appendResult(b, result)
			}
		case len(items) > len("[]"):
			b = append(wire.Comma(b), items[1:len(items)-1]...)
		default:
			if m.Text != "" || len(m.Calls) == 0 {
				b = appendText(b, wire.OrBlank(m.Text))
			}
			for _, call := range m.Calls {
				b = appendCall(b, call)
			}
		}
	}
	return append(b, "]}"...)
}

func appendWithAttachments(b []byte, m *provider.Message) []byte {
	b = append(b, `{"role":"user","content":[`...)
	for _, attached := range m.Attachments {
		if attached.IsPDF() {
			b = wire.AppendField(b, `{"type":"input_file","filename":`, attached.FileName())
			b = wire.AppendField(b, `,"file_data":`, attached.DataURL())
		} else {
			b = wire.AppendField(b, `{"type":"input_image","detail":"auto","image_url":`, attached.DataURL())
		}
		b = append(b, "},"...)
	}
	return append(wire.AppendField(b, `{"type":"input_text","text":`, m.Text), "}]}"...)
}

func appendText(b []byte, text string) []byte {
	return append(wire.AppendField(wire.Comma(b), `{"role":"assistant","content":`, text), '}')
}

func appendCall(b []byte, call provider.Call) []byte {
	b = wire.AppendField(wire.Comma(b), `{"type":"function_call","call_id":`, call.ID)
	b = wire.AppendField(b, `,"name":`, wire.SafeName(call.Name))
	return append(wire.AppendField(b, `,"arguments":`, string(wire.Arguments(call))), '}')
}

func appendResult(b []byte, result provider.Result) []byte {
	b = wire.AppendField(wire.Comma(b), `{"type":"function_call_output","call_id":`, result.CallID)
	text, images := wire.Content(result, wire.CommonImages)
	if len(images) == 0 {
		return append(wire.AppendField(b, `,"output":`, text), '}')
	}
	b = append(b, `,"output":[`...)
	if text != "" {
		b = append(wire.AppendField(b, `{"type":"input_text","text":`, text), '}')
	}
	for _, image := range images {
		b = append(wire.AppendField(wire.Comma(b), `{"type":"input_image","image_url":`, wire.DataURL(image)), '}')
	}
	return append(b, "]}"...)
}
