package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/sweep/sweep/loop/internal/blame"
)

// EndpointOptions say how to reach a model and how hard it may be driven. A limit of 0 is none.
type EndpointOptions struct {
	Client   *http.Client      // nil for a new one from [NewClient]
	Auth     Authenticator     // nil for no credentials
	Headers  map[string]string // these replace the codec's own
	Platform Platform          // nil for the address that the codec gives

	Concurrency       int
	RequestsPerMinute int
	TokensPerMinute   int
	// Admit, if set, stands for limits that are kept elsewhere, as by another endpoint's [Endpoint.Admit].
	Admit func(ctx context.Context, size int) (release func(*Usage), err error)

	// Watch, if set, is shared with other endpoints of the same model.
	Watch *blame.Watch

	// Wire, if set, sees each body, less the key; direction is "send" or "receive".
	Wire func(direction string, message []byte)
}

// An Endpoint sends requests to one model, for all who use it. It is safe for concurrent use.
type Endpoint struct {
	options EndpointOptions
	slots   chan struct{} // nil without a concurrency limit
	limiter *limiter

	quickest atomic.Pointer[Answered]
}

// NewEndpoint returns an endpoint. It makes no connection.
func NewEndpoint(options EndpointOptions) *Endpoint {
	if options.Client == nil {
		options.Client = NewClient()
	}
	if options.Auth == nil {
		options.Auth = Key{}
	}
	if options.Watch == nil {
		options.Watch = blame.NewWatch(false)
	}
	e := &Endpoint{options: options, limiter: newLimiter(options)}
	if options.Concurrency > 0 {
		e.slots = make(chan struct{}, options.Concurrency)
	}
	return e
}

// Heard reports whether the model has answered anything.
func (e *Endpoint) Heard() bool { return e.options.Watch.Heard() }

// Send makes attempts until one gives a reply or no more can help. Once no
// request can pass, it fails at once with [blame.ErrGone] and the cause.
func (e *Endpoint) Send(ctx context.Context, x Exchange) (Reply, error) {
	w := waiter{ctx: ctx, pause: x.Pause, since: time.Now()}
	var last outcome
	err := e.options.Watch.Do(ctx, blame.Work{
		Subject: questionOf(x.Conversation), Timeout: x.Timeout, Wait: x.Wait, Pause: x.Pause, OnWait: x.OnWait,
		Flex: x.Flex,
		Try: func(send func() bool) (*blame.Failure, error) {
			o, err := e.attempt(&w, &x, send)
			if err != nil {
				return nil, err
			}
			last = o
			return o.failure(), nil
		},
		Probe: func(within time.Duration, proven bool) blame.Attempt { return e.probe(ctx, &x, within, proven) },
	})
	if err == nil && last.err == nil && !x.Relayed {
		e.noteAnswered(&x, last.duration)
	}
	return last.reply, cmp.Or(err, last.err)
}

func (e *Endpoint) noteAnswered(x *Exchange, took time.Duration) {
	if best := e.quickest.Load(); best == nil || took < best.Duration {
		e.quickest.Store(&Answered{
			Codec: x.Codec, Conversation: slices.Clone(x.Conversation), Body: x.Body, Duration: took,
			MaxCostUSD: x.MaxCostUSD,
		})
	}
}

func (e *Endpoint) probe(ctx context.Context, of *Exchange, within time.Duration, proven bool) blame.Attempt {
	return func(send func() bool) (*blame.Failure, error) {
		var answered *Answered
		if proven {
			answered = e.quickest.Load()
		}
		x := of.Probe(answered)
		x.Timeout = within
		o, err := e.attempt(&waiter{ctx: ctx, pause: of.Pause, since: time.Now()}, &x, send)
		if errors.Is(o.err, ErrTimeout) {
			o.err = errSilent
		}
		return o.failure(), err
	}
}

// attempt waits for its turn and sends the request once. An error ends the exchange, and says nothing of the model.
func (e *Endpoint) attempt(w *waiter, x *Exchange, send func() bool) (outcome, error) {
	if e.slots != nil {
		if err := w.acquire(e.slots); err != nil {
			return outcome{}, err
		}
		defer func() { <-e.slots }()
	}
	tokens, err := e.limiter.admit(w, x.textSize())
	release := func(*Usage) {}
	if err == nil && e.options.Admit != nil {
		release, err = w.admitted(e.options.Admit, x.textSize())
	}
	waited := time.Since(w.since)
	if err == nil {
		err = x.clear(w.ctx, send)
	}
	if err != nil {
		e.limiter.settle(tokens, outcome{unbilled: true})
		release(&Usage{})
		return outcome{}, err
	}
	started := time.Now()
	o := e.roundTrip(w.ctx, x)
	e.limiter.settle(tokens, o)
	release(o.used())
	if x.After != nil {
		x.After(Attempt{
			Started: started, Duration: o.duration, Wait: waited, Usage: o.reply.Usage, Err: o.err, Unbilled: o.unbilled,
		})
	}
	w.since = time.Now()
	if o.err != nil {
		return o, w.ctx.Err()
	}
	return o, nil
}

// clear asks last of all whether to send, since the model may have gone away during the wait for money.
func (x *Exchange) clear(ctx context.Context, send func() bool) error {
	err := ctx.Err()
	if err == nil && x.Before != nil {
		err = x.Before(ctx)
	}
	if err != nil || send() {
		return err
	}
	if x.After != nil {
		x.After(Attempt{Unbilled: true, Unsent: true})
	}
	return blame.ErrHeld
}

const (
	countTimeout  = 30 * time.Second
	countAttempts = 4
)

// Count asks the provider how many input tokens a conversation makes. Providers
// limit counting apart, so it neither waits for the model's limits nor stops the model.
func (e *Endpoint) Count(ctx context.Context, codec Codec, conversation []Message) (int, error) {
	counter, ok := codec.(Counter)
	if !ok {
		return 0, ErrNoCounter
	}
	w := waiter{ctx: ctx}
	for made := 1; ; made++ {
		var count int
		o := e.call(ctx, &Exchange{Timeout: countTimeout},
			func(ctx context.Context) (*http.Request, error) {
				return counter.CountRequest(ctx, conversation)
			},
			func(response *http.Response) (_ Reply, err error) {
				count, err = counter.DecodeCount(response)
				return Reply{}, err
			})
		switch {
		case o.err == nil:
			return count, nil
		case errors.Is(o.err, ErrNoCounter):
			return 0, o.err
		case o.status == http.StatusNotFound || o.status == http.StatusMethodNotAllowed ||
			o.status == http.StatusNotImplemented:
			return 0, fmt.Errorf("%w: %w", ErrNoCounter, o.err)
		}
		delay := blame.Backoff(o.failure(), made)
		passing := o.fault == blame.Transient || o.fault == blame.Throttled || o.fault == blame.Unreachable
		if !passing || made == countAttempts || delay > countTimeout {
			return 0, cmp.Or(ctx.Err(), o.err)
		}
		if err := w.sleep(delay); err != nil {
			return 0, err
		}
	}
}

func questionOf(conversation []Message) string {
	if len(conversation) == 0 {
		return ""
	}
	question := conversation[0].Text
	for i := range conversation {
		for _, attached := range conversation[i].Attachments {
			question += attached.SHA256
		}
	}
	return question
}

// A waiter does the waiting of one exchange for its model's limits.
type waiter struct {
	ctx   context.Context
	pause <-chan struct{}
	since time.Time // the start, or the end of the last attempt
}

func (w *waiter) sleep(d time.Duration) error {
	if d <= 0 {
		return nil
	}
	timer := time.NewTimer(d)
	defer timer.Stop()
	return w.block(timer.C, nil)
}

func (w *waiter) acquire(slots chan<- struct{}) error {
	select {
	case slots <- struct{}{}:
		return nil
	default:
		return w.block(nil, slots)
	}
}

func (w *waiter) block(timer <-chan time.Time, slots chan<- struct{}) error {
	select {
	case <-timer:
	case slots <- struct{}{}:
	case <-w.ctx.Done():
		return w.ctx.Err()
	case <-w.pause:
		return blame.ErrPaused
	}
	return nil
}
