package cluster

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/check"
	"github.com/sweep/sweep/sweep/internal/execute/runner"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// maxFailures is how many workers one job may outlive, since it may be what kills them.
const maxFailures = 5

// A remote is the [runner.Runner] of one experiment.
type remote struct {
	coordinator *Coordinator
	experiment  Experiment
	index       int // among the apply's experiments
}

// A task is a job on its way through one worker or more.
type task struct {
	coordinator *Coordinator
	index       int // of its experiment
	metered     bool
	supervisor  runner.Supervisor
	counting    sync.Mutex // a worker presumed dead may report beside the one that took over
	model       string
	goal        loop.Goal

	job      runner.Job // what is still to do
	asked    []int      // the places of job.Checks in the job as it came
	finished bool

	// held are errors that may be the fault of the workers in failedOn, by check.
	held     map[int]runner.Outcome
	failedOn []*peer
}

// theAnswer stands beside the places of checks.
const theAnswer = -1

// Run implements [runner.Runner].
func (r *remote) Run(ctx context.Context, job runner.Job, supervisor runner.Supervisor) error {
	if err := r.experiment.Agents[job.Variant][job.Principal].Err; err != nil && !job.Stored {
		return supervisor.Save(runner.Outcome{Instance: job.Instance, Error: err.Error()})
	}
	t := &task{
		coordinator: r.coordinator, index: r.index, metered: r.experiment.Metered,
		supervisor: supervisor, job: job, goal: job.Instance.Goal,
		model: trial.ModelNames(&r.experiment.Manifest.Variants[job.Variant].Definition),
		asked: make([]int, len(job.Checks)),
	}
	for i := range t.asked {
		t.asked[i] = i
	}
	for failures := 0; !t.finished; {
		a, stopCause, err := r.coordinator.place(ctx, t)
		if err != nil {
			return err
		}
		if a == nil {
			return t.giveUp(runner.Outcome{Error: stopCause, ModelStopped: stopCause != ""})
		}
		if err := a.run(ctx); err != nil {
			return err
		}
		if a.failure == "" || t.finished {
			continue
		}
		failures++
		if failures == maxFailures {
			cause := fmt.Sprintf("no worker finished the trial in %d tries; at the last, %s", maxFailures, a.failure)
			return t.giveUp(runner.Outcome{Error: cause})
		}
	}
	return nil
}

// giveUp saves the errors that were held back, or else the one given.
func (t *task) giveUp(outcome runner.Outcome) error {
	if len(t.held) == 0 && !t.job.Stored {
		outcome.Instance = t.job.Instance
		return t.supervisor.Save(outcome)
	}
	for _, place := range slices.Sorted(maps.Keys(t.held)) {
		if err := t.supervisor.Save(t.held[place]); err != nil {
			return err
		}
	}
	return nil
}

func (t *task) hold(p *peer, place int, outcome runner.Outcome) {
	if t.held == nil {
		t.held = map[int]runner.Outcome{}
	}
	t.held[place] = outcome
	t.failedOn = append(t.failedOn, p)
}

// saveAnswer records a trial, unless it broke in a way that another worker's key or network may not.
func (t *task) saveAnswer(p *peer, outcome runner.Outcome) error {
	outcome.Instance.Goal = t.goal
	if t.mayBeWorkersFault(p, outcome) {
		t.hold(p, theAnswer, outcome)
		return nil
	}
	if err := t.supervisor.Save(outcome); err != nil {
		return err
	}
	t.job.Instance = outcome.Instance
	t.job.Stored = true
	t.held = nil
	t.failedOn = nil
	// Other checks are asked with the answer or not at all, since they may need the trial's workdirs.
	t.keepChecks(func(c check.Check, _ int) bool {
		return c.Stage() == check.ByModel && outcome.Error == "" && !outcome.Instance.Stop.Short()
	})
	return nil
}

func (t *task) mayBeWorkersFault(p *peer, outcome runner.Outcome) bool {
	t.coordinator.mu.Lock()
	defer t.coordinator.mu.Unlock()
	if outcome.ModelStopped && p.stopped[t.model] == "" {
		p.stopped[t.model] = outcome.Error
		t.coordinator.notify(fmt.Sprintf("Worker %s gets no more trials of model %s: %s", p.name, t.model, outcome.Error))
	}
	steps := outcome.Instance.Steps
	newSteps := steps[min(len(t.job.Instance.Steps), len(steps)):]
	if outcome.Error == "" || slices.ContainsFunc(newSteps, isReply) {
		p.answered[t.model] = true
	}
	return outcome.ModelStopped || outcome.UserStopped || !p.answered[t.model]
}

func isReply(step loop.Step) bool { return step.Kind == loop.StepModel }

// saveGrades records later grades, unless a judge broke without a reply.
func (t *task) saveGrades(p *peer, outcome runner.Outcome, checks []check.Check) error {
	if len(outcome.Grades) == 1 {
		grade := outcome.Grades[0]
		if checks[0].Stage() == check.ByModel && grade.Outcome == result.Error && len(grade.Requests) == 0 {
			t.hold(p, grade.Check, outcome)
			return nil
		}
	}
	if err := t.supervisor.Save(outcome); err != nil {
		return err
	}
	for _, grade := range outcome.Grades {
		delete(t.held, grade.Check)
		t.keepChecks(func(_ check.Check, place int) bool { return place != grade.Check })
	}
	return nil
}

// keepChecks narrows what is still to do. The slices are new, since an attempt may hold the old ones.
func (t *task) keepChecks(keep func(c check.Check, place int) bool) {
	checks, asked := t.job.Checks, t.asked
	t.job.Checks, t.asked = nil, nil
	for i, c := range checks {
		if keep(c, asked[i]) {
			t.job.Checks = append(t.job.Checks, c)
			t.asked = append(t.asked, asked[i])
		}
	}
	t.finished = len(t.asked) == 0
}
