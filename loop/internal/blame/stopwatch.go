package blame

import (
	"sync"
	"time"
)

const (
	tick = 200 * time.Millisecond
	// A tick that comes after this long shows that the process was not running.
	shortestGap = 700 * time.Millisecond
)

// A Stopwatch times a step, and ends it at a limit. It leaves out the time for which
// it is held, and any for which the process was suspended or the machine asleep.
type Stopwatch struct {
	limit  time.Duration
	expire func()

	mu      sync.Mutex
	timer   *time.Timer
	last    time.Time // when spent was brought up to date
	spent   time.Duration
	gaps    time.Duration
	holds   int
	stopped bool
}

// Start returns a running stopwatch, which calls expire when it reaches limit. It must be stopped.
func Start(limit time.Duration, expire func()) *Stopwatch {
	s := &Stopwatch{limit: limit, expire: expire, last: time.Now()}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.timer = time.AfterFunc(min(limit, tick), s.tick)
	return s
}

func (s *Stopwatch) tick() {
	s.mu.Lock()
	s.update()
	over := !s.stopped && s.holds == 0 && s.spent >= s.limit
	switch {
	case s.stopped, over:
	case s.holds > 0:
		s.timer.Reset(tick)
	default:
		s.timer.Reset(min(s.limit-s.spent, tick))
	}
	s.stopped = s.stopped || over
	s.mu.Unlock()
	if over {
		s.expire()
	}
}

func (s *Stopwatch) update() {
	now := time.Now()
	passed := now.Sub(s.last)
	// On some systems only the wall clock runs while the machine sleeps.
	byWall := now.Round(0).Sub(s.last.Round(0))
	s.last = now
	switch longest := max(passed, byWall); {
	case s.stopped || s.holds > 0:
	case longest >= shortestGap:
		s.gaps += longest
	default:
		s.spent += passed
	}
}

// Hold stops the stopwatch until release is called.
func (s *Stopwatch) Hold() (release func()) {
	s.changeHolds(1)
	return func() { s.changeHolds(-1) }
}

func (s *Stopwatch) changeHolds(by int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.update()
	s.holds += by
}

// Extend puts the limit so far from now.
func (s *Stopwatch) Extend(by time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.update()
	s.limit = s.spent + by
}

// Add counts time that passed while it was held, or takes some back.
func (s *Stopwatch) Add(d time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.stopped {
		s.spent += d
	}
}

// Read returns the time so far, and that which was left out because the process was not running.
func (s *Stopwatch) Read() (spent, suspended time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.update()
	return s.spent, s.gaps
}

// Stop is a last [Stopwatch.Read].
func (s *Stopwatch) Stop() (spent, suspended time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.update()
	s.stopped = true
	s.timer.Stop()
	return s.spent, s.gaps
}
