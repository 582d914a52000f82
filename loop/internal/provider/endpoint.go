package provider

import (
	"context"
	"fmt"
	"net/http"
	"time"
)

// EndpointOptions say how to reach a model and how hard it may be driven. A limit of 0 is none.
type EndpointOptions struct {
	Client  *http.Client // nil for a new one from [NewClient]
	APIKey  string
	Headers map[string]string // these replace the codec's own

	Concurrency       int
	RequestsPerMinute int
	TokensPerMinute   int
	// Admit, if set, stands for limits that are kept elsewhere, as by another endpoint's [Endpoint.Admit].
	Admit func(ctx context.Context, size int) (release func(*Usage), err error)

	// Wire, if set, sees each body, less the key; direction is "send" or "receive".
	Wire func(direction string, message []byte)
}

// An Endpoint sends requests to one model, for all who use it. It is safe for concurrent use.
type Endpoint struct {
	options EndpointOptions
	secrets []string
	slots   chan struct{} // nil without a concurrency limit
	limiter *limiter
	health  *health
}

// NewEndpoint returns an endpoint. It makes no connection.
func NewEndpoint(options EndpointOptions) *Endpoint {
	if options.Client == nil {
		options.Client = NewClient()
	}
	e := &Endpoint{options: options, secrets: secretsOf(options), limiter: newLimiter(options), health: newHealth()}
	if options.Concurrency > 0 {
		e.slots = make(chan struct{}, options.Concurrency)
	}
	return e
}

// Send makes attempts until one gives a reply or no more can help. Once no
// request can pass, it fails at once with [ErrStopped] and the cause.
func (e *Endpoint) Send(ctx context.Context, x Exchange) (Reply, error) {
	w := waiter{ctx: ctx, pause: x.Pause, health: e.health}
	question := questionOf(x.Conversation)
	if err := w.sleep(e.health.delay(question)); err != nil {
		return Reply{}, err
	}
	var tries retries
	for {
		o, err := e.attempt(&w, &x)
		switch {
		case err != nil:
			return Reply{}, err
		case o.err == nil:
			return o.reply, nil
		case o.abandoned:
			return o.reply, o.err
		}
		delay, again := tries.next(o)
		if !again || o.fault != Throttled && e.health.inOutage() {
			return o.reply, e.health.failed(question, o.fault, tries.describe(o.err))
		}
		if err := w.sleep(delay); err != nil {
			return Reply{}, err
		}
	}
}

// attempt waits for its turn and sends the request once. An error means that nothing was sent.
func (e *Endpoint) attempt(w *waiter, x *Exchange) (outcome, error) {
	if e.slots != nil {
		if err := w.acquire(e.slots); err != nil {
			return outcome{}, err
		}
		defer func() { <-e.slots }()
	}
	tokens, err := e.limiter.admit(w, len(x.Body))
	release := func(*Usage) {}
	if err == nil && e.options.Admit != nil {
		release, err = w.admitted(e.options.Admit, len(x.Body))
	}
	if err == nil {
		err = w.ended()
	}
	if err == nil && x.Before != nil {
		err = x.Before(w.ctx)
	}
	if err != nil {
		e.limiter.settle(tokens, outcome{unbilled: true})
		release(&Usage{})
		return outcome{}, err
	}
	e.health.begin()
	started := time.Now()
	o := e.roundTrip(w.ctx, x)
	duration := time.Since(started)
	e.limiter.settle(tokens, o)
	release(o.used())
	e.health.end(o)
	if x.After != nil {
		x.After(Attempt{Started: started, Duration: duration, Wait: w.waited, Usage: o.reply.Usage, Err: o.err, Unbilled: o.unbilled})
	}
	w.waited = 0
	return o, nil
}

const countTimeout = 30 * time.Second

// Count asks the provider how many input tokens a conversation makes. Providers
// limit counting apart, so it neither waits for the model's limits nor stops the model.
func (e *Endpoint) Count(ctx context.Context, codec Codec, conversation []Message) (int, error) {
	counter, ok := codec.(Counter)
	if !ok {
		return 0, ErrNoCounter
	}
	w := waiter{ctx: ctx, health: e.health}
	var tries retries
	for {
		if err := w.ended(); err != nil {
			return 0, err
		}
		var count int
		o := e.call(ctx, countTimeout,
			func(ctx context.Context) (*http.Request, error) {
				return counter.CountRequest(ctx, conversation, e.options.APIKey)
			},
			func(response *http.Response) (_ Reply, err error) {
				count, err = counter.DecodeCount(response)
				return Reply{}, err
			})
		switch {
		case o.err == nil:
			return count, nil
		case o.status == http.StatusNotFound || o.status == http.StatusMethodNotAllowed || o.status == http.StatusNotImplemented:
			return 0, fmt.Errorf("%w: %w", ErrNoCounter, o.err)
		}
		delay, again := tries.next(o)
		if o.abandoned || !again || tries.made() >= maxAttempts || delay > countTimeout {
			return 0, tries.describe(o.err)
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
	return conversation[0].Text
}

// A waiter does the waiting of one exchange, and adds it up.
type waiter struct {
	ctx    context.Context
	pause  <-chan struct{}
	health *health
	waited time.Duration
}

func (w *waiter) ended() error {
	if err := w.ctx.Err(); err != nil {
		return err
	}
	return w.health.err()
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
	started := time.Now()
	select {
	case <-timer:
	case slots <- struct{}{}:
	case <-w.ctx.Done():
		return w.ctx.Err()
	case <-w.pause:
		return ErrPaused
	case <-w.health.stopped:
		return w.health.err()
	}
	w.waited += time.Since(started)
	return nil
}
