package runner

import (
	"context"
	"sync"

	"github.com/sweep/sweep/loop"
)

// A watch stands between an agent and the supervisor, to tell the supervisor's failures from the agent's.
type watch struct {
	Supervisor

	mu      sync.Mutex
	failure bool
	usd     float64
}

func (w *watch) options(ofJudge bool) loop.RunOptions {
	return loop.RunOptions{
		Pause: w.Paused(),
		Reserve: func(ctx context.Context, worstUSD float64) (func(float64), error) {
			settle, err := w.Reserve(ctx, worstUSD)
			return settle, w.note(err)
		},
		OnStep: func(step loop.Step) {
			if step.Kind != loop.StepFailed && step.CostUSD != nil {
				w.mu.Lock()
				w.usd += *step.CostUSD
				w.mu.Unlock()
			}
			w.Step(step, ofJudge)
		},
	}
}

func (w *watch) Checkpoint(instance *loop.Instance) error {
	return w.note(w.Supervisor.Checkpoint(instance))
}

func (w *watch) note(err error) error {
	if err != nil {
		w.mu.Lock()
		w.failure = true
		w.mu.Unlock()
	}
	return err
}

func (w *watch) failed() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.failure
}

func (w *watch) spent() float64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.usd
}
