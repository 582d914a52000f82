package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// The values of Check.Turn, beside "" for the last and a number from 1.
const (
	AnyTurn  = "any"
	AllTurns = "all"
)

// TurnNumber is the one turn that a check names, or 0.
func (c Check) TurnNumber() int {
	number, _ := strconv.Atoi(c.Turn)
	return number
}

// TurnsGraded is the most turns that a check is asked about, in a conversation of so many.
func (c Check) TurnsGraded(turns int) int {
	if c.Turn == AnyTurn || c.Turn == AllTurns {
		return turns
	}
	return 1
}

// ReadsOneAnswer reports whether a check is about an answer, and is shown none of those before it.
func (c Check) ReadsOneAnswer() bool {
	if c.kind() == exprKind {
		condition, err := compileExpr(c)
		return err == nil && condition.Uses("answer")
	}
	return c.Stage() == FromTranscript && c.kind() != toolKind
}

// ValidateTurn finds what keeps a check from working on the turns that it names.
func (c Check) ValidateTurn() error {
	switch {
	case c.Turn == AnyTurn && c.Negate:
		return errors.New(`negate with turn = "any" can be read two ways; for "in no turn", write turn = "all"`)
	case c.Turn == AnyTurn && c.PassesWithoutCalls():
		return errors.New(`one turn with no call would pass this; for "in no turn", write turn = "all", or leave it out`)
	case c.Turn != "" && c.Inputs().State:
		return errors.New("the state is kept only as the conversation left it; read it in a check with no turn")
	}
	return nil
}

// gradeTurns grades each turn that a check names, and gives the verdict that decides.
func (c Check) gradeTurns(ctx context.Context, subject Subject) (Verdict, error) {
	turns := subject.Instance.Turns()
	first, last := 1, len(turns)
	if number := c.TurnNumber(); number > 0 {
		first, last = number, number
	}
	if first > len(turns) {
		reason := fmt.Sprintf("wanted a turn %d; the conversation had %s", first, format.Plural(len(turns), "turn"))
		return Verdict{Outcome: result.Fail, Reason: reason}, nil
	}
	var decisive Verdict
	var requests []*loop.Usage
	for number := first; number <= last && !c.isSettledBy(decisive); number++ {
		verdict, err := c.kind().grade(ctx, c, c.subjectAt(subject, turns[:number]))
		requests = append(requests, verdict.Requests...)
		if verdict.Reason != "" {
			verdict.Reason = fmt.Sprintf("turn %d: %s", number, verdict.Reason)
		} else if c.TurnNumber() == 0 {
			verdict.Reason = fmt.Sprintf("turn %d decides", number)
		}
		if err != nil {
			verdict.Requests = requests
			return verdict, err
		}
		if number == first || c.outweighs(verdict, decisive) {
			decisive = verdict
		}
	}
	decisive.Requests = requests
	switch {
	case c.Turn == AnyTurn && decisive.Outcome == result.Fail:
		decisive.Reason = fmt.Sprintf("no turn of %d passed; %s", len(turns), decisive.Reason)
	case c.Turn == AllTurns && decisive.Outcome == result.Pass && decisive.Score == 1:
		decisive.Reason = "" // no one turn is the reason
	}
	return decisive, nil
}

// outweighs prefers the better verdict for any turn, and the worse for all. An error might have been either.
func (c Check) outweighs(verdict, other Verdict) bool {
	ascending := []result.Outcome{result.Fail, result.Error, result.Pass}
	order := cmp.Or(
		cmp.Compare(slices.Index(ascending, verdict.Outcome), slices.Index(ascending, other.Outcome)),
		cmp.Compare(verdict.Score, other.Score))
	if c.Turn == AnyTurn {
		return order > 0
	}
	return order < 0
}

// isSettledBy reports whether no later turn can outweigh a verdict, so that no judge need be paid for one.
func (c Check) isSettledBy(verdict Verdict) bool {
	if c.Turn == AnyTurn {
		return verdict.Outcome == result.Pass && verdict.Score == 1
	}
	return verdict.Outcome == result.Fail && verdict.Score == 0
}

// subjectAt narrows a trial to the last of some turns. A judge is shown what led up to it as well.
func (c Check) subjectAt(subject Subject, turns []loop.Turn) Subject {
	whole := subject.Instance
	turn := turns[len(turns)-1]
	part := &loop.Instance{
		Goal: whole.Goal, Answer: turn.Answer, Stop: loop.StopAnswered, CallsReported: whole.CallsReported,
	}
	rest := len(whole.Steps) - stepsIn(whole.Turns()[len(turns):])
	if c.Stage() == ByModel {
		part.Goal.Turns = whole.Goal.Turns[:min(len(turns), len(whole.Goal.Turns))]
		part.Steps = whole.Steps[:rest]
	} else {
		part.Goal.Turns = []string{turn.Message}
		part.Steps = turn.Steps
		part.Elapsed = timeOf(subject.Definition, turn.Steps)
		subject.earlier = whole.Steps[:rest-len(turn.Steps)]
	}
	subject.Instance = part
	return subject
}

func stepsIn(turns []loop.Turn) (steps int) {
	for _, turn := range turns {
		steps += len(turn.Steps)
	}
	return steps
}

// timeOf is the agent's time in one turn. Parallel calls add only the longest.
func timeOf(definition *loop.Definition, steps []loop.Step) time.Duration {
	var total, calls time.Duration
	for _, step := range steps {
		switch {
		case trial.IsReply(step) && !step.ByUser || step.Kind == loop.StepProgram:
			total += calls + step.Duration
			calls = 0
		case step.Kind == loop.StepTool && (definition.Loop == "parallel" || definition.IsMetered()):
			calls = max(calls, step.Duration)
		case step.Kind == loop.StepTool:
			calls += step.Duration
		}
	}
	return total + calls
}
