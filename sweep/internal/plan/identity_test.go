package plan

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/check"
	"github.com/sweep/sweep/sweep/internal/trial/agentfield"
)

func sample() loop.Definition {
	return loop.Definition{
		Model: loop.Model{
			Name: "m", Provider: "openai", ID: "id", BaseURL: "http://127.0.0.1:1/v1", APIKey: loop.Secret("KEY"),
		},
		Temperature: new(0.0), System: "Be brief.", MaxIterations: 3,
		Servers: []loop.Server{{
			Name: "files", Command: []string{"serve", "data"}, Env: map[string]string{"TOKEN": loop.Secret("TOKEN")},
		}},
	}
}

var sampleTools = []loop.Tool{{
	Server: "files", Name: "read", Shown: "read", Description: "Reads.",
	InputSchema: json.RawMessage(`{"type":"object"}`),
}}

// If one of these changes, every user pays for their stored trials again.
func TestIdentitiesArePinned(t *testing.T) {
	d := sample()
	goal := loop.Goal{Turns: []string{"q"}, Approve: true, Credentials: map[string]string{"TOKEN": "OTHER"}}
	for name, test := range map[string][2]string{
		"agent":    {agentKey(&d, sampleTools, "").String(), "1d1d86ec971b3d161af94ab788307acc"},
		"question": {questionKey(goal, false, 0).String(), "c9777caba4808b33ff76c4b13317ab02"},
		"conversation": {
			questionKey(loop.Goal{User: &loop.User{Model: d.Model, Instructions: "Ask."}, FixtureState: []byte(`{"n":1}`)},
				false, 0).String(), "d4b5c6d99331d152832aca18cb036128",
		},
		"check": {
			checkKey(check.Check{Kind: "contains", Value: "yes"}, nil, "").String(), "b39117cdad145b58270d6bd51b5e7423",
		},
		"judge": {
			checkKey(check.Check{Kind: "judge", Judge: &check.JudgeCheck{Rubric: "Is kind.", Model: &d.Model}}, nil,
				"").String(), "b9db82932bc3dafbc7f8e4f2a4f2ce85",
		},
	} {
		if test[0] != test[1] {
			t.Errorf("%s: got %s, want %s", name, test[0], test[1])
		}
	}
}

func TestEveryFieldCountsAsItsRowSays(t *testing.T) {
	whole := func() loop.Definition {
		d := sample()
		d.Context = "window"
		d.Command = &loop.Command{}
		return d
	}
	before := whole()
	var rows int
	agentfield.Edited(before, func(agentfield.Field, reflect.Value) { rows++ })
	for target := range rows {
		var row agentfield.Field
		visited := 0
		after := agentfield.Edited(whole(), func(f agentfield.Field, value reflect.Value) {
			if visited == target {
				row = f
				change(value)
			}
			visited++
		})
		leftOut := slices.Contains([]agentfield.Part{agentfield.Never, agentfield.ByEffect, agentfield.Price},
			row.Identity)
		if counts := agentKey(&before, nil, "") != agentKey(&after, nil, ""); counts == leftOut {
			t.Errorf("%s: counts is %v", row.Name, counts)
		}
	}
}

// A row that moves in or out of this list changes stored identities.
func TestWhatIsLeftOutOfTheIdentityIsPinned(t *testing.T) {
	byPart := map[agentfield.Part][]string{}
	d := sample()
	d.Command = &loop.Command{}
	agentfield.Edited(d, func(f agentfield.Field, _ reflect.Value) {
		byPart[f.Identity] = append(byPart[f.Identity], f.Name)
	})
	for part, want := range map[agentfield.Part]string{
		agentfield.Never:      "name api_key api_key_command concurrency requests_per_minute tokens_per_minute name",
		agentfield.ByEffect:   "allow_tools deny_tools tool_descriptions watch watch",
		agentfield.Price:      "price tool_prices",
		agentfield.Connection: "base_url headers command env url headers oauth env url headers",
	} {
		if got := strings.Join(byPart[part], " "); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func change(field reflect.Value) {
	switch {
	case field.Type() == reflect.TypeFor[json.RawMessage]():
		field.SetBytes([]byte(`{"a":1}`))
	case field.Kind() == reflect.String:
		field.SetString("changed")
	case field.Kind() == reflect.Bool:
		field.SetBool(true)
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
		cheap := sample()
		expensive := sample()
		set(&cheap)
		set(&expensive)
		cheap.Model.Price = &loop.Price{}
		expensive.Model.Price = &loop.Price{Rates: loop.Rates{Input: 9}}
		if agentKey(&cheap, nil, "") == agentKey(&expensive, nil, "") {
			t.Errorf("with %s, the price does not count", limit)
		}
	}
}
