package provider

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"
)

const (
	maxAttempts  = 4  // that fail for any reason but a rate limit
	maxThrottles = 40 // refusals of one request by a rate limit
	firstBackoff = 400 * time.Millisecond
	maxBackoff   = 8 * time.Second
	maxAskedWait = 5 * time.Minute // a longer Retry-After is a quota, not a rate
)

// retries counts the failed attempts of one exchange.
type retries struct{ failures, throttles int }

// next records a failed attempt, and says whether to make another and when.
func (r *retries) next(o outcome) (delay time.Duration, again bool) {
	count, limit := &r.failures, maxAttempts
	if o.fault == Throttled {
		count, limit = &r.throttles, maxThrottles
	}
	if errors.Is(o.err, errStalled) {
		limit = 2
	}
	*count++
	again = o.fault == Transient || o.fault == Throttled || o.fault == Unreachable
	switch o.header.Get("X-Should-Retry") {
	case "true":
		again = true
	case "false":
		again = false
	}
	if !again || *count >= limit || o.asked > maxAskedWait {
		return 0, false
	}
	// Jitter parts the callers that were refused together.
	if o.asked > 0 {
		return o.asked + rand.N(min(o.asked, time.Second)/10+1), true
	}
	first, growth := firstBackoff, 2.0
	if o.fault == Throttled {
		// The pace does most of the slowing, and one unlucky request must not hold up the end of a run.
		first, growth = firstBackoff/2, 1.35
	}
	delay = min(time.Duration(float64(first)*math.Pow(growth, float64(*count-1))), maxBackoff)
	return delay - rand.N(delay/4), true
}

func (r *retries) made() int { return r.failures + r.throttles }

func (r *retries) describe(err error) error {
	if r.made() < 2 {
		return err
	}
	return fmt.Errorf("after %d attempts: %w", r.made(), err)
}

// retryAfter is the wait that a response's headers ask for, or 0.
func retryAfter(header http.Header) time.Duration {
	if d, ok := parseWait(header.Get("Retry-After-Ms"), time.Millisecond); ok {
		return d
	}
	value := header.Get("Retry-After")
	if d, ok := parseWait(value, time.Second); ok {
		return d
	}
	date, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	// The server's own clock, where it tells it, cancels any skew.
	if now, err := http.ParseTime(header.Get("Date")); err == nil {
		return max(date.Sub(now), 0)
	}
	return max(time.Until(date), 0)
}

func parseWait(value string, unit time.Duration) (time.Duration, bool) {
	n, err := strconv.ParseFloat(value, 64)
	if err != nil || !(n >= 0) {
		return 0, false
	}
	return time.Duration(min(n, 1e9) * float64(unit)), true
}
