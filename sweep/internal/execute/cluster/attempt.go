package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/check"
	"github.com/sweep/sweep/sweep/internal/execute/runner"
)

// An attempt is one worker's try at a task. It makes the worker's calls of the supervisor, in their order.
type attempt struct {
	task   *task
	peer   *peer
	number uint64

	mailbox []*message // guarded by the coordinator's lock
	mail    chan struct{}

	sent      runner.Job
	sentAsked []int
	claims    map[uint64]*claim
	claiming  sync.WaitGroup
	refusal   error    // of a reservation; guarded by counting
	awaited   []string // the models and servers that the worker is waiting for
	unsaved   float64  // spend whose result is not on disk

	ended, gone bool
	failure     string // what ended it, if that was neither its work nor a request to stop
}

// A claim is a reservation made for a worker.
type claim struct {
	end   context.CancelFunc
	spent chan float64
}

func newAttempt(t *task, p *peer, number uint64) *attempt {
	return &attempt{task: t, peer: p, number: number, mail: make(chan struct{}, 1)}
}

func (a *attempt) post(m *message) {
	a.mailbox = append(a.mailbox, m)
	select {
	case a.mail <- struct{}{}:
	default:
	}
}

func (a *attempt) sendJob() error {
	attachments, err := readAttachments(&a.task.goal)
	if err != nil {
		return err
	}
	return a.peer.send(&message{
		Kind: kindJob, Attempt: a.number, Experiment: a.task.index, Job: &a.sent, Attachments: attachments,
	})
}

// run returns an error if the task should not go on, on this worker or another.
func (a *attempt) run(ctx context.Context) error {
	a.sent, a.sentAsked = a.task.job, a.task.asked
	var err error
	if unsent := a.sendJob(); unsent != nil {
		a.failure = unsent.Error()
	} else if err = a.follow(ctx); !a.ended {
		a.peer.tell(&message{Kind: kindCancel, Attempt: a.number})
	}
	for _, c := range a.claims {
		c.end()
	}
	a.claiming.Wait()
	for _, peer := range a.awaited {
		a.task.supervisor.Waiting(peer, "")
	}
	if a.unsaved > 0 {
		a.lose(a.unsaved)
	}
	a.task.coordinator.vacate(a, a.gone)
	if err != nil || a.task.finished {
		return err
	}
	select {
	case <-a.task.supervisor.Paused():
		return cmp.Or(a.refusal, loop.ErrPaused)
	default:
		return cmp.Or(a.refusal, ctx.Err())
	}
}

func (a *attempt) follow(ctx context.Context) error {
	var impatient <-chan time.Time
	for paused, cancelled := a.task.supervisor.Paused(), ctx.Done(); !a.ended; {
		select {
		case <-a.mail:
			if err := a.readMail(ctx); err != nil {
				return err
			}
		case <-paused:
			paused = nil
			a.peer.tell(&message{Kind: kindPause, Attempt: a.number})
		case <-cancelled:
			cancelled = nil
			impatient = time.After(goodbyeTimeout)
			a.peer.tell(&message{Kind: kindCancel, Attempt: a.number})
		case <-impatient:
			return ctx.Err()
		}
	}
	return nil
}

func (a *attempt) readMail(ctx context.Context) error {
	a.task.coordinator.mu.Lock()
	messages := a.mailbox
	a.mailbox = nil
	a.task.coordinator.mu.Unlock()
	for _, m := range messages {
		if err := a.act(ctx, m); err != nil || a.ended {
			return err
		}
	}
	return nil
}

func (a *attempt) act(ctx context.Context, m *message) error {
	switch m.Kind {
	case kindReserve:
		a.reserve(ctx, m)
	case kindSettle:
		if c := a.claims[m.Call]; c != nil {
			c.spent <- m.USD
			c.end()
			delete(a.claims, m.Call)
		}
	case kindSpent, kindStep:
		a.unsaved += a.count(m)
	case kindLost:
		a.lose(m.USD)
		a.unsaved = 0
		if !a.task.job.Stored { // the worker could not resume it, and began again
			a.task.job.Instance = &loop.Instance{Goal: a.task.goal}
		}
	case kindWaiting:
		a.waiting(m.Peer, m.Text)
	case kindCheckpoint:
		return a.reply(m, a.checkpoint(m))
	case kindSave:
		return a.reply(m, a.save(*m.Outcome))
	case kindEnd:
		a.ended = true
		a.failure = m.Text
		a.task.finished = a.task.finished || m.Done && len(a.task.held) == 0
	case kindGone:
		a.ended = true
		a.gone = true
		a.failure = "worker " + a.peer.name + " died"
	}
	return nil
}

func (a *attempt) waiting(peer, cause string) {
	if cause != "" {
		a.awaited = append(a.awaited, peer)
	} else if i := slices.Index(a.awaited, peer); i >= 0 {
		a.awaited = slices.Delete(a.awaited, i, i+1)
	}
	a.task.supervisor.Waiting(peer, cause)
}

func (a *attempt) reply(to *message, err error) error {
	if to.Call != 0 && err == nil {
		a.peer.tell(&message{Kind: kindReply, Call: to.Call})
	}
	return err
}

func (a *attempt) checkpoint(m *message) error {
	if m.Instance != nil {
		m.Instance.Goal = a.task.goal
		a.task.job.Instance = m.Instance
	} else if err := a.task.job.Instance.Apply(m.Change); err != nil {
		return fmt.Errorf("%w: %w", errGarbled, err)
	}
	a.unsaved = 0
	return a.task.supervisor.Checkpoint(a.task.job.Instance)
}

func (a *attempt) save(outcome runner.Outcome) error {
	var checks []check.Check
	for i, grade := range outcome.Grades {
		if grade.Check < 0 || grade.Check >= len(a.sentAsked) {
			return errGarbled
		}
		checks = append(checks, a.sent.Checks[grade.Check])
		outcome.Grades[i].Check = a.sentAsked[grade.Check]
	}
	a.unsaved = 0
	switch {
	case a.task.job.Stored != (outcome.Instance == nil):
		return errGarbled
	case a.task.job.Stored:
		return a.task.saveGrades(a.peer, outcome, checks)
	}
	return a.task.saveAnswer(a.peer, outcome)
}

// reserve sets a request's worst case aside. Unless the worker settles it, all of it counts as spent.
func (a *attempt) reserve(parent context.Context, m *message) {
	ctx, end := context.WithCancel(context.WithoutCancel(parent))
	c := &claim{end: end, spent: make(chan float64, 1)}
	if a.claims == nil {
		a.claims = map[uint64]*claim{}
	}
	a.claims[m.Call] = c
	a.claiming.Go(func() {
		settle, err := a.task.supervisor.Reserve(ctx, m.USD)
		switch {
		case ctx.Err() != nil: // the worker never heard of it
			if err == nil {
				settle(0)
			}
			return
		case err != nil:
			a.task.counting.Lock()
			a.refusal = err
			a.task.counting.Unlock()
			a.peer.tell(&message{Kind: kindReply, Call: m.Call, Refused: true})
			return
		}
		a.peer.tell(&message{Kind: kindReply, Call: m.Call})
		<-ctx.Done()
		if len(c.spent) > 0 {
			settle(<-c.spent)
		} else {
			settle(m.USD)
		}
	})
}

// count passes on what was consumed, and returns what a step that has a result cost.
func (a *attempt) count(m *message) (usd float64) {
	a.task.counting.Lock()
	defer a.task.counting.Unlock()
	switch {
	case m.Kind == kindSpent && !a.task.metered:
		// With no budget, this neither waits nor fails.
		if settle, err := a.task.supervisor.Reserve(context.Background(), m.USD); err == nil {
			settle(m.USD)
		}
	case m.Kind == kindStep:
		a.task.supervisor.Step(*m.Step, m.Role)
		return runner.KeptCost(*m.Step)
	}
	return 0
}

func (a *attempt) lose(usd float64) {
	a.task.counting.Lock()
	defer a.task.counting.Unlock()
	a.task.supervisor.Lost(usd)
}

// countLate counts the spend of a worker that was presumed dead. Its results are thrown away.
func (a *attempt) countLate(m *message) {
	if usd := a.count(m); usd > 0 {
		a.lose(usd)
	}
}
