package loop

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/sweep/sweep/loop/internal/blame"
	"github.com/sweep/sweep/loop/internal/toolbox"
)

// call has the server answer the call once, or carries on a call that was left pending.
// Attempts that fail by the server's fault are made again, and the model never hears of them.
func (c *toolCall) call(ctx context.Context) (toolbox.Result, error) {
	conn := c.connection(c.route.server).conn
	var result toolbox.Result
	work := c.work(c.definition.Servers[c.route.server].peer())
	work.Subject = c.route.tool + string(c.asked.Arguments)
	work.Probe = func(within time.Duration, _ bool) blame.Attempt {
		return sent(func() (*blame.Failure, error) { return conn.Probe(ctx, within) })
	}
	var ended error // by the caller, or by something that no other attempt would change
	work.Try = sent(func() (*blame.Failure, error) {
		result, ended = c.attempt(ctx, conn)
		return result.Failure, ended
	})
	if err := c.servers[c.route.server].watch.Do(ctx, work); err != nil {
		return result, cmp.Or(ended, c.callError(ctx, err))
	}
	c.end(result, true)
	if result.OutOfTime {
		result.Text = "The call was cancelled: the agent's time ran out."
	}
	return result, nil
}

// attempt calls the server once. It has no error if the result has a Failure.
func (c *toolCall) attempt(ctx context.Context, conn *toolbox.Conn) (toolbox.Result, error) {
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
	before := c.open.Duration
	request := toolbox.Request{
		Tool: c.route.tool, Arguments: c.asked.Arguments, Resume: resume, Pause: c.options.Pause, Input: c.answerer(),
	}
	if c.usesState() {
		request.State = c.in.FixtureState
	}
	if allowed := c.start(resume == nil); allowed > 0 {
		request.Limit = max(allowed-before, 1)
	}
	var unsaved error
	request.OnPending = func(pending toolbox.Pending) error {
		unsaved = c.keep(pending, before+pending.Spent)
		return unsaved
	}
	result, err := c.callServer(ctx, conn, request)
	if result.OutOfTime {
		result.Spent = max(result.Spent, request.Limit)
	}
	result.Spent += before

	failure := result.Failure
	// A server that could not be reached did nothing to charge for.
	if resume == nil && c.open.Pending == nil && failure != nil && err != nil && !failure.Billed {
		settle(0)
		c.withdraw()
	} else {
		settle(c.route.price)
	}
	switch {
	case unsaved != nil:
		return result, unsaved
	case failure != nil:
		failure.Billed = failure.Billed && c.route.price > 0
		if failure.Fault == blame.Silent || failure.Fault == blame.Suspended {
			c.forgetPending() // a task that timed out was cancelled
		}
		return result, nil
	case err != nil:
		c.end(result, false)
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

// withdraw takes back an attempt that never reached the server.
func (c *toolCall) withdraw() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.open.Attempts--
	c.open.InFlight = false
	c.state.CostUSD -= c.route.price
}

func (c *toolCall) forgetPending() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.open.Pending = nil
}

func (c *toolCall) end(result toolbox.Result, over bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case over:
		c.open.Pending = nil
		c.open.InFlight = false
	case c.open.Pending == nil:
		return // it will be made again, and timed then
	}
	c.spend(result.Spent)
	for _, exchange := range result.Exchanges {
		exchange.Outcome = c.host.Redact(exchange.Outcome)
		c.open.Exchanges = append(c.open.Exchanges, Exchange(exchange))
	}
}

// spend notes the time that the call has taken in all. Parallel calls add only the longest to Elapsed.
func (c *toolCall) spend(total time.Duration) {
	total = max(total, c.open.Duration)
	switch {
	case c.offered != nil: // the turn's clock has it
	case !c.parallel():
		c.in.Elapsed += total - c.open.Duration
	case total > c.state.Longest:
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
	case errors.Is(err, toolbox.ErrPaused), errors.Is(err, blame.ErrPaused):
		return ErrPaused
	case errors.Is(err, toolbox.ErrCannotResume):
		return fmt.Errorf("%w: server %q no longer knows its call of %s", ErrCannotResume, server, c.route.tool)
	}
	return c.host.serverError(server, "connect", err)
}

// answerer is nil where every request would be declined, which spares older servers from taking calls one at a time.
func (c *toolCall) answerer() func(context.Context, toolbox.InputRequest) (map[string]json.RawMessage, bool) {
	if c.options.Input == nil && len(c.in.Goal.Inputs) == 0 {
		return nil
	}
	return func(_ context.Context, request toolbox.InputRequest) (map[string]json.RawMessage, bool) {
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
