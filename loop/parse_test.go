package loop

import (
	"encoding/json"
	"strings"
	"testing"
)

func FuzzCommandOutput(f *testing.F) {
	f.Add([]byte(`{"answer": "a", "usage": {"input_tokens": 1, "output_tokens": 2}, "tool_calls": 3}`))
	f.Add([]byte("noise\n" + `{"answer": {}, "usage": [], "tool_calls": ["a/b", {"name": "c", "arguments": "{"}]}`))
	f.Fuzz(func(t *testing.T, stdout []byte) {
		report, _ := parseCommandOutput(stdout)
		if cost := report.cost(&Price{Rates: Rates{Input: 1, Output: 1}}); cost < 0 {
			t.Errorf("it cost %v", cost)
		}
		if _, err := json.Marshal(report.calls); err != nil {
			t.Error(err)
		}
	})
}

func FuzzExpandSecrets(f *testing.F) {
	f.Add("Bearer ${secret:A}${secret:B} ${secret:")
	f.Fuzz(func(t *testing.T, text string) {
		if got := expandSecrets(text, Secret); got != text {
			t.Errorf("got %q", got)
		}
	})
}

func FuzzCheckAnswer(f *testing.F) {
	schema, err := compileSchema([]byte(`{"type": "object"}`))
	if err != nil {
		f.Fatal(err)
	}
	f.Add("```json\n{}\n```")
	f.Add("````")
	f.Fuzz(func(t *testing.T, answer string) {
		if bare, problem := checkAnswer(schema, answer); problem == "" && (!json.Valid([]byte(bare)) || !strings.Contains(answer, bare)) {
			t.Errorf("accepted as %q", bare)
		}
	})
}
