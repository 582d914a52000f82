package check

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

var exprKind = &Kind{
	Name: "expr",
	Attributes: []*Attribute{
		{Name: "expr", Type: Expr, Required: true, store: func(c *Check, v Value) { c.Expr = v.Text }},
		threshold,
	},
	Stage:    FromTranscript,
	Version:  1,
	validate: validateExpr,
	inputs:   func(c Check) Inputs { return inputsOf(compileExpr(c)) },
	grade:    gradeExpr,
}

var (
	conditions = compiled[*loop.Condition]{compile: loop.CompileCondition}
	scores     = compiled[*loop.Condition]{compile: loop.CompileScore}
)

// ExprInputs says what an expr about a trial looks at. One that is empty or invalid looks at nothing.
func ExprInputs(source string) Inputs {
	if source == "" {
		return Inputs{}
	}
	return inputsOf(conditions.get(source))
}

func inputsOf(condition *loop.Condition, invalid error) Inputs {
	if invalid != nil {
		return Inputs{}
	}
	return Inputs{
		Cost:        slices.ContainsFunc(trial.CostNames, condition.Uses),
		Calls:       condition.Uses("calls"),
		CountsCalls: condition.Uses("calls") || condition.Uses("tool_calls"),
		Row:         condition.Uses("row"),
		Tags:        condition.Uses("tags"),
		State:       condition.Uses("state") || condition.Uses("initial_state"),
	}
}

func compileExpr(c Check) (*loop.Condition, error) {
	if c.threshold() != nil {
		return scores.get(c.Expr)
	}
	return conditions.get(c.Expr)
}

func validateExpr(c Check) error {
	_, err := compileExpr(c)
	if err == nil {
		return nil
	}
	if _, notScore := scores.get(c.Expr); notScore == nil {
		return errors.New("the expr gives a number, not a bool; compare it with something, " +
			"or add the least score that passes, such as threshold = 0.8")
	}
	if _, notCondition := conditions.get(c.Expr); notCondition == nil {
		return errors.New("the expr is true or false, so it takes no threshold; remove that")
	}
	return err
}

func gradeExpr(_ context.Context, c Check, subject Subject) (Verdict, error) {
	condition, err := compileExpr(c)
	if err != nil {
		return broken(err), nil
	}
	if least := c.threshold(); least != nil {
		score, err := condition.Score(subject.Definition, subject.Instance)
		switch {
		case err != nil:
			return brokenBy(err), nil
		case score < -rounding || score > 1+rounding:
			return broken(fmt.Errorf("the expr gave %g, and a score is from 0 to 1; scale it", score)), nil
		}
		return scored(c, min(max(score, 0), 1), *least, c.Expr), nil
	}
	holds, err := condition.Holds(subject.Definition, subject.Instance)
	if err != nil {
		return brokenBy(err), nil
	}
	return plainVerdict(c, holds, func() string { return c.Expr }), nil
}

// brokenBy fails an answer that broke the expr, negated or not. Any other fault is an error.
func brokenBy(err error) Verdict {
	if errors.Is(err, loop.ErrAnswerBreaksExpr) {
		return Verdict{Outcome: result.Fail, Reason: format.Clip(err.Error(), 300)}
	}
	return broken(err)
}
