package exprlimit

import (
	"testing"

	"github.com/expr-lang/expr"
)

func TestLimits(t *testing.T) {
	for source, want := range map[string]any{
		`sum(map(1..5, {# * 2}))`:                 30,
		`join(["a", "b"], "-") + string(1)`:       "a-b1",
		`first(filter([1, "a"], {# > 0}))`:        1, // still stops at the first match
		`any(1..20, {any(1..20, {# < 0})})`:       nil,
		`len(replace(repeat("a", 9), "a", "bb"))`: nil,
	} {
		meter := Meter{MaxSteps: 100, MaxTextBytes: 10}
		env := map[string]any{Name: meter.Step}
		program, err := Compile(source, expr.Env(env))
		if err != nil {
			t.Fatal(err)
		}
		got, err := expr.Run(program, env)
		if got != want || (meter.Err != nil) != (want == nil) {
			t.Errorf("%s: got %v, %v; want %v", source, got, err, want)
		}
	}
}
