package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"strings"

	"github.com/sweep/sweep/sweep/internal/output"
	"github.com/sweep/sweep/sweep/internal/plan"
	"github.com/sweep/sweep/sweep/internal/runner"
	"github.com/sweep/sweep/sweep/internal/schedule"
	"github.com/sweep/sweep/sweep/internal/store"
	"github.com/sweep/sweep/sweep/internal/tracing"
	"github.com/sweep/sweep/sweep/result"
)

// ErrInterrupted comes with the report of an Apply that was stopped before its end.
var ErrInterrupted = errors.New("interrupted")

// ApplyOptions say how to run the trials that a plan lacks.
type ApplyOptions struct {
	PlanOptions
	// Confirm sees the plan before anything is spent. Its error ends the apply.
	Confirm func(result.Plan) error
	// Pilot, if not zero, runs only so many trials of each experiment, and writes no files.
	Pilot int
	// OutDir gets a folder of results for each experiment. The default is results, beside the experiment files.
	OutDir string
	// Stop, once closed, lets requests in flight finish and puts their trials away. Ending the context cuts them off.
	Stop <-chan struct{}
	// Progress is called a few times a second, by one goroutine at a time.
	Progress func(Progress)
	// Cluster, if set, runs every trial on workers. Concurrency then caps
	// the trials in flight on them all, and by default is as many as they take.
	Cluster *Cluster
}

// Progress is how far one experiment's run has got.
type Progress struct {
	Experiment string
	Done       int // errors included
	Total      int
	Errors     int
	SpentUSD   result.Number // agent, tools and judge
	Ended      bool
}

// Apply runs what the store lacks, and writes each experiment's results. Trials
// in error and a budget that is reached show in the report, not as an error.
func (p *Project) Apply(ctx context.Context, options ApplyOptions) (report result.Report, err error) {
	var names []string
	for _, experiment := range p.experiments {
		names = append(names, experiment.Name)
	}
	st, err := store.Own(p.storePath(), "an apply of "+strings.Join(names, ", "))
	if err != nil {
		return report, err
	}
	s := &session{Project: p, store: st, outDir: cmp.Or(options.OutDir, p.defaultOutDir())}
	defer func() { err = errors.Join(err, s.close()) }()
	exporter, err := tracing.FromEnvironment(p.options.environ())
	if err != nil {
		return report, err
	}
	a := &apply{session: s, ApplyOptions: options, exporter: exporter}
	if options.Cluster != nil {
		report, err = a.onWorkers(ctx)
	} else {
		report, err = a.here(ctx)
	}
	// Lost spans are no reason for a run to fail.
	if lost := exporter.Close(); lost != nil && len(report.Experiments) > 0 {
		last := &report.Experiments[len(report.Experiments)-1]
		last.Warnings = append(last.Warnings, lost.Error()+".")
	}
	return report, err
}

// An apply is a session that goes on to run trials.
type apply struct {
	*session
	ApplyOptions
	exporter *tracing.Exporter
}

func (a *apply) here(ctx context.Context) (result.Report, error) {
	planned, err := a.plan(ctx, a.PlanOptions)
	if err != nil {
		return result.Report{}, err
	}
	runners, err := a.localRunners(ctx, planned)
	if err == nil {
		err = a.approve(planned)
	}
	if err != nil {
		return result.Report{}, err
	}
	return a.runAll(ctx, runners, schedule.Options{Concurrency: a.concurrency()})
}

func (a *apply) approve(planned result.Plan) (err error) {
	if a.Pilot == 0 {
		err = output.CheckWritable(a.outDir)
	}
	if err == nil && a.Confirm != nil {
		err = a.Confirm(planned)
	}
	return err
}

// localRunners also makes sure of every key that the work needs, before any of it is paid for.
func (s *session) localRunners(ctx context.Context, planned result.Plan) ([]runner.Runner, error) {
	var runners []runner.Runner
	for i, experiment := range s.planned {
		local := &runner.Local{Manifest: experiment.Manifest, Agents: experiment.Agents, Host: s.tree.Host, Dir: s.files.Dir, Environ: s.options.environ()}
		if err := local.Ready(ctx, planned.Experiments[i]); err != nil {
			return nil, err
		}
		runners = append(runners, local)
	}
	return runners, nil
}

// runAll takes from pace how many trials may be in flight.
func (a *apply) runAll(ctx context.Context, runners []runner.Runner, pace schedule.Options) (result.Report, error) {
	report := result.Report{Format: result.Format, Experiments: []result.Experiment{}}
	budget := math.Inf(1)
	if a.Budget != nil {
		budget = *a.Budget
	}
	for i, experiment := range a.planned {
		if i > 0 {
			if err := experiment.Refresh(); err != nil {
				return report, err
			}
		}
		run, err := schedule.Run(ctx, experiment, schedule.Options{
			Runner: a.exporter.Wrap(runners[i], experiment.Manifest), Concurrency: pace.Concurrency, Places: pace.Places,
			Budget: budget, Pilot: a.Pilot, Stop: a.Stop, Progress: progressOf(experiment, a.Progress),
		})
		if err != nil {
			return report, err
		}
		budget -= run.Header.ChargedUSD
		in := run.Input()
		analysed, err := run.Report(in)
		if err == nil && a.Pilot == 0 {
			err = output.Publish(filepath.Join(a.outDir, output.SafeName(experiment.Spec.Name)), run, &in, &analysed)
		}
		if err != nil {
			return report, fmt.Errorf("%w\nThe trials are stored, so nothing needs to run again", err)
		}
		report.Experiments = append(report.Experiments, analysed)
		a.planned[i] = nil // its grid may be large
		if stopped(ctx, a.Stop) {
			return report, ErrInterrupted
		}
	}
	return report, nil
}

func progressOf(experiment *plan.Experiment, tell func(Progress)) func(store.Status) {
	return func(status store.Status) {
		if tell == nil {
			return
		}
		tell(Progress{
			Experiment: experiment.Spec.Name, Done: status.Done, Total: status.ToDo, Errors: status.Errors,
			SpentUSD: status.SpentUSD(), Ended: status.Ended,
		})
	}
}

func stopped(ctx context.Context, stop <-chan struct{}) bool {
	select {
	case <-stop:
		return true
	default:
		return ctx.Err() != nil
	}
}
