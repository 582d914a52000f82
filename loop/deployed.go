package loop

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sweep/sweep/loop/internal/blame"
	"github.com/sweep/sweep/loop/internal/deployed"
)

func (c *Command) isDeployed() bool { return c != nil && c.URL != "" }

// noun is what messages call the agent's program.
func (c *Command) noun() string {
	if c.isDeployed() {
		return "service"
	}
	return "command"
}

// validateProgram checks what the agent is reached by: a command or an address.
func (c *Command) validateProgram(p *problems) {
	if !c.isDeployed() {
		if len(c.Args) == 0 || c.Args[0] == "" {
			p.add("command", "names no program")
		}
		if len(c.Headers) > 0 {
			p.add("headers", "are sent only to a url; a command takes env")
		}
		return
	}
	p.address("url", c.URL)
	p.headers(c.Headers)
	if len(c.Args) > 0 {
		p.add("url", "an agent takes only one of command and url")
	}
	if len(c.Env) > 0 {
		p.add("env", "reaches only a command; a url takes headers")
	}
	if c.speaksText() {
		p.add("io", "applies only to a command; a url is posted JSON")
	}
}

func (a *Agent) resolveService() (*deployed.Service, error) {
	secrets, command := a.host.resolver(a.credentials), a.definition.Command
	service := &deployed.Service{
		Client: a.host.client, URL: secrets.text(command.URL), Headers: secrets.table(command.Headers),
		Redact: a.host.Redact,
	}
	return service, secrets.err
}

// askService has a deployed agent answer the newest turn, and waits out its outages.
// Each attempt is a whole [commandTurn], so that one that fails leaves nothing open.
func (r *run) askService(ctx context.Context) error {
	service, err := r.resolveService()
	if err != nil {
		return err
	}
	// A timeout is taken back if the service turns out to have been away.
	elapsed, warnings := r.in.Elapsed, slices.Clone(r.in.Warnings)
	withdrawTimeout := func() {
		if r.in.Stop == StopTimeout {
			r.stop("", "")
			r.in.Elapsed = elapsed
			r.in.Warnings = slices.Clone(warnings)
		}
	}
	work := r.work("the agent's service")
	work.Subject = r.state.newest().Text
	work.Timeout = r.timeLeft(elapsed)
	work.Probe = func(within time.Duration, _ bool) blame.Attempt {
		return sent(func() (*blame.Failure, error) { return service.Probe(ctx, within) })
	}
	var failedAt time.Time
	var ended error // by something that no other attempt would change
	work.Try = sent(func() (failure *blame.Failure, err error) {
		withdrawTimeout()
		if !failedAt.IsZero() {
			r.serviceWait += time.Since(failedAt)
		}
		failure, ended = r.tryService(ctx)
		failedAt = time.Now()
		return failure, ended
	})
	err = r.host.watchOf(fmt.Sprintf("agent %q", r.definition.Command.URL)).Do(ctx, work)
	if err == nil {
		return nil
	}
	withdrawTimeout()
	switch {
	case ended != nil:
		return ended
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, blame.ErrPaused):
		return ErrPaused
	}
	return r.host.secrets.Error(fmt.Errorf("the agent's service failed: %w", err))
}

func (r *run) tryService(ctx context.Context) (*blame.Failure, error) {
	// The service may remember a message whose answer was lost, and must not hear it twice in one conversation.
	if r.state.Posted && r.state.Asked > 1 {
		return nil, fmt.Errorf("%w: the agent's service was cut off in the middle of the conversation", ErrCannotResume)
	}
	if err := r.checkUnbegun(); err != nil {
		return nil, err
	}
	if r.state.Posted {
		r.state.Conversation = ""
		r.state.Posted = false
	}
	err := r.runCommand(ctx)
	if failed, ok := errors.AsType[*deployed.Error](err); ok {
		return &failed.Failure, nil
	}
	if err == nil && r.in.Stop == StopTimeout {
		return &blame.Failure{Fault: blame.Silent, Err: errors.New("it did not answer in time"), Billed: true}, nil
	}
	return nil, err
}

// post is [commandTurn.call] for a deployed agent.
func (t *commandTurn) post(ctx context.Context, body []byte) ([]byte, error) {
	service, err := t.resolveService()
	if err == nil {
		err = t.markPosted()
	}
	if err != nil {
		return nil, err
	}
	wire := t.host.wire("agent")
	if wire != nil {
		wire("send", body)
	}
	reply, err := service.Post(ctx, body)
	if wire != nil && reply != nil {
		wire("receive", reply)
	}
	if neverBegan(err) {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.state.Posted = false
	}
	return reply, err
}

func (t *commandTurn) markPosted() error {
	defer t.stopwatch.Hold()()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.state.Posted = true
	if t.state.Asked == 1 {
		return nil // if this is lost, so is the conversation's id
	}
	return t.checkpoint()
}

// neverBegan reports whether a deployed agent's service turned a request away, or was not reached.
func neverBegan(err error) bool {
	failed, ok := errors.AsType[*deployed.Error](err)
	return ok && !failed.Billed
}
