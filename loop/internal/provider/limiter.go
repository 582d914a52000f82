package provider

import (
	"sync"
	"time"
)

const (
	bytesPerToken = 4
	// timerSlack is made up for after a late timer, which would otherwise lower every rate.
	timerSlack = 5 * time.Millisecond
	// recheck bounds one sleep, since refunds and a rising pace bring a turn forward.
	recheck = 250 * time.Millisecond
)

// A limiter spaces requests evenly, by the configured limits and by the pace
// that the server's refusals teach. Callers pass in order of arrival.
type limiter struct {
	perRequest time.Duration
	perToken   float64 // nanoseconds
	turnstile  chan struct{}

	mu         sync.Mutex
	queued     int
	last       time.Time // when the last request was due
	tokensPaid time.Time // when the tokens used so far are paid off
	output     int       // tokens in recent replies
	pace       pace
}

func newLimiter(options EndpointOptions) *limiter {
	l := &limiter{turnstile: make(chan struct{}, 1)}
	if options.RequestsPerMinute > 0 {
		l.perRequest = time.Minute / time.Duration(options.RequestsPerMinute)
	}
	if options.TokensPerMinute > 0 {
		l.perToken = float64(time.Minute) / float64(options.TokensPerMinute)
	}
	return l
}

// admit waits until a request of the given size may go, and returns the tokens charged for it.
func (l *limiter) admit(w *waiter, size int) (int, error) {
	l.mu.Lock()
	if l.queued == 0 {
		if tokens, wait := l.take(size); wait <= 0 {
			l.mu.Unlock()
			return tokens, nil
		}
	}
	l.queued++
	l.mu.Unlock()
	defer func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.queued--
	}()

	if err := w.acquire(l.turnstile); err != nil {
		return 0, err
	}
	defer func() { <-l.turnstile }()
	for {
		l.mu.Lock()
		tokens, wait := l.take(size)
		l.mu.Unlock()
		if wait <= 0 {
			return tokens, nil
		}
		if err := w.sleep(min(wait, recheck)); err != nil {
			return 0, err
		}
	}
}

// take charges for a request if it may go now, and otherwise says how long to wait.
func (l *limiter) take(size int) (tokens int, wait time.Duration) {
	now := time.Now()
	l.pace.review(now, l.last)
	due := later(l.last.Add(max(l.perRequest, l.pace.interval())), l.tokensPaid)
	if due.After(now) {
		return 0, due.Sub(now)
	}
	l.last = later(due, now.Add(-timerSlack))
	l.pace.sent++
	tokens = size/bytesPerToken + l.output
	l.tokensPaid = l.last.Add(l.cost(tokens))
	return tokens, 0
}

// settle replaces the tokens charged with those used, and notes a refusal.
func (l *limiter) settle(charged int, o outcome) {
	l.mu.Lock()
	defer l.mu.Unlock()
	used := charged
	if usage := o.reply.Usage; usage != nil {
		used = usage.Input + usage.Output
		l.output = (l.output + usage.Output) / 2
	} else if o.unbilled {
		used = 0
	}
	l.tokensPaid = l.tokensPaid.Add(l.cost(used - charged))
	if o.throttled() {
		l.pace.refused++
	}
}

func (l *limiter) cost(tokens int) time.Duration {
	return time.Duration(min(float64(tokens)*l.perToken, float64(time.Hour)))
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
