package blame

import (
	"hash/maphash"
	"math"
	"slices"
	"time"
)

const (
	historyLength = 8192
	// So many subjects in a row must go unanswered, and by so small a chance, to show that the peer stalled.
	shortestStall = 3
	stallChance   = 1e-4
)

var seed = maphash.MakeSeed()

// A history holds the first attempts of a peer's latest work, in the order in which they were sent.
type history struct{ entries []*entry }

type entry struct {
	subject  uint64
	sequence uint64
	sent     time.Time
	fate     fate
}

type fate int

const (
	pending fate = iota
	answered
	failed
	excused // it failed along with its peer, and was sent again
	stood   // it failed again
	unknown // it says nothing of the peer
)

func (h *history) add(subject string, sequence uint64) *entry {
	if len(h.entries) == historyLength {
		h.entries = slices.Delete(h.entries, 0, historyLength/2)
	}
	e := &entry{subject: maphash.String(seed, subject), sequence: sequence, sent: time.Now()}
	h.entries = append(h.entries, e)
	return e
}

func (e *entry) settle(f *Failure, err error) {
	switch {
	case err != nil, f != nil && slices.Contains([]Fault{Rejected, Throttled, Suspended, Full}, f.Fault):
		e.fate = unknown
	case f == nil:
		e.fate = answered
	default:
		e.fate = failed
	}
}

func (w *Watch) mark(e *entry, f fate) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if e != nil && e.fate != unknown {
		e.fate = f
	}
}

// settled is the history up to the latest answer. What follows may be an outage.
func (h *history) settled() []*entry {
	end := len(h.entries)
	for end > 0 && h.entries[end-1].fate != answered {
		end--
	}
	return h.entries[:end]
}

func tally(entries []*entry) (answers, others int) {
	for _, e := range entries {
		switch e.fate {
		case answered:
			answers++
		case pending, failed, stood:
			others++
		}
	}
	return answers, others
}

// failureRate is the share of work that goes unanswered while the peer is there.
func (h *history) failureRate() float64 {
	answers, others := tally(h.settled())
	return float64(others) / float64(answers+others+1)
}

// workedSince reports whether anything but a probe has been answered, of what was sent after an attempt.
func (w *Watch) workedSince(e *entry) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.lastWorked > e.sequence
}

// stalled reports whether an attempt is one of a row that went unanswered, too long to be put down to chance.
func (w *Watch) stalled(e *entry) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	all := w.history.entries
	from := slices.Index(all, e)
	if from < 0 {
		return false
	}
	to := from
	for from > 0 && all[from-1].fate != answered {
		from--
	}
	for to < len(all) && all[to].fate != answered {
		to++
	}
	subjects := map[uint64]bool{}
	for _, other := range all[from:to] {
		switch {
		case other.fate == stood:
			return false // sending these again has been seen not to help
		case other.fate == unknown, other.fate == pending && time.Since(other.sent) < time.Since(e.sent)/2:
		default:
			subjects[other.subject] = true
		}
	}
	settled := w.history.settled()
	answers, others := tally(slices.Concat(all[:from], settled[min(to, len(settled)):]))
	usual := float64(others+1) / float64(answers+others+2)
	return answers > 0 && len(subjects) >= shortestStall && math.Pow(usual, float64(len(subjects))) < stallChance
}
