package check

import (
	"encoding/json"
	"reflect"
	"testing"
)

func TestAnIncompleteKindIsRefused(t *testing.T) {
	fields := map[string]func(*Kind){
		"Name":       func(k *Kind) { k.Name = "" },
		"Attributes": func(k *Kind) { k.Attributes = []*Attribute{{Name: "value"}} },
		"Stage":      func(k *Kind) { k.Stage = 0 },
		"validate":   func(k *Kind) { k.validate = nil },
		"inputs":     func(k *Kind) { k.inputs = nil },
		"grade":      func(k *Kind) { k.grade = nil },
	}
	for field := range reflect.TypeFor[Kind]().Fields() {
		kind := *exactKind
		if omit := fields[field.Name]; omit != nil {
			omit(&kind)
		}
		if field.Name != "Version" && kind.findOmission(nil) == nil {
			t.Errorf("a kind may leave out %s", field.Name)
		}
	}
	paid := *exactKind
	paid.Stage = ByModel
	if paid.findOmission(nil) == nil || exactKind.findOmission(kinds) == nil {
		t.Error("a paid kind without a model, or a name used twice, is accepted")
	}
}

// The JSON is both a check's identity and what a worker is sent.
func TestEveryAttributeReachesTheJSON(t *testing.T) {
	value := Value{Text: "x", Bool: true, Number: new(2.0), Count: new(2), Document: []byte("{}"), List: []string{"x"}}
	encode := func(c Check) string {
		data, _ := json.Marshal(c)
		return string(data)
	}
	own := &Attribute{Name: "own", Type: Text}
	for _, kind := range append([]*Kind{{Attributes: []*Attribute{own}}}, kinds...) {
		for _, attribute := range kind.Attributes {
			if attribute == judgeModel {
				continue
			}
			var before Check
			attribute.Set(&before, Value{})
			unset := encode(before)
			after := before
			attribute.Set(&after, value)
			var sent Check
			if err := json.Unmarshal([]byte(encode(after)), &sent); err != nil || !reflect.DeepEqual(sent, after) {
				t.Errorf("%s.%s does not travel: %v", kind.Name, attribute.Name, err)
			}
			if encode(after) == unset || encode(before) != unset {
				t.Errorf("%s.%s is lost, or is written through to the original", kind.Name, attribute.Name)
			}
		}
	}
	var c Check
	own.Set(&c, Value{})
	if encode(c) != encode(Check{}) {
		t.Errorf("an empty attribute changes the identity: %s", encode(c))
	}
}
