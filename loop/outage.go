package loop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/sweep/sweep/loop/internal/blame"
	"github.com/sweep/sweep/loop/internal/provider"
)

// probeTokens is the lowest cap on output that every provider takes.
const probeTokens = 16

var probeConversation = []provider.Message{{Role: provider.User, Text: "Reply with OK."}}

func (m *Model) peer() string  { return fmt.Sprintf("model %q", cmp.Or(m.Name, m.ID)) }
func (s *Server) peer() string { return fmt.Sprintf("server %q", s.Name) }

// address is the same for models that go away together.
func (m *Model) address() string {
	place := []string{m.Provider, m.ID, m.BaseURL, m.APIVersion, m.Platform, m.Region, m.Project}
	return fmt.Sprintf("%q %q %q %q", place, m.APIKey, m.APIKeyCommand, m.Headers)
}

// watch returns what follows a model's outages.
func (h *Host) watch(m Model) *blame.Watch { return h.watchOf(m.address()) }

func (h *Host) watchOf(key string) *blame.Watch {
	if h.options.Parent != nil {
		return h.options.Parent.watchOf(key)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.watches[key] == nil {
		h.watches[key] = blame.NewWatch(false)
	}
	return h.watches[key]
}

// work has the parts of a piece of work that the run's options give.
func (r *run) work(peer string) blame.Work {
	return blame.Work{Wait: r.options.Wait, Pause: r.options.Pause, OnWait: r.onWait(peer)}
}

func (r *run) onWait(peer string) func(error) {
	return func(cause error) {
		if failed, ok := errors.AsType[*url.Error](cause); ok {
			cause = fmt.Errorf("the connection failed: %w", failed.Err) // the peer's name stands for its address
		}
		if cause != nil {
			cause = r.host.secrets.Error(cause)
		}
		if r.options.OnWait != nil {
			r.options.OnWait(peer, cause)
		}
	}
}

// sent makes an attempt of something that waits for nothing before it is sent.
func sent(attempt func() (*blame.Failure, error)) blame.Attempt {
	return func(send func() bool) (*blame.Failure, error) {
		if !send() {
			return nil, blame.ErrHeld
		}
		return attempt()
	}
}

// newProbe keeps the agent's extra body if it can, since that may choose a route or turn streaming on.
func (a *Agent) newProbe(baseURL string) requestKind {
	d := &a.definition
	settings := provider.Settings{
		Model: d.Model.ID, BaseURL: baseURL, APIVersion: d.Model.APIVersion, MaxOutputTokens: probeTokens,
	}
	whole := settings
	whole.ExtraBody = withoutFields(withoutToolFields(d.ExtraBody), "thinking") // its budget would pass the cap
	for _, s := range []provider.Settings{whole, settings} {
		if probe, err := newRequestKind(d.Model, s); err == nil {
			return probe
		}
	}
	return a.model
}

// probe is [provider.Exchange.Probe]. The caller pays for it, but it is no part of the instance.
func (t *roundTrip) probe(answered *provider.Answered) provider.Exchange {
	if answered == nil {
		kind := t.Agent.probe()
		body := kind.codec.Encode(probeConversation)
		input := kind.inputBound(sizeOf(body, probeConversation), request{})
		answered = &provider.Answered{
			Codec: kind.codec, Conversation: probeConversation, Body: body,
			MaxCostUSD: t.worstCost(t.definition.Price(), input, kind.maxOutput),
		}
	}
	trip := &roundTrip{run: t.run, worstUSD: answered.MaxCostUSD}
	return provider.Exchange{
		Codec: answered.Codec, Conversation: answered.Conversation, Body: answered.Body,
		Before: func(ctx context.Context) error {
			t.refused = trip.before(ctx)
			return t.refused
		},
		After: func(attempt provider.Attempt) {
			step := trip.settleAttempt(attempt)
			step.Text = "a probe of the model"
			if !attempt.Unsent && t.options.OnStep != nil {
				t.options.OnStep(step)
			}
		},
	}
}

// connectAlone starts an isolated server. It has started once for the host, so a failure is waited out.
func (r *run) connectAlone(ctx context.Context, place int) (*connection, error) {
	server := r.definition.Servers[place]
	var connected *connection
	work := r.work(server.peer())
	work.Try = sent(func() (*blame.Failure, error) {
		var err error
		connected, err = r.host.connect(ctx, server, r.credentials, r.in.Goal.Files)
		_, away := errors.AsType[*ServerError](err)
		if _, lapsed := errors.AsType[*LoginError](err); away || lapsed {
			return &blame.Failure{Fault: blame.Unreachable, Err: err}, nil
		}
		return nil, err
	})
	work.Probe = func(time.Duration, bool) blame.Attempt {
		return func(send func() bool) (*blame.Failure, error) {
			failure, err := work.Try(send)
			_ = r.host.release(connected)
			connected = nil
			return failure, err
		}
	}
	err := r.servers[place].watch.Do(ctx, work)
	if errors.Is(err, blame.ErrPaused) {
		err = ErrPaused
	}
	return connected, err
}
