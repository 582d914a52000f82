package toolbox

import (
	"context"
	"sync"
	"time"
)

// A clock times a call out. It stands still while the call waits for a person
// or for a rate limit, neither of which is the tool's time.
type clock struct {
	mu       sync.Mutex
	timer    *time.Timer
	deadline time.Time
	pauses   int
	pausedAt time.Time
	stopped  bool
}

func startClock(limit time.Duration, expire func()) *clock {
	return &clock{timer: time.AfterFunc(limit, expire), deadline: time.Now().Add(limit)}
}

func (c *clock) pause() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pauses++; c.pauses == 1 {
		c.timer.Stop()
		c.pausedAt = time.Now()
	}
}

func (c *clock) resume() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pauses--; c.pauses == 0 && !c.stopped {
		c.deadline = c.deadline.Add(time.Since(c.pausedAt))
		c.timer.Reset(time.Until(c.deadline))
	}
}

func (c *clock) stop() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stopped = true
	c.timer.Stop()
}

// waitOffTheClock sleeps without charging the time to ctx's call, if it has one.
func waitOffTheClock(ctx context.Context, wait time.Duration) error {
	if call := callOf(ctx); call != nil {
		call.clock.pause()
		defer call.clock.resume()
		defer call.addWait(wait)
	}
	return sleep(ctx, wait, nil)
}

// sleep waits, unless ctx ends or pause is closed.
func sleep(ctx context.Context, wait time.Duration, pause <-chan struct{}) error {
	if isClosed(pause) {
		return ErrPaused
	}
	select {
	case <-time.After(wait):
		return nil
	case <-pause:
		return ErrPaused
	case <-ctx.Done():
		return ctx.Err()
	}
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
