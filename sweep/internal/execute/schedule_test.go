package execute

import (
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/config"
	"github.com/sweep/sweep/sweep/internal/config/outputs"
	"github.com/sweep/sweep/sweep/internal/execute/runner"
	"github.com/sweep/sweep/sweep/internal/plan"
	"github.com/sweep/sweep/sweep/internal/store"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

const twoTrials = `
model "m" { provider = "simulated" }
agent "a" { model = model.m }
suite "s" {
  question "first" { prompt = "1" }
  question "second" { prompt = "2" }
  check "contains" { value = "yes" }
}
experiment "e" {
  agent = agent.a
  suite = suite.s
}`

func planned(t *testing.T) (experiment *plan.Experiment, storePath string) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "sweep.hcl"), []byte(twoTrials), 0o644))
	project, err := config.Load(dir, config.Options{})
	must(t, err)
	host := loop.NewHost(loop.HostOptions{})
	t.Cleanup(func() { _ = host.Close() })
	tree := plan.Tree{Dir: dir, Host: host, Outputs: outputs.Of(dir)}
	resolved, err := plan.Resolve(t.Context(), project, &project.Experiments[0], tree, nil)
	must(t, err)
	storePath = filepath.Join(dir, "sweep.db")
	st, err := store.Own(t.Context(), storePath, "a test", nil)
	must(t, err)
	t.Cleanup(func() { _ = st.Close() })
	experiment, err = plan.Read(resolved, st, plan.Request{})
	must(t, err)
	return experiment, storePath
}

type runnerFunc func(runner.Job, runner.Supervisor) error

func (f runnerFunc) Run(_ context.Context, job runner.Job, s runner.Supervisor) error {
	return f(job, s)
}

func TestAStoreThatFailsWhileTheRunIsStoppingIsReported(t *testing.T) {
	for _, cause := range []string{"an interrupt", "a second interrupt", "the budget"} {
		t.Run(cause, func(t *testing.T) {
			experiment, path := planned(t)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			stop, begun := make(chan struct{}), make(chan struct{})
			run := func(job runner.Job, supervisor runner.Supervisor) error {
				if job.Question == "first" {
					<-begun
					switch cause {
					case "the budget":
						return runner.ErrOutOfBudget
					case "an interrupt":
						close(stop)
					default:
						cancel()
					}
					<-supervisor.Paused()
					return loop.ErrPaused
				}
				close(begun)
				<-supervisor.Paused()
				// The file is away for this one write, so the end of the run finds nothing wrong.
				_, err := experiment.Store.Checkpoints() // this lets go of it
				err = errors.Join(err, os.Rename(path, path+".away"))
				err = errors.Join(err, supervisor.Save(runner.Outcome{Instance: job.Instance}))
				return errors.Join(err, os.Rename(path+".away", path))
			}
			_, err := Run(ctx, experiment, Options{
				Runner: runnerFunc(run), Concurrency: 2, Budget: math.Inf(1), Stop: stop, Progress: func(store.Status) {},
			})
			if err == nil || !strings.Contains(err.Error(), "deleted or replaced") {
				t.Errorf("got %v", err)
			}
		})
	}
}
