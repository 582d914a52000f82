package cluster

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/runner"
	"github.com/sweep/sweep/sweep/internal/spec"
)

// An attempt is one worker's try at a task. It makes the worker's calls of the supervisor, in their order.
type attempt struct {
	*task
	peer   *peer
	number uint64

	mailbox []*message // guarded by the coordinator's lock
	mail    chan struct{}

	sent      runner.Job
	sentAsked []int
	claims    map[uint64]*claim
	claiming  sync.WaitGroup
	refusal   error   // of a reservation; guarded by counting
	unsaved   float64 // spend whose result is not on disk

	ended, gone bool
	mishap      string // what ended it, if that was neither its work nor a request to stop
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

// run returns an error if the task should not go on, on this worker or another.
func (a *attempt) run(ctx context.Context) error {
	a.sent, a.sentAsked = a.job, a.asked
	var err error
	if unsent := a.peer.send(&message{Kind: kindJob, Attempt: a.number, Experiment: a.index, Job: &a.sent}); unsent != nil {
		a.mishap = unsent.Error()
	} else if err = a.follow(ctx); !a.ended {
		a.peer.tell(&message{Kind: kindCancel, Attempt: a.number})
	}
	for _, c := range a.claims {
		c.end()
	}
	a.claiming.Wait()
	if a.unsaved > 0 {
		a.lose(a.unsaved)
	}
	a.vacate(a, a.gone)
	if err != nil || a.finished {
		return err
	}
	select {
	case <-a.supervisor.Paused():
		return cmp.Or(a.refusal, loop.ErrPaused)
	default:
		return cmp.Or(a.refusal, ctx.Err())
	}
}

func (a *attempt) follow(ctx context.Context) error {
	var impatient <-chan time.Time
	for paused, cancelled := a.supervisor.Paused(), ctx.Done(); !a.ended; {
		select {
		case <-a.mail:
			if err := a.readMail(ctx); err != nil {
				return err
			}
		case <-paused:
			paused = nil
			a.peer.tell(&message{Kind: kindPause, Attempt: a.number})
		case <-cancelled:
			cancelled, impatient = nil, time.After(farewell)
			a.peer.tell(&message{Kind: kindCancel, Attempt: a.number})
		case <-impatient:
			return ctx.Err()
		}
	}
	return nil
}

func (a *attempt) readMail(ctx context.Context) error {
	a.mu.Lock()
	messages := a.mailbox
	a.mailbox = nil
	a.mu.Unlock()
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
		if a.unsaved = 0; !a.job.Stored { // the worker could not resume it, and began again
			a.job.Instance = &loop.Instance{Goal: a.goal}
		}
	case kindCheckpoint:
		m.Instance.Goal = a.goal
		a.job.Instance, a.unsaved = m.Instance, 0
		return a.reply(m, a.supervisor.Checkpoint(m.Instance))
	case kindSave:
		return a.reply(m, a.save(*m.Outcome))
	case kindEnd:
		a.ended, a.mishap = true, m.Text
		a.finished = a.finished || m.Done && len(a.held) == 0
	case kindGone:
		a.ended, a.gone, a.mishap = true, true, "worker "+a.peer.name+" died"
	}
	return nil
}

func (a *attempt) reply(to *message, err error) error {
	if to.Call != 0 && err == nil {
		a.peer.tell(&message{Kind: kindReply, Call: to.Call})
	}
	return err
}

func (a *attempt) save(outcome runner.Outcome) error {
	var checks []spec.Check
	for i, grade := range outcome.Grades {
		if grade.Check < 0 || grade.Check >= len(a.sentAsked) {
			return errGarbled
		}
		checks = append(checks, a.sent.Checks[grade.Check])
		outcome.Grades[i].Check = a.sentAsked[grade.Check]
	}
	a.unsaved = 0
	switch {
	case a.job.Stored != (outcome.Instance == nil):
		return errGarbled
	case a.job.Stored:
		return a.saveGrades(a.peer, outcome, checks)
	}
	return a.saveAnswer(a.peer, outcome)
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
		settle, err := a.supervisor.Reserve(ctx, m.USD)
		switch {
		case ctx.Err() != nil: // the worker never heard of it
			if err == nil {
				settle(0)
			}
			return
		case err != nil:
			a.counting.Lock()
			a.refusal = err
			a.counting.Unlock()
			a.peer.tell(&message{Kind: kindReply, Call: m.Call, Refused: true})
			return
		}
		a.peer.tell(&message{Kind: kindReply, Call: m.Call})
		if <-ctx.Done(); len(c.spent) > 0 {
			settle(<-c.spent)
		} else {
			settle(m.USD)
		}
	})
}

// count passes on what was consumed, and returns what a step that has a result cost.
func (a *attempt) count(m *message) (usd float64) {
	a.counting.Lock()
	defer a.counting.Unlock()
	switch {
	case m.Kind == kindSpent && !a.Metered:
		// With no budget, this neither waits nor fails.
		if settle, err := a.supervisor.Reserve(context.Background(), m.USD); err == nil {
			settle(m.USD)
		}
	case m.Kind == kindStep:
		a.supervisor.Step(*m.Step, m.OfJudge)
		if m.Step.Kind != loop.StepFailed && m.Step.CostUSD != nil {
			return *m.Step.CostUSD
		}
	}
	return 0
}

func (a *attempt) lose(usd float64) {
	a.counting.Lock()
	defer a.counting.Unlock()
	a.supervisor.Lost(usd)
}

// countLate counts the spend of a worker that was presumed dead. Its results are thrown away.
func (a *attempt) countLate(m *message) {
	if usd := a.count(m); usd > 0 {
		a.lose(usd)
	}
}
