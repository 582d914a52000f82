package provider

import (
	"fmt"
	"hash/maphash"
	"sync"
	"time"
)

const (
	// Exchanges that must fail, with no reply between them, to stop the model.
	fatalStreak     = 3
	forbiddenStreak = 20 // once the model has replied: a filter may be refusing some questions

	// Failures for this long are an outage. Retries then cease, and questions
	// not yet tried are let through one by one, since the fault may lie with
	// the questions. So many failing in a row means that it does not.
	outageAfter     = 10 * time.Second
	outageStreak    = 8
	outageInterval  = 200 * time.Millisecond
	outageQuestions = 150

	// Rate limits are counted by the minute, so one that lets nothing through for longer is not a rate.
	throttledFor    = 100 * time.Second
	throttledStreak = 5
)

// health decides when a model is beyond help.
type health struct {
	stopped chan struct{}
	cause   error // set before stopped is closed
	seed    maphash.Seed

	mu       sync.Mutex
	inFlight int
	replied  bool
	streak   streak
}

// A streak is what has gone wrong since the last reply.
type streak struct {
	fatal, forbidden int

	failures     int
	failingSince time.Time
	questions    map[uint64]bool
	probes       map[uint64]time.Time // when each untried question may go
	nextProbe    time.Time

	throttles      int
	throttledSince time.Time
}

func newHealth() *health { return &health{stopped: make(chan struct{}), seed: maphash.MakeSeed()} }

func (h *health) err() error {
	select {
	case <-h.stopped:
		return h.cause
	default:
		return nil
	}
}

func (h *health) stop(cause error) {
	if h.cause == nil {
		h.cause = fmt.Errorf("%w: %w", ErrStopped, cause)
		close(h.stopped)
	}
}

func (h *health) begin() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.inFlight++
}

// end records an attempt.
func (h *health) end(o outcome) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.inFlight--
	s := &h.streak
	switch {
	case o.err == nil:
		h.replied, h.streak = true, streak{}
	case o.throttled():
		if s.throttles++; s.throttles == 1 {
			s.throttledSince = time.Now()
		}
		// A request still in flight was let through, and may be what fills the limit.
		if s.throttles >= throttledStreak && h.inFlight == 0 && time.Since(s.throttledSince) > max(throttledFor, 2*o.asked) {
			h.stop(o.err)
		}
	default:
		s.throttles = 0
	}
}

// failed records an exchange that gave up, and returns its error.
func (h *health) failed(question string, fault Fault, err error) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	s := &h.streak
	switch {
	case fault == Rejected || fault == Throttled:
		return err
	case fault == Fatal, !h.replied && (fault == Forbidden || fault == Unreachable):
		s.fatal++
	case fault == Forbidden:
		s.forbidden++
	default:
		if s.failures++; s.failures == 1 {
			s.failingSince, s.questions, s.probes = time.Now(), map[uint64]bool{}, map[uint64]time.Time{}
		}
		s.questions[maphash.String(h.seed, question)] = true
	}
	if s.fatal >= fatalStreak || s.forbidden >= forbiddenStreak ||
		s.outage() && (fault == Unreachable || len(s.questions) >= outageQuestions) {
		h.stop(err)
		return h.cause
	}
	return err
}

func (s *streak) outage() bool {
	return s.failures >= outageStreak && time.Since(s.failingSince) >= outageAfter
}

func (h *health) inOutage() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.streak.outage()
}

// delay is how long a new exchange must wait, so that a short outage does not use up a long run.
func (h *health) delay(question string) time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	s := &h.streak
	if !s.outage() {
		return 0
	}
	key := maphash.String(h.seed, question)
	if s.questions[key] {
		return 0
	}
	if _, ok := s.probes[key]; !ok {
		s.nextProbe = later(s.nextProbe, time.Now()).Add(outageInterval)
		s.probes[key] = s.nextProbe
	}
	return min(time.Until(s.probes[key]), outageAfter)
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
