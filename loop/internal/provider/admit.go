package provider

import (
	"context"

	"github.com/sweep/sweep/loop/internal/blame"
)

// Admit holds a request that is sent from elsewhere to this endpoint's limits.
// release takes what the request used, or nil if that is unknown.
func (e *Endpoint) Admit(ctx context.Context, size int) (release func(*Usage), err error) {
	w := waiter{ctx: ctx}
	vacate := func() {}
	if e.slots != nil {
		if err := w.acquire(e.slots); err != nil {
			return nil, err
		}
		vacate = func() { <-e.slots }
	}
	tokens, err := e.limiter.admit(&w, size)
	if err != nil {
		vacate()
		return nil, err
	}
	return func(used *Usage) {
		var o outcome
		if o.unbilled = used != nil && *used == (Usage{}); !o.unbilled {
			o.reply.Usage = used
		}
		e.limiter.settle(tokens, o)
		vacate()
	}, nil
}

// admitted waits for admit as for any other limit. Its release is never nil.
func (w *waiter) admitted(admit func(context.Context, int) (func(*Usage), error), size int) (func(*Usage), error) {
	ctx, cancel := context.WithCancelCause(w.ctx)
	defer cancel(nil)
	go func() {
		select {
		case <-w.pause:
			cancel(blame.ErrPaused)
		case <-ctx.Done():
		}
	}()
	release, err := admit(ctx, size)
	if err != nil {
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		return func(*Usage) {}, err
	}
	return release, nil
}

// used is an attempt's usage as [Endpoint.Admit] takes it.
func (o *outcome) used() *Usage {
	if o.reply.Usage == nil && o.unbilled {
		return &Usage{}
	}
	return o.reply.Usage
}
