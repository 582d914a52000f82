package schedule

import (
	"context"
	"math"
	"sync"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/store"
)

// A Ledger keeps a run's budget and status, and has them stored with every commit. It is safe for concurrent use.
type Ledger struct {
	*Budget
	Writer *store.Writer

	// durable puts each reservation on disk before its request goes, so that
	// a budget which outlives the process holds even if the process is killed.
	durable bool
	mu      sync.Mutex
	status  store.Status
}

// Limits cap a run's spend, in dollars; +Inf for no cap.
type Limits struct {
	Stored  float64 // what is left of a budget that spans runs
	Command float64
}

// Begin stores a new run that has so many things to do.
func Begin(st *store.Store, run store.Run, manifest []byte, toDo int, limits Limits) (*Ledger, error) {
	l := &Ledger{
		Budget:  NewBudget(max(min(limits.Stored, limits.Command), 0)),
		durable: !math.IsInf(limits.Stored, 1),
		status:  store.Status{ToDo: toDo},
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
	status.ChargedUSD, status.OutOfBudget = l.Charged(), l.Exhausted()
	if !l.durable { // no cap needs what is in flight, and a kill would leave it looking spent
		status.ChargedUSD = l.Spent()
	}
	return status
}

// Reserve is [Budget.Reserve], made durable where it must be.
func (l *Ledger) Reserve(ctx context.Context, paused <-chan struct{}, rank int, worstUSD float64) (func(float64), error) {
	settle, err := l.Budget.Reserve(ctx, paused, rank, worstUSD)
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
func (l *Ledger) Step(step loop.Step, ofJudge bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	usd, unpriced := &l.status.AgentUSD, &l.status.AgentUnpriced
	if ofJudge {
		usd, unpriced = &l.status.JudgeUSD, &l.status.JudgeUnpriced
	} else if step.Usage != nil {
		l.status.InputTokens += step.Usage.Input
		l.status.OutputTokens += step.Usage.Output
	} else if step.Kind == loop.StepModel || step.Kind == loop.StepSummary {
		l.status.Uncounted = true
	}
	switch {
	case step.CostUSD == nil:
		*unpriced = *unpriced || step.Kind == loop.StepModel || step.Kind == loop.StepSummary
	case step.Kind == loop.StepFailed:
		l.status.LostUSD += *step.CostUSD
		fallthrough
	default:
		*usd += *step.CostUSD
	}
}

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
	finished, usd := l.status.Done-l.status.Errors, l.status.AgentUSD+l.status.JudgeUSD
	l.mu.Unlock()
	if finished == 0 {
		return !(float64(trials)*assumedUSD > l.limit) // an unknown cost holds nothing up
	}
	return float64(trials)*usd/float64(finished) <= l.limit-l.Spent()
}
