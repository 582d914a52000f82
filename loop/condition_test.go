package loop_test

import (
	"errors"
	"testing"
	"time"

	"github.com/sweep/sweep/loop"
)

func evaluate(t *testing.T, d *loop.Definition, in *loop.Instance, source string) (bool, error) {
	t.Helper()
	condition, err := loop.CompileCondition(source)
	must(t, err)
	return condition.Holds(d, in)
}

func holds(t *testing.T, d *loop.Definition, in *loop.Instance, source string) {
	t.Helper()
	if ok, err := evaluate(t, d, in, source); !ok || err != nil {
		t.Errorf("%s: %v, %v", source, ok, err)
	}
}

func measuredInstance() (*loop.Definition, *loop.Instance) {
	d := &loop.Definition{
		Model:   loop.Model{Price: &loop.Price{Rates: loop.Rates{Input: 2, Output: 8, CacheRead: new(0.5)}}},
		Servers: []loop.Server{{Name: "s", ToolPrices: map[string]float64{"find": 0.25}}},
	}
	return d, &loop.Instance{
		Goal: loop.Goal{Turns: []string{"why"}, Row: map[string]string{"expected": "0042"}}, Answer: "0042", Elapsed: 1500 * time.Microsecond,
		Steps: []loop.Step{
			{Kind: loop.StepFailed, Usage: &loop.Usage{Input: 9000}},
			{Kind: loop.StepModel, Usage: &loop.Usage{Input: 1000, CacheRead: 800, Output: 100}, CostUSD: new(99.0)},
			{Kind: loop.StepTool, Call: &loop.Call{Server: "s", Tool: "find", Arguments: []byte(`{"id": 7}`), Result: "x", Attempts: 2}},
		},
	}
}

func TestConditions(t *testing.T) {
	d, in := measuredInstance()
	for _, source := range []string{
		`answer == row.expected && prompt == "why" && duration_ms == 1.5`,
		"abs(token_cost_usd - 0.0016) < 1e-12 && tool_cost_usd == 0.5 && abs(uncached_cost_usd - 0.5028) < 1e-12",
		"cost_usd == token_cost_usd + tool_cost_usd && cache_read_tokens == 800 && cache_write_tokens == 0",
		"input_tokens == 1000 && output_tokens == 100 && peak_context_tokens == 1100 && iterations == 1 && tool_calls == 1",
		`any(calls, .tool == "s/find") && "s/find" in map(calls, .tool) && none(calls, .tool == "t/find")`,
		`any(calls, .server == "s" && .tool == "find" && .arguments.id == 7 && .result == "x" && !.is_error)`,
		`!("other" in row) || row.other == "x"`,
	} {
		holds(t, d, in, source)
	}
}

func TestConditionsThatCannotBeDecided(t *testing.T) {
	d, in := measuredInstance()
	d.Model.Price = nil
	holds(t, d, in, "input_tokens == 1000")
	in.Steps = append(in.Steps, loop.Step{Kind: loop.StepSummary})
	holds(t, d, in, "tool_calls == 1")
	for source, want := range map[string]string{
		"cost_usd < 1": "unknown", "input_tokens < 1": "no usage", `row.expectd == ""`: `did you mean "expected"`,
		"let r = 1..5000; all(r, all(r, all(r, true)))": "loops more than", "calls[3].is_error": "out of range",
	} {
		_, err := evaluate(t, d, in, source)
		mentions(t, err, want)
	}
}

func TestConditionsAreTypeChecked(t *testing.T) {
	for source, want := range map[string]string{
		"tool_calls": "bool", "tool_cals > 1": "tool_cals", `answer > 1`: "mismatched", "any(calls, .title == 1)": "title",
		"$env.cost_usd > 1": "not available", "now().Year() > 1": "now", "1 +": "unexpected",
	} {
		_, err := loop.CompileCondition(source)
		mentions(t, err, want)
	}
	condition, err := loop.CompileCondition(`cost_usd < 1 && answer != "iterations"`)
	must(t, err)
	same(t, []bool{condition.Uses("cost_usd"), condition.Uses("iterations")}, []bool{true, false})
}

func TestAnExprsFaultIsTheAnswersOrItsAuthors(t *testing.T) {
	d, in := measuredInstance()
	in.Answer = `{"n": 3, "word": "yes"}`
	in.Goal.Row["bad"] = "("
	for source, isAnswers := range map[string]bool{
		"int(answer) == 3":                     true,
		"fromJSON(answer + '}').n == 3":        true,
		"fromJSON(answer).none.x == 3":         true,
		"fromJSON(answer).word > 3":            true,
		"fromJSON(answer).word":                true,
		"let a = answer; float(a) > 1":         true,
		"calls[3].is_error":                    true,
		"all(calls, .arguments.path > 1)":      true,
		"len(answer) == int(row.bad)":          false,
		"fromJSON(answer) == fromJSON(prompt)": false,
		"answer matches row.bad":               false,
		"fromJSON(answer).n > row.expected":    false,
		"fromJSON(answer).n":                   false,
		"answer == row.none":                   false,
	} {
		if _, err := evaluate(t, d, in, source); err == nil || errors.Is(err, loop.ErrAnswerBreaksExpr) != isAnswers {
			t.Errorf("%s: %v", source, err)
		}
	}
}
