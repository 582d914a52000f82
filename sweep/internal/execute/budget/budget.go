// Package budget keeps a run within its money, and keeps count of what it spends.
package budget

import (
	"context"
	"math"
	"slices"
	"sync"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/execute/runner"
)

// A Budget lets a request go only once its worst case is set aside, so the
// cap holds however many are in flight. It is safe for concurrent use.
type Budget struct {
	mu        sync.Mutex
	limit     float64
	spent     float64
	reserved  float64
	inFlight  int
	waiting   []*claim // by rank
	exhausted bool
	closed    bool // it cannot be kept, so nothing more fits
	// overrun is the most that a request has cost beyond its worst case, as when a
	// provider adds a hidden prompt. Later requests set that much more aside.
	overrun float64
}

type claim struct {
	rank     int
	worst    float64
	reserved float64
	answer   chan bool
}

// New returns a budget of so many dollars; +Inf for none.
func New(limit float64) *Budget { return &Budget{limit: limit} }

// Reserve waits until a request's worst case fits. The lowest rank goes first, so that
// trials under way finish before others begin. Once one cannot fit even with
// nothing in flight, it and all later ones get [runner.ErrOutOfBudget].
func (b *Budget) Reserve(
	ctx context.Context, paused <-chan struct{}, rank int, worstUSD float64,
) (settle func(spentUSD float64), err error) {
	c := &claim{rank: rank, worst: worstUSD, answer: make(chan bool, 1)}
	cancelled := ctx.Done()
	b.mu.Lock()
	place, _ := slices.BinarySearchFunc(b.waiting, rank+1, func(c *claim, rank int) int { return c.rank - rank })
	b.waiting = slices.Insert(b.waiting, place, c)
	b.serve()
	if len(c.answer) > 0 { // there is no wait to cut short
		cancelled, paused = nil, nil
	}
	b.mu.Unlock()

	select {
	case granted := <-c.answer:
		if !granted {
			return nil, runner.ErrOutOfBudget
		}
		return func(spentUSD float64) { b.settle(c, spentUSD) }, nil
	case <-paused:
		err = loop.ErrPaused
	case <-cancelled:
		err = ctx.Err()
	}
	b.withdraw(c)
	return nil, err
}

func (b *Budget) withdraw(c *claim) {
	b.mu.Lock()
	place := slices.Index(b.waiting, c)
	if place >= 0 {
		b.waiting = slices.Delete(b.waiting, place, place+1)
		b.serve()
	}
	b.mu.Unlock()
	if place < 0 && <-c.answer {
		b.settle(c, 0)
	}
}

func (b *Budget) serve() {
	for len(b.waiting) > 0 {
		next := b.waiting[0]
		next.reserved = next.worst + b.overrun
		fits := !b.closed && b.spent+b.reserved+next.reserved <= b.limit
		// An outage can cut off all that is in flight, at an unknown cost. It must leave enough to go on with.
		risked := b.reserved+next.reserved > (b.limit-b.spent)/2
		if (risked || !fits) && b.inFlight > 0 && !b.exhausted {
			return
		}
		b.exhausted = b.exhausted || !fits
		if !b.exhausted {
			b.reserved += finite(next.reserved)
			b.inFlight++
		}
		b.waiting = slices.Delete(b.waiting, 0, 1)
		next.answer <- !b.exhausted
	}
}

func (b *Budget) settle(c *claim, spentUSD float64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.spent += finite(spentUSD)
	b.overrun = max(b.overrun, finite(spentUSD-c.worst))
	b.reserved -= finite(c.reserved)
	b.inFlight--
	if b.inFlight == 0 {
		b.reserved = 0 // and with it, any rounding
	}
	b.serve()
}

// finite leaves out a worst case that has no bound, which only a run with no budget allows.
func finite(usd float64) float64 {
	if math.IsInf(usd, 0) || math.IsNaN(usd) {
		return 0
	}
	return usd
}

// Charged is what has been spent, with the worst case of what is in flight.
func (b *Budget) Charged() float64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.spent + b.reserved
}

// Spent is what has been settled.
func (b *Budget) Spent() float64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.spent
}

// Exhausted reports whether a request has been refused.
func (b *Budget) Exhausted() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.exhausted
}
