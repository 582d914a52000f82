package wire

import (
	"encoding/json"
	"testing"
)

var publishedSchemas = map[string]string{
	`{"type":"object","required":null,"properties":{"a":null,"b":{"type":"string","enum":null,"default":null}}}`: `{"type":"object","properties":{"b":{"type":"string","default":null}}}`,
	``: `{"type":"object","properties":{}}`,
	`{"type":"dict","properties":{"type":{"type":"tuple","items":{"type":"float"}},"v":{"type":"any","default":{"type":"x"}}}}`: `{"type":"object","properties":{"type":{"type":"array","items":{"type":"number"}},"v":{"default":{"type":"x"}}}}`,
	`{"type":"OBJECT","properties":{"a":{"anyOf":[{"type":"List[str]"},{"type":["string","null"]}]}}}`:                          `{"type":"object","properties":{"a":{"anyOf":[{"type":"array"},{"type":["string","null"]}]}}}`,
	`{"type":"string","n":"int?","u":{"type":"str, optional"}}`:                                                                 `{"type":"object","properties":{"type":{"type":"string"},"n":{"type":"integer"},"u":{"type":"string"}},"required":["type"]}`,
}

func TestPublishedParametersBecomeJSONSchema(t *testing.T) {
	for written, want := range publishedSchemas {
		if got, err := FromPublished(json.RawMessage(written)); err != nil || string(got) != want {
			t.Errorf("%s gave %s, %v", written, got, err)
		}
	}
	for _, written := range []string{`[]`, `"text"`, `{"a":"colour"}`, `{"a":3}`} {
		if got, err := FromPublished(json.RawMessage(written)); err == nil {
			t.Errorf("%s gave %s", written, got)
		}
	}
}

func FuzzPublishedParameters(f *testing.F) {
	for written := range publishedSchemas {
		f.Add(written)
	}
	f.Fuzz(func(t *testing.T, written string) {
		if got, err := FromPublished(json.RawMessage(written)); err == nil && (!json.Valid(got) || got[0] != '{') {
			t.Errorf("%s gave %s", written, got)
		}
	})
}
