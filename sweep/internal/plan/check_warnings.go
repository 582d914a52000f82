package plan

import (
	"fmt"
	"slices"

	"github.com/sweep/sweep/sweep/internal/check"
	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/internal/trial"
)

// checkWarnings are about checks that work as documented, and may not do what was meant.
func (e *Experiment) checkWarnings() []string {
	hasCommand := slices.ContainsFunc(e.Manifest.Variants, func(v trial.Variant) bool {
		return trial.ReportsOwnUsage(&v.Definition)
	})
	mayMissCalls := func(c check.Check) bool { return hasCommand && c.PassesWithoutCalls() }
	return slices.Concat(
		e.warnOfChecks(check.Check.MatchesTooEasily, func(c check.Check) string {
			return fmt.Sprintf("`contains` also finds %q inside a longer word or number. "+
				"Use `number` or `choice`, or set whole_word = true.", c.Value)
		}),
		e.warnOfChecks(check.Check.LooksForReasoning, func(check.Check) string {
			return "a check looks for the marks of reasoning, which are taken out before any check sees the answer."
		}),
		e.warnOfChecks(mayMissCalls, func(check.Check) string {
			return "a tool check passes where there are no calls, and sees only those that a command agent reports " +
				`in "tool_calls". If the agent leaves them out, it always passes.`
		}),
		e.optionalWarnings(),
	)
}

// warnOfChecks gives one warning for all the questions with some sort of check, with the first as its example.
func (e *Experiment) warnOfChecks(applies func(check.Check) bool, text func(check.Check) string) []string {
	var place, example string
	questions := 0
	for _, question := range e.Spec.Questions {
		i := slices.IndexFunc(question.Checks, applies)
		if i < 0 {
			continue
		}
		if questions == 0 {
			place = question.Place
			example = text(question.Checks[i])
		}
		questions++
	}
	if questions == 0 {
		return nil
	}
	return []string{fmt.Sprintf("In %s, first at %s, %s", format.Plural(questions, "question"), place, example)}
}

func (e *Experiment) optionalWarnings() []string {
	for _, question := range e.Spec.Questions {
		if !slices.ContainsFunc(question.Checks, func(c check.Check) bool { return !c.Optional }) {
			return []string{fmt.Sprintf("No check of the question at %s is required, so any answer to it passes "+
				"and only its score tells answers apart.", question.Place)}
		}
	}
	return nil
}
