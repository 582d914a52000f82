package gateway

import (
	"encoding/json"
	"math"
	"strconv"
	"strings"

	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/internal/provider/wire"
)

// A format is the little that the gateway must know of one provider's requests. The rest passes through.
type format struct {
	provider     string // as in [provider.Spec]
	title        string
	root         string // the path that its SDKs want in a base URL
	conversation string // the field that holds it

	// route reports whether a path is one of the format's, and notes what it says of the request.
	route func(r *Request, path string) bool
	// path turns the path of a codec's request into that for r.
	path func(r *Request, codecs string) string
	// system returns the texts of the system prompt, and setSystem adds one, or puts it in their place.
	system    func(body wire.Object) []string
	setSystem func(body *wire.Object, text string, replace bool)
	// bound caps the output, and says what the request can be billed for besides its bytes.
	bound func(t *Target, body *wire.Object, o *Outgoing) error
	// results finds tools' results in an element of the conversation.
	results func(item wire.Object) []provider.Result
	failure func(status int, message string) []byte
	// fromChat spells what a Chat Completions request asks for beyond [provider.Settings].
	fromChat func(chatOptions) wire.Object
}

var formats = []*format{chat, responses, anthropic, gemini, embeddings}

// formatOf gives Chat Completions for a provider that has no format of its own.
func formatOf(providerName string) *format {
	for _, f := range formats {
		if f.provider == providerName {
			return f
		}
	}
	return chat
}

// routeByEnd is the route of a format with one path, and perhaps another below it that counts.
func routeByEnd(end, counting string) func(*Request, string) bool {
	return func(r *Request, path string) bool {
		r.Counting = counting != "" && strings.HasSuffix(path, end+counting)
		return r.Counting || strings.HasSuffix(path, end)
	}
}

func pathBelow(counting string) func(*Request, string) string {
	return func(r *Request, path string) string {
		if r.Counting {
			return path + counting
		}
		return path
	}
}

// object is nil for anything but an object.
func object(raw json.RawMessage) wire.Object {
	parsed, _ := wire.ParseObject(raw)
	return parsed
}

// with returns an object of one field.
func with(key string, value []byte) wire.Object { return wire.Object{{Key: key, Value: value}} }

func isList(raw json.RawMessage) bool { return len(raw) > 0 && raw[0] == '[' }

// count reads a number above 0, as loosely as servers do. Anything else is 0.
func count(raw json.RawMessage) int {
	n, err := strconv.ParseFloat(strings.Trim(string(raw), `"`), 64)
	if err != nil || !(n > 0) {
		return 0
	}
	return int(math.Ceil(min(n, math.MaxInt32)))
}

// textOf reads content that is a string, or a list of parts. A part that is not text is named by its type.
func textOf(content json.RawMessage) string {
	if !isList(content) {
		return wire.Text(content)
	}
	var texts []string
	for _, raw := range wire.Elements(content) {
		if part := object(raw); part.Get("text") != nil {
			texts = append(texts, wire.Text(part.Get("text")))
		} else {
			texts = append(texts, "["+wire.Text(part.Get("type"))+"]")
		}
	}
	return strings.Join(texts, "\n")
}

// addText adds a paragraph to such content.
func addText(content json.RawMessage, text string) json.RawMessage {
	if !isList(content) {
		return wire.String(wire.Paragraphs(wire.Text(content), text))
	}
	part := append(wire.AppendField(nil, `{"type":"text","text":`, text), '}')
	return wire.Array(append(wire.Elements(content), part))
}

// leadingSystem returns the texts of the system messages that open a conversation in one of OpenAI's formats.
func leadingSystem(messages []json.RawMessage) []string {
	var texts []string
	for _, raw := range messages {
		message := object(raw)
		if !isSystemRole(wire.Text(message.Get("role"))) {
			break
		}
		texts = append(texts, textOf(message.Get("content")))
	}
	return texts
}

func isSystemRole(role string) bool { return role == "system" || role == "developer" }

func openAIFailure(_ int, message string) []byte {
	return append(wire.AppendField(nil, `{"error":{"type":"invalid_request_error","param":null,"code":null,"message":`,
		message), "}}"...)
}

// merge puts fields into an object, object within object.
func merge(into *wire.Object, fields wire.Object) {
	for _, field := range fields {
		value := field.Value
		if own := into.Get(field.Key); len(own) > 0 && own[0] == '{' && value[0] == '{' {
			inner := object(own)
			merge(&inner, object(value))
			value = inner.JSON()
		}
		into.Set(field.Key, value)
	}
}
