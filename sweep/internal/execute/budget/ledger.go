package budget

import (
	"context"
	"math"
	"sync"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/store"
	"github.com/sweep/sweep/sweep/internal/trial"
)

// A Ledger keeps a run's budget and status, and has them stored with every commit. It is safe for concurrent use.
type Ledger struct {
	Writer *store.Writer

	budget   *Budget
	commands *commands
	// durable puts each reservation on disk before its request goes, so that
	// a budget which outlives the process holds even if the process is killed.
	durable bool
	mu      sync.Mutex
	status  store.Status
	waits   waits
}

// Limits cap a run's spend, in dollars; +Inf for no cap.
type Limits struct {
	Stored  float64 // what is left of a budget that spans runs
	Command float64
}

// Left is what the run may spend.
func (l Limits) Left() float64 { return max(min(l.Stored, l.Command), 0) }

// Begin stores a new run that has so many things to do.
func Begin(st *store.Store, run store.Run, manifest []byte, toDo int, limits Limits) (*Ledger, error) {
	l := &Ledger{
		budget:   New(limits.Left()),
		commands: newCommands(),
		durable:  !math.IsInf(limits.Stored, 1),
		status:   store.Status{ToDo: toDo},
	}
	var err error
	l.Writer, err = st.Begin(run, manifest, l.Status)
	return l, err
}

// Status is what the run has done so far.
func (l *Ledger) Status() store.Status {
	l.mu.Lock()
	status := l.status
	l.mu.Unlock()
	status.Waiting = l.waits.describe()
	status.OutOfBudget = l.Exhausted()
	status.ChargedUSD = l.budget.Charged()
	if !l.durable { // no cap needs what is in flight, and a kill would leave it looking spent
		status.ChargedUSD = l.budget.Spent()
	}
	return status
}

// Reserve is [Budget.Reserve], made durable where it must be.
func (l *Ledger) Reserve(
	ctx context.Context, paused <-chan struct{}, rank int, worstUSD float64,
) (func(float64), error) {
	settle, err := l.budget.Reserve(ctx, paused, rank, worstUSD)
	if err != nil || !l.durable || worstUSD == 0 {
		return settle, err
	}
	if err := l.Writer.Sync(); err != nil {
		settle(0)
		return nil, err
	}
	return settle, nil
}

// Step counts what a step consumed.
func (l *Ledger) Step(step loop.Step, role trial.Role) {
	l.mu.Lock()
	defer l.mu.Unlock()
	isReply := trial.IsReply(step) ||
		step.Kind == loop.StepProgram && step.CostUSD == nil // its requests went round the gateway
	switch {
	case role != trial.AgentRole:
	case step.Usage != nil:
		l.status.InputTokens += step.Usage.Input
		l.status.OutputTokens += step.Usage.Output
	case isReply:
		l.status.Uncounted = true
	}
	spend := &l.status.Spend[role]
	if step.CostUSD == nil {
		spend.Unpriced = spend.Unpriced || isReply
		return
	}
	spend.USD += *step.CostUSD
	if step.Kind == loop.StepFailed {
		l.status.LostUSD += *step.CostUSD
	}
}

// Exhausted reports whether a request has been refused.
func (l *Ledger) Exhausted() bool { return l.budget.Exhausted() }

// Lost counts spend whose result was thrown away.
func (l *Ledger) Lost(usd float64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.status.LostUSD += usd
}

// Finished counts one thing done.
func (l *Ledger) Finished(inError bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.status.Done++
	if inError {
		l.status.Errors++
	}
}

// FinishedUnplanned counts things done that were not among those to do.
func (l *Ledger) FinishedUnplanned(count int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.status.Done += count
	l.status.ToDo += count
}

// AddErrors corrects how many of the things done are in error.
func (l *Ledger) AddErrors(errors int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.status.Errors += errors
}

// SetRemaining corrects how much there is still to do.
func (l *Ledger) SetRemaining(remaining int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.status.ToDo = l.status.Done + remaining
}

// Affordable says whether what is left is likely to see so many more trials through,
// so that the last of a budget finishes a few trials rather than beginning many.
// Until one has finished, it takes each to cost assumedUSD.
func (l *Ledger) Affordable(trials int, assumedUSD float64) bool {
	l.mu.Lock()
	finished := l.status.Done - l.status.Errors
	usd := l.status.PricedUSD()
	l.mu.Unlock()
	if finished == 0 {
		return !(float64(trials)*assumedUSD > l.budget.limit) // an unknown cost holds nothing up
	}
	return float64(trials)*usd/float64(finished) <= l.budget.limit-l.budget.Spent()
}
