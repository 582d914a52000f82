package schedule

import (
	"context"
	"slices"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/plan"
	"github.com/sweep/sweep/sweep/internal/runner"
	"github.com/sweep/sweep/sweep/internal/runs"
	"github.com/sweep/sweep/sweep/internal/store"
	"github.com/sweep/sweep/sweep/result"
)

// A trial is the [runner.Supervisor] of one task.
type trial struct {
	*session
	task
	lane *lane

	variant  *runs.Variant
	question *runs.Question
	asked    []int // the job's checks, in the question's
	sequence uint64

	checkpointed bool
	resumedSteps int
}

func (t *trial) run(ctx context.Context) error {
	job, err := t.job()
	if err != nil {
		return err
	}
	if cause := t.queue.stopped(t.lane); cause != "" && !job.Stored {
		return t.Save(runner.Outcome{Instance: job.Instance, Error: cause, ModelStopped: true})
	}
	return t.Runner.Run(ctx, job, t)
}

func (t *trial) job() (runner.Job, error) {
	v, q, r := t.Manifest.Split(t.cell)
	t.variant, t.question = &t.Manifest.Variants[v], &t.Manifest.Questions[q]
	question := &t.Spec.Questions[q]
	goal := question.Goal
	goal.Draw = t.Manifest.Generation<<16 + r
	job := runner.Job{
		Variant: v, Principal: t.question.Principal, Question: question.ID, Repetition: r + 1,
		Instance: &loop.Instance{}, Checks: question.Checks, Stored: t.Need(t.cell) == plan.Grade,
	}
	var (
		detail store.Detail
		err    error
	)
	switch {
	case job.Stored:
		t.sequence, t.asked, job.Checks = t.Grid.Sequence(t.cell), t.Grid.Unasked(t.cell), nil
		for _, i := range t.asked {
			job.Checks = append(job.Checks, question.Checks[i])
		}
		detail, err = t.Store.Detail(t.sequence)
		job.Instance = runs.Restore(detail, &t.variant.Definition)
	case t.HasCheckpoint(t.cell):
		t.checkpointed = true
		detail, err = t.Store.Checkpoint(t.Manifest.Slot(t.cell))
		job.Instance = t.resume(detail)
	}
	job.Instance.Goal = goal
	return job, err
}

// resume gives up on an instance whose servers were renamed, since its state may hold their names.
func (t *trial) resume(detail store.Detail) *loop.Instance {
	instance := runs.Restore(detail, &t.variant.Definition)
	if !slices.Equal(detail.Servers, runs.ServerNames(&t.variant.Definition)) {
		t.Lost(runner.KeptCost(instance))
		return &loop.Instance{}
	}
	t.resumedSteps = progress(instance)
	return instance
}

// progress counts the steps that were worth their cost.
func progress(instance *loop.Instance) (steps int) {
	for _, step := range instance.Steps {
		if step.Kind != loop.StepFailed && step.Kind != loop.StepUser {
			steps++
		}
	}
	return steps
}

func (t *trial) Paused() <-chan struct{} { return t.paused }

func (t *trial) Lost(usd float64) { t.ledger.Lost(usd) }

func (t *trial) Reserve(ctx context.Context, worstUSD float64) (func(float64), error) {
	return t.ledger.Reserve(ctx, t.paused, int(t.rank), worstUSD)
}

func (t *trial) Step(step loop.Step, ofJudge bool) {
	t.ledger.Step(step, ofJudge)
	if !ofJudge && (step.Kind == loop.StepModel || step.Kind == loop.StepFailed) {
		t.queue.heardFrom(t.lane, step.Kind == loop.StepFailed, step.Duration)
	}
}

func (t *trial) Checkpoint(instance *loop.Instance) error {
	t.checkpointed = true
	return t.ledger.Writer.Checkpoint(t.Manifest.Slot(t.cell), store.Detail{Instance: instance, Servers: runs.ServerNames(&t.variant.Definition)})
}

func (t *trial) Save(outcome runner.Outcome) error {
	entry := store.Entry{Slot: t.Manifest.Slot(t.cell), GradesOf: t.sequence}
	var detail store.Detail
	clearCheckpoint := false
	if outcome.Instance != nil {
		entry.GradesOf, entry.Trial = 0, runs.Summarize(&t.variant.Definition, outcome.Instance)
		entry.Trial.Error = outcome.Error
		finished := *outcome.Instance
		finished.State, finished.Goal.Row = loop.State{}, nil
		detail = store.Detail{Instance: &finished, Servers: runs.ServerNames(&t.variant.Definition)}
		clearCheckpoint = t.checkpointed && !t.worthResuming(outcome)
	}
	if outcome.ModelStopped {
		t.queue.stop(t.lane, outcome.Error)
	}
	for _, grade := range outcome.Grades {
		t.addGrade(&entry, &detail, grade)
	}
	if err := t.ledger.Writer.Append(&entry, detail, clearCheckpoint); err != nil {
		return err
	}
	if entry.GradesOf == 0 {
		t.sequence = entry.Sequence
	}
	t.Grid.Add(&entry)
	return nil
}

// worthResuming keeps the paid turns of a trial that broke, unless it broke
// again at the same place: then its own conversation may be the cause.
func (t *trial) worthResuming(outcome runner.Outcome) bool {
	if outcome.Error == "" {
		return false
	}
	if outcome.ModelStopped || progress(outcome.Instance) != t.resumedSteps {
		return true
	}
	t.Lost(runner.KeptCost(outcome.Instance))
	return false
}

func (t *trial) addGrade(entry *store.Entry, detail *store.Detail, grade runner.Grade) {
	place := grade.Check
	if t.asked != nil {
		place = t.asked[place]
	}
	stored := store.Grade{Check: t.variant.GradeKey(&t.question.Checks[place]), Outcome: grade.Outcome, Score: grade.Score}
	if grade.Outcome == result.Error {
		stored.Error = grade.Reason
	}
	for _, usage := range grade.Requests {
		stored.Requests = append(stored.Requests, runs.RequestOf(usage))
	}
	entry.Grades = append(entry.Grades, stored)
	if grade.Reason != "" {
		if detail.Reasons == nil {
			detail.Reasons = map[store.Key]string{}
		}
		detail.Reasons[stored.Check] = grade.Reason
	}
}
