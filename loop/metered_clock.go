package loop

import (
	"slices"
	"sync"
	"time"

	"github.com/sweep/sweep/loop/internal/blame"
)

// A span is a stretch of time. Its end is zero until it is over.
type span struct{ start, end time.Time }

func spanOf(start time.Time, took time.Duration) span { return span{start, start.Add(took)} }

type spans []*span

// covered is the time within any of them.
func (list spans) covered(now time.Time) time.Duration {
	slices.SortFunc(list, func(a, b *span) int { return a.start.Compare(b.start) })
	var total time.Duration
	var until time.Time
	for _, s := range list {
		end := s.end
		if end.IsZero() && !s.start.IsZero() {
			end = now
		}
		if end.After(until) {
			total += min(end.Sub(s.start), end.Sub(until))
			until = end
		}
	}
	return total
}

// A requestClock keeps waits and failed attempts out of a metered program's time. It holds the stopwatch
// while the program waits for the gateway, and adds the time in which an attempt that stands was in flight.
type requestClock struct {
	stopwatch *blame.Stopwatch

	mu       sync.Mutex
	waiters  int
	release  func()
	attempts spans         // since the stopwatch was held
	added    time.Duration // for those
}

// enter notes that the program waits for a request, and returns its time so far.
func (c *requestClock) enter() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.waiters++; c.waiters == 1 {
		c.release = c.stopwatch.Hold()
	}
	c.catchUp()
	spent, _ := c.stopwatch.Read()
	return spent
}

// A timedRequest is the span of a request's latest attempt, for as long as the program waits for it.
type timedRequest struct {
	span
	left bool
}

// leave notes that the program waits no more for a request, whose attempt may still be in flight.
func (c *requestClock) leave(r *timedRequest) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if r.left {
		return
	}
	r.left = true
	if !r.start.IsZero() && r.end.IsZero() {
		r.end = time.Now()
	}
	c.catchUp()
	if c.waiters--; c.waiters == 0 {
		c.attempts = c.attempts[:0]
		c.added = 0
		c.release()
	}
}

// set gives a request the span of an attempt. That of one which failed by somebody else's fault is zero.
func (c *requestClock) set(r *timedRequest, attempt span) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if r.left {
		return
	}
	r.span = attempt
	if !slices.Contains(c.attempts, &r.span) {
		c.attempts = append(c.attempts, &r.span)
	}
}

// update brings the stopwatch up to date.
func (c *requestClock) update() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.catchUp()
}

func (c *requestClock) catchUp() {
	covered := c.attempts.covered(time.Now())
	c.stopwatch.Add(covered - c.added)
	c.added = covered
}
