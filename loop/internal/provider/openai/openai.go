// Package openai speaks Chat Completions, to OpenAI and to the servers that imitate it.
package openai

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/internal/provider/wire"
)

// Spec describes the provider.
var Spec = provider.Spec{
	Name:          "openai",
	Vendor:        "openai",
	TelemetryName: "openai",
	KeyVariable:   "OPENAI_API_KEY",
	KeyHeader:     wire.OpenAIKeyHeader,
	NewCodec:      New,
}

type codec struct {
	wire.Route
	tools []provider.Tool
	head  []byte // up to the first message of the conversation

	needsReasoning  bool // as in [family.Family]
	noUserAfterTool bool // likewise
}

// New returns the codec for the settings, or a [provider.SettingError] for each that it cannot send.
func New(s provider.Settings) (provider.Codec, error) {
	b := wire.NewOpenAI(wire.NewBuilder(s))
	atMistral := strings.HasSuffix(b.Base.Hostname(), ".mistral.ai")
	if s.Seed != nil && atMistral {
		b.Body.Set("random_seed", wire.Int(*s.Seed))
	} else if s.Seed != nil {
		b.Body.Set("seed", wire.Int(*s.Seed))
	}
	if s.ReasoningEffort != "" {
		b.Body.Set("reasoning_effort", wire.String(s.ReasoningEffort))
	}
	if key := capKey(b); s.MaxOutputTokens > 0 {
		b.Body.Set(key, wire.Int(s.MaxOutputTokens))
	}
	setCache(b)
	if b.Stream(b.Own && b.Long()) {
		b.Body.Set("stream", []byte("true"))
		b.Body.Set("stream_options", []byte(`{"include_usage":true}`))
	}
	c := &codec{Route: b.Route("chat/completions"), tools: setTools(b)}
	c.needsReasoning = b.Family.NeedsReasoning && !b.Family.Routed && len(c.tools) > 0
	c.noUserAfterTool = b.Family.NoUserAfterTool || atMistral
	if string(b.Extra.Get("n")) == "1" {
		b.Body.Set("n", b.Extra.Take("n"))
	}
	b.Merge(map[string]string{
		"model":               wire.UseID,
		"models":              wire.UseID,
		"messages":            wire.UseSystem,
		"tools":               wire.UseServers,
		"functions":           wire.UseServers,
		"maxtokens":           wire.UseCap,
		"maxcompletiontokens": wire.UseCap,
		"npredict":            wire.UseCap,
		"n":                   wire.UseOne,
		"bestof":              wire.UseOne,
		"ncmpl":               wire.UseOne,
	})
	if err := b.Err(); err != nil {
		return nil, err
	}
	c.head = b.Body.Open("messages")
	if s.System != "" {
		c.head = append(wire.AppendField(c.head, `{"role":"system","content":`, s.System), '}')
	}
	return c, nil
}

// capKey names the output cap. OpenAI's reasoning models refuse max_tokens,
// Ollama and others ignore max_completion_tokens, and some refuse both at once.
// A null in extra_body rules one out.
func capKey(b wire.OpenAI) string {
	const older, newer = "max_tokens", "max_completion_tokens"
	for _, keys := range [][2]string{{older, newer}, {newer, older}} {
		if string(b.Extra.Get(keys[0])) == "null" {
			b.Extra.Take(keys[0])
			return keys[1]
		}
	}
	for _, family := range []string{"gpt-", "o"} {
		rest, ok := strings.CutPrefix(b.Settings.Model, family)
		if b.Own || ok && rest != "" && rest[0] >= '1' && rest[0] <= '9' {
			return newer
		}
	}
	return older
}

func setCache(b wire.OpenAI) {
	switch {
	case b.Base.Hostname() != "openrouter.ai" || !strings.HasPrefix(b.Settings.Model, "anthropic/"):
		b.Cache("")
	case b.Settings.PromptCache == "short":
		b.Body.Set("cache_control", []byte(`{"type":"ephemeral"}`))
	case b.Settings.PromptCache == "long":
		b.Refuse("prompt_cache", `this format does not report long cache writes apart, so they cannot be priced; `+
			`use "short", or provider "anthropic"`)
	}
}

func setTools(b wire.OpenAI) []provider.Tool {
	dialect := wire.Dialect{Name: "openai", Explicit: true}
	if b.Own {
		dialect.MaxTools = 128
	}
	tools := b.Tools(dialect)
	var list []json.RawMessage
	for _, tool := range tools {
		function := wire.Declare(tool, "parameters").JSON()
		list = append(list, append(append([]byte(`{"type":"function","function":`), function...), '}'))
	}
	if list != nil {
		b.Body.Set("tools", wire.Array(list))
	}
	return tools
}

func (c *codec) Tools() []provider.Tool { return c.tools }

func (c *codec) Encode(conversation []provider.Message) []byte {
	b := wire.Begin(c.head, conversation)
	for i := range conversation {
		switch m := &conversation[i]; {
		case m.Role == provider.ToolTurn:
			b = c.appendResults(b, m.Results)
		case len(m.Attachments) > 0:
			b = appendWithAttachments(wire.Comma(b), m)
		case m.Role == provider.User:
			b = append(wire.AppendField(wire.Comma(b), `{"role":"user","content":`, m.Text), '}')
		case len(m.Raw) > 0:
			b = append(wire.Comma(b), m.Raw...)
		case c.needsReasoning:
			b = append(appendAssistant(wire.Comma(b), m.Text, m.Calls, nil), `,"reasoning_content":""}`...)
		default:
			b = append(appendAssistant(wire.Comma(b), m.Text, m.Calls, nil), '}')
		}
	}
	return append(b, "]}"...)
}

func appendWithAttachments(b []byte, m *provider.Message) []byte {
	b = append(b, `{"role":"user","content":[`...)
	for _, attached := range m.Attachments {
		if attached.IsPDF() {
			b = wire.AppendField(b, `{"type":"file","file":{"filename":`, attached.FileName())
			b = wire.AppendField(b, `,"file_data":`, attached.DataURL())
		} else {
			b = wire.AppendField(b, `{"type":"image_url","image_url":{"url":`, attached.DataURL())
		}
		b = append(b, "}},"...)
	}
	return append(wire.AppendField(b, `{"type":"text","text":`, m.Text), "}]}"...)
}

// appendAssistant leaves the message open. Each of extras is its call's extra_content.
func appendAssistant(b []byte, text string, calls []provider.Call, extras []json.RawMessage) []byte {
	if len(calls) == 0 {
		return wire.AppendField(b, `{"role":"assistant","content":`, wire.OrBlank(text))
	}
	if text == "" {
		b = append(b, `{"role":"assistant","content":null`...)
	} else {
		b = wire.AppendField(b, `{"role":"assistant","content":`, text)
	}
	b = append(b, `,"tool_calls":[`...)
	for i, call := range calls {
		b = wire.AppendField(wire.Comma(b), `{"id":`, call.ID)
		b = wire.AppendField(b, `,"type":"function","function":{"name":`, wire.SafeName(call.Name))
		b = append(wire.AppendField(b, `,"arguments":`, string(wire.Arguments(call))), '}')
		if i < len(extras) && wire.Present(extras[i]) {
			b = append(append(b, `,"extra_content":`...), extras[i]...)
		}
		b = append(b, '}')
	}
	return append(b, ']')
}

// appendResults sends images in a user message after the results, since a tool message holds only text.
func (c *codec) appendResults(b []byte, results []provider.Result) []byte {
	var parts []byte
	for _, result := range results {
		text, images := wire.Content(result, wire.CommonImages)
		if len(images) > 0 {
			parts = append(wire.AppendField(parts, `,{"type":"text","text":`, wire.ImagesHeading(result.CallID)), '}')
			text = cmp.Or(text, wire.ImagesFollow)
		}
		for _, image := range images {
			parts = wire.AppendField(parts, `,{"type":"image_url","image_url":{"url":`, wire.DataURL(image))
			parts = append(parts, "}}"...)
		}
		b = wire.AppendField(wire.Comma(b), `{"role":"tool","tool_call_id":`, result.CallID)
		b = append(wire.AppendField(b, `,"content":`, text), '}')
	}
	if parts != nil && c.noUserAfterTool {
		b = append(b, `,{"role":"assistant","content":"I will look at the images."}`...)
	}
	if parts != nil {
		b = append(append(append(b, `,{"role":"user","content":[`...), parts[1:]...), "]}"...)
	}
	return b
}
