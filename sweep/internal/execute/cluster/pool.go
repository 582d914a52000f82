package cluster

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/sweep/sweep/loop"
)

// A pool matches jobs with workers. The coordinator's lock guards it.
type pool struct {
	peers     []*peer
	waiting   []*ticket
	attempts  uint64
	joined    time.Time     // when the latest worker did
	changed   chan struct{} // closed and replaced when peers or their places change
	announced bool          // that jobs are waiting for a worker
}

// A ticket is a job's place in the wait for a worker.
type ticket struct {
	*task
	attempt   chan *attempt // gets nil if no worker would do better than those that have failed
	stopCause string
}

// joinGrace is how long after a worker joins that others may still be on their
// way, so that one with a wrong key does not spoil the run by being first.
const joinGrace = 3 * time.Second

// place waits for a worker. With no attempt, it returns why the job's model has stopped on them all, if it has.
func (c *Coordinator) place(ctx context.Context, t *task) (a *attempt, stopCause string, err error) {
	wait := &ticket{task: t, attempt: make(chan *attempt, 1)}
	c.mu.Lock()
	c.pool.waiting = append(c.pool.waiting, wait)
	c.assign()
	c.mu.Unlock()
	select {
	case a = <-wait.attempt:
		return a, wait.stopCause, nil
	case <-t.supervisor.Paused():
		err = loop.ErrPaused
	case <-ctx.Done():
		err = ctx.Err()
	}
	c.mu.Lock()
	c.pool.waiting = slices.DeleteFunc(c.pool.waiting, func(other *ticket) bool { return other == wait })
	c.mu.Unlock()
	if len(wait.attempt) > 0 {
		if a := <-wait.attempt; a != nil {
			c.vacate(a, false)
		}
	}
	return nil, "", err
}

// vacate frees an attempt's place. That of a worker that is gone is kept, to count what it may yet report.
func (c *Coordinator) vacate(a *attempt, gone bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !gone {
		delete(a.peer.attempts, a.number)
	}
	c.assign()
}

func (c *Coordinator) poolChanged() {
	close(c.pool.changed)
	c.pool.changed = make(chan struct{})
	c.assign()
}

// assign gives waiting jobs to workers, in the order in which they came.
func (c *Coordinator) assign() {
	pool := &c.pool
	if len(pool.waiting) == 0 {
		return
	}
	pool.waiting = slices.DeleteFunc(pool.waiting, pool.serve)
	alone := len(pool.waiting) > 0 && len(pool.peers) == 0
	if alone && !pool.announced {
		c.notify(fmt.Sprintf("Waiting for workers. Start one with the same %s: %s", TokenVariable, c.joinCommand()))
	}
	pool.announced = alone
}

func (c *Coordinator) joinCommand() string {
	if c.server == nil {
		return "sweep worker --nats URL (" + c.route.shown + ")"
	}
	return "sweep worker --join " + c.route.shown
}

// serve reports whether a ticket's wait is over.
func (pool *pool) serve(t *ticket) bool {
	var best *peer
	hope := false
	t.stopCause = ""
	for _, p := range pool.peers {
		cause := p.stopped[t.model]
		switch {
		case cause != "" && !t.job.Stored:
			t.stopCause = cause
		case p.ready && p.places == 0 || slices.Contains(t.failedOn, p):
		case len(p.attempts) >= p.places:
			hope = true
		case best == nil || len(p.attempts)*best.places < len(best.attempts)*p.places:
			best = p
		}
	}
	if best != nil {
		pool.attempts++
		a := newAttempt(t.task, best, pool.attempts)
		best.attempts[a.number] = a
		t.attempt <- a
		return true
	}
	if hope || len(t.failedOn) == 0 && t.stopCause == "" || time.Since(pool.joined) < joinGrace {
		return false
	}
	t.attempt <- nil
	return true
}
