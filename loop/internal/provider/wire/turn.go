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

// FromUser puts a user's message ahead of a conversation that the assistant opens, for the providers that need one.
func FromUser(conversation []provider.Message) []provider.Message {
	if len(conversation) == 0 || conversation[0].Role != provider.Assistant {
		return conversation
	}
	return append([]provider.Message{{Role: provider.User}}, conversation...)
}

// Begin copies head into a buffer with room for the conversation.
func Begin(head []byte, conversation []provider.Message) []byte {
	const framing = 96
	size := framing
	for i := range conversation {
		m := &conversation[i]
		size += framing + max(len(m.Text), len(m.Raw))
		for _, attached := range m.Attachments {
			size += 2*framing + len(attached.Base64)
		}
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

// ImagesFollow stands for a result that is only images, where those are sent apart from it.
const ImagesFollow = "The images follow."

// ImagesHeading comes before such images.
func ImagesHeading(call string) string { return "Images from the tool call " + call + ":" }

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

// Paragraphs joins two texts, either of which may be empty.
func Paragraphs(a, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	return a + "\n\n" + b
}
