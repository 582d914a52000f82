package schedule

import (
	"sync"
	"time"

	"github.com/sweep/sweep/sweep/internal/runs"
)

// A queue hands out cells in order, except that a model which is not
// answering is passed by, and can never take every place in flight.
type queue struct {
	mu          sync.Mutex
	changed     *sync.Cond
	lanes       []*lane
	concurrency int
	inFlight    int
	closed      bool
	// affordable says whether the budget is likely to see so many trials through.
	affordable func(trials int) bool
}

// A lane is one model's share of the work.
type lane struct {
	waiting  []task
	limit    int // the model's own concurrency, or 0
	inFlight int

	failing   bool      // its last request failed
	heard     time.Time // when it last answered, or was given work while idle
	slowest   time.Duration
	stopCause string // why it has stopped for good, if it has
}

type task struct {
	cell runs.Cell
	rank int32
}

// minSilence is the least time without a reply after which the other models stop waiting for one.
const minSilence = 3 * time.Second

func newQueue(concurrency int, affordable func(int) bool) *queue {
	q := &queue{concurrency: concurrency, affordable: affordable}
	q.changed = sync.NewCond(&q.mu)
	return q
}

// take waits for the next task. Its lane is nil when there is none left.
func (q *queue) take() (task, *lane) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for {
		next, more := q.choose()
		if !more {
			q.changed.Broadcast()
			return task{}, nil
		}
		if next != nil {
			t := next.waiting[0]
			next.waiting = next.waiting[1:]
			if next.inFlight == 0 {
				next.heard = time.Now()
			}
			next.inFlight++
			q.inFlight++
			q.changed.Signal() // there may be room for another
			return t, next
		}
		q.changed.Wait()
	}
}

func (q *queue) choose() (next *lane, more bool) {
	busy, oldest := 0, int32(-1)
	for _, l := range q.lanes {
		if len(l.waiting) == 0 {
			continue
		}
		busy++
		if l.answering() && (oldest < 0 || l.waiting[0].rank < oldest) {
			oldest = l.waiting[0].rank
		}
	}
	if busy == 0 || q.closed {
		return nil, false
	}
	if q.inFlight >= q.concurrency || q.inFlight > 0 && !q.affordable(q.inFlight+1) {
		return nil, true
	}
	// Models that are answering stay level, so that a run cut short is balanced.
	lead := int32(2 * q.concurrency)
	for _, l := range q.lanes {
		if len(l.waiting) == 0 || l.inFlight >= q.share(l, busy) || oldest >= 0 && l.waiting[0].rank > oldest+lead {
			continue
		}
		if next == nil || l.waiting[0].rank < next.waiting[0].rank {
			next = l
		}
	}
	return next, true
}

// share is how many trials a lane may have in flight while so many lanes have work.
func (q *queue) share(l *lane, busy int) int {
	share := q.concurrency
	switch {
	case busy == 1 || l.stopCause != "":
	case l.failing:
		share = max(q.concurrency/(2*busy), 1)
	default:
		share = max(q.concurrency-max(q.concurrency/4, 1), 1)
	}
	if l.limit > 0 {
		share = min(share, l.limit)
	}
	return share
}

func (l *lane) answering() bool {
	return !l.failing && (l.inFlight == 0 || time.Since(l.heard) < max(minSilence, 2*l.slowest))
}

// heardFrom notes how one of a lane's requests went.
func (q *queue) heardFrom(l *lane, failed bool, took time.Duration) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if l.failing != failed {
		q.changed.Signal()
	}
	if l.failing = failed; !failed {
		l.heard, l.slowest = time.Now(), max(l.slowest, took)
	}
}

// stop notes that every trial of a lane would now fail for one cause.
func (q *queue) stop(l *lane, cause string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	l.stopCause, l.failing = cause, true
}

func (q *queue) stopped(l *lane) (cause string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	return l.stopCause
}

func (q *queue) done(l *lane) {
	q.mu.Lock()
	defer q.mu.Unlock()
	l.inFlight--
	q.inFlight--
}

// resize changes how many trials may be in flight.
func (q *queue) resize(concurrency int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.concurrency = concurrency
	q.changed.Signal()
}

// nudge has a waiting worker look again, since a lane may have fallen silent.
func (q *queue) nudge() { q.changed.Signal() }

// close hands out nothing more.
func (q *queue) close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = true
	q.changed.Broadcast()
}
