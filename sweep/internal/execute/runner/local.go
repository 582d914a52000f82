package runner

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"sync"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/archive/trialfile"
	"github.com/sweep/sweep/sweep/internal/check"
	"github.com/sweep/sweep/sweep/internal/plan"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// Local runs jobs in this process.
type Local struct {
	Manifest *trial.Manifest
	Agents   [][]plan.Prepared // by variant and principal
	Host     *loop.Host        // for judges
	Dir      string
	Environ  []string

	judges     sync.Map // its definition's JSON → func() (*loop.Agent, error)
	candidates sync.Map // variant and principal → func() *Local
}

// Ready makes sure of the keys that a plan's work needs.
func (l *Local) Ready(ctx context.Context, planned result.PlannedExperiment) error {
	for v, variant := range planned.Variants {
		if prepared := l.Agents[v][0]; variant.Trials.ToRun > 0 && prepared.Err == nil {
			if err := prepared.Agent.ReadyContext(ctx); err != nil {
				return err
			}
		}
	}
	if planned.Trials.ToRun+planned.Trials.ToGrade == 0 {
		return nil
	}
	models := l.Manifest.Judges
	if planned.Trials.ToRun > 0 {
		models = slices.Concat(models, l.Manifest.Users)
	}
	for _, model := range models {
		agent, err := l.Host.Prepare(ctx, loop.Definition{Model: model}, nil)
		if err == nil {
			err = agent.ReadyContext(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Run implements [Runner].
func (l *Local) Run(ctx context.Context, job Job, supervisor Supervisor) error {
	if job.Candidate != nil {
		return l.runCandidate(ctx, job, supervisor)
	}
	var outcome Outcome
	if job.Stored {
		job.Instance.SeparateReasoning()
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
		if c.Stage() == check.FromTranscript {
			verdict, _ := c.Grade(ctx, check.Subject{Definition: definition, Instance: job.Instance}) // no model is asked
			outcome.Grades = append(outcome.Grades, Grade{Check: i, Verdict: verdict})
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
	var beforeCleanup func(workdirs map[string]string)
	if check.AnyAt(check.InWorkdirs, job.Checks) {
		beforeCleanup = func(workdirs map[string]string) { outcome.Grades = l.askCommands(ctx, job, workdirs) }
	}
	meter := &Meter{Account: supervisor, Role: trial.AgentRole, Wait: job.Wait}
	if err := meter.Run(ctx, prepared.Agent, job.Instance, job.Instance.Goal, beforeCleanup); err != nil {
		if meter.Stopped(ctx, err) {
			return outcome, err
		}
		outcome.Error = err.Error()
		if errors.Is(err, loop.ErrUser) {
			outcome.UserStopped = errors.Is(err, loop.ErrModelStopped)
		} else {
			outcome.ModelStopped = errors.Is(err, loop.ErrModelStopped)
		}
	}
	return outcome, nil
}

func (l *Local) askCommands(ctx context.Context, job Job, workdirs map[string]string) []Grade {
	var grades []Grade
	for i, c := range job.Checks {
		if c.Stage() != check.InWorkdirs || job.Instance.Stop.Short() {
			continue
		}
		if workdirs == nil {
			workdirs = sharedWorkdirs(l.Dir, l.Manifest.Variants[job.Variant].Definition.Servers)
		}
		verdict, _ := c.Grade(ctx, check.Subject{ // no model is asked
			Definition: &l.Manifest.Variants[job.Variant].Definition,
			Instance:   job.Instance,
			Record:     func(instance *loop.Instance) []byte { return l.record(job, instance) },
			Setting:    check.Setting{Dir: l.Dir, Environ: l.Environ, Workdirs: workdirs, Redact: l.Host.Redact},
		})
		if ctx.Err() == nil {
			grades = append(grades, Grade{Check: i, Verdict: verdict})
		}
	}
	return grades
}

// record is the JSONL row of the trial or of one of its turns, as far as it is known before grading.
func (l *Local) record(job Job, instance *loop.Instance) []byte {
	variant := &l.Manifest.Variants[job.Variant]
	summary := trial.Summarize(&variant.Definition, instance)
	measured := trial.Measure(&variant.Definition, &summary)
	measured.Variant = variant.Name
	measured.Question = job.Question
	measured.Repetition = job.Repetition
	user := instance.Goal.User
	if user != nil {
		measured.UserCostUSD = trial.UserCost(&user.Model, summary.UserRequests)
	}
	record := trial.NewRecord(measured, instance)
	record.Axes = l.Manifest.AxesOf(job.Variant)
	var line bytes.Buffer
	// The format is a known one, and a buffer takes every write.
	writer, _ := trialfile.NewWriter(&line, "jsonl", l.Manifest.AxisNames())
	writer.Simulated = variant.Definition.Model.Provider == "simulated"
	writer.HasUsers = user != nil
	_ = writer.Write(record)
	_ = writer.Flush()
	return check.WithQuestion(line.Bytes(), job.Row, job.Tags)
}

func (l *Local) askJudges(ctx context.Context, job Job, supervisor Supervisor) error {
	for i, c := range job.Checks {
		if c.Stage() != check.ByModel {
			continue
		}
		judge, err := l.judge(ctx, check.JudgeOf(c, job.Instance))
		if err != nil {
			return err
		}
		meter := &Meter{Account: supervisor, Role: trial.JudgeRole, Wait: job.Wait}
		verdict, err := c.Grade(ctx, check.Subject{
			Definition: &l.Manifest.Variants[job.Variant].Definition,
			Instance:   job.Instance,
			Judge:      judge,
			RunOptions: meter.Options(),
		})
		if err != nil {
			supervisor.Lost(meter.spent())
			if meter.Stopped(ctx, err) {
				return err
			}
		}
		grade := Grade{Check: i, Verdict: verdict, Model: meter.lastModel()}
		if err := supervisor.Save(Outcome{Grades: []Grade{grade}}); err != nil {
			return err
		}
	}
	return nil
}

// judge returns a judge's agent.
func (l *Local) judge(ctx context.Context, definition loop.Definition) (*loop.Agent, error) {
	key, _ := json.Marshal(definition) // the plan has encoded it already
	prepare, ok := l.judges.Load(string(key))
	if !ok {
		prepare, _ = l.judges.LoadOrStore(string(key), sync.OnceValues(func() (*loop.Agent, error) {
			return l.Host.Prepare(context.WithoutCancel(ctx), definition, nil)
		}))
	}
	return prepare.(func() (*loop.Agent, error))()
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
