package wire

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/sweep/sweep/loop/internal/provider"
)

// Blank stands in for an empty message where the provider refuses one.
const Blank = "(empty)"

// OrBlank returns text, or [Blank] if it is only white space.
func OrBlank(text string) string {
	if strings.TrimSpace(text) == "" {
		return Blank
	}
	return text
}

// Begin copies head into a buffer with room for the conversation.
func Begin(head []byte, conversation []provider.Message) []byte {
	const framing = 96
	size := framing
	for i := range conversation {
		m := &conversation[i]
		size += framing + max(len(m.Text), len(m.Raw))
		for _, call := range m.Calls {
			size += framing + len(call.Arguments)
		}
		for _, result := range m.Results {
			size += framing + len(result.Text)
			for _, image := range result.Images {
				size += framing + len(image.Base64)
			}
		}
	}
	return append(make([]byte, 0, len(head)+size+size/8), head...)
}

// Arguments returns a call's arguments, which may have been left out.
func Arguments(call provider.Call) json.RawMessage {
	if !Present(call.Arguments) {
		return json.RawMessage("{}")
	}
	return call.Arguments
}

// Images the providers take in a tool's result.
var (
	CommonImages = []string{"image/png", "image/jpeg", "image/webp", "image/gif"}
	GeminiImages = CommonImages[:3]
)

// Content returns a result's text and the images of the types given. The model is told of any others.
func Content(result provider.Result, types []string) (string, []provider.Image) {
	text := result.Text
	var images []provider.Image
	for _, image := range result.Images {
		if slices.Contains(types, image.MIMEType) && image.Base64 != "" {
			images = append(images, image)
		} else {
			text += fmt.Sprintf("\n[an image of type %s, which cannot be shown]", image.MIMEType)
		}
	}
	return text, images
}

// DataURL spells an image as OpenAI takes it.
func DataURL(image provider.Image) string {
	return "data:" + image.MIMEType + ";base64," + image.Base64
}

// Calls gathers the calls of one reply, mending what servers leave out or repeat.
type Calls struct {
	Conversation []provider.Message
	List         []provider.Call
	used         map[string]bool
	next         int
}

// Add appends a call. Its arguments are an object, or a string that holds one.
func (c *Calls) Add(id, name string, arguments json.RawMessage) provider.Call {
	if c.used == nil {
		c.used = map[string]bool{"": true}
		for i := range c.Conversation {
			for _, call := range c.Conversation[i].Calls {
				c.used[call.ID] = true
			}
		}
	}
	for c.used[id] {
		c.next++
		id = fmt.Sprintf("swp%06d", c.next) // nine letters and digits, which Mistral's templates demand
	}
	c.used[id] = true
	if name == "" {
		name = "unnamed"
	}
	call := provider.Call{ID: id, Name: name, Arguments: json.RawMessage("{}")}
	if len(arguments) > 0 && arguments[0] == '"' {
		arguments = []byte(Text(arguments))
	}
	if arguments = bytes.TrimSpace(arguments); Present(arguments) {
		if object, err := compact(arguments); err == nil && object[0] == '{' && depth(object) <= maxDepth {
			call.Arguments = object
		} else {
			call.Malformed = string(arguments)
		}
	}
	c.List = append(c.List, call)
	return call
}

// MadeUp reports whether an id came from [Calls.Add] and not from the model.
func MadeUp(id string) bool { return len(id) == 9 && strings.HasPrefix(id, "swp") }

// SafeName makes a name that a model invented fit to send back.
func SafeName(name string) string {
	name = strings.Map(func(r rune) rune {
		if r == '-' || r >= '0' && r <= '9' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' {
			return r
		}
		return '_'
	}, name)
	return name[:min(len(name), 64)]
}

// SplitThinking parts the reasoning that open models write at the start of their text from the answer.
func SplitThinking(content string) (answer, reasoning string) {
	trimmed := strings.TrimLeft(content, " \t\r\n")
	for _, tags := range [][2]string{{"<think>", "</think>"}, {"<thought>", "</thought>"}, {"[THINK]", "[/THINK]"}} {
		if rest, ok := strings.CutPrefix(trimmed, tags[0]); ok {
			reasoning, answer, _ = strings.Cut(rest, tags[1])
			return strings.TrimLeft(answer, " \t\r\n"), strings.TrimSpace(reasoning)
		}
	}
	// Some templates put the opening tag in the prompt. A closing tag within a line is only being talked about.
	reasoning, answer, ok := strings.Cut(content, "</think>")
	if ok && !strings.Contains(reasoning, "<think>") &&
		(reasoning == "" || strings.HasSuffix(reasoning, "\n") || strings.HasPrefix(answer, "\n")) {
		return strings.TrimLeft(answer, " \t\r\n"), strings.TrimSpace(reasoning)
	}
	return content, ""
}

// Paragraphs joins two texts, either of which may be empty.
func Paragraphs(a, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	return a + "\n\n" + b
}

// Checked returns usage that can be believed, or nil. No request has 0 input
// tokens: a server that says so is not counting.
func Checked(u provider.Usage) *provider.Usage {
	const most = 1 << 30
	if u.Input == 0 || min(u.Input, u.Output, u.CacheRead, u.CacheWrite, u.CacheWriteLong, u.Reasoning) < 0 ||
		max(u.Input, u.Output, u.CacheRead, u.CacheWrite, u.Reasoning) > most {
		return nil
	}
	// A part larger than its whole was counted apart from it.
	if cached := u.CacheRead + u.CacheWrite; cached > u.Input {
		u.Input += cached
	}
	if u.Reasoning > u.Output {
		u.Output += u.Reasoning
	}
	u.CacheWriteLong = min(u.CacheWriteLong, u.CacheWrite)
	return &u
}

// WithTotal fills in a usage's output. Tokens that only the total shows are reasoning, and are billed as output.
func WithTotal(u provider.Usage, output *int, total int) *provider.Usage {
	switch {
	case output != nil:
		u.Output = *output
	case total > 0:
		u.Output = total - u.Input
	default:
		return nil
	}
	hidden := total - u.Input - u.Output
	if cached := u.CacheRead + u.CacheWrite; hidden > 0 && hidden == cached && hidden != u.Reasoning {
		u.Input += cached // a gateway that counts the cache apart, as Anthropic does
	} else if hidden > 0 && u.Output >= 0 {
		u.Output += hidden
		u.Reasoning = max(u.Reasoning, hidden)
	}
	return Checked(u)
}
