package runner

import (
	"context"
	"sync"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/plan"
	"github.com/sweep/sweep/sweep/internal/trial"
)

// Guarded is a runner whose work is stored only while the files behind its identities are unchanged.
type Guarded struct {
	Runner Runner
	Files  *plan.FileGuard
}

// Run implements [Runner].
func (g Guarded) Run(ctx context.Context, job Job, supervisor Supervisor) error {
	if err := g.Files.Err(); err != nil {
		return err
	}
	return g.Runner.Run(ctx, job, &guardedSupervisor{Supervisor: supervisor, files: g.Files})
}

type guardedSupervisor struct {
	Supervisor
	files *plan.FileGuard

	mu         sync.Mutex
	unsavedUSD float64
}

func (s *guardedSupervisor) Step(step loop.Step, role trial.Role) {
	s.mu.Lock()
	s.unsavedUSD += KeptCost(step)
	s.mu.Unlock()
	s.Supervisor.Step(step, role)
}

func (s *guardedSupervisor) Lost(usd float64) {
	s.mu.Lock()
	s.unsavedUSD = max(s.unsavedUSD-usd, 0)
	s.mu.Unlock()
	s.Supervisor.Lost(usd)
}

// check counts as lost the work that it refuses.
func (s *guardedSupervisor) check() error {
	err := s.files.Check()
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil {
		s.Supervisor.Lost(s.unsavedUSD)
	}
	s.unsavedUSD = 0
	return err
}

func (s *guardedSupervisor) Checkpoint(instance *loop.Instance) error {
	if err := s.check(); err != nil {
		return err
	}
	return s.Supervisor.Checkpoint(instance)
}

func (s *guardedSupervisor) Save(outcome Outcome) error {
	if err := s.check(); err != nil {
		return err
	}
	return s.Supervisor.Save(outcome)
}
