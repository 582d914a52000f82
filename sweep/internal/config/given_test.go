package config

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestASampleIsStable(t *testing.T) {
	var rows []string
	for i := range 200 {
		rows = append(rows, fmt.Sprintf("q%d,a%d,%d", i, i, i%2))
	}
	draw := func(settings string, rows []string) (prompts []string) {
		body := settings + "\nprompt = row.q\ncheck \"exact\" { value = row.a }"
		for _, q := range withDataset(body, "q,a,odd\n"+strings.Join(rows, "\n")).questions(t) {
			prompts = append(prompts, q.Goal.Turns[0])
		}
		slices.Sort(prompts)
		return prompts
	}
	// Another draw would make people pay for their trials again.
	same(t, draw("sample = 3", rows), []string{"q108", "q116", "q153"})
	small := draw("sample = 20", rows)
	large := draw("sample = 50", rows)
	same(t, []int{len(small), len(large)}, []int{20, 50})
	same(t, slices.ContainsFunc(small, func(prompt string) bool { return !slices.Contains(large, prompt) }), false)
	same(t, slices.Equal(draw("sample = 20\nsample_seed = 1", rows), small), false)
	same(t, len(draw("sample = 500", rows)), 200)

	odd := draw("sample = 20\nwhere = \"row.odd == '1'\"", rows)
	same(t, len(odd), 20)
	same(t, slices.ContainsFunc(odd, func(prompt string) bool { return prompt[len(prompt)-1]%2 == 0 }), false)

	slices.Reverse(rows)
	for i := range rows {
		rows[i] = strings.Replace(rows[i], ",a", ",corrected", 1)
	}
	same(t, draw("sample = 20", rows), small)
}

func TestToolsAreReadAsEachVendorSpellsThem(t *testing.T) {
	const schema = `{"type": "object"}`
	for _, written := range []string{
		`{"name": "f", "description": "d", "parameters": ` + schema + `}`,
		`{"type": "function", "function": {"name": "f", "description": "d", "strict": true, "parameters": ` + schema + `}}`,
		`{"name": "f", "description": "d", "input_schema": ` + schema + `}`,
		`{"name": "f", "title": "F", "description": "d", "inputSchema": ` + schema + `}`,
		`{"functionDeclarations": [{"name": "f", "description": "d", "parametersJsonSchema": ` + schema + `}]}`,
		`"{\"name\": \"f\", \"description\": \"d\", \"parameters\": \"{\\\"type\\\": \\\"object\\\"}\"}"`,
	} {
		tools, err := readTools([]json.RawMessage{json.RawMessage(written)})
		same(t, err, nil)
		same(t, encoded(t, tools), `[{"name":"f","description":"d","parameters":{"type":"object"}}]`)
	}
}

func FuzzTools(f *testing.F) {
	f.Add(`{"function": {"name": "f", "parameters": "{}"}, "result": [1]}`)
	f.Fuzz(func(t *testing.T, text string) {
		if tools, err := readTools([]json.RawMessage{json.RawMessage(text)}); err == nil {
			encoded(t, tools)
		}
	})
}
