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

func TestACommandsUsageIsReadAsItsSDKGaveIt(t *testing.T) {
	want := Usage{Input: 1000, Output: 100, CacheRead: 800}
	for _, usage := range []string{
		`{"input_tokens": 1000, "output_tokens": 100, "cache_read_tokens": 800}`,
		`{"input_tokens": 200, "output_tokens": 100, "cache_read_input_tokens": 800, "cache_creation_input_tokens": null, "cache_creation": null}`,
		`{"input_tokens": 1000, "output_tokens": 100, "input_tokens_details": {"cached_tokens": 800}, "total_tokens": 1100}`,
		`{"prompt_tokens": 1000, "completion_tokens": 100, "prompt_tokens_details": {"cached_tokens": 800}, "cache_read_input_tokens": 800}`,
	} {
		if got, err := parseUsage([]byte(usage)); err != nil || got[0] != want {
			t.Errorf("%s: got %+v, %v", usage, got, err)
		}
	}
	_, err := parseUsage([]byte(`{"input_tokens": 1000, "output_tokens": 100, "input_token_details": {"cache_read": 800}}`))
	if err == nil || !strings.Contains(err.Error(), `"input_token_details.cache_read" is not read`) {
		t.Errorf("cached tokens under an unknown name: %v", err)
	}
}
