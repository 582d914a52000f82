package cluster

import (
	"context"
	"math"
	"sync"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/check"
	"github.com/sweep/sweep/sweep/internal/execute/runner"
	"github.com/sweep/sweep/sweep/internal/trial"
)

// A supervisor is the [runner.Supervisor] of a job on a worker. It waits for the
// coordinator only where it must, so a one-turn trial with no budget is one frame each way.
type supervisor struct {
	session *workerSession
	attempt uint64
	setup   *setup
	judged  bool
	journal loop.Journal

	ctx    context.Context
	cancel context.CancelFunc
	paused chan struct{}
	pause  func()
}

func (s *workerSession) newSupervisor(m *message, b *setup) *supervisor {
	job := &supervisor{session: s, attempt: m.Attempt, setup: b, paused: make(chan struct{})}
	job.judged = check.AnyAt(check.ByModel, m.Job.Checks)
	job.ctx, job.cancel = context.WithCancel(s.ctx)
	job.pause = sync.OnceFunc(func() { close(job.paused) })
	return job
}

func (s *supervisor) Paused() <-chan struct{} { return s.paused }

// note queues a message of finite numbers and a step, which cannot fail. A checkpoint, a save or the end soon follows.
func (s *supervisor) note(m *message) {
	m.Attempt = s.attempt
	_ = s.session.queue(m)
}

func (s *supervisor) Reserve(ctx context.Context, worstUSD float64) (func(float64), error) {
	if !s.setup.Metered {
		return s.spent, nil
	}
	m := &message{Kind: kindReserve, Attempt: s.attempt, USD: min(worstUSD, math.MaxFloat64)}
	settle := func(usd float64) {
		s.session.tell(&message{Kind: kindSettle, Attempt: s.attempt, Call: m.Call, USD: usd})
	}
	reply, err := s.session.call(ctx, s.paused, m)
	switch {
	case err != nil:
		settle(0)
		return nil, err
	case reply.Refused:
		return nil, runner.ErrOutOfBudget
	}
	return settle, nil
}

func (s *supervisor) spent(usd float64) {
	if usd > 0 {
		s.note(&message{Kind: kindSpent, USD: usd})
	}
}

// Step leaves out the words unless they are traced, since they come with the transcript.
func (s *supervisor) Step(step loop.Step, role trial.Role) {
	if step.Kind == loop.StepUser {
		return
	}
	if !s.setup.Traced {
		step = loop.Step{Kind: step.Kind, Usage: step.Usage, CostUSD: step.CostUSD, Duration: step.Duration}
	}
	s.note(&message{Kind: kindStep, Step: &step, Role: role})
}

func (s *supervisor) Lost(usd float64) { s.note(&message{Kind: kindLost, USD: usd}) }

func (s *supervisor) Waiting(peer, cause string) {
	s.session.tell(&message{Kind: kindWaiting, Attempt: s.attempt, Peer: peer, Text: cause})
}

func (s *supervisor) Checkpoint(instance *loop.Instance) error {
	if err := s.session.checkFiles(); err != nil {
		return err
	}
	sent := *instance
	sent.Goal = loop.Goal{} // the coordinator has it
	change, err := s.journal.Next(&sent)
	if err != nil {
		return err
	}
	m := &message{Kind: kindCheckpoint, Attempt: s.attempt, Change: change}
	if change == nil {
		m.Instance = &sent
	}
	if _, err := s.session.call(s.ctx, nil, m); err != nil {
		s.journal = loop.Journal{} // the coordinator may not have this one
		return err
	}
	return nil
}

// Save waits only if a judge may be paid next. Otherwise the job's end follows at once,
// and the coordinator does the waiting.
func (s *supervisor) Save(outcome runner.Outcome) error {
	if err := s.session.checkFiles(); err != nil {
		return err
	}
	if outcome.Instance != nil {
		sent := *outcome.Instance
		sent.Goal = loop.Goal{}
		sent.State = loop.State{}
		outcome.Instance = &sent
	}
	m := &message{Kind: kindSave, Attempt: s.attempt, Outcome: &outcome}
	if !s.judged {
		return s.session.queue(m)
	}
	_, err := s.session.call(s.ctx, nil, m)
	return err
}
