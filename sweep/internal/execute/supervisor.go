package execute

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/archive"
	"github.com/sweep/sweep/sweep/internal/execute/budget"
	"github.com/sweep/sweep/sweep/internal/execute/runner"
	"github.com/sweep/sweep/sweep/internal/plan"
	"github.com/sweep/sweep/sweep/internal/store"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// A supervisor is the [runner.Supervisor] of one task.
type supervisor struct {
	budget.Account
	experiment *plan.Experiment
	queue      *queue
	lane       *lane
	retries    *retries
	wait       time.Duration
	// lendsPlace is false on workers, where a trial that waits still fills one of their places.
	lendsPlace bool

	cell     trial.Cell
	slot     trial.Slot
	variant  *trial.Variant
	question *trial.Question
	servers  []string // the names of the variant's

	asked        []int  // the job's checks, in the question's
	sequence     uint64 // of the trial, once it is stored
	checkpointed bool

	mu    sync.Mutex
	waits int // parallel calls may wait at once
}

func (s *scheduler) newSupervisor(next task, l *lane) *supervisor {
	v, q, _ := s.manifest.Split(next.cell)
	t := &supervisor{
		experiment: s.experiment, queue: s.queue, lane: l, cell: next.cell, slot: s.manifest.Slot(next.cell),
		variant: &s.manifest.Variants[v], question: &s.manifest.Questions[q],
		retries: &s.retries, wait: s.options.Wait, lendsPlace: s.options.Places == nil,
	}
	t.servers = trial.ServerNames(&t.variant.Definition)
	t.Account = budget.Account{
		Ledger: s.ledger, Checkpoints: s.ledger.Writer.TrialCheckpoints(t.slot, t.servers),
		Rank: int(next.rank), Pause: s.paused, Command: trial.ReportsOwnUsage(&t.variant.Definition),
	}
	return t
}

// job reads what the store has of the trial.
func (t *supervisor) job() (runner.Job, error) {
	e := t.experiment
	v, q, r := e.Manifest.Split(t.cell)
	question := &e.Spec.Questions[q]
	goal := e.Goal(v, q)
	goal.Tags = question.Tags
	goal.Draw = len(e.Grid.Withdrawals(t.cell))<<28 + e.Manifest.Generation<<16 + r
	job := runner.Job{
		Variant: v, Principal: t.question.Principal, Question: question.ID, Repetition: r + 1,
		Row: question.Row, Tags: question.Tags, Candidate: candidateOf(e.Manifest, v),
		Instance: &loop.Instance{}, Checks: question.Checks, Stored: e.Need(t.cell) == plan.Grade, Wait: t.wait,
	}
	var (
		detail store.Detail
		err    error
	)
	switch {
	case job.Stored:
		t.sequence = e.Grid.Sequence(t.cell)
		t.asked = e.Unasked(t.cell)
		job.Checks = nil
		for _, i := range t.asked {
			job.Checks = append(job.Checks, question.Checks[i])
		}
		detail, err = e.Store.Detail(t.sequence)
		job.Instance = archive.Restore(detail, &t.variant.Definition)
	case t.retries.hasCheckpoint(t.slot, e.HasCheckpoint(t.cell)):
		t.checkpointed = true
		detail, err = e.Store.Checkpoint(t.slot)
		job.Instance = archive.Restore(detail, &t.variant.Definition)
		if !slices.Equal(detail.Servers, t.servers) { // they were renamed, and its state may hold their names
			runner.Restart(t, job.Instance, goal)
		}
		t.Resume(job.Instance)
	}
	job.Instance.Goal = goal
	return job, err
}

func (t *supervisor) run(ctx context.Context, r runner.Runner, job runner.Job) error {
	if cause := t.queue.stopped(t.lane.model); cause != "" && !job.Stored {
		return t.Save(runner.Outcome{Instance: job.Instance, Error: cause, ModelStopped: true})
	}
	return r.Run(ctx, job, t)
}

func (t *supervisor) Step(step loop.Step, role trial.Role) {
	t.Account.Step(step, role)
	if role == trial.AgentRole && (step.Kind == loop.StepModel || step.Kind == loop.StepFailed) {
		t.queue.heardFrom(t.lane.model, step)
	}
}

func (t *supervisor) Waiting(peer, cause string) {
	t.Account.Waiting(peer, cause)
	if !t.lendsPlace {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if cause != "" {
		t.waits++
		if t.waits == 1 {
			t.queue.park(t.lane)
		}
		return
	}
	t.waits--
	if t.waits == 0 {
		t.queue.unpark(t.lane)
	}
}

func (t *supervisor) Checkpoint(instance *loop.Instance) error {
	t.checkpointed = true
	return t.Account.Checkpoint(instance)
}

func (t *supervisor) Save(outcome runner.Outcome) error {
	entry := store.Entry{Slot: t.slot, GradesOf: t.sequence}
	var detail store.Detail
	clearCheckpoint := false
	if outcome.Instance != nil {
		entry.GradesOf = 0
		entry.Trial = trial.Summarize(&t.variant.Definition, outcome.Instance)
		entry.Trial.Error = outcome.Error
		finished := *outcome.Instance
		finished.State = loop.State{}
		finished.Goal.Row = nil
		finished.Goal.Tags = nil
		finished.Goal.Files = trial.WithoutTexts(finished.Goal.Files)
		detail = store.Detail{Instance: &finished, Servers: t.servers}
		clearCheckpoint = t.checkpointed && !t.worthResuming(outcome)
		if t.checkpointed {
			t.retries.noteCheckpoint(t.slot, !clearCheckpoint)
		}
		if finished.Stop == loop.StopTimeout && t.callsProvider() && !t.queue.hasAnswered(t.lane.model) {
			t.retries.noteUnheard(t.cell)
		}
	}
	if outcome.ModelStopped {
		t.queue.stop(t.lane.model, outcome.Error)
	}
	for _, grade := range outcome.Grades {
		t.addGrade(&entry, &detail, grade)
	}
	if err := t.Ledger.Writer.Append(&entry, detail, clearCheckpoint); err != nil {
		return err
	}
	if entry.GradesOf == 0 {
		t.sequence = entry.Sequence
	}
	t.experiment.Grid.Add(&entry)
	return nil
}

func (t *supervisor) callsProvider() bool {
	return t.variant.Definition.Command == nil && t.variant.Definition.Model.Provider != "simulated"
}

// worthResuming keeps the paid turns of a trial that broke, unless it is stuck.
func (t *supervisor) worthResuming(outcome runner.Outcome) bool {
	if outcome.Error == "" {
		return false
	}
	// The second pass comes too soon to show that a trial is stuck.
	if outcome.ModelStopped || outcome.UserStopped || t.retries.underWay || !t.Stuck(outcome.Instance) {
		return true
	}
	t.Lost(runner.KeptCost(outcome.Instance.Steps...))
	return false
}

func (t *supervisor) addGrade(entry *store.Entry, detail *store.Detail, grade runner.Grade) {
	place := grade.Check
	if t.asked != nil {
		place = t.asked[place]
	}
	key := t.variant.GradeKey(&t.question.Checks[place])
	stored := trial.Grade{Check: key, Outcome: grade.Outcome, Score: grade.Score, Caveat: grade.Caveat}
	if grade.Outcome == result.Error {
		stored.Error = grade.Reason
	}
	for _, usage := range grade.Requests {
		stored.Requests = append(stored.Requests, trial.RequestOf(usage))
	}
	if last := len(stored.Requests) - 1; last >= 0 {
		stored.Requests[last].Model = grade.Model
	}
	entry.Grades = append(entry.Grades, stored)
	if grade.Reason != "" {
		if detail.Reasons == nil {
			detail.Reasons = map[trial.Key]string{}
		}
		detail.Reasons[stored.Check] = grade.Reason
	}
}
