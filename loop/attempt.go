package loop

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/sweep/sweep/loop/internal/toolbox"
)

var errOutOfTime = errors.New("the agent's time ran out")

// attempt calls the server once, or carries on a call that was left pending.
func (c *toolCall) attempt(ctx context.Context) (toolbox.Result, error) {
	resume, settle := c.open.Pending.pending(), settleNothing
	if resume == nil && c.route.price > 0 {
		var err error
		if settle, err = c.reserve(ctx, c.route.price); err != nil {
			return toolbox.Result{}, err
		}
		if err := c.interrupted(ctx); err != nil {
			settle(0)
			return toolbox.Result{}, err
		}
	}
	callCtx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	clock := startClock(c.open.Duration, c.start(resume == nil), func() { cancel(errOutOfTime) })
	var unsaved error
	result, err := c.connection(c.route.server).conn.Call(callCtx, toolbox.Request{
		Tool: c.route.tool, Arguments: c.asked.Arguments, Resume: resume, Pause: c.options.Pause,
		Input: c.answerer(clock),
		OnPending: func(pending toolbox.Pending) error {
			defer clock.hold()()
			unsaved = c.keep(pending, clock.read())
			return unsaved
		},
	})
	spent := clock.stop() - result.Startup
	if ctx.Err() == nil && context.Cause(callCtx) != nil && (err != nil || result.IsError) {
		result.Text, result.IsError, err = "The call was cancelled: "+errOutOfTime.Error()+".", true, nil
		spent = max(spent, clock.allowed)
	}
	// A server that could not be reached did nothing to charge for.
	unsent := resume == nil && err != nil && ctx.Err() == nil && c.open.Pending == nil && unsaved == nil && !errors.Is(err, toolbox.ErrPaused)
	if unsent {
		settle(0)
	} else {
		settle(c.route.price)
	}
	c.end(result, spent, err == nil, unsent)
	if unsaved != nil {
		return result, unsaved
	}
	return result, c.callError(ctx, err)
}

// start counts an attempt, and returns how long the call may have taken in all: 0 for any time.
func (c *toolCall) start(fresh bool) time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.touch(c.route.server)
	if fresh && !c.open.InFlight {
		c.open.Attempts++
		c.state.CostUSD += c.route.price
	} else if fresh && c.route.price > 0 {
		// This attempt takes the place of one that was interrupted, which is no fault of the agent's.
		c.record(Step{Kind: StepFailed, Text: "a call of " + c.route.tool + " was interrupted", CostUSD: new(c.route.price)})
	}
	c.open.InFlight = true
	if c.open.Started.IsZero() {
		c.open.Started = time.Now()
	}
	if c.parallel() {
		return c.timeLeft(c.in.Elapsed - c.state.Longest)
	}
	return c.timeLeft(c.in.Elapsed - c.open.Duration)
}

func (c *toolCall) end(result toolbox.Result, spent time.Duration, over, unsent bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case over:
		c.open.Pending, c.open.InFlight = nil, false
	case unsent:
		c.open.Attempts, c.open.InFlight = c.open.Attempts-1, false
		c.state.CostUSD -= c.route.price
		return
	case c.open.Pending == nil:
		return // it will be made again, and timed then
	}
	c.spend(spent)
	for _, exchange := range result.Exchanges {
		exchange.Outcome = c.host.Redact(exchange.Outcome)
		c.open.Exchanges = append(c.open.Exchanges, Exchange(exchange))
	}
}

// spend notes the time that the call has taken in all. Parallel calls add only the longest to Elapsed.
func (c *toolCall) spend(total time.Duration) {
	total = max(total, c.open.Duration)
	if !c.parallel() {
		c.in.Elapsed += total - c.open.Duration
	} else if total > c.state.Longest {
		c.in.Elapsed += total - c.state.Longest
		c.state.Longest = total
	}
	c.open.Duration = total
}

// keep saves the handle of a call that has not ended.
func (c *toolCall) keep(pending toolbox.Pending, spent time.Duration) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.spend(spent)
	h := handleOf(pending)
	c.open.Pending = h
	// A handle is no use once altered, so one that holds a secret is not kept: a resumed call starts again.
	if whole := h.TaskID + " " + h.RequestState + " " + h.InputResponses; c.host.Redact(whole) != whole {
		c.open.Pending = nil
	}
	return c.checkpoint()
}

func (c *toolCall) callError(ctx context.Context, err error) error {
	server := c.definition.Servers[c.route.server].Name
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, toolbox.ErrPaused):
		return ErrPaused
	case errors.Is(err, toolbox.ErrCannotResume):
		return fmt.Errorf("%w: server %q no longer knows its call of %s", ErrCannotResume, server, c.route.tool)
	}
	return c.host.serverError(server, "connect", err)
}

// answerer is nil where every request would be declined, which spares older servers from taking calls one at a time.
func (c *toolCall) answerer(clock *clock) func(context.Context, toolbox.InputRequest) (map[string]json.RawMessage, bool) {
	if c.options.Input == nil && len(c.in.Goal.Inputs) == 0 {
		return nil
	}
	return func(_ context.Context, request toolbox.InputRequest) (map[string]json.RawMessage, bool) {
		defer clock.hold()()
		return c.input(request)
	}
}

func (c *toolCall) input(request toolbox.InputRequest) (map[string]json.RawMessage, bool) {
	if c.options.Input == nil {
		return answerFrom(c.in.Goal.Inputs, request.Schema)
	}
	c.asking.Lock()
	defer c.asking.Unlock()
	server := c.definition.Servers[c.route.server].Name
	return c.options.Input(InputRequest{server, c.host.Redact(request.Message), c.host.secrets.JSON(request.Schema, nil)})
}

// answerFrom gives a server the inputs that it asks for, and no others. It
// declines if a required field has neither an input nor a default.
func answerFrom(inputs map[string]json.RawMessage, schema json.RawMessage) (map[string]json.RawMessage, bool) {
	var form struct {
		Properties map[string]struct{ Default json.RawMessage }
		Required   []string
	}
	if json.Unmarshal(schema, &form) != nil {
		return nil, false
	}
	for _, name := range form.Required {
		if inputs[name] == nil && form.Properties[name].Default == nil {
			return nil, false
		}
	}
	values := map[string]json.RawMessage{}
	for name := range form.Properties {
		if value, ok := inputs[name]; ok {
			values[name] = value
		}
	}
	return values, true
}

// A clock times a call, leaving out the waits for people and for storage.
type clock struct {
	allowed time.Duration
	alarm   *time.Timer // nil if any time is allowed

	mu    sync.Mutex
	spent time.Duration
	since time.Time
	holds int
}

func startClock(spent, allowed time.Duration, expire func()) *clock {
	c := &clock{allowed: allowed, spent: spent, since: time.Now()}
	if allowed > 0 {
		c.alarm = time.AfterFunc(allowed-spent, expire)
	}
	return c
}

// hold stops the clock until release is called.
func (c *clock) hold() (release func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.holds++; c.holds == 1 {
		c.spent += time.Since(c.since)
		if c.alarm != nil {
			c.alarm.Stop()
		}
	}
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.holds--; c.holds == 0 {
			c.since = time.Now()
			if c.alarm != nil {
				c.alarm.Reset(c.allowed - c.spent)
			}
		}
	}
}

// read returns the time on a clock that is held.
func (c *clock) read() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.spent
}

func (c *clock) stop() time.Duration {
	c.hold()
	return c.read()
}
