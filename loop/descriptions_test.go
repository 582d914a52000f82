package loop

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestAFieldIsDescribedThroughReferencesAndChoices(t *testing.T) {
	const schema = `{"properties":{"to":{"anyOf":[{"type":"null"},{"$ref":"#/$defs/Place"}]},` +
		`"a/b":true,"round":{"$ref":"#/$defs/Round"},"0":{"items":{"properties":{"n":{"type":"integer"}}}}},` +
		`"$defs":{"Place":{"properties":{"city":{"description":"old","type":"string"}}},"Round":{"$ref":"#/$defs/Round"}}}`
	for path, change := range map[string][2]string{
		"to/city": {`"old"`, `"new"`},
		"to":      {`Place"}]}`, `Place"}],"description":"new"}`},
		"a/b":     {`true`, `{"description":"new"}`},
		"0/n":     {`"integer"`, `"integer","description":"new"`},
	} {
		got, err := describeParameter(json.RawMessage(schema), path, "new")
		if err != nil || string(got) != strings.Replace(schema, change[0], change[1], 1) {
			t.Errorf("%s gave %s, %v", path, got, err)
		}
	}
	for _, path := range []string{"to/town", "round/x", "other"} {
		if _, err := describeParameter(json.RawMessage(schema), path, "new"); err == nil {
			t.Errorf("%s was described", path)
		}
	}
}
