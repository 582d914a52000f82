package loop

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/sweep/sweep/loop/internal/blame"
	"github.com/sweep/sweep/loop/internal/provider"
)

// A roundTrip is one request to the model, with all the attempts that it takes.
type roundTrip struct {
	*run
	size     request
	worstUSD float64

	settle  func(float64)
	unsaved bool  // a failed attempt may have been billed
	refused error // by the caller's Reserve or Checkpoint
	last    provider.Attempt
}

// send makes a request. If there is a reply, its time and usage are charged to
// the instance, and the caller records its step. If the
// instance ran out of time instead, Stop is set.
func (r *run) send(ctx context.Context, c *requestKind, conversation []provider.Message, last request) (provider.Reply, *roundTrip, error) {
	if err := r.interrupted(ctx); err != nil {
		return provider.Reply{}, nil, err
	}
	body := c.codec.Encode(conversation)
	t := &roundTrip{run: r, size: sizeOf(body, conversation)}
	t.worstUSD = r.worstCost(r.definition.Price(), c.inputBound(t.size, last), c.maxOutput)
	exchange := t.exchange(c.codec, conversation, body)
	exchange.Timeout = r.timeLeft(r.in.Elapsed)
	exchange.Flex = r.definition.requestedTier() == provider.Flex
	var reply provider.Reply
	var err error
	if c.simulated != nil {
		reply, err = c.simulated.Send(ctx, exchange, r.in.Goal.Draw)
	} else {
		reply, err = r.endpoint.Send(ctx, exchange)
	}
	if err != nil {
		return reply, t, t.fail(ctx, err)
	}
	t.charge(&reply)
	r.redactReply(&reply)
	return reply, t, nil
}

func (t *roundTrip) exchange(codec provider.Codec, conversation []provider.Message, body []byte) provider.Exchange {
	return provider.Exchange{
		Codec: codec, Conversation: conversation, Body: body,
		Pause: t.options.Pause, Before: t.before, After: t.after,
		MaxCostUSD: t.worstUSD, Wait: t.options.Wait, OnWait: t.onWait(t.definition.Model.peer()), Probe: t.probe,
	}
}

func (t *roundTrip) before(ctx context.Context) error {
	if t.unsaved {
		if t.unsaved, t.refused = false, t.checkpoint(); t.refused != nil {
			return t.refused
		}
	}
	if t.settle, t.refused = t.reserve(ctx, t.worstUSD); t.refused != nil {
		return t.refused
	}
	// The wait for money may have outlasted the wish to spend it.
	if t.refused = t.interrupted(ctx); t.refused != nil {
		t.settle(0)
	}
	return t.refused
}

func (t *roundTrip) after(attempt provider.Attempt) {
	if step := t.settleAttempt(attempt); attempt.Err != nil {
		step.Text = t.host.Redact(attempt.Err.Error())
		t.record(step)
		t.unsaved = !attempt.Unbilled
	}
}

// settleAttempt tells the caller what an attempt cost, and returns it as a failed step.
func (t *roundTrip) settleAttempt(attempt provider.Attempt) Step {
	t.last = attempt
	t.noteTier(attempt.Usage)
	step := t.step(StepFailed)
	switch {
	case step.CostUSD != nil:
		t.settle(*step.CostUSD)
	case math.IsInf(t.worstUSD, 1):
		t.settle(0)
	default:
		t.settle(t.worstUSD)
	}
	return step
}

// step describes the latest attempt.
func (t *roundTrip) step(kind StepKind) Step {
	attempt, price := &t.last, t.definition.Price()
	step := Step{
		Kind: kind, Usage: optionalUsage(attempt.Usage),
		Started: attempt.Started, Duration: attempt.Duration, Wait: attempt.Wait, ByUser: t.playsUser,
	}
	step.CostUSD = costOf(price, step.Usage)
	if step.CostUSD == nil && (attempt.Unbilled || price.free()) {
		step.CostUSD = new(0.0)
	}
	return step
}

func (p *Price) free() bool { return p != nil && worstCost(p, math.MaxInt32, 1) == 0 }

func (t *roundTrip) fail(ctx context.Context, err error) error {
	switch {
	case t.refused != nil:
		return t.refused
	case errors.Is(err, blame.ErrGone):
		err = stoppedError{fmt.Errorf("the model is %w", err)}
	case errors.Is(err, provider.ErrTimeout):
		t.in.Elapsed = max(t.in.Elapsed+t.last.Duration, time.Duration(t.definition.Timeout))
		t.stopAtLimit()
		if !t.last.Unbilled {
			t.warn("a request was cut off by the timeout; whatever it was billed is not in the cost")
		}
		if t.endpoint != nil && !t.endpoint.Heard() {
			t.warn("the model had answered nothing at all, not even a probe, when it timed out; " +
				"it may have been away rather than slow")
		}
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, blame.ErrPaused):
		return ErrPaused
	}
	return t.host.secrets.Error(err)
}

// A stoppedError is [ErrModelStopped] in the endpoint's words, which give the cause.
type stoppedError struct{ error }

func (e stoppedError) Unwrap() []error { return []error{ErrModelStopped, e.error} }

// charge holds a reply against the instance's limits.
func (t *roundTrip) charge(reply *provider.Reply) {
	if t.playsUser {
		return
	}
	t.in.Elapsed += t.last.Duration
	var usage Usage
	switch {
	case reply.Usage != nil:
		usage = usageOf(*reply.Usage)
		t.size.Input, t.size.Output = usage.Input, usage.Output
	case t.last.Unbilled:
	default:
		written := len(reply.Message.Text) + len(reply.Reasoning)
		for _, call := range reply.Message.Calls {
			written += len(call.Name) + len(call.Arguments)
		}
		usage = Usage{Input: t.size.guess(), Output: written / bytesPerToken}
		if t.definition.MaxTotalTokens > 0 || t.definition.MaxCost > 0 {
			t.warn("a reply reported no usage, so max_total_tokens and max_cost were held against an estimate")
		}
	}
	t.chargeUsage(usage)
}

func (r *run) chargeUsage(usage Usage) {
	r.state.Tokens += usage.Input + usage.Output
	if price := r.definition.Price(); price != nil {
		r.state.CostUSD += price.Cost(usage).Total()
	}
}

func (r *run) redactReply(reply *provider.Reply) {
	secrets, message := &r.host.secrets, &reply.Message
	reply.Reasoning = secrets.Text(reply.Reasoning)
	reply.Oddity = secrets.Text(reply.Oddity)
	if secrets.Text(message.Text) != message.Text {
		r.warn(redactedWarning)
	}
	message.Text, message.Raw = secrets.Text(message.Text), secrets.JSON(message.Raw, nil)
	for i := range message.Calls {
		call := &message.Calls[i]
		call.Name, call.Malformed = secrets.Text(call.Name), secrets.Text(call.Malformed)
		call.Arguments = secrets.JSON(call.Arguments, []byte("{}"))
	}
}
