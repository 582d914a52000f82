package redact

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"testing"
)

func TestEveryFormIsRemoved(t *testing.T) {
	var set Set
	set.Add("plum")
	set.Add(`plum/"<é 7`)
	for _, form := range []string{
		`plum/"<é 7`, `plum/\"<é 7`, `plum/\"\u003cé 7`, `plum/\"<\u00e9 7`, `plum\/\"<\u00e9 7`,
		`plum/\\\"<é 7`, `plum%2F%22%3C%C3%A9+7`, "plum",
	} {
		if got := set.Text("(" + form + ")"); got != "("+Mark+")" {
			t.Errorf("%s became %s", form, got)
		}
	}
}

func TestJSONStaysValid(t *testing.T) {
	var set Set
	set.Add("12345")
	for document, want := range map[string]string{`{"a":"12345"}`: `{"a":"[redacted]"}`, `{"a":12345}`: "{}", `{"a":1}`: `{"a":1}`} {
		if got := set.JSON(json.RawMessage(document), json.RawMessage("{}")); string(got) != want {
			t.Errorf("%s became %s", document, got)
		}
	}
}

func TestErrorsKeepTheirKind(t *testing.T) {
	var set Set
	set.Add("plum")
	if err := set.Error(fmt.Errorf("plum: %w", io.EOF)); err.Error() != Mark+": EOF" || !errors.Is(err, io.EOF) {
		t.Errorf("got %v", err)
	}
}
