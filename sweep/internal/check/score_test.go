package check

import (
	"math"
	"testing"

	"github.com/sweep/sweep/sweep/result"
)

func withThreshold(c Check, least float64) Check {
	threshold.Set(&c, Value{Number: &least})
	return c
}

func TestScores(t *testing.T) {
	expr := func(source string) Check { return withThreshold(Check{Kind: "expr", Expr: source}, 0.8) }
	f1 := Check{Kind: "f1", Value: "The red fox, 3.5"}
	for _, test := range []struct {
		check   Check
		answer  string
		outcome result.Outcome
		score   float64
	}{
		{f1, "a RED fox: 3.5!", result.Pass, 1},
		{f1, "red red dog", result.Fail, 1.0 / 3},
		{f1, "red fox 35", result.Pass, 2.0 / 3},
		{withThreshold(f1, 0.9), "red fox", result.Fail, 0.8},
		{f1, "", result.Fail, 0},
		{Check{Kind: "f1", Value: "北京市"}, "北京", result.Pass, 0.8},
		{expr("0.1 + float(answer)"), "0.7", result.Pass, 0.8},
		{expr("len(answer) / 4"), "abc", result.Fail, 0.75},
		{expr("len(answer)"), "a", result.Pass, 1},
		{expr("len(answer)"), "abc", result.Error, 0},
		{expr("float(answer)"), "none", result.Fail, 0},
		{expr("tool_calls / tool_calls"), "", result.Fail, 0},
		{Check{Kind: "expr", Expr: "fromJSON(answer).x == 1"}, "no JSON", result.Fail, 0},
		{Check{Kind: "expr", Expr: "fromJSON(answer).x == 1", Negate: true}, "no JSON", result.Fail, 0},
		{Check{Kind: "expr", Expr: "answer == row.x"}, "", result.Error, 0},
	} {
		got := grade(t, test.check, test.answer)
		if got.Outcome != test.outcome || math.Abs(got.Score-test.score) > 1e-9 {
			t.Errorf("%s%s on %q: got %+v", test.check.Expr, test.check.Value, test.answer, got)
		}
	}
}

func TestAMarkIsScaledOrAnError(t *testing.T) {
	var plain, scaled Check
	scale.Set(&scaled, Value{Range: []float64{1, 5}})
	const refused = -1
	for mark, want := range map[string][2]float64{
		"3": {refused, 0.5}, "0.5": {0.5, refused}, "1": {1, 0}, "4/5": {0.8, 0.75}, "80%": {0.8, 0.8},
		"-1": {refused, refused}, "NaN": {refused, refused}, "": {1, 1}, "null": {1, 1},
	} {
		for i, c := range []Check{plain, scaled} {
			if got, err := c.scoreOf(mark, true); (err != nil) != (want[i] == refused) || err == nil && got != want[i] {
				t.Errorf("%q, scale %d: got %v, %v", mark, i, got, err)
			}
		}
	}
}
