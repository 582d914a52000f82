package plan

import (
	"encoding/json"
	"reflect"
	"slices"
	"testing"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/spec"
)

func sample() loop.Definition {
	return loop.Definition{
		Model:       loop.Model{Name: "m", Provider: "openai", ID: "id", BaseURL: "http://127.0.0.1:1/v1", APIKey: loop.Secret("KEY")},
		Temperature: new(0.0), System: "Be brief.", MaxIterations: 3,
		Servers: []loop.Server{{Name: "files", Command: []string{"serve", "data"}, Env: map[string]string{"TOKEN": loop.Secret("TOKEN")}}},
	}
}

var sampleTools = []loop.Tool{{Server: "files", Name: "read", Shown: "read", Description: "Reads.", InputSchema: json.RawMessage(`{"type":"object"}`)}}

// If one of these changes, every user pays for their stored trials again.
func TestIdentitiesArePinned(t *testing.T) {
	d := sample()
	goal := loop.Goal{Turns: []string{"q"}, Approve: true, Credentials: map[string]string{"TOKEN": "OTHER"}}
	for name, test := range map[string][2]string{
		"agent":    {agentKey(&d, sampleTools, "").String(), "1d1d86ec971b3d161af94ab788307acc"},
		"question": {questionKey(goal, false, 0).String(), "c9777caba4808b33ff76c4b13317ab02"},
		"check":    {checkKey(spec.Check{Kind: "contains", Value: "yes"}, nil, "").String(), "b39117cdad145b58270d6bd51b5e7423"},
		"judge":    {checkKey(spec.Check{Kind: "judge", Judge: &spec.JudgeCheck{Rubric: "Is kind.", Model: &d.Model}}, nil, "").String(), "b9db82932bc3dafbc7f8e4f2a4f2ce85"},
	} {
		if test[0] != test[1] {
			t.Errorf("%s: got %s, want %s", name, test[0], test[1])
		}
	}
}

// Every field counts unless it is listed here, so a new one cannot be forgotten.
func TestEveryFieldIsClassified(t *testing.T) {
	leftOut := map[reflect.Type][]string{
		// The policy, and watch, count by what they come to.
		reflect.TypeFor[loop.Definition](): {"AllowTools", "DenyTools", "ToolDescriptions"},
		reflect.TypeFor[loop.Model]():      {"Name", "APIKey", "Price", "Concurrency", "RequestsPerMinute", "TokensPerMinute"},
		reflect.TypeFor[loop.Server]():     {"Name", "ToolPrices", "Watch"},
	}
	for _, part := range []func(*loop.Definition) reflect.Value{
		func(d *loop.Definition) reflect.Value { return reflect.ValueOf(d).Elem() },
		func(d *loop.Definition) reflect.Value { return reflect.ValueOf(&d.Model).Elem() },
		func(d *loop.Definition) reflect.Value { return reflect.ValueOf(&d.Servers[0]).Elem() },
	} {
		kind := part(new(sample())).Type()
		for i := range kind.NumField() {
			before, after := sample(), sample()
			before.Context, after.Context = "window", "window"
			change(part(&after).Field(i))
			name := kind.Field(i).Name
			if counts := agentKey(&before, nil, "") != agentKey(&after, nil, ""); counts == slices.Contains(leftOut[kind], name) {
				t.Errorf("%s.%s: counts is %v", kind.Name(), name, counts)
			}
		}
	}
}

func change(field reflect.Value) {
	switch {
	case field.Type() == reflect.TypeFor[json.RawMessage]():
		field.SetBytes([]byte(`{"a":1}`))
	case field.Kind() == reflect.String:
		field.SetString("changed")
	case field.CanInt():
		field.SetInt(7)
	case field.CanFloat():
		field.SetFloat(7)
	case field.Kind() == reflect.Pointer && field.IsNil():
		field.Set(reflect.New(field.Type().Elem()))
	case field.Kind() == reflect.Slice:
		field.Set(reflect.Append(field, reflect.Zero(field.Type().Elem())))
	case field.Kind() == reflect.Map:
		field.Set(reflect.MakeMap(field.Type()))
		field.SetMapIndex(reflect.ValueOf("a"), reflect.Zero(field.Type().Elem()))
	default:
		field.SetZero()
	}
}

func TestPricesCountOnlyWhereTheyCanStopTheAgent(t *testing.T) {
	for limit, set := range map[string]func(*loop.Definition){
		"max_cost":  func(d *loop.Definition) { d.MaxCost = 1 },
		"stop_when": func(d *loop.Definition) { d.StopWhen = "cost_usd > 1" },
	} {
		cheap, dear := sample(), sample()
		set(&cheap)
		set(&dear)
		cheap.Model.Price, dear.Model.Price = &loop.Price{}, &loop.Price{Rates: loop.Rates{Input: 9}}
		if agentKey(&cheap, nil, "") == agentKey(&dear, nil, "") {
			t.Errorf("with %s, the price does not count", limit)
		}
	}
}
