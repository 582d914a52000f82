package wire

import (
	"encoding/json"
	"strings"
	"testing"
)

// A simulated model's luck is a hash of the request, so these bytes must never change.
func TestStringsAreSpelledAsEver(t *testing.T) {
	for text, want := range map[string]string{
		"":                   `""`,
		"a\"b\\c\n\t/<&>":    `"a\"b\\c\n\t/<&>"`,
		"\r\b\f\x00\x1f\x7f": `"\u000d\u0008\u000c\u0000\u001f` + "\x7f\"",
		"\\r\\\r":            `"\\r\\\u000d"`,
		"é\u2028\xff\xc3":    "\"é\u2028\uFFFD\uFFFD\"",
	} {
		if got := string(AppendString([]byte(`\r`), text)); got != `\r`+want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestAnObjectKeepsItsOrderAndItsValuesBytes(t *testing.T) {
	object, err := ParseObject([]byte(" {\"b\": [1.0, \"\xff\"], \"\\u0061\" : 1e2, \"b\":null} "))
	if got := string(object.JSON()); err != nil || got != "{\"b\":[1.0, \"\xff\"],\"a\":1e2,\"b\":null}" {
		t.Errorf("got %s, %v", got, err)
	}
	for _, raw := range []string{"", "null", "[]", `{"a":1`, `{"a":1,}`, `{"a"}`, "{} {}", "{}x"} {
		if _, err := ParseObject([]byte(raw)); err == nil {
			t.Errorf("%q was read as an object", raw)
		}
	}
}

func BenchmarkJSON(b *testing.B) {
	text := strings.Repeat("A line of a tool's \"result\", in a café.\n", 1200)
	short := "How long do I have to return a kettle?"
	quoted := String(text)
	object := json.RawMessage(`{"type":"object","properties":{"bin":{"type":"string"}},"required":["bin"]}`)
	buffer := make([]byte, 0, 2*len(text))
	for name, work := range map[string]func(){
		"quote":       func() { AppendString(buffer, text) },
		"quote short": func() { AppendString(buffer, short) },
		"unquote":     func() { Text(quoted) },
		"object":      func() { _, _ = ParseObject(object) },
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				work()
			}
		})
	}
}
