package loop

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/sweep/sweep/loop/internal/blame"
	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/internal/toolbox"
	"github.com/sweep/sweep/loop/internal/toolserver"
)

// offeredToolFields are those that act on the tools which a command agent is offered.
var offeredToolFields = []string{
	"servers", "allow_tools", "deny_tools", "approve_tools", "tool_descriptions", "tool_retries",
	"max_tool_result", "server_instructions",
}

const unusedOfferWarning = "the agent never asked for the tools that it is offered, so they changed nothing; " +
	"have it connect to SWEEP_MCP_URL, or to mcp_url in its input"

// noticeableWait is long enough for a client's own timeout to be put down to it.
const noticeableWait = time.Second

func (d *Definition) validateOffer(p *problems) {
	d.validateTools(p)
	p.notNegative("max_tool_result", float64(d.MaxToolResult))
}

// prepareOffer connects to a command agent's servers, and fixes the tools that it is offered.
func (a *Agent) prepareOffer(ctx context.Context) error {
	if err := a.connect(ctx); err != nil {
		return err
	}
	return a.host.secrets.Error(a.chooseTools())
}

// offerTools is the service that gives a command agent its tools over MCP.
// Each call is carried out and recorded as one of the loop's own.
func (t *commandTurn) offerTools(ctx context.Context) (closeService func(), err error) {
	if len(t.routes) == 0 {
		return func() {}, nil
	}
	if t.hasCalledTools() {
		return nil, fmt.Errorf("%w: the agent was stopped after it had called tools", ErrCannotResume)
	}
	if err := t.awaitServers(ctx); err != nil {
		return nil, err
	}
	options := toolserver.Options{
		Call: func(request context.Context, asked provider.Call) provider.Result {
			return t.callOffered(ctx, request, asked)
		},
	}
	if t.definition.ServerInstructions {
		options.Instructions = t.ServerInstructions()
	}
	for _, tool := range t.tools {
		offered := provider.Tool{Name: tool.Shown, Description: tool.Description, Schema: tool.InputSchema}
		options.Tools = append(options.Tools, offered)
	}
	server, err := toolserver.Start(ctx, options)
	if err != nil {
		return nil, fmt.Errorf("the agent's tools could not be served: %w", err)
	}
	t.env["SWEEP_MCP_URL"] = server.URL
	t.env["SWEEP_MCP_CONFIG"] = server.ConfigFile
	t.input.MCPURL = server.URL
	return func() {
		server.Close()
		t.mu.Lock()
		defer t.mu.Unlock()
		// One message of a conversation may need no tools.
		if server.Used() {
			t.in.CallsReported = true
			t.withdrawWarning(unusedOfferWarning)
		} else if len(t.tools) > t.toolsInInput() && !t.in.CallsReported {
			t.warn(unusedOfferWarning)
		}
	}, nil
}

// hasCalledTools reports whether an earlier attempt at the newest turn did.
func (r *run) hasCalledTools() bool {
	for _, step := range slices.Backward(r.in.Steps) {
		if step.Kind == StepUser || step.Kind == StepTool {
			return step.Kind == StepTool
		}
	}
	return false
}

// awaitServers waits out a known outage before the agent starts, since it may not wait once it has.
func (r *run) awaitServers(ctx context.Context) error {
	for i, shared := range r.servers {
		if !shared.watch.InDoubt() {
			continue
		}
		conn, server := r.connection(i).conn, &r.definition.Servers[i]
		work := r.work(server.peer())
		work.Probe = func(within time.Duration, _ bool) blame.Attempt {
			return sent(func() (*blame.Failure, error) { return conn.Probe(ctx, within) })
		}
		work.Try = work.Probe(time.Duration(DefaultToolTimeout), false)
		if err := shared.watch.Do(ctx, work); err != nil {
			return (&toolCall{run: r, route: route{server: i}}).callError(ctx, err)
		}
	}
	return nil
}

// An offeredCall is what a call by a command agent has beyond one of the loop's own.
// The agent's clock runs only while a server is at work on an attempt that stands.
type offeredCall struct {
	turn         *commandTurn
	release      func() // of the clock
	waitingSince time.Time
	waited       time.Duration
	// disturbed is set once the call has been held up by something that is not the agent's doing.
	disturbed atomic.Bool
}

func (o *offeredCall) beginWait() {
	o.release = o.turn.stopwatch.Hold()
	o.waitingSince = time.Now()
}

func (o *offeredCall) endWait() {
	o.release()
	o.waited += time.Since(o.waitingSince)
	if o.waited > noticeableWait {
		o.disturbed.Store(true)
	}
}

// interrupted ignores a pause during a command agent's turn, which is all in flight and could not be resumed.
func (c *toolCall) interrupted(ctx context.Context) error {
	if c.offered != nil {
		return ctx.Err()
	}
	return c.run.interrupted(ctx)
}

// callServer makes one attempt.
func (c *toolCall) callServer(ctx context.Context, conn *toolbox.Conn, request toolbox.Request) (toolbox.Result, error) {
	o := c.offered
	if o == nil {
		return conn.Call(ctx, request)
	}
	o.endWait()
	defer o.beginWait()
	request.Limit = 0 // the turn's clock ends it
	request.Pause = nil
	result, err := conn.Call(ctx, request)
	if result.Failure != nil && result.Failure.Fault != blame.Silent {
		o.disturbed.Store(true)
	}
	return result, err
}

// callOffered carries out one call. ctx ends with the turn, and request when the client gives up.
func (t *commandTurn) callOffered(ctx, request context.Context, asked provider.Call) provider.Result {
	asked.Arguments = t.host.secrets.JSON(asked.Arguments, []byte("{}"))
	asked.Malformed = t.host.Redact(asked.Malformed)
	c := &toolCall{run: t.run, asked: asked, open: &openCall{}, offered: &offeredCall{turn: t}}
	c.route, c.known = t.routes[asked.Name]
	t.mu.Lock()
	reason, detail := t.limitReached()
	t.mu.Unlock()
	if reason != "" && reason != StopTimeout {
		t.haltAt(reason, detail)
	}

	either, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(request, cancel)()
	c.offered.beginWait()
	err := c.carryOut(either)
	c.offered.endWait()
	switch {
	case err == nil:
		return *c.open.Result
	case either.Err() == nil:
		t.halt(err)
	case c.offered.disturbed.Load():
		// The agent would go on as if its tool had failed.
		t.halt(fmt.Errorf("%w: the agent gave up on %s while it was being waited for", ErrCannotResume, asked.Name))
	}
	const cutShort = "The call was cancelled before it ended."
	if c.open.Result == nil && c.open.Attempts > 0 {
		c.open.Duration = max(time.Since(c.open.Started)-c.offered.waited, 0)
		if err := c.conclude(toolbox.Result{Text: cutShort, IsError: true}); err != nil {
			t.halt(err)
		}
	}
	return provider.Result{Text: cutShort, IsError: true}
}

// recordOffered adds a command agent's call to the transcript as it ends. It holds run.mu.
func (c *toolCall) recordOffered() {
	if c.offered == nil {
		return
	}
	step := *c.open.Step
	if c.offered.waited > time.Millisecond {
		step.Wait = c.offered.waited
	}
	c.record(step)
	t := c.offered.turn
	t.unclaimed = append(t.unclaimed, c.asked)
}
