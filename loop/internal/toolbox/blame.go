package toolbox

import (
	"context"
	"errors"
	"sync/atomic"
	"time"
)

// traffic counts the calls on a connection.
type traffic struct{ begun, underWay, answeredSlowly atomic.Int64 }

// company is what else a program had to do during a call.
type company struct {
	crowded bool // other calls overlapped with it
	queued  bool // one of them took long enough to have held it up
}

// enter counts a call, until leave is called.
func (t *traffic) enter(timeout time.Duration) (leave func(answered bool) company) {
	number, crowded, slow, began := t.begun.Add(1), t.underWay.Add(1) > 1, t.answeredSlowly.Load(), time.Now()
	return func(answered bool) company {
		t.underWay.Add(-1)
		found := company{crowded: crowded || t.begun.Load() != number, queued: t.answeredSlowly.Load() != slow}
		if answered && time.Since(began) > timeout/4 {
			t.answeredSlowly.Add(1)
		}
		return found
	}
}

// mayBeAnothersFault reports whether a call timed out in a queue, or its program died or got stuck
// altogether with several calls under way. No trial must fail for what another one asked.
func (c *Conn) mayBeAnothersFault(ctx context.Context, k *call, err error) bool {
	switch {
	case !k.crowded || k.Resume != nil || ctx.Err() != nil:
		return false
	case errors.Is(err, errTimedOut) && k.queued:
		return true
	case errors.Is(err, errTimedOut):
		s, waited, err := c.session(ctx)
		k.addWait(waited)
		return err != nil || s != k.session
	}
	return is[brokenError](err)
}

// startOver makes all the time since began a wait, and has the next attempt run alone.
func (k *call) startOver(began time.Time) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.waited, k.alone = time.Since(began), true
}
