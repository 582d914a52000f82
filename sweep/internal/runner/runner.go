// Package runner takes one trial from its question to its grades. It knows
// nothing of the store, so it runs alike in an apply and on a worker.
package runner

import (
	"context"
	"errors"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/check"
	"github.com/sweep/sweep/sweep/internal/spec"
)

// ErrOutOfBudget is what Reserve returns once the budget cannot cover a request.
var ErrOutOfBudget = errors.New("the budget is reached")

// A Job is what one trial still needs.
type Job struct {
	Variant    int    `json:"variant"` // in the manifest
	Principal  int    `json:"principal,omitempty"`
	Question   string `json:"question"`
	Repetition int    `json:"repetition"`
	// Instance is new, was put away unfinished, or has ended.
	Instance *loop.Instance `json:"instance"`
	// Stored is set when the trial is in the store already, and needs only grades.
	Stored bool `json:"stored,omitempty"`
	// Checks are those still to be asked.
	Checks []spec.Check `json:"checks"`
}

// An Outcome is some of a job's results.
type Outcome struct {
	// Instance is set in the first outcome of a job that is not Stored.
	Instance *loop.Instance `json:"instance,omitempty"`
	// Error says why the instance could not finish.
	Error string `json:"error,omitempty"`
	// ModelStopped is set with an Error that every trial of this model would now get.
	ModelStopped bool    `json:"model_stopped,omitempty"`
	Grades       []Grade `json:"grades,omitempty"`
}

// A Grade is the verdict of one of a job's checks.
type Grade struct {
	Check int `json:"check"` // in Job.Checks
	check.Verdict
}

// A Supervisor owns the money and the store for one job.
type Supervisor interface {
	// Reserve is as in [loop.RunOptions].
	Reserve(ctx context.Context, worstUSD float64) (settle func(spentUSD float64), err error)
	// Step is told of each step of the agent or of a judge.
	Step(step loop.Step, ofJudge bool)
	// Lost is told of spend whose result was thrown away.
	Lost(usd float64)
	// Checkpoint and Save return once what they are given is on disk.
	Checkpoint(*loop.Instance) error
	Save(Outcome) error
	// Paused is closed when jobs should be put away.
	Paused() <-chan struct{}
}

// A Runner runs jobs. A trial that breaks is saved as an Outcome. An error
// means that the job is not finished: it was paused, the budget was reached,
// ctx ended or the supervisor failed.
type Runner interface {
	Run(ctx context.Context, job Job, supervisor Supervisor) error
}

// IsInterruption reports whether an error only says that the run is stopping.
func IsInterruption(ctx context.Context, err error) bool {
	return ctx.Err() != nil || errors.Is(err, loop.ErrPaused) || errors.Is(err, ErrOutOfBudget)
}
