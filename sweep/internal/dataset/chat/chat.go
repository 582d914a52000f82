// Package chat reads a message as OpenAI, Anthropic, Gemini, LangChain, ShareGPT and OpenTelemetry spell it.
package chat

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"iter"
	"strings"
)

// A Message is what one item of a conversation says, without any reasoning.
type Message struct {
	Role string // "user", "assistant" or "system", or else as it is written, in lower case
	Text string
	// Calls name the tools that it calls.
	Calls []string
	// UsesTools is set if it holds a tool call or a tool's result.
	UsesTools bool
	// HasMedia is set if it has a part that is not text, such as an image.
	HasMedia bool
	// LacksContent is set if it has no field for content, or a null one.
	LacksContent bool
}

// ErrNoRole is the error of what is not a message.
var ErrNoRole = errors.New("has no role")

// A call is a tool call, in any of its spellings.
type call struct {
	Name     string
	Function struct{ Name string }
}

// Read takes valid JSON.
func Read(item json.RawMessage) (Message, error) {
	var written struct {
		Role, From, Type, Name      string
		Content, Value, Text, Parts json.RawMessage
		ToolCalls                   []call `json:"tool_calls"`
		FunctionCall                *call  `json:"function_call"`
	}
	_ = json.Unmarshal(item, &written) // a field of another shape is as good as missing
	m := Message{Role: roleOf(cmp.Or(written.Role, written.From, written.Type)), LacksContent: true}
	if m.Role == "" {
		return m, ErrNoRole
	}
	if written.FunctionCall != nil {
		written.ToolCalls = append(written.ToolCalls, *written.FunctionCall)
	}
	for _, c := range written.ToolCalls {
		m.addCall(cmp.Or(c.Function.Name, c.Name))
	}
	if strings.HasSuffix(m.Role, "_call") {
		m.addCall(written.Name)
	}
	if strings.HasPrefix(m.Role, "tool") || strings.HasPrefix(m.Role, "function") || strings.Contains(m.Role, "_call") {
		m.UsesTools = true
		return m, nil
	}
	for _, content := range []json.RawMessage{written.Content, written.Value, written.Text, written.Parts} {
		if content != nil && string(content) != "null" {
			m.LacksContent = false
			m.readContent(content)
			break
		}
	}
	return m, nil
}

// Items gives the items of a JSON list one at a time, since short ones take far more room as a slice. Any other
// value is its own only item. The JSON must be valid.
func Items(value json.RawMessage) iter.Seq[json.RawMessage] {
	return func(yield func(json.RawMessage) bool) {
		decoder := json.NewDecoder(bytes.NewReader(value))
		if token, _ := decoder.Token(); token != json.Delim('[') {
			yield(value)
			return
		}
		for decoder.More() {
			var item json.RawMessage
			if decoder.Decode(&item) != nil || !yield(item) {
				return
			}
		}
	}
}

// Text gives the text of a message's content.
func Text(content json.RawMessage) string {
	var m Message
	if len(content) > 0 {
		m.readContent(content)
	}
	return m.Text
}

func (m *Message) addCall(name string) {
	m.UsesTools = true
	if name != "" {
		m.Calls = append(m.Calls, name)
	}
}

func roleOf(given string) string {
	switch role := strings.ToLower(strings.TrimSpace(given)); role {
	case "human":
		return "user"
	case "ai", "gpt", "model", "bot":
		return "assistant"
	case "developer":
		return "system"
	default:
		return role
	}
}

// readContent reads a text, a number, or a list of parts.
func (m *Message) readContent(content json.RawMessage) {
	if json.Unmarshal(content, &m.Text) == nil {
		return
	}
	if content[0] != '[' && content[0] != '{' {
		m.Text = string(content)
		return
	}
	var texts []string
	for raw := range Items(content) {
		var text string
		var part struct {
			Type, Name                     string
			Text, Content, Refusal         *string
			Thought                        bool
			FunctionCall, FunctionResponse *call
		}
		_ = json.Unmarshal(raw, &part) // a part of another shape has no text
		switch {
		case json.Unmarshal(raw, &text) == nil:
			texts = append(texts, text)
		case strings.HasSuffix(part.Type, "thinking"), part.Type == "reasoning", part.Thought:
		case part.FunctionCall != nil:
			m.addCall(part.FunctionCall.Name)
		case strings.HasSuffix(part.Type, "tool_use"), strings.HasSuffix(part.Type, "tool_call"):
			m.addCall(part.Name)
		case strings.Contains(part.Type, "tool"), part.FunctionResponse != nil:
			m.UsesTools = true
		case part.Text != nil, part.Refusal != nil:
			texts = append(texts, *cmp.Or(part.Text, part.Refusal))
		case part.Type == "text" && part.Content != nil:
			texts = append(texts, *part.Content)
		default:
			m.HasMedia = true
		}
	}
	m.Text = strings.Join(texts, "\n\n")
}
