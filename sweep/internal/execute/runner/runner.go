// Package runner takes one trial from its question to its grades. It knows
// nothing of the store, so it runs alike in an apply and on a worker.
package runner

import (
	"context"
	"errors"
	"time"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/check"
	"github.com/sweep/sweep/sweep/internal/trial"
)

// ErrOutOfBudget is what Reserve returns once the budget cannot cover a request.
var ErrOutOfBudget = errors.New("the budget is reached")

// A Job is what one trial still needs.
type Job struct {
	Variant    int    `json:"variant"` // in the manifest
	Principal  int    `json:"principal,omitempty"`
	Question   string `json:"question"`
	Repetition int    `json:"repetition"`
	// Row and Tags are the question's, for a command check.
	Row  map[string]string `json:"row,omitempty"`
	Tags []string          `json:"tags,omitempty"`
	// Candidate is set if a search made the variant, which the runner may then not know.
	Candidate *Candidate `json:"candidate,omitempty"`
	// Instance is new, comes from a checkpoint, or has ended.
	Instance *loop.Instance `json:"instance"`
	// Stored is set when the trial is in the store already, and needs only grades.
	Stored bool `json:"stored,omitempty"`
	// Checks are those still to be asked.
	Checks []check.Check `json:"checks"`
	// Wait is as in [loop.RunOptions].
	Wait time.Duration `json:"wait_ns,omitempty"`
}

// An Outcome is some of a job's results.
type Outcome struct {
	// Instance is set in the first outcome of a job that is not Stored.
	Instance *loop.Instance `json:"instance,omitempty"`
	// Error says why the instance could not finish.
	Error string `json:"error,omitempty"`
	// ModelStopped is set with an Error that every trial of this model would now get.
	ModelStopped bool `json:"model_stopped,omitempty"`
	// UserStopped is the same for the model that plays the user, which other questions may not need.
	UserStopped bool    `json:"user_stopped,omitempty"`
	Grades      []Grade `json:"grades,omitempty"`
}

// A Grade is the verdict of one of a job's checks.
type Grade struct {
	Check int `json:"check"` // in Job.Checks
	check.Verdict
	// Model is the one that answered as the judge, if its last reply named one.
	Model string `json:"model,omitempty"`
}

// An Account pays for one instance's work, and keeps it from being lost.
type Account interface {
	// Reserve is as in [loop.RunOptions].
	Reserve(ctx context.Context, worstUSD float64) (settle func(spentUSD float64), err error)
	// Step is told of each step, and of who took it.
	Step(step loop.Step, role trial.Role)
	// Lost is told of spend whose result was thrown away.
	Lost(usd float64)
	// Waiting is told why the work has begun to wait for a model or server, and then of no cause when that is over.
	Waiting(peer, cause string)
	// Checkpoint returns once the instance is on disk.
	Checkpoint(*loop.Instance) error
	// Paused is closed when the work should stop at its next checkpoint.
	Paused() <-chan struct{}
}

// A Supervisor owns the money and the store for one job.
type Supervisor interface {
	Account
	// Save returns once the outcome is on disk.
	Save(Outcome) error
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
