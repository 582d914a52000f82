package budget

import (
	"context"
	"math"
	"sync"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/trial"
)

// commands keeps a budget over command agents, which have no worst case and say afterwards what they spent.
// They run one at a time until one has said. A run that does not say is charged as much as the most expensive
// that did, and once more than one in ten have not said, the budget cannot be kept.
type commands struct {
	alone  chan struct{} // holds a token while the one command runs
	proven chan struct{} // closed once a command has said what it spent

	mu         sync.Mutex
	reported   int
	unreported int
	mostUSD    float64
	assumedUSD float64 // charged so far for the unreported
}

func newCommands() *commands {
	return &commands{alone: make(chan struct{}, 1), proven: make(chan struct{})}
}

// admit waits until a command may run.
func (c *commands) admit(ctx context.Context, paused <-chan struct{}) (leave func(), err error) {
	select {
	case <-c.proven:
		return func() {}, nil
	case c.alone <- struct{}{}:
		return func() { <-c.alone }, nil
	case <-paused:
		return nil, loop.ErrPaused
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// count returns what to charge beyond spentUSD, and whether a budget can still be kept.
func (c *commands) count(spentUSD float64, reported bool) (moreUSD float64, keepable bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if reported {
		c.reported++
		c.mostUSD = max(c.mostUSD, spentUSD)
	} else {
		c.unreported++
	}
	if reported && c.reported == 1 {
		close(c.proven)
	}
	moreUSD = float64(c.unreported)*c.mostUSD - c.assumedUSD
	c.assumedUSD += moreUSD
	return moreUSD, c.unreported <= 1+c.reported/10
}

// reserveCommand is [Account.Reserve] for one run of a command agent.
func (a *Account) reserveCommand(ctx context.Context) (func(float64), error) {
	l := a.Ledger
	leave, err := l.commands.admit(ctx, a.Pause)
	if err != nil {
		return nil, err
	}
	settle, err := l.Reserve(ctx, a.Pause, a.Rank, 0)
	if err != nil {
		leave()
		return nil, err
	}
	return func(spentUSD float64) {
		defer leave()
		defer settle(spentUSD) // last, so that no other is let in on the old figures
		last := a.lastRun.Swap(nil)
		if last == nil {
			return // it never began, or this was a judge that is free
		}
		moreUSD, keepable := l.commands.count(spentUSD, last.CostUSD != nil)
		l.budget.charge(moreUSD)
		if !keepable {
			l.giveUp()
		}
	}, nil
}

// noteCommand takes in a step of a command agent. They come before its run is settled.
func (a *Account) noteCommand(step loop.Step) {
	if step.Kind != loop.StepModel && step.Kind != loop.StepFailed {
		return
	}
	a.lastRun.Store(&step)
	if step.CostUSD != nil || step.Usage != nil {
		return
	}
	l := a.Ledger
	l.mu.Lock()
	defer l.mu.Unlock()
	l.status.UnreportedRuns++
	l.status.Uncounted = true
	l.status.Spend[trial.AgentRole].Unpriced = true
}

func (l *Ledger) capped() bool { return !math.IsInf(l.budget.limit, 1) }

// giveUp refuses all later requests, since what is being spent is not known.
func (l *Ledger) giveUp() {
	l.mu.Lock()
	l.status.BudgetUnkept = true
	l.mu.Unlock()
	l.budget.mu.Lock()
	defer l.budget.mu.Unlock()
	l.budget.closed = true
}

// charge counts spend that no request set aside.
func (b *Budget) charge(usd float64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.spent += usd
}
