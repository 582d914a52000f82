package runner

import (
	"bytes"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"sync"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/check"
	"github.com/sweep/sweep/sweep/internal/runs"
	"github.com/sweep/sweep/sweep/internal/spec"
	"github.com/sweep/sweep/sweep/internal/trialfile"
	"github.com/sweep/sweep/sweep/result"
)

// A Prepared is an agent, or the reason why its servers could not be started.
type Prepared struct {
	Agent *loop.Agent
	Err   error
}

// Local runs jobs in this process.
type Local struct {
	Manifest *runs.Manifest
	Agents   [][]Prepared // by variant and principal
	Host     *loop.Host   // for judges
	Dir      string
	Environ  []string

	judges sync.Map // model's name → func() (*loop.Agent, error)
}

// Ready makes sure of the keys that a plan's work needs.
func (l *Local) Ready(ctx context.Context, planned result.PlannedExperiment) error {
	for v, variant := range planned.Variants {
		if prepared := l.Agents[v][0]; variant.Trials.ToRun > 0 && prepared.Err == nil {
			if err := prepared.Agent.Ready(); err != nil {
				return err
			}
		}
	}
	if planned.Trials.ToRun+planned.Trials.ToGrade == 0 {
		return nil
	}
	for i := range l.Manifest.Judges {
		judge, err := l.judge(ctx, &l.Manifest.Judges[i])
		if err == nil {
			err = judge.Ready()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Run implements [Runner].
func (l *Local) Run(ctx context.Context, job Job, supervisor Supervisor) error {
	var outcome Outcome
	if job.Stored {
		outcome.Grades = l.askCommands(ctx, job, nil)
	} else {
		var err error
		if outcome, err = l.answer(ctx, job, supervisor); err != nil {
			return err
		}
		job.Instance = outcome.Instance
	}
	if outcome.Error != "" || job.Instance.Stop.Short() {
		return supervisor.Save(outcome)
	}
	definition := &l.Manifest.Variants[job.Variant].Definition
	for i, c := range job.Checks {
		if c.Kind != check.Judge && c.Kind != check.Command {
			outcome.Grades = append(outcome.Grades, Grade{i, check.Transcript(c, definition, job.Instance)})
		}
	}
	// The answer is paid for, so it goes to disk before any judge is asked.
	if !job.Stored || len(outcome.Grades) > 0 {
		if err := supervisor.Save(outcome); err != nil {
			return err
		}
	}
	return l.askJudges(ctx, job, supervisor)
}

// answer runs the agent, and the command checks while its workdirs still exist.
func (l *Local) answer(ctx context.Context, job Job, supervisor Supervisor) (Outcome, error) {
	outcome := Outcome{Instance: job.Instance}
	prepared := l.Agents[job.Variant][job.Principal]
	if prepared.Err != nil {
		outcome.Error = prepared.Err.Error()
		return outcome, nil //nolint:nilerr // it is the trial's outcome, and the run goes on
	}
	watched := &watch{Supervisor: supervisor}
	options := watched.options(false)
	options.Checkpoint = watched.Checkpoint
	if slices.ContainsFunc(job.Checks, func(c spec.Check) bool { return c.Kind == check.Command }) {
		options.BeforeCleanup = func(workdirs map[string]string) { outcome.Grades = l.askCommands(ctx, job, workdirs) }
	}
	err := prepared.Agent.Run(ctx, job.Instance, options)
	if errors.Is(err, loop.ErrCannotResume) {
		supervisor.Lost(KeptCost(job.Instance))
		*job.Instance = loop.Instance{Goal: job.Instance.Goal}
		err = prepared.Agent.Run(ctx, job.Instance, options)
	}
	if err != nil {
		if watched.failed() || IsInterruption(ctx, err) {
			return outcome, err
		}
		outcome.Error, outcome.ModelStopped = err.Error(), errors.Is(err, loop.ErrModelStopped)
	}
	return outcome, nil
}

func (l *Local) askCommands(ctx context.Context, job Job, workdirs map[string]string) []Grade {
	var (
		grades []Grade
		record []byte
	)
	for i, c := range job.Checks {
		if c.Kind != check.Command || job.Instance.Stop.Short() {
			continue
		}
		if record == nil {
			record = l.record(job)
		}
		if workdirs == nil {
			workdirs = sharedWorkdirs(l.Dir, l.Manifest.Variants[job.Variant].Definition.Servers)
		}
		verdict := check.Run(ctx, c, record, check.Setting{Dir: l.Dir, Environ: l.Environ, Workdirs: workdirs, Redact: l.Host.Redact})
		if ctx.Err() == nil {
			grades = append(grades, Grade{i, verdict})
		}
	}
	return grades
}

// record is the trial's JSONL row, as far as it is known before grading.
func (l *Local) record(job Job) []byte {
	variant := &l.Manifest.Variants[job.Variant]
	summary := runs.Summarize(&variant.Definition, job.Instance)
	trial := runs.Measure(&variant.Definition, &summary)
	trial.Variant, trial.Question, trial.Repetition = variant.Name, job.Question, job.Repetition
	record := runs.NewRecord(trial, job.Instance)
	record.Axes = l.Manifest.AxesOf(job.Variant)
	var line bytes.Buffer
	// The format is a known one, and a buffer takes every write.
	writer, _ := trialfile.NewWriter(&line, "jsonl", l.Manifest.AxisNames())
	writer.Simulated = variant.Definition.Model.Provider == "simulated"
	_ = writer.Write(record)
	_ = writer.Flush()
	return line.Bytes()
}

func (l *Local) askJudges(ctx context.Context, job Job, supervisor Supervisor) error {
	for i, c := range job.Checks {
		if c.Kind != check.Judge {
			continue
		}
		judge, err := l.judge(ctx, c.Judge.Model)
		if err != nil {
			return err
		}
		watched := &watch{Supervisor: supervisor}
		verdict, err := check.Ask(ctx, c, judge, job.Instance, watched.options(true))
		if err != nil {
			supervisor.Lost(watched.spent())
			if watched.failed() || IsInterruption(ctx, err) {
				return err
			}
		}
		if err := supervisor.Save(Outcome{Grades: []Grade{{i, verdict}}}); err != nil {
			return err
		}
	}
	return nil
}

// judge returns the agent that judges with a model.
func (l *Local) judge(ctx context.Context, model *loop.Model) (*loop.Agent, error) {
	prepare, ok := l.judges.Load(model.Name)
	if !ok {
		prepare, _ = l.judges.LoadOrStore(model.Name, sync.OnceValues(func() (*loop.Agent, error) {
			return l.Host.Prepare(context.WithoutCancel(ctx), check.JudgeDefinition(model), nil)
		}))
	}
	return prepare.(func() (*loop.Agent, error))()
}

// KeptCost is what an instance's steps cost, failed attempts aside.
func KeptCost(instance *loop.Instance) float64 {
	var usd float64
	for _, step := range instance.Steps {
		if step.Kind != loop.StepFailed && step.CostUSD != nil {
			usd += *step.CostUSD
		}
	}
	return usd
}

// sharedWorkdirs are those that outlive a trial, for grading it again.
func sharedWorkdirs(dir string, servers []loop.Server) map[string]string {
	workdirs := map[string]string{}
	for _, server := range servers {
		switch {
		case server.Workdir == "":
		case filepath.IsAbs(server.Workdir):
			workdirs[server.Name] = server.Workdir
		default:
			workdirs[server.Name] = filepath.Join(dir, server.Dir, server.Workdir)
		}
	}
	return workdirs
}
