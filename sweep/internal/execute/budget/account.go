package budget

import (
	"context"
	"sync/atomic"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/store"
	"github.com/sweep/sweep/sweep/internal/trial"
)

// An Account is the [runner.Account] of one instance, be it a trial's or an audit's.
type Account struct {
	Ledger      *Ledger
	Checkpoints *store.Checkpoints
	// Rank is its place among those that wait for money.
	Rank  int
	Pause <-chan struct{}
	// Command is set if the agent is a command that is not metered.
	Command bool

	resumedSteps int
	lastRun      atomic.Pointer[loop.Step] // the command's, until it is settled
}

// Paused implements [runner.Account].
func (a *Account) Paused() <-chan struct{} { return a.Pause }

// Reserve implements [runner.Account].
func (a *Account) Reserve(ctx context.Context, worstUSD float64) (func(float64), error) {
	if a.Command && worstUSD == 0 && a.Ledger.capped() {
		return a.reserveCommand(ctx)
	}
	return a.Ledger.Reserve(ctx, a.Pause, a.Rank, worstUSD)
}

// Step implements [runner.Account].
func (a *Account) Step(step loop.Step, role trial.Role) {
	a.Ledger.Step(step, role)
	if a.Command && role == trial.AgentRole {
		a.noteCommand(step)
	}
}

// Lost implements [runner.Account].
func (a *Account) Lost(usd float64) { a.Ledger.Lost(usd) }

// Waiting implements [runner.Account].
func (a *Account) Waiting(peer, cause string) { a.Ledger.waits.note(peer, cause) }

// Checkpoint implements [runner.Account].
func (a *Account) Checkpoint(instance *loop.Instance) error { return a.Checkpoints.Save(instance) }

// Resume notes how far an instance had got before this run.
func (a *Account) Resume(instance *loop.Instance) { a.resumedSteps = usefulSteps(instance) }

// Stuck reports whether an instance that broke got no further than it was at [Account.Resume].
// Its own conversation may then be the cause, so it should begin again.
func (a *Account) Stuck(instance *loop.Instance) bool { return usefulSteps(instance) == a.resumedSteps }

// usefulSteps counts the steps that were worth their cost.
func usefulSteps(instance *loop.Instance) (steps int) {
	for _, step := range instance.Steps {
		if step.Kind != loop.StepFailed && step.Kind != loop.StepUser && step.Role == "" {
			steps++
		}
	}
	return steps
}
