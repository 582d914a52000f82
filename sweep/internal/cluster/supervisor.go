package cluster

import (
	"context"
	"math"
	"slices"
	"sync"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/runner"
	"github.com/sweep/sweep/sweep/internal/spec"
)

// A supervisor is the [runner.Supervisor] of a job on a worker. It waits for the
// coordinator only where it must, so a one-turn trial with no budget is one frame each way.
type supervisor struct {
	shift   *shift
	attempt uint64
	brief   *brief
	judged  bool

	ctx    context.Context
	cancel context.CancelFunc
	paused chan struct{}
	pause  func()
}

func (s *shift) newSupervisor(m *message, b *brief) *supervisor {
	job := &supervisor{shift: s, attempt: m.Attempt, brief: b, paused: make(chan struct{})}
	job.judged = slices.ContainsFunc(m.Job.Checks, func(c spec.Check) bool { return c.Judge != nil })
	job.ctx, job.cancel = context.WithCancel(s.ctx)
	job.pause = sync.OnceFunc(func() { close(job.paused) })
	return job
}

func (s *supervisor) Paused() <-chan struct{} { return s.paused }

// note queues a message of finite numbers and a step, which cannot fail. A checkpoint, a save or the end soon follows.
func (s *supervisor) note(m *message) {
	m.Attempt = s.attempt
	_ = s.shift.queue(m)
}

func (s *supervisor) Reserve(ctx context.Context, worstUSD float64) (func(float64), error) {
	if !s.brief.Metered {
		return s.spent, nil
	}
	m := &message{Kind: kindReserve, Attempt: s.attempt, USD: min(worstUSD, math.MaxFloat64)}
	settle := func(usd float64) {
		s.shift.tell(&message{Kind: kindSettle, Attempt: s.attempt, Call: m.Call, USD: usd})
	}
	reply, err := s.shift.call(ctx, s.paused, m)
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
func (s *supervisor) Step(step loop.Step, ofJudge bool) {
	if step.Kind == loop.StepUser {
		return
	}
	if !s.brief.Traced {
		step = loop.Step{Kind: step.Kind, Usage: step.Usage, CostUSD: step.CostUSD, Duration: step.Duration}
	}
	s.note(&message{Kind: kindStep, Step: &step, OfJudge: ofJudge})
}

func (s *supervisor) Lost(usd float64) { s.note(&message{Kind: kindLost, USD: usd}) }

func (s *supervisor) Checkpoint(instance *loop.Instance) error {
	sent := *instance
	sent.Goal = loop.Goal{} // the coordinator has it
	_, err := s.shift.call(s.ctx, nil, &message{Kind: kindCheckpoint, Attempt: s.attempt, Instance: &sent})
	return err
}

// Save waits only if a judge may be paid next. Otherwise the job's end follows at once, and the coordinator does the waiting.
func (s *supervisor) Save(outcome runner.Outcome) error {
	if outcome.Instance != nil {
		sent := *outcome.Instance
		sent.Goal, sent.State, outcome.Instance = loop.Goal{}, loop.State{}, &sent
	}
	m := &message{Kind: kindSave, Attempt: s.attempt, Outcome: &outcome}
	if !s.judged {
		return s.shift.queue(m)
	}
	_, err := s.shift.call(s.ctx, nil, m)
	return err
}
