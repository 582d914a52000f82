package blame

import (
	"errors"
	"fmt"
	"math/bits"
	"sync"
	"time"
)

const (
	firstProbeGap = 250 * time.Millisecond
	maxProbeGap   = 5 * time.Second
	maxProbeTime  = 30 * time.Second
	// stoppedFor is how long work fails at once after a peer was given up on. It then gets one more probe.
	stoppedFor = 10 * time.Second
)

// A Watch follows one model or server, for all who use it. It is safe for concurrent use.
type Watch struct {
	mu       sync.Mutex
	changed  chan struct{} // closed and replaced when doubt changes
	history  history
	sequence uint64 // numbers the attempts, probes included
	inFlight int

	heard      bool // it has answered
	mute       bool // it never has, though it was probed for a while, so its timeouts are the agent's
	lastHeard  time.Time
	lastFlex   time.Time     // when work at that tier was last answered
	lastWorked uint64        // the latest attempt, other than a probe, that was answered
	latency    time.Duration // of recent answers
	probeTook  time.Duration // the latest probe that was answered at the first try
	outages    int           // that have ended
	doubt      *doubt
}

// A doubt lasts from a failure until something that was sent after it is answered.
type doubt struct {
	after     uint64 // the attempt that raised it
	silent    bool   // that was a timeout
	since     time.Time
	last      *Failure
	likeSince time.Time // since when failures have been of the last one's kind
	holdsWork bool
	probing   bool
	nextProbe time.Time
	misses    int
	outageAt  int // the misses that make it an outage

	gone   error
	goneAt time.Time
}

func (d *doubt) isOutage() bool { return d.misses >= d.outageAt }

// isTimeForRealRequest has one go in place of a probe now and then, in case the peer dislikes
// only the probe. That is rarer where each failure may be charged at its worst case.
func (d *doubt) isTimeForRealRequest() bool {
	second := 4
	if d.last.Billed {
		second = 32
	}
	return d.gone == nil && (d.misses == 1 || d.misses >= second && bits.OnesCount(uint(d.misses)) == 1)
}

// NewWatch returns a watch of a peer. heard says that it has answered already.
func NewWatch(heard bool) *Watch { return &Watch{heard: heard, changed: make(chan struct{})} }

// Heard reports whether the peer has ever answered.
func (w *Watch) Heard() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.heard
}

// InDoubt reports whether the peer has failed, and has answered nothing since.
func (w *Watch) InDoubt() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.doubt != nil
}

func (w *Watch) isAnswering() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.doubt == nil && time.Since(w.lastHeard) < 10*time.Second+2*w.latency
}

func (w *Watch) begin() uint64 {
	w.inFlight++
	w.sequence++
	return w.sequence
}

func (w *Watch) answered(sequence uint64) {
	w.heard = true
	w.mute = false
	w.lastHeard = time.Now()
	if d := w.doubt; d != nil && sequence > d.after {
		if d.isOutage() {
			w.outages++
		}
		w.doubt = nil
		w.signal()
	}
}

func (w *Watch) noteLatency(took time.Duration) {
	if w.latency == 0 {
		w.latency = took
	}
	// One reply that an outage held up must not hide the next outage.
	w.latency += (min(took, 2*w.latency+time.Second) - w.latency) / 8
}

func (w *Watch) signal() {
	close(w.changed)
	w.changed = make(chan struct{})
}

// examine waits until the peer shows life, and says whether it was away during the attempt that failed.
func (j *job) examine(f *Failure) (away bool, err error) {
	w := j.watch
	w.mu.Lock()
	settled := w.outages != j.outages && w.doubt == nil || w.mute && f.Fault == Silent
	if !settled {
		w.raiseDoubt(f, j.sequence)
	}
	w.mu.Unlock()
	if !settled {
		err = j.await(true)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.outages != j.outages, err
}

func (w *Watch) raiseDoubt(f *Failure, sequence uint64) {
	if w.doubt == nil {
		now := time.Now()
		w.doubt = &doubt{after: sequence, silent: f.Fault == Silent, since: now, last: f, likeSince: now, nextProbe: now}
		// Where many requests fail on ordinary days, so may a few probes.
		w.doubt.outageAt = 2 + int(10*w.history.failureRate())
		if f.Fault == Silent && w.heard && w.inFlight > 0 {
			// Other work may show life at no cost.
			w.doubt.nextProbe = now.Add(min(100*time.Millisecond+2*w.latency, time.Second))
		}
		if f.Asked <= longestAsked && f.Fault != Silent {
			w.doubt.nextProbe = now.Add(f.Asked)
		}
	}
	if f.Fault != Silent && f.Fault != Throttled {
		w.doubt.holdsWork = true
	}
}

// await waits while new work is held back or, if the job has failed, until the present doubt is over.
// Those who wait take turns to probe the peer.
func (j *job) await(failed bool) error {
	w := j.watch
	w.mu.Lock()
	d := w.doubt
	for d != nil && d == w.doubt && (failed || d.holdsWork) && !j.scout {
		if d.gone != nil && time.Since(d.goneAt) < stoppedFor {
			defer w.mu.Unlock()
			return d.gone
		}
		var cause error
		if d.isOutage() && d.gone == nil {
			cause = d.last.Err
		}
		changed, until := w.changed, time.Until(d.nextProbe)
		myTurn := !d.probing && until <= 0
		if d.probing {
			until = time.Hour
		}
		d.probing = d.probing || myTurn
		w.mu.Unlock()

		if cause != nil {
			j.tell(cause)
		}
		var err error
		if myTurn {
			err = j.probe(d)
		} else {
			err = j.sleep(until, changed)
		}
		if err != nil {
			return err
		}
		w.mu.Lock()
		if !failed {
			d = w.doubt
		}
	}
	w.mu.Unlock()
	if d != nil && !j.scout {
		j.tell(nil)
	}
	return nil
}

// probe takes the job's turn at finding out whether the peer is there.
func (j *job) probe(d *doubt) error {
	w := j.watch
	w.mu.Lock()
	useReal := w.heard && d.isTimeForRealRequest()
	within := w.probeTime(d, j.Timeout)
	w.mu.Unlock()

	var (
		failure  *Failure
		err      error
		sequence uint64
	)
	started := time.Now()
	j.scout = useReal && !d.silent
	if !j.scout {
		failure, err = j.Probe(within, useReal)(func() bool {
			w.mu.Lock()
			defer w.mu.Unlock()
			if w.doubt == d {
				sequence = w.begin()
			}
			return w.doubt == d
		})
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	defer w.signal()
	d.probing = false
	if sequence != 0 {
		w.inFlight--
	}
	switch {
	case errors.Is(err, ErrHeld):
	case err != nil:
		return err
	case j.scout:
		w.missed(d, d.last, started, j.Wait) // until it is answered
	case failure == nil || failure.Fault == Rejected:
		if d.misses == 0 {
			w.probeTook = min(time.Since(started), within)
		}
		w.answered(sequence)
	case failure.Fault != Suspended && w.doubt == d:
		w.missed(d, failure, started, j.Wait)
	}
	return nil
}

// probeTime is how long a probe may take. It grows, in case the peer has come back slower.
func (w *Watch) probeTime(d *doubt, timeout time.Duration) time.Duration {
	switch {
	case !d.silent:
		return maxProbeTime / 3
	case !w.heard:
		return min(max(timeout, time.Second), maxProbeTime/3)
	}
	return min(max(4*w.latency, 4*w.probeTook, time.Second)+time.Duration(d.misses)*time.Second/4, maxProbeTime)
}

// missed notes a probe that failed, and gives up on the peer once its time is over.
func (w *Watch) missed(d *doubt, f *Failure, started time.Time, wait time.Duration) {
	now := time.Now()
	if f.Fault != d.last.Fault {
		d.likeSince = now
	}
	d.last = f
	d.misses++
	d.holdsWork = true
	allowed := patience(f.Fault, w.heard, wait)
	left := min(allowed-now.Sub(d.likeSince), max(allowed, wait)-now.Sub(d.since))
	switch {
	case d.gone == nil && (left > 0 || f.Fault == Silent && !d.isOutage()) && f.Asked <= max(left, maxProbeGap):
		gap := min(firstProbeGap<<min(d.misses-1, 8), maxProbeGap)
		d.nextProbe = now.Add(min(max(gap-now.Sub(started), f.Asked), left))
	case !w.heard && d.silent && f.Fault == Silent:
		// A model that is away cannot be told from one that is always this slow.
		w.mute = true
		w.doubt = nil
	default:
		d.goneAt = now
		d.outageAt = 0
		if d.gone == nil {
			d.gone = goneError(f, now.Sub(d.since))
		}
	}
}

func goneError(f *Failure, after time.Duration) error {
	if after < time.Second {
		return fmt.Errorf("%w: %w", ErrGone, f.Err)
	}
	return fmt.Errorf("%w after %s with no answer: %w", ErrGone, after.Round(time.Second), f.Err)
}
