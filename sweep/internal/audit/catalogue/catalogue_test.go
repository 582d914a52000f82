package catalogue

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/sweep/sweep/loop"
)

func TestOddSchemasAreMeasuredAndNamed(t *testing.T) {
	for _, c := range []struct {
		schema            string
		problems, refused bool
	}{
		{`{"type":"object","properties":{"title":{"type":"string","pattern":"^(?!x)"}}}`, false, false},
		{`{"type":"object","properties":{"ids":{"type":"array"}}}`, true, false},
		{`{"anyOf":[{"type":"object","properties":{"a":{"type":"string"}}},{"type":"object","properties":{"b":{"type":"string"}}}]}`, true, false},
		{`{"type":"object","properties":{"a":{"$ref":"https://example.test/a.json"}}}`, true, true},
		{`"not a schema"`, true, true},
	} {
		tools, err := Measure(t.Context(), []loop.Tool{{Name: "stock.get", InputSchema: json.RawMessage(c.schema)}})
		if err != nil {
			t.Fatalf("%s: %v", c.schema, err)
		}
		tool := tools[0]
		refused := slices.ContainsFunc(tool.Problems, func(p Problem) bool { return p.Refused })
		if tool.Tokens < 15 || len(tool.Problems) > 0 != c.problems || refused != c.refused || string(tool.InputSchema) != c.schema {
			t.Errorf("%s: %d tokens, problems %v", c.schema, tool.Tokens, tool.Problems)
		}
	}
}
