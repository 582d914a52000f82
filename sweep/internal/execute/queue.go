package execute

import (
	"slices"
	"sync"
	"time"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/trial"
)

// A queue hands out cells in order, except that a model which is not
// answering is passed by, and can never take every place in flight.
// A trial that waits out an outage lends its place to work that does not need the same model and servers.
type queue struct {
	mu          sync.Mutex
	changed     *sync.Cond // for those that want a task
	vacated     *sync.Cond // for those that want their place back
	lanes       []*lane
	concurrency int
	inFlight    int
	parked      int // trials that have lent their places
	returning   int // those of them that want one back
	closed      bool
	// affordable says whether the budget is likely to see so many trials through.
	affordable func(trials int) bool

	workers   int
	addWorker func() // starts a goroutine that takes tasks
}

// A lane holds the tasks that need the same model and servers.
type lane struct {
	model   *modelState
	waiting []task
	parked  int
}

// A modelState is what is known of a model, in all its lanes.
type modelState struct {
	limit    int // the model's own concurrency, or 0
	inFlight int

	failing   bool      // its last request failed
	answered  bool      // it has answered something in this run, if only a probe
	heard     time.Time // when it last answered, or was given work while idle
	slowest   time.Duration
	stopCause string // why it has been given up on, if it has
}

type task struct {
	cell trial.Cell
	rank int32
}

// minSilence is the least time without a reply after which the other models stop waiting for one.
const minSilence = 3 * time.Second

func newQueue(concurrency int, affordable func(int) bool) *queue {
	q := &queue{concurrency: concurrency, affordable: affordable}
	q.changed = sync.NewCond(&q.mu)
	q.vacated = sync.NewCond(&q.mu)
	return q
}

// take waits for the next task. Its lane is nil when there is none left.
func (q *queue) take() (task, *lane) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for {
		next, more := q.choose()
		if !more {
			q.workers--
			q.changed.Broadcast()
			return task{}, nil
		}
		if next != nil {
			t := next.waiting[0]
			next.waiting = next.waiting[1:]
			q.occupy(next.model)
			q.changed.Signal() // there may be room for another
			return t, next
		}
		q.changed.Wait()
	}
}

func (q *queue) occupy(m *modelState) {
	if m.inFlight == 0 {
		m.heard = time.Now()
	}
	m.inFlight++
	q.inFlight++
}

func (l *lane) isReady() bool { return len(l.waiting) > 0 && l.parked == 0 }

func (q *queue) choose() (next *lane, more bool) {
	var busy []*modelState
	oldest := int32(-1)
	for _, l := range q.lanes {
		more = more || len(l.waiting) > 0
		if !l.isReady() {
			continue
		}
		if !slices.Contains(busy, l.model) {
			busy = append(busy, l.model)
		}
		if l.model.answering() && (oldest < 0 || l.waiting[0].rank < oldest) {
			oldest = l.waiting[0].rank
		}
	}
	if !more || q.closed {
		return nil, false
	}
	if q.inFlight+q.returning >= q.concurrency || q.inFlight > 0 && !q.affordable(q.inFlight+1) {
		return nil, true
	}
	// Models that are answering stay level, so that a run cut short is balanced.
	lead := int32(2 * q.concurrency)
	for _, l := range q.lanes {
		if !l.isReady() || l.model.inFlight >= q.share(l.model, len(busy)) {
			continue
		}
		rank := l.waiting[0].rank
		if (oldest < 0 || rank <= oldest+lead) && (next == nil || rank < next.waiting[0].rank) {
			next = l
		}
	}
	return next, true
}

// share is how many trials a model may have in flight while so many models have work.
func (q *queue) share(m *modelState, busy int) int {
	share := q.concurrency
	switch {
	case busy == 1 || m.stopCause != "":
	case m.failing:
		share = max(q.concurrency/(2*busy), 1)
	default:
		share = max(q.concurrency-max(q.concurrency/4, 1), 1)
	}
	if m.limit > 0 {
		share = min(share, m.limit)
	}
	return share
}

func (m *modelState) answering() bool {
	return !m.failing && (m.inFlight == 0 || time.Since(m.heard) < max(minSilence, 2*m.slowest))
}

// heardFrom notes how one of a model's requests went.
func (q *queue) heardFrom(m *modelState, step loop.Step) {
	failed := step.Kind == loop.StepFailed
	q.mu.Lock()
	defer q.mu.Unlock()
	if m.failing != failed {
		q.changed.Signal()
	}
	m.failing = failed
	m.answered = m.answered || !failed || step.Usage != nil
	if !failed {
		m.heard = time.Now()
		m.slowest = max(m.slowest, step.Duration)
	}
}

// stop notes that every trial of a model would now fail for one cause.
func (q *queue) stop(m *modelState, cause string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	m.stopCause = cause
	m.failing = true
}

func (q *queue) stopped(m *modelState) (cause string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	return m.stopCause
}

func (q *queue) hasAnswered(m *modelState) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return m.answered
}

func (q *queue) done(l *lane) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.vacate(l.model)
}

func (q *queue) vacate(m *modelState) {
	m.inFlight--
	q.inFlight--
	q.vacated.Signal()
}

// park lends a trial's place to other lanes.
func (q *queue) park(l *lane) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.vacate(l.model)
	l.parked++
	q.parked++
	q.hire(q.concurrency + q.parked)
	q.changed.Signal()
}

// unpark waits for a place, ahead of any new trial.
func (q *queue) unpark(l *lane) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.returning++
	for q.inFlight >= q.concurrency && !q.closed {
		q.vacated.Wait()
	}
	q.returning--
	l.parked--
	q.parked--
	q.occupy(l.model)
	q.changed.Signal()
}

// resize changes how many trials may be in flight, of so many in all.
func (q *queue) resize(concurrency, trials int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.concurrency = concurrency
	q.hire(min(concurrency, trials))
	q.changed.Signal()
}

func (q *queue) hire(workers int) {
	for ; q.workers < workers; q.workers++ {
		q.addWorker()
	}
}

// nudge has a waiting worker look again, since a model may have fallen silent.
func (q *queue) nudge() { q.changed.Signal() }

// close hands out nothing more.
func (q *queue) close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = true
	q.vacated.Broadcast()
	q.changed.Broadcast()
}
