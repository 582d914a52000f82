package format

import (
	"encoding/json"
	"io"
	"strings"
)

// JSONEncoder leaves <, > and & as they are, since people and models read what it writes.
func JSONEncoder(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder
}

// JSONLine writes plain data as a [JSONEncoder] does, with a newline at its end.
func JSONLine[T any](value T) string {
	var text strings.Builder
	_ = JSONEncoder(&text).Encode(value) // plain data always encodes
	return text.String()
}

// JSONString quotes a text as a [JSONEncoder] does.
func JSONString(text string) string { return strings.TrimSuffix(JSONLine(text), "\n") }
