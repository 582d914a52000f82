package format

import (
	"encoding/json"
	"strings"
)

// JSONLine writes plain data for a model to read, with < and & as they are.
func JSONLine[T any](value T) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // plain data always encodes
	return text.String()
}
