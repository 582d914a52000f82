package check

import (
	"encoding/json"
	"testing"

	"github.com/sweep/sweep/loop"
)

func TestAnyOf(t *testing.T) {
	choices := func(text string) ToolCheck { return ToolCheck{AnyOf: json.RawMessage(text)} }
	for _, c := range []struct {
		check      ToolCheck
		pass, fail []string
	}{
		{choices(`{"n":[1,2]}`), []string{`{"n":2}`, `{"n":1.0,"x":0}`}, []string{`{"n":3}`, `{"n":"1"}`, `{}`, `"n"`, ``}},
		{choices(`{"n":1}`), []string{`{"n":1}`}, []string{`{"n":[1]}`}},
		{choices(`{"u":["m",""]}`), []string{`{}`, ``, `{"u":""}`, `{"u":"m"}`}, []string{`{"u":"M"}`, `{"u":null}`, `"broken"`}},
		{choices(`{"u":[null]}`), []string{`{}`, `{"u":null}`}, []string{`{"u":0}`, `{"u":""}`}},
		{choices(`{"l":[[1,2],[]]}`), []string{`{"l":[1,2]}`, `{"l":[]}`}, []string{`{"l":[2,1]}`, `{"l":1}`, `{"l":null}`}},
		{choices(`{"o":[[{"k":["a","b"]}]]}`), []string{`{"o":[{"k":"b","x":1}]}`}, []string{`{"o":[{"k":"c"}]}`, `{"o":[{}]}`}},
		{
			ToolCheck{Arguments: json.RawMessage(`{"a":1}`), AnyOf: json.RawMessage(`{"o":[{"k":[1]},""]}`), Only: true},
			[]string{`{"a":1}`, `{"a":1,"o":{"k":1}}`},
			[]string{`{"o":{"k":1}}`, `{"a":1,"x":null}`, `{"a":1,"o":{"k":1,"x":1}}`},
		},
		{ToolCheck{Only: true}, []string{`{}`}, []string{`{"a":1}`}},
		{
			ToolCheck{Arguments: json.RawMessage(`{"a":["New York"]}`), AnyOf: json.RawMessage(`{"b":["May 1, 2024"]}`), Loose: true},
			[]string{`{"a":["new_york"],"b":"may 1 2024"}`},
			[]string{`{"a":["Newark"],"b":"May 1, 2024"}`, `{"A":["New York"],"b":"May 1, 2024"}`},
		},
	} {
		c.check.Name = "f"
		for passes, all := range map[bool][]string{true: c.pass, false: c.fail} {
			for _, arguments := range all {
				call := loop.Step{Kind: loop.StepTool, Call: &loop.Call{Tool: "f", Arguments: json.RawMessage(arguments)}}
				expect(t, Check{Kind: "tool", Tool: &c.check}, arguments, passes, call)
			}
		}
	}
	wrong := loop.Step{Kind: loop.StepTool, Call: &loop.Call{Tool: "f", Arguments: json.RawMessage(`{"n":3}`)}}
	got := grade(t, Check{Kind: "tool", Tool: &ToolCheck{Name: "f", AnyOf: json.RawMessage(`{"n":[1]}`)}}, "", wrong).Reason
	if want := `wanted 1 or more calls of f with any of {"n":[1]}; there were 0, and one with {"n":3}`; got != want {
		t.Errorf("the reason is %s", got)
	}
	if validateTool(&ToolCheck{Name: "f", AnyOf: json.RawMessage(`{"n":[]}`)}) == nil {
		t.Error("a check that no call could pass is valid")
	}
}
