package loop

import (
	"context"
	"errors"
	"math"
	"time"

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
func (r *run) send(ctx context.Context, c *channel, conversation []provider.Message, last request) (provider.Reply, *roundTrip, error) {
	if err := r.interrupted(ctx); err != nil {
		return provider.Reply{}, nil, err
	}
	body := c.codec.Encode(conversation)
	t := &roundTrip{run: r, size: sizeOf(body, conversation)}
	t.worstUSD = worstCost(r.definition.Model.Price, c.inputBound(t.size, last), c.maxOutput)
	exchange := provider.Exchange{
		Codec: c.codec, Conversation: conversation, Body: body,
		Timeout: r.timeLeft(r.in.Elapsed), Pause: r.options.Pause, Before: t.before, After: t.after,
	}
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
	t.last = attempt
	step := t.step(StepFailed)
	switch {
	case step.CostUSD != nil:
		t.settle(*step.CostUSD)
	case math.IsInf(t.worstUSD, 1):
		t.settle(0)
	default:
		t.settle(t.worstUSD)
	}
	if attempt.Err != nil {
		step.Text = t.host.Redact(attempt.Err.Error())
		t.record(step)
		t.unsaved = !attempt.Unbilled
	}
}

// step describes the latest attempt.
func (t *roundTrip) step(kind StepKind) Step {
	attempt, price := &t.last, t.definition.Model.Price
	step := Step{Kind: kind, Usage: (*Usage)(attempt.Usage), Started: attempt.Started, Duration: attempt.Duration, Wait: attempt.Wait}
	if step.Usage != nil && price != nil {
		step.CostUSD = new(price.Cost(*step.Usage).Total())
	} else if attempt.Unbilled || price.free() {
		step.CostUSD = new(0.0)
	}
	return step
}

func (p *Price) free() bool { return p != nil && worstCost(p, math.MaxInt32, 1) == 0 }

func (t *roundTrip) fail(ctx context.Context, err error) error {
	switch {
	case t.refused != nil:
		return t.refused
	case errors.Is(err, provider.ErrTimeout):
		t.in.Elapsed = max(t.in.Elapsed+t.last.Duration, time.Duration(t.definition.Timeout))
		t.stopAtLimit()
		if !t.last.Unbilled {
			t.warn("a request was cut off by the timeout; whatever it was billed is not in the cost")
		}
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, provider.ErrPaused):
		return ErrPaused
	case errors.Is(err, provider.ErrStopped):
		err = stoppedError{err}
	}
	return t.host.secrets.Error(err)
}

// A stoppedError is [ErrModelStopped] in the endpoint's words, which give the cause.
type stoppedError struct{ error }

func (e stoppedError) Unwrap() []error { return []error{ErrModelStopped, e.error} }

// charge holds a reply against the instance's limits.
func (t *roundTrip) charge(reply *provider.Reply) {
	t.in.Elapsed += t.last.Duration
	var usage Usage
	switch {
	case reply.Usage != nil:
		usage = Usage(*reply.Usage)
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
	t.state.Tokens += usage.Input + usage.Output
	if price := t.definition.Model.Price; price != nil {
		t.state.CostUSD += price.Cost(usage).Total()
	}
}

func (r *run) redactReply(reply *provider.Reply) {
	secrets, message := &r.host.secrets, &reply.Message
	reply.Reasoning = secrets.Text(reply.Reasoning)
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
