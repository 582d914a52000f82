package loop

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"sync"

	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/internal/toolbox"
	"github.com/sweep/sweep/loop/internal/window"
)

// A toolCall is one call of the newest turn, as it is carried out.
type toolCall struct {
	*run
	asked provider.Call
	open  *openCall // guarded by run.mu
	route route
	known bool

	offered *offeredCall // set if a command agent made the call
}

// callTools runs the calls of the newest turn that have no result yet.
func (r *run) callTools(ctx context.Context) error {
	s := r.state
	var calls []*toolCall
	for i, asked := range s.newest().Calls {
		if s.Calls[i].Result == nil {
			way, known := r.routes[asked.Name]
			calls = append(calls, &toolCall{run: r, asked: asked, open: &s.Calls[i], route: way, known: known})
		}
	}
	var err error
	if r.parallel() {
		err = r.callTogether(ctx, calls)
	} else {
		err = r.callInTurn(ctx, calls)
	}
	r.recordCalls(true)
	if err != nil || r.in.Stop != "" {
		return err
	}
	results := make([]provider.Result, len(s.Calls))
	for i, call := range s.Calls {
		results[i] = *call.Result
	}
	s.add(provider.Message{Role: provider.ToolTurn, Results: results})
	s.Calls, s.Longest, s.Unreviewed = nil, 0, true
	return nil
}

func (r *run) parallel() bool { return r.definition.Loop == "parallel" }

func (r *run) callInTurn(ctx context.Context, calls []*toolCall) error {
	for _, call := range calls {
		// A call that has begun is paid for, and is seen through.
		if call.open.Pending == nil && r.stopAtLimit() {
			return nil
		}
		if err := call.carryOut(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) callTogether(ctx context.Context, calls []*toolCall) error {
	begun := false
	for _, call := range r.state.Calls {
		begun = begun || call.Attempts > 0
	}
	if !begun && r.stopAtLimit() {
		return nil
	}
	errs := make([]error, len(calls))
	var group sync.WaitGroup
	for i, call := range calls {
		if !call.usesState() {
			group.Go(func() { errs[i] = call.carryOut(ctx) })
		}
	}
	// These go in the model's order, so that the same calls always leave the same state.
	for i, call := range calls {
		if call.usesState() {
			if errs[i] = call.carryOut(ctx); errs[i] != nil {
				break
			}
		}
	}
	group.Wait()
	return cmp.Or(errs...)
}

// recordCalls adds finished calls to the transcript in the model's order. With
// all, it does not wait for the unfinished ones before them.
func (r *run) recordCalls(all bool) {
	for i := range r.state.Calls {
		call := &r.state.Calls[i]
		if call.Result == nil && !all {
			return
		}
		if step := call.Step; step != nil {
			call.Step = nil
			r.record(*step)
		}
	}
}

func (c *toolCall) carryOut(ctx context.Context) error {
	if err := c.interrupted(ctx); err != nil {
		return err
	}
	if refusal := c.refusal(); refusal != "" {
		return c.conclude(toolbox.Result{Text: refusal, IsError: true})
	}
	if c.route.isGoals() {
		return c.answerFromGoal()
	}
	if c.usesState() {
		c.changing.Lock()
		defer c.changing.Unlock()
	}
	for {
		result, err := c.call(ctx)
		if err == nil {
			err = c.checkMemory(result)
		}
		if err != nil {
			return err
		}
		c.mu.Lock()
		limit, _ := c.limitReached()
		c.mu.Unlock()
		if !result.IsError || c.open.Attempts > c.definition.ToolRetries || limit != "" {
			return c.conclude(result)
		}
		if err := c.interrupted(ctx); err != nil {
			return err
		}
	}
}

// checkMemory deals with a server that lost its memory between two of the instance's calls, through no fault of theirs.
func (c *toolCall) checkMemory(result toolbox.Result) error {
	server := &c.definition.Servers[c.route.server]
	restarts := c.connection(c.route.server).conn.Restarts()
	c.mu.Lock()
	defer c.mu.Unlock()
	before, called := c.restarts[c.route.server]
	if c.restarts == nil {
		c.restarts = map[int]int64{}
	}
	c.restarts[c.route.server] = restarts
	switch {
	case !called || restarts == before || result.Broke:
	case server.isolated() && !c.options.KeepServers:
		return fmt.Errorf("%w: its own copy of server %q died", ErrCannotResume, server.Name)
	default:
		c.warn("a server was restarted between two calls; anything that it kept only in memory was lost")
	}
	return nil
}

// refusal says why the call is not run, in words for the model, or returns "".
func (c *toolCall) refusal() string {
	const mostEchoed = 500
	switch {
	case !c.known || !c.route.allowed:
		return fmt.Sprintf("There is no tool named %q. Use only the tools that are offered.", c.asked.Name)
	case c.asked.Malformed != "":
		written, _ := window.Cut(c.asked.Malformed, mostEchoed)
		return "The tool was not run, because its arguments are not a valid JSON object: " + written
	case c.route.needsApproval && !c.approved():
		return "The tool was not run, because the user did not approve this call."
	}
	return ""
}

func (c *toolCall) approved() bool {
	if c.open.Approved {
		return true
	}
	approved := c.in.Goal.Approve
	if c.options.Approve != nil {
		c.asking.Lock()
		approved = c.options.Approve(c.describe())
		c.asking.Unlock()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.open.Approved = approved
	return approved
}

func (c *toolCall) describe() Call {
	call := Call{Tool: c.asked.Name, Arguments: c.asked.Arguments}
	if c.known {
		call.Server, call.Tool = c.serverOf(c.route), c.route.tool
	}
	if c.asked.Malformed != "" {
		call.Arguments, _ = json.Marshal(c.asked.Malformed)
	}
	return call
}

// conclude gives the call its result.
func (c *toolCall) conclude(result toolbox.Result) error {
	call := c.describe()
	// Secrets go first, or a cut could leave half of one.
	text := c.host.Redact(result.Text)
	var cut bool
	if call.Result, cut = window.Cut(text, c.definition.MaxToolResult); cut {
		call.CutFrom = len(text)
	}
	shown := provider.Result{CallID: c.asked.ID, Name: c.asked.Name, Text: call.Result, IsError: result.IsError}
	for _, image := range result.Images {
		shown.Images = append(shown.Images, provider.Image(image))
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if text != result.Text {
		c.warn(redactedWarning)
	}
	if result.Broke && !result.OutOfTime {
		c.warn("a tool call timed out or broke its server, which otherwise answered, so it counts as the agent's; " +
			"if the server is at fault, so may these trials' failures be")
	}
	if result.Crowded {
		c.warn(`a tool call timed out while its server had other calls; if it takes them one at a time, set isolation = "trial", or apply with --fresh and a lower --concurrency`)
	}
	if result.State != nil {
		c.in.FixtureState = result.State
	}
	open := c.open
	call.IsError, call.Attempts = result.IsError, open.Attempts
	if len(open.Exchanges) > 1 {
		call.Exchanges = open.Exchanges
	}
	cost := float64(open.Attempts) * c.route.price
	open.Step = &Step{Kind: StepTool, Call: &call, CostUSD: &cost, Started: open.Started, Duration: open.Duration}
	open.Result, open.Exchanges = &shown, nil
	c.recordOffered()
	c.recordCalls(false)
	return c.checkpoint()
}
