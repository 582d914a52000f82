package check

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/result"
)

func threeTurns() *loop.Instance {
	user := loop.Step{Kind: loop.StepUser}
	says := func(text string) loop.Step {
		return loop.Step{Kind: loop.StepModel, Text: text, Duration: time.Second, Usage: &loop.Usage{Input: 10}}
	}
	call := func(tool string) loop.Step { return loop.Step{Kind: loop.StepTool, Call: &loop.Call{Tool: tool}} }
	return &loop.Instance{
		Goal: loop.Goal{Turns: []string{"one", "two", "three"}}, Answer: "ok, bye", Stop: loop.StopAnswered,
		Steps: []loop.Step{
			user, says("aside"), call("find"), says("ok, hello"),
			user, says(""), call("cancel"), says("ok, can"), says("celled"),
			user, says("ok, bye"),
		},
	}
}

func TestChecksOnTurns(t *testing.T) {
	contains := func(value string) Check { return Check{Kind: "contains", Value: value} }
	tool := func(name, after string) Check { return Check{Kind: "tool", Tool: &ToolCheck{Name: name, After: after}} }
	for _, c := range []struct {
		check  Check
		passes string // of the turns "", any, all, 1, 2, 3 and 4
	}{
		{contains("ok"), "PPPPPP-"},
		{contains("bye"), "PP---P-"},
		{contains("cancelled"), "-P--P--"},
		{contains("aside"), "-------"},
		{Check{Kind: "contains", Value: "hello", Negate: true}, "PP--PP-"},
		{tool("find", ""), "PP-P---"},
		{tool("cancel", "find"), "PP--P--"},
		{tool("find", "cancel"), "-------"},
		{Check{Kind: "expr", Expr: `prompt == "two" && input_tokens == 30 && duration_ms == 3000`}, "-P--P--"},
	} {
		var got string
		for _, c.check.Turn = range []string{"", AnyTurn, AllTurns, "1", "2", "3", "4"} {
			verdict, _ := c.check.Grade(t.Context(), Subject{Definition: &loop.Definition{}, Instance: threeTurns()})
			got += map[result.Outcome]string{result.Pass: "P", result.Fail: "-", result.Error: "E"}[verdict.Outcome]
		}
		if got != c.passes {
			t.Errorf("%+v: got %s, want %s", c.check, got, c.passes)
		}
	}
}

func TestTheTurnThatDecidesGivesTheScoreAndTheReason(t *testing.T) {
	for turn, want := range map[string]string{AnyTurn: "pass 0.65 turn 2", AllTurns: "fail 0.35 turn 3"} {
		c := withThreshold(Check{Kind: "expr", Expr: "len(answer) / 20", Turn: turn}, 0.5)
		verdict, _ := c.Grade(t.Context(), Subject{Definition: &loop.Definition{}, Instance: threeTurns()})
		if got := fmt.Sprintf("%s %g %s", verdict.Outcome, verdict.Score, verdict.Reason); !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %q, want %q", turn, got, want)
		}
	}
}
