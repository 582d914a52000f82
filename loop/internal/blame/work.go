package blame

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"time"
)

var (
	// ErrPaused means that [Work.Pause] ended a wait.
	ErrPaused = errors.New("paused while waiting")
	// ErrGone comes with the cause, once a peer is no longer waited for.
	ErrGone = errors.New("stopped")
	// ErrHeld is for an [Attempt] to return when it was told not to send.
	ErrHeld = errors.New("the attempt is held back")
)

// An Attempt sends something once, and returns nil if it was answered. It calls send at the
// last moment, and returns [ErrHeld] if that says no. Any other error ends the work.
type Attempt func(send func() bool) (*Failure, error)

// Work is one request or call, with all the attempts that it takes.
type Work struct {
	// Subject is the same for work that may fail for the same reason, such as one question.
	Subject string
	Try     Attempt
	// Probe returns an attempt that a healthy peer answers within the time given.
	// proven asks for one that it has been seen to answer, though that may cost more.
	Probe func(within time.Duration, proven bool) Attempt
	// Timeout is the time that an attempt is allowed, if that is known.
	Timeout time.Duration
	// Flex is set for work at a tier that waits for spare capacity.
	Flex bool

	// Wait is how long an outage is waited out.
	Wait  time.Duration
	Pause <-chan struct{}
	// OnWait, if set, is told the cause when the work begins to wait out an outage, and nil when that is over.
	OnWait func(cause error)
}

// A job is work under way.
type job struct {
	Work
	watch *Watch
	ctx   context.Context
	began time.Time

	first    *entry // its first attempt, in the peer's history
	sequence uint64 // of its latest attempt
	outages  int    // the peer's count, at that attempt
	scout    bool   // its next attempt stands in for a probe
	waiting  bool   // OnWait has been told a cause

	made                     int // attempts in all
	failures, throttles      int // since the last outage
	excuses, silencesExcused int
	refusals                 int // for want of capacity
}

// Do makes attempts until one is answered or no more can help. It returns nil if the last attempt
// stands: it was answered, or its failure is the agent's. Any error is somebody else's fault.
func (w *Watch) Do(ctx context.Context, work Work) error {
	j := &job{Work: work, watch: w, ctx: ctx, began: time.Now()}
	defer j.tell(nil)
	for {
		if err := j.await(false); err != nil {
			return err
		}
		failure, err := j.try()
		switch {
		case errors.Is(err, ErrHeld):
			continue
		case err != nil || failure == nil:
			return err
		}
		if again, err := j.judge(failure); !again {
			return err
		}
	}
}

func (j *job) try() (*Failure, error) {
	w := j.watch
	var sent time.Time
	var mine *entry
	failure, err := j.Try(func() bool {
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.doubt != nil && w.doubt.holdsWork && !j.scout {
			return false
		}
		sent = time.Now()
		j.sequence = w.begin()
		j.outages = w.outages
		if j.first == nil {
			mine = w.history.add(j.Subject, j.sequence)
			j.first = mine
		}
		return true
	})
	j.scout = false
	if sent.IsZero() {
		return failure, err
	}
	j.made++
	w.mu.Lock()
	defer w.mu.Unlock()
	w.inFlight--
	if mine != nil {
		mine.settle(failure, err)
	}
	if failure == nil && err == nil {
		w.answered(j.sequence)
		w.lastWorked = max(w.lastWorked, j.sequence)
		if j.Flex {
			w.lastFlex = time.Now() // its time in the queue says nothing of how fast the peer is
		} else {
			w.noteLatency(time.Since(sent))
		}
	}
	return failure, err
}

// judge says whether to make another attempt, having waited for its time. If not, the error is as for [Watch.Do].
func (j *job) judge(f *Failure) (again bool, err error) {
	switch f.Fault {
	case Rejected:
		return false, j.describe(f)
	case Suspended:
		return j.excuse(f)
	case Full:
		return j.awaitCapacity(f)
	}
	count := &j.failures
	if f.Fault == Throttled {
		count = &j.throttles
	}
	*count++
	if j.isWorthARetry(f, *count) {
		return j.backOff(f, *count)
	}
	away, err := j.examine(f)
	switch {
	case err != nil:
		return false, err
	case j.scout:
		return true, nil
	case away:
		return j.excuse(f)
	case f.Fault == Silent:
		return j.judgeSilence(f)
	case f.Final || f.Asked > longestAsked:
	case *count < rules[f.Fault].attempts:
		return j.backOff(f, *count)
	case j.first == nil || j.watch.workedSince(j.first) || !j.watch.stalled(j.first):
	case time.Since(j.began) < j.Wait && !f.Billed:
		// It answers probes and nothing else, so the work itself must be the probe.
		j.tell(f.Err)
		return j.backOff(f, *count)
	default:
		j.watch.mark(j.first, stood)
		return false, j.describe(f)
	}
	return j.conclude(f)
}

// isWorthARetry reports whether another attempt is free, and is likely to spare the peer a probe.
func (j *job) isWorthARetry(f *Failure, count int) bool {
	switch {
	case f.Billed || f.Final || f.Asked > longestAsked || count >= rules[f.Fault].attempts-1:
		return false
	case f.Fault == Throttled:
		return time.Since(j.began) < 10*time.Second || j.watch.isAnswering()
	}
	return f.Fault == Transient || f.Fault == Unreachable
}

// judgeSilence settles a timeout by a peer that answers now. It may have lost all that it was sent for a while.
func (j *job) judgeSilence(f *Failure) (again bool, err error) {
	if j.made > 1 || !j.watch.stalled(j.first) {
		return j.conclude(f)
	}
	return j.excuse(f)
}

// excuse forgets the failures so far, which were not this work's own.
func (j *job) excuse(f *Failure) (again bool, err error) {
	j.excuses++
	if f.Fault == Silent {
		j.silencesExcused++
	}
	if j.excuses > maxOutages || j.silencesExcused > maxSilences {
		return j.conclude(f)
	}
	j.failures = 0
	j.throttles = 0
	j.watch.mark(j.first, excused)
	return true, nil
}

func (j *job) conclude(f *Failure) (again bool, err error) {
	if j.excuses > 0 {
		j.watch.mark(j.first, stood)
	}
	if rules[f.Fault].agents {
		return false, nil
	}
	return false, j.describe(f)
}

func (j *job) describe(f *Failure) error {
	if j.made < 2 {
		return f.Err
	}
	return fmt.Errorf("after %d attempts: %w", j.made, f.Err)
}

func (j *job) backOff(f *Failure, count int) (again bool, err error) {
	err = j.sleep(Backoff(f, count), nil)
	return err == nil, err
}

// Backoff is how long to wait after a request has failed so many times.
func Backoff(f *Failure, count int) time.Duration {
	// Jitter parts the callers that were refused together.
	if f.Asked > 0 {
		return f.Asked + rand.N(min(f.Asked, time.Second)/10+1)
	}
	seconds := 0.4 * math.Pow(2, float64(count-1))
	if f.Fault == Throttled {
		// The pace does most of the slowing, and one unlucky request must not hold up the end of a run.
		seconds = 0.2 * math.Pow(1.35, float64(count-1))
	}
	longest := 8 * time.Second
	if f.Fault == Full {
		longest = maxFullGap
	}
	delay := time.Duration(min(seconds, longest.Seconds()) * float64(time.Second))
	return delay - rand.N(delay/4)
}

// sleep ends early once changed is closed.
func (j *job) sleep(d time.Duration, changed <-chan struct{}) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-changed:
	case <-j.ctx.Done():
		return j.ctx.Err()
	case <-j.Pause:
		return ErrPaused
	}
	return nil
}

func (j *job) tell(cause error) {
	if j.OnWait != nil && j.waiting != (cause != nil) {
		j.waiting = cause != nil
		j.OnWait(cause)
	}
}
