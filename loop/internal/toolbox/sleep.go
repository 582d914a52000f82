package toolbox

import (
	"context"
	"time"
)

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
