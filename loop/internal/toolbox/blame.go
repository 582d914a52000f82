package toolbox

import (
	"context"
	"errors"
	"sync/atomic"
	"time"
)

// traffic counts the calls on a connection.
type traffic struct{ begun, underWay atomic.Int64 }

// enter counts a call. leave reports whether any other overlapped with it.
func (t *traffic) enter() (leave func() (crowded bool)) {
	number, company := t.begun.Add(1), t.underWay.Add(1) > 1
	return func() bool {
		t.underWay.Add(-1)
		return company || t.begun.Load() != number
	}
}

// mayBeAnothersFault reports whether a program died, or got stuck altogether, with several calls
// under way. Only one of them need be to blame, and the others' trials must not fail for it.
func (c *Conn) mayBeAnothersFault(ctx context.Context, k *call, err error) bool {
	switch {
	case !k.crowded || k.Resume != nil || ctx.Err() != nil:
		return false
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
