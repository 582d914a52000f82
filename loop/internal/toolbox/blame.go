package toolbox

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"

	"github.com/sweep/sweep/loop/internal/blame"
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

// mayBeAnothersFault reports whether a call's program died, got stuck altogether with several calls under
// way, or kept it in a queue. No trial must fail for what another one asked, or because a program was killed.
func (c *Conn) mayBeAnothersFault(ctx context.Context, k *call, err error) bool {
	switch {
	case k.session == nil || k.session.child == nil || k.Resume != nil || ctx.Err() != nil:
		return false
	case is[brokenError](err):
		return k.crowded || !errors.Is(err, errMessageTooLarge)
	case !k.crowded:
		return false
	case errors.Is(err, errTimedOut) && k.queued:
		return true
	case errors.Is(err, errTimedOut):
		s, waited, err := c.session(ctx)
		k.addWait(waited)
		return err != nil || s != k.session
	}
	return false
}

// startOver makes all the time since began a wait, and has the next attempt run alone.
func (k *call) startOver(began time.Time) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.waited = time.Since(began)
	k.alone = true
}

// judge decides whether the model may hear of a failure or only the caller, and notes what it says of the server.
func (c *Conn) judge(ctx context.Context, k *call, err error) (Result, error) {
	if own, ok := errors.AsType[callerError](err); ok {
		return Result{}, own.error
	}
	switch {
	case errors.Is(err, ErrPaused), errors.Is(err, ErrCannotResume):
		return Result{}, err
	case ctx.Err() != nil:
		return Result{}, ctx.Err()
	case c.life.Err() != nil:
		return Result{}, errClosed
	case is[*StartError](err), is[unreachableError](err):
		return Result{Failure: failureOf(err)}, err
	case errors.Is(err, errTimedOut):
		return c.timedOut(k), nil
	case is[brokenError](err):
		result := Result{Text: "the call failed: " + err.Error(), IsError: true, Broke: true}
		// A program has been given its second chance already.
		if k.session.child == nil && !errors.Is(err, errMessageTooLarge) {
			result.Failure = failureOf(err)
		}
		return result, nil
	case isGarbled(err):
		return Result{}, errGarbled
	case is[*rpcError](err), is[protocolError](err):
		return Result{Text: err.Error(), IsError: true}, nil
	}
	return Result{}, err
}

func (c *Conn) timedOut(k *call) Result {
	result := Result{Text: fmt.Sprintf("the call timed out after %v", c.config.CallTimeout), IsError: true, Broke: true}
	result.OutOfTime = k.Limit > 0 && k.Limit <= c.config.CallTimeout
	switch {
	case k.suspended > 0:
		result.Failure = &blame.Failure{Fault: blame.Suspended, Err: errTimedOut}
	case k.session.child == nil && !k.session.inProcess:
		result.Failure = &blame.Failure{Fault: blame.Silent, Err: errTimedOut}
	}
	return result
}

// failureOf says what an error shows of a server.
func failureOf(err error) *blame.Failure {
	f := &blame.Failure{Fault: blame.Crashed, Err: err, Billed: true}
	if refusal, ok := errors.AsType[unreachableError](err); ok {
		f.Fault = refusal.fault
		f.Asked = refusal.asked
		f.Billed = refusal.mayHaveRun
	} else if is[*StartError](err) {
		f.Fault = blame.Unreachable
		f.Billed = false
	}
	return f
}

var errSilent = errors.New("it does not reply")

// Probe asks the server for its tools, and returns nil if it answers. An error is ctx's, or says that it is closed.
func (c *Conn) Probe(ctx context.Context, within time.Duration) (*blame.Failure, error) {
	if len(c.config.Command) > 0 {
		within = startTimeout // it may have to be started again
	}
	limited, cancel := context.WithCancel(ctx)
	defer cancel()
	defer blame.Start(within+2*c.info.Startup, cancel).Stop()
	err := c.ping(limited)
	if errors.Is(err, transport.ErrSessionTerminated) {
		err = c.ping(limited)
	}
	switch {
	case err == nil, is[*rpcError](err) && !is[*StartError](err):
		return nil, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case c.life.Err() != nil:
		return nil, errClosed
	case limited.Err() != nil:
		return &blame.Failure{Fault: blame.Silent, Err: errSilent}, nil
	}
	return failureOf(err), nil
}

func (c *Conn) ping(ctx context.Context) error {
	s, _, err := c.session(ctx)
	if err == nil {
		_, err = s.request(context.WithValue(ctx, callKey{}, &call{}), "tools/list", params{})
	}
	return err
}

// Restarts counts the times that the server lost its session or its process, and so what it kept in memory.
// It leaves out those that a call was blamed for.
func (c *Conn) Restarts() int64 { return c.restarts.Load() }
