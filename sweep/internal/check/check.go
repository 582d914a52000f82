// Package check decides whether an answer passes.
package check

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// A Check decides whether an answer passes. Kind says which other fields apply.
// Its JSON is hashed into the identity of its grades, and is what a worker is sent.
type Check struct {
	Kind   string `json:"kind"`
	Name   string `json:"name,omitempty"`
	Negate bool   `json:"negate,omitempty"`
	// Turn is empty for the last answer, with all that led to it. Otherwise it names turns, each to be graded alone.
	Turn string `json:"turn,omitempty"`

	// These say what a grade counts for, and so are no part of its identity. A nil Weight is 1.
	Weight   *float64 `json:"-"`
	Optional bool     `json:"-"`

	Value         string          `json:"value,omitempty"` // exact, contains; number, as a plain decimal
	CaseSensitive bool            `json:"case_sensitive,omitempty"`
	Tolerance     float64         `json:"tolerance,omitempty"`
	Pattern       string          `json:"pattern,omitempty"`
	Schema        json.RawMessage `json:"schema,omitempty"`
	Expr          string          `json:"expr,omitempty"`

	Tool    *ToolCheck    `json:"tool,omitempty"`
	Judge   *JudgeCheck   `json:"judge,omitempty"`
	Command *CommandCheck `json:"command,omitempty"`

	// Attributes holds, by name, those that have no field above. A new attribute needs none.
	Attributes map[string]Value `json:"attributes,omitempty"`
}

// A Verdict is one check's decision on one trial.
type Verdict struct {
	Outcome result.Outcome `json:"outcome"`
	Score   float64        `json:"score"`
	Reason  string         `json:"reason,omitempty"`
	Caveat  trial.Caveat   `json:"caveat,omitempty"`
	// Requests holds the usage of each reply from a judge; nil where it reported none.
	Requests []*loop.Usage `json:"requests,omitempty"`
}

// Label is what reports call a check.
func (c Check) Label() string { return cmp.Or(c.Name, c.Kind) }

// Validate finds, offline, what would keep a check from working.
func (c Check) Validate() error { return c.kind().validate(c) }

// Stage says when a check is graded.
func (c Check) Stage() Stage { return c.kind().Stage }

// Inputs says what a check looks at beside the answer.
func (c Check) Inputs() Inputs { return c.kind().inputs(c) }

// Grade gives a check's verdict on a trial. It returns an error only where a
// model could not be asked, and the verdict then holds the requests paid for.
func (c Check) Grade(ctx context.Context, subject Subject) (Verdict, error) {
	var verdict Verdict
	var err error
	if c.Turn == "" {
		verdict, err = c.kind().grade(ctx, c, subject)
	} else {
		verdict, err = c.gradeTurns(ctx, subject)
	}
	if c.missesCalls(subject) {
		verdict.Caveat = trial.CallsUnknown
	}
	return verdict, err
}

// Version counts the corrections to a check's kind.
func (c Check) Version() int { return c.kind().Version }

// AnyAt reports whether one of the checks is graded at a stage.
func AnyAt(stage Stage, checks []Check) bool {
	return slices.ContainsFunc(checks, func(c Check) bool { return c.Stage() == stage })
}

// kind is never nil, though a worker may be sent a check that its version lacks.
func (c Check) kind() *Kind {
	if kind := KindNamed(c.Kind); kind != nil {
		return kind
	}
	err := fmt.Errorf("this version of sweep has no check %q", c.Kind)
	return &Kind{
		Stage:    FromTranscript,
		validate: func(Check) error { return err },
		inputs:   answerOnly,
		grade:    func(context.Context, Check, Subject) (Verdict, error) { return broken(err), nil },
	}
}

// An evaluation says whether a check holds of something. It describes what was wanted lazily, since most checks pass.
type evaluation[T any] func(Check, T) (holds bool, wanted func() string, err error)

// ofAnswer grades by a test of the answer's text.
func ofAnswer(evaluate evaluation[string]) grader {
	return ofTrial(func(c Check, subject Subject) (bool, func() string, error) {
		return evaluate(c, strings.TrimSpace(subject.Instance.Answer))
	})
}

// ofTrial grades by a test of the whole trial.
func ofTrial(evaluate evaluation[Subject]) grader {
	return func(_ context.Context, c Check, subject Subject) (Verdict, error) {
		holds, wanted, err := evaluate(c, subject)
		if err != nil {
			return broken(err), nil
		}
		return plainVerdict(c, holds, wanted), nil
	}
}

// plainVerdict is that of a check that gives no part marks.
func plainVerdict(c Check, holds bool, wanted func() string) Verdict {
	switch {
	case holds != c.Negate:
		return Verdict{Outcome: result.Pass, Score: 1}
	case c.Negate:
		return Verdict{Outcome: result.Fail, Reason: "did not want " + wanted()}
	}
	return Verdict{Outcome: result.Fail, Reason: "wanted " + wanted()}
}

// marked is the verdict of a check that may give part marks.
func marked(c Check, passed bool, score float64, reason string) Verdict {
	if c.Negate {
		passed = !passed
		score = 1 - score
	}
	verdict := Verdict{Outcome: result.Fail, Score: score, Reason: reason}
	if passed {
		verdict.Outcome = result.Pass
	}
	return verdict
}

func broken(err error) Verdict { return Verdict{Outcome: result.Error, Reason: err.Error()} }

// A compiled keeps what was built from each source text, since a dataset repeats one check for each row.
type compiled[T any] struct {
	compile func(string) (T, error)
	built   sync.Map
}

func (c *compiled[T]) get(source string) (T, error) {
	if value, ok := c.built.Load(source); ok {
		return value.(T), nil
	}
	value, err := c.compile(source)
	if err == nil {
		c.built.Store(source, value)
	}
	return value, err
}
