package check

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/result"
)

func grade(t *testing.T, c Check, answer string, steps ...loop.Step) Verdict {
	t.Helper()
	if err := c.Validate(); err != nil {
		t.Fatalf("Validate(%+v): %v", c, err)
	}
	instance := &loop.Instance{Goal: loop.Goal{Turns: []string{"q"}}, Answer: answer, Steps: steps}
	verdict, err := c.Grade(t.Context(), Subject{Definition: &loop.Definition{}, Instance: instance})
	if err != nil {
		t.Fatal(err)
	}
	return verdict
}

func expect(t *testing.T, c Check, answer string, passes bool, steps ...loop.Step) {
	t.Helper()
	for _, negate := range []bool{false, true} {
		c.Negate = negate
		got := grade(t, c, answer, steps...)
		want := Verdict{Outcome: result.Pass, Score: 1}
		if passes == negate {
			want = Verdict{Outcome: result.Fail}
		}
		if got.Outcome != want.Outcome || got.Score != want.Score || (got.Reason == "") != (want.Outcome == result.Pass) {
			t.Errorf("%+v on %q: got %+v, want %s", c, answer, got, want.Outcome)
		}
	}
}

func TestText(t *testing.T) {
	expect(t, Check{Kind: "exact", Value: "Paris"}, "  paris\n", true)
	expect(t, Check{Kind: "exact", Value: "Paris", CaseSensitive: true}, "paris", false)
	expect(t, Check{Kind: "exact", Value: "Paris"}, "Paris.", false)
	expect(t, Check{Kind: "exact", Value: "0042"}, "42", false)
	expect(t, Check{Kind: "exact", Value: "caf\u00e9"}, "CAFE\u0301", true)
	expect(t, Check{Kind: "exact", Value: "a\r\nb"}, "a\nb", true)
	expect(t, Check{Kind: "contains", Value: "30 days"}, "You have 30 Days.", true)
	expect(t, Check{Kind: "contains", Value: "a.c"}, "abc", false)
	expect(t, Check{Kind: "regex", Pattern: `^\d{3}$`}, "123\n", true)
	expect(t, Check{Kind: "regex", Pattern: `^\d{3}$`}, "1234", false)
	expect(t, Check{Kind: "expr", Expr: `answer contains "x" && tool_calls == 0`}, "x", true)
}

func TestNumber(t *testing.T) {
	for _, test := range []struct {
		value, answer string
		tolerance     float64
		passes        bool
	}{
		{"8", "It is 48", 0, false},
		{"8", "8 times 6 is 48", 0, false},
		{"48", "8 times 6 is **48**.", 0, true},
		{"8", "It is 8.0", 0, true},
		{"8", "It is 0.8", 0, false},
		{"8", "It is .8", 0, false},
		{"8", "It is -8", 0, false},
		{"-8", "It is −8 degrees", 0, true},
		{"-8", "a loss of -$8", 0, true},
		{"-8", "答案是-8", 0, true},
		{"8", "pages 3-8", 0, true},
		{"17", "order A-17", 0, true},
		{"5", "see no.5", 0, true},
		{"1234567.5", "$1,234,567.50", 0, true},
		{"3", "1,2,3", 0, true},
		{"1500", "1.5e3", 0, true},
		{"9007199254740993", "9007199254740992", 0, false},
		{"1", "1.1", 0.1, true},
		{"1", "1.11", 0.1, false},
		{"8", "1/8", 0, false},
		{"8", "10^8", 0, false},
		{"0", "none", 0, false},
	} {
		expect(t, Check{Kind: "number", Value: test.value, Tolerance: test.tolerance}, test.answer, test.passes)
	}
}

func TestSchema(t *testing.T) {
	c := Check{Kind: "json_schema", Schema: json.RawMessage(`{"type":"object","required":["n"],"properties":{"n":{"type":"integer"}}}`)}
	expect(t, c, `{"n": 1}`, true)
	expect(t, c, "```json\n{\"n\": 1}\n```", true)
	expect(t, c, `{"n": "1"}`, false)
	expect(t, c, `{"n": 1} and more`, false)
}

func TestTool(t *testing.T) {
	call := func(server, tool, arguments string) loop.Step {
		return loop.Step{Kind: loop.StepTool, Call: &loop.Call{Server: server, Tool: tool, Arguments: json.RawMessage(arguments)}}
	}
	steps := []loop.Step{call("files", "read", `{"path":"a","n":1.0,"deep":{"x":[1,2],"y":0}}`), call("files", "write", `{}`), call("web", "read", `{}`)}
	for _, test := range []struct {
		check  ToolCheck
		passes bool
	}{
		{ToolCheck{Name: "read", Min: new(2)}, true},
		{ToolCheck{Name: "files/read", Min: new(2)}, false},
		{ToolCheck{Name: "files/*", Max: new(1)}, false},
		{ToolCheck{Name: "delete", Max: new(0)}, true},
		{ToolCheck{Name: "read", Arguments: json.RawMessage(`{"n":1,"deep":{"x":[1,2]}}`)}, true},
		{ToolCheck{Name: "read", Arguments: json.RawMessage(`{"n":"1"}`)}, false},
		{ToolCheck{Name: "read", Arguments: json.RawMessage(`{"deep":{"x":[1]}}`)}, false},
		{ToolCheck{Name: "write", After: "read"}, true},
		{ToolCheck{Name: "files/read", After: "write"}, false},
		{ToolCheck{Name: "write", After: "write"}, false},
	} {
		expect(t, Check{Kind: "tool", Tool: &test.check}, "", test.passes, steps...)
	}
}

func TestValidateRefusesChecksThatCannotWork(t *testing.T) {
	for want, c := range map[string]Check{
		"is empty":          {Kind: "contains", Value: " "},
		"not a number":      {Kind: "number", Value: "1/2"},
		"RE2":               {Kind: "regex", Pattern: "(?=x)"},
		"not valid JSON":    {Kind: "json_schema", Schema: json.RawMessage(`{"$ref":"other.json"}`)},
		"answr":             {Kind: "expr", Expr: "answr == 'x'"},
		"every trial would": {Kind: "tool", Tool: &ToolCheck{Name: "x", Min: new(0)}},
		"nothing to go by":  {Kind: "judge", Judge: &JudgeCheck{}},
		"not an option":     {Kind: "choice", Value: "yes"},
		"no words":          {Kind: "f1", Value: "..."},
		"threshold = 0.8":   {Kind: "expr", Expr: "tool_calls / 10"},
		"no threshold":      withThreshold(Check{Kind: "expr", Expr: "true"}, 1),
		"command is empty":  {Kind: "command", Command: &CommandCheck{}},
	} {
		if err := c.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", c, err, want)
		}
	}
}

func TestAnyMixOfMarksIsRead(t *testing.T) {
	pieces := strings.Split(`1|23|,|.|-| |**|=|/|^|{|}|\boxed{|\frac|\|####|Answer:|final answer is |<answer>|`+
		`</answer>|A|B)|(|or|Wait,|½|"verdict":|PASS|:|`+"\n", "|")
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		text := ""
		for range 1 + random.IntN(12) {
			text += pieces[random.IntN(len(pieces))]
		}
		readsSoundly(t, text)
	}
}

func FuzzAnswers(f *testing.F) {
	f.Add("It is -1,234.5e2")
	f.Add(`**\boxed{\frac{1}{2} = 0.5}** The answer is (B) {"verdict":"PASS"}`)
	f.Fuzz(readsSoundly)
}

func readsSoundly(t *testing.T, text string) {
	if number := finalNumber(text); number != nil && number.IsInt() && number.Num().BitLen() < 64 {
		if again := finalNumber(spellNumber(number)); again == nil || again.Cmp(number) != 0 {
			t.Errorf("the final number of %q is %v, which reads as %v", text, number, again)
		}
	}
	if option := pickedOption(text, false); len(option) > 1 {
		t.Errorf("%q picks %q", text, option)
	}
	if cast, ok := readVote(text); ok && cast.Verdict != "PASS" && cast.Verdict != "FAIL" {
		t.Errorf("%q gave the verdict %q", text, cast.Verdict)
	}
}
