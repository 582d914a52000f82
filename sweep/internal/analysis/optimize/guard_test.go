package optimize

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestMemorisingIsRefusedAndRulesAreNot(t *testing.T) {
	memory := NewMemory([]Question{
		{"Tell me, as briefly as you can, please: what is the capital of the country of Peru?", []string{"Lima"}},
		{"Tell me, as briefly as you can, please: which river runs through the city of Cairo?", []string{"the Nile"}},
		{"Who wrote Emma?", []string{"Jane Austen"}},
		{"Is it so?", []string{"yes"}},
		{"Is it not so?", []string{"yes"}},
		{"東京の人口はどのくらいですか", nil},
	})
	for text, want := range map[string]string{
		"Answer with a name alone, or yes.":                   "",
		"Users begin: tell me, as briefly as you can, please": "",
		"Spell names as in Jane Austen.":                      "",
		"WHO WROTE 'EMMA'? Say so.":                           "quotes",
		"For what is the capital of the country of Peru, …":   "quotes",
		"「東京の人口はどのくらい」には答える":                                  "quotes",
		"Remember: Lima, the Nile, Jane Austen.":              "answers to 3",
	} {
		if got := memory.Refusal(text, ""); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
		if got := memory.Refusal(text+" More.", text); got != "" {
			t.Errorf("%q was there already, and got %q", text, got)
		}
	}
}

func TestRepliesAsModelsWriteThem(t *testing.T) {
	for answer, want := range map[string]string{
		"Sure {ok}:\n```json\n{\"reasoning\": \"r\", \"text\": \"a {{b}}\"}\n```": "a {{b}}",
		"{\"text\": \"one\ntwo \\d\",\n}":                                         "one\ntwo \\d",
		`{"text": "draft"} No: {"reasoning": ["x"], "text": "final"}`:             "final",
		`{"reasoning": "r", "text": "cut of`:                                      "",
		`{"reasoning": "r", "text": 3}`:                                           "",
	} {
		if reply, found := ReadReply(answer); reply.Text != want || found != (want != "") {
			t.Errorf("%q: got %q, %v", answer, reply.Text, found)
		}
	}
}

func FuzzReadReply(f *testing.F) {
	f.Add(`{"text": "a",}`)
	f.Add("{{{\"\\")
	f.Fuzz(func(t *testing.T, text string) {
		ReadReply(text)
		encoded, _ := json.Marshal(map[string]string{"text": text})
		if reply, found := ReadReply("Here: " + string(encoded)); utf8.ValidString(text) && (!found || reply.Text != text) {
			t.Errorf("got %q, %v", reply.Text, found)
		}
	})
}
