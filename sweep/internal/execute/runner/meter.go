package runner

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/trial"
)

// A Meter charges one role's work to an account, and tells the account's failures from the agent's.
type Meter struct {
	Account Account
	Role    trial.Role
	Wait    time.Duration // as in [loop.RunOptions]
	// KeepServers is as there too.
	KeepServers bool

	mu      sync.Mutex
	refused bool
	usd     float64
	model   string
}

// Options have each request reserved and each step counted. The agent's role alone has checkpoints.
func (m *Meter) Options() loop.RunOptions {
	options := loop.RunOptions{
		Pause: m.Account.Paused(), Reserve: m.reserve, OnStep: m.step, Wait: m.Wait, OnWait: m.waiting,
		KeepServers: m.KeepServers,
	}
	if m.Role == trial.AgentRole {
		options.Checkpoint = m.checkpoint
	}
	return options
}

// Run carries an instance on. One that cannot be resumed begins its turn again, or failing that, goal.
// beforeCleanup is as in [loop.RunOptions].
func (m *Meter) Run(
	ctx context.Context, agent *loop.Agent, instance *loop.Instance, goal loop.Goal, beforeCleanup func(map[string]string),
) error {
	options := m.Options()
	options.BeforeCleanup = beforeCleanup
	err := agent.Run(ctx, instance, options)
	if errors.Is(err, loop.ErrCannotResume) {
		if undone := instance.RewindTurn(); undone != nil {
			m.Account.Lost(KeptCost(undone...))
			if err = m.checkpoint(instance); err == nil { // or a later run would count the loss again
				err = agent.Run(ctx, instance, options)
			}
		}
	}
	if errors.Is(err, loop.ErrCannotResume) {
		Restart(m.Account, instance, goal)
		err = agent.Run(ctx, instance, options)
	}
	return err
}

// Stopped reports whether an error is no fault of the agent's: the run is stopping, or the account failed.
func (m *Meter) Stopped(ctx context.Context, err error) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.refused || IsInterruption(ctx, err)
}

func (m *Meter) reserve(ctx context.Context, worstUSD float64) (func(float64), error) {
	settle, err := m.Account.Reserve(ctx, worstUSD)
	if ctx.Err() != nil { // as when a metered program gives up on a request
		return settle, err
	}
	return settle, m.note(err)
}

func (m *Meter) checkpoint(instance *loop.Instance) error {
	return m.note(m.Account.Checkpoint(instance))
}

func (m *Meter) step(step loop.Step) {
	m.mu.Lock()
	m.usd += KeptCost(step)
	m.model = cmp.Or(step.Model, m.model)
	m.mu.Unlock()
	role := m.Role
	if step.ByUser {
		role = trial.UserRole
	}
	m.Account.Step(step, role)
}

func (m *Meter) waiting(peer string, cause error) {
	if cause == nil {
		m.Account.Waiting(peer, "")
	} else {
		m.Account.Waiting(peer, cause.Error())
	}
}

func (m *Meter) note(err error) error {
	if err != nil {
		m.mu.Lock()
		m.refused = true
		m.mu.Unlock()
	}
	return err
}

func (m *Meter) spent() float64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.usd
}

func (m *Meter) lastModel() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.model
}

// Restart throws an instance's work away, counts its cost as lost, and sets it to begin again on goal.
func Restart(account Account, instance *loop.Instance, goal loop.Goal) {
	account.Lost(KeptCost(instance.Steps...))
	*instance = loop.Instance{Goal: goal}
}

// KeptCost is what some steps cost, failed attempts aside.
func KeptCost(steps ...loop.Step) float64 {
	var usd float64
	for _, step := range steps {
		if step.Kind != loop.StepFailed && step.CostUSD != nil {
			usd += *step.CostUSD
		}
	}
	return usd
}
