package toolbox

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	jsonv1 "github.com/go-json-experiment/json/v1"
)

// imageTypes are those that providers take. Any other would fail the whole request.
var imageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

// A toolResult is the part of a reply that is for the model.
type toolResult struct {
	Content           json.RawMessage `json:"content"`
	StructuredContent json.RawMessage `json:"structuredContent"`
	ToolResult        json.RawMessage `json:"toolResult"` // from before content existed
	IsError           bool            `json:"isError"`
}

// A block is any kind of content, or an embedded resource.
type block struct {
	Type        string  `json:"type"`
	Text        *string `json:"text"`
	Data        string  `json:"data"`
	Blob        string  `json:"blob"`
	MIMEType    string  `json:"mimeType"`
	URI         string  `json:"uri"`
	Name        string  `json:"name"`
	Description string  `json:"description"`
	Resource    *block  `json:"resource"`
}

// flatten gives the model all of a result's information, once.
func (r toolResult) flatten() Result {
	result := Result{IsError: r.IsError}
	var blocks []json.RawMessage
	if len(r.Content) > 0 && jsonv1.Unmarshal(r.Content, &blocks) != nil {
		blocks = []json.RawMessage{r.Content}
	}
	var parts []string
	for _, raw := range blocks {
		if text := result.add(raw); text != "" {
			parts = append(parts, text)
		}
	}
	for _, structured := range []json.RawMessage{r.StructuredContent, r.ToolResult} {
		if len(structured) > 0 && string(structured) != "null" && !repeats(structured, parts, r.Content) {
			parts = append(parts, compact(structured))
		}
	}
	result.Text = strings.Join(parts, "\n")
	if result.IsError && result.Text == "" {
		result.Text = "the tool failed, and did not say why"
	}
	return result
}

// add keeps a block's image, if it has one, and returns its text.
func (r *Result) add(raw json.RawMessage) string {
	var b block
	if jsonv1.Unmarshal(raw, &b) != nil {
		var text string
		if jsonv1.Unmarshal(raw, &text) == nil {
			return text
		}
		return compact(raw)
	}
	switch {
	case b.Type == "text" && b.Text != nil:
		return *b.Text
	case b.Type == "image" || b.Type == "audio":
		return r.addBinary(cmp.Or(b.MIMEType, b.Type), b.Data)
	case b.Type == "resource_link":
		return "[" + joinSet(" | ", "resource link "+b.URI, b.Name, b.MIMEType, b.Description) + "]"
	case b.Type == "resource" && b.Resource != nil:
		heading := "[resource " + b.Resource.URI + "]"
		if b.Resource.Text != nil {
			return joinSet("\n", heading, *b.Resource.Text)
		}
		return joinSet("\n", heading, r.addBinary(cmp.Or(b.Resource.MIMEType, "data"), b.Resource.Blob))
	}
	return compact(raw)
}

func (r *Result) addBinary(mimeType, encoded string) string {
	data, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "=\r\n"))
	kind, _, _ := strings.Cut(strings.ToLower(mimeType), ";")
	actual := http.DetectContentType(data) // providers refuse an image that is not what its label says
	isText := strings.HasPrefix(kind, "text/") || strings.HasSuffix(kind, "json") || strings.HasSuffix(kind, "xml")
	switch {
	case err != nil:
		return fmt.Sprintf("[%s, not valid base64]", mimeType)
	case slices.Contains(imageTypes, actual):
		r.Images = append(r.Images, Image{MIMEType: actual, Base64: base64.StdEncoding.EncodeToString(data)})
		return ""
	case isText && utf8.Valid(data):
		return string(data)
	}
	return fmt.Sprintf("[%s, %d bytes, not shown]", mimeType, len(data))
}

func joinSet(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}

func compact(raw json.RawMessage) string {
	var out bytes.Buffer
	if json.Compact(&out, raw) != nil {
		return ""
	}
	return strings.ToValidUTF8(out.String(), "\uFFFD")
}

// repeats reports whether every value in structured is in the content already.
// Servers rarely repeat it exactly: they indent it, wrap it in {"result": ...},
// or give each element a block of its own.
func repeats(structured json.RawMessage, texts []string, content json.RawMessage) bool {
	known := map[string]bool{"": true}
	note := func(value string) { known[value] = true }
	var blocks []json.RawMessage
	_ = jsonv1.Unmarshal(content, &blocks) // other content is among the texts
	for _, raw := range blocks {
		var b struct{ Type string }
		if jsonv1.Unmarshal(raw, &b) == nil && b.Type != "text" {
			eachValue(raw, note)
		}
	}
	for _, text := range texts {
		note(text)
		if encoded := []byte(text); json.Valid(encoded) {
			eachValue(encoded, note)
		}
	}
	values, fresh := 0, false
	eachValue(structured, func(value string) {
		values++
		fresh = fresh || !known[value]
	})
	if values == 0 { // such as {"matches": []}, which is news unless the text is JSON too
		return slices.ContainsFunc(texts, func(text string) bool { return json.Valid([]byte(text)) })
	}
	return !fresh
}

// eachValue visits the strings, numbers and booleans of a JSON document, as text.
func eachValue(document []byte, visit func(string)) {
	decoder := json.NewDecoder(bytes.NewReader(document))
	decoder.UseNumber()
	var root any
	if decoder.Decode(&root) != nil {
		return
	}
	var walk func(any)
	walk = func(node any) {
		switch node := node.(type) {
		case map[string]any:
			for _, child := range node {
				walk(child)
			}
		case []any:
			for _, child := range node {
				walk(child)
			}
		case string:
			visit(node)
		case json.Number:
			visit(node.String())
		case bool:
			visit(strconv.FormatBool(node))
		}
	}
	walk(root)
}
