package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/sweep/sweep/sweep/internal/archive"
	"github.com/sweep/sweep/sweep/internal/execute"
	"github.com/sweep/sweep/sweep/internal/execute/runner"
	"github.com/sweep/sweep/sweep/internal/execute/tracing"
	"github.com/sweep/sweep/sweep/internal/plan"
	"github.com/sweep/sweep/sweep/internal/store"
	"github.com/sweep/sweep/sweep/internal/view/folder"
	"github.com/sweep/sweep/sweep/result"
)

// ErrInterrupted comes with the report of an Apply that was stopped before its end.
var ErrInterrupted = errors.New("interrupted")

// DefaultWait is how long an outage is waited out, unless [ApplyOptions] say otherwise.
const DefaultWait = 15 * time.Minute

// ApplyOptions say how to run the trials that a plan lacks.
type ApplyOptions struct {
	PlanOptions
	// Confirm sees the plan before anything is spent. Its error ends the apply.
	Confirm func(result.Plan) error
	// Saved, if set, is from [ReadPlan]. The apply is refused if it would now run other trials than that, or more.
	Saved *result.Plan
	// Pilot, if not zero, runs only so many trials of each experiment, and writes no files.
	Pilot int
	// OutDir gets a folder of results for each experiment. The default is results, beside the experiment files.
	OutDir string
	// Wait is how long to wait out an outage of a model or server that has answered in this run.
	// Nil is [DefaultWait], and 0 never waits.
	Wait *time.Duration
	// Stop, once closed, lets requests in flight finish and puts their trials away. Ending the context cuts them off.
	Stop <-chan struct{}
	// Progress is called a few times a second, by one goroutine at a time.
	Progress func(Progress)
	// Notify, if set, is told when another process holds the store and keeps the apply waiting, from any goroutine.
	Notify func(text string)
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
	SpentUSD   result.Number // agent, tools, simulated user and judge
	// ChargedUSD counts against a budget. It includes the worst case of requests whose cost is not known.
	ChargedUSD float64
	Ended      bool
	// Waiting names the models and servers that are away, and says why, for people. It is empty if none is.
	Waiting string
}

// Apply runs what the store lacks, and writes each experiment's results. Trials
// in error and a budget that is reached show in the report, not as an error.
func (p *Project) Apply(ctx context.Context, options ApplyOptions) (report result.Report, err error) {
	if options.Retry != "" && options.Pilot > 0 {
		return report, errors.New("a pilot cannot retry, since a retry withdraws all that it picks\n" +
			"See the bill with `sweep plan --retry`, and cap it with `sweep apply --retry --budget`")
	}
	purpose := "an apply of " + strings.Join(namesOf(p.experiments), ", ")
	st, err := store.Own(ctx, p.storePath(), purpose, options.Notify)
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
		err = a.approve(ctx, planned)
	}
	if err != nil {
		return result.Report{}, err
	}
	return a.runAll(ctx, planned, runners, execute.Options{Concurrency: a.concurrency()})
}

func (a *apply) approve(ctx context.Context, planned result.Plan) (err error) {
	if a.Saved != nil {
		err = checkStillHolds(a.Saved, planned)
	}
	if err == nil && a.Pilot == 0 {
		err = folder.CheckWritable(a.outDir)
	}
	for _, experiment := range a.planned {
		err = cmp.Or(err, experiment.ProposerReady(ctx))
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
		local := &runner.Local{
			Manifest: experiment.Manifest, Agents: experiment.Agents, Host: s.tree.Host, Dir: s.files.Dir,
			Environ: s.options.environ(),
		}
		if err := local.Ready(ctx, planned.Experiments[i]); err != nil {
			return nil, err
		}
		runners = append(runners, local)
	}
	return runners, nil
}

// runAll takes from pace how many trials may be in flight.
func (a *apply) runAll(
	ctx context.Context, planned result.Plan, runners []runner.Runner, pace execute.Options,
) (result.Report, error) {
	report := result.Report{Format: result.Format, Experiments: []result.Experiment{}}
	budget := math.Inf(1)
	if a.Budget != nil {
		budget = *a.Budget
	}
	if err := a.withdraw(); err != nil {
		return report, err
	}
	var retried []store.Run
	for i, experiment := range a.planned {
		if i > 0 {
			if err := experiment.Refresh(); err != nil {
				return report, err
			}
		}
		run, err := a.run(ctx, experiment, execute.Options{
			Runner: a.exporter.Wrap(runners[i], experiment.Manifest), Concurrency: pace.Concurrency, Places: pace.Places,
			Budget: budget, Pilot: a.Pilot, Stop: a.Stop, Progress: progressOf(experiment, a.Progress),
			Wait:     *cmp.Or(a.Wait, new(DefaultWait)),
			TrialUSD: experiment.CautiousTrialUSD(&planned.Experiments[i]),
		})
		if err != nil {
			return report, err
		}
		budget -= run.Header.ChargedUSD
		outDir := a.outDir
		if a.Pilot > 0 {
			outDir = ""
		}
		run.LabelsFile = experiment.Spec.LabelsFile
		analysed, err := conclude(run, outDir)
		if err != nil {
			return report, fmt.Errorf("%w\nThe trials are stored, so nothing needs to run again", err)
		}
		report.Experiments = append(report.Experiments, analysed)
		if experiment.Retrying() {
			retried = append(retried, run.Header)
		}
		a.planned[i] = nil // its grid may be large
		if stopped(ctx, a.Stop) {
			return report, ErrInterrupted
		}
	}
	return report, a.settle(retried)
}

// run stores no new run if it would only repeat the last.
func (a *apply) run(ctx context.Context, experiment *plan.Experiment, options execute.Options) (*archive.Run, error) {
	last, err := experiment.Unchanged()
	if err != nil {
		return nil, err
	}
	if last != nil {
		options.Progress(last.Header.Status)
		return last, a.store.Migrate()
	}
	stop := experiment.Files.Start()
	defer stop()
	options.Runner = runner.Guarded{Runner: options.Runner, Files: experiment.Files}
	return execute.Run(ctx, experiment, options)
}

func progressOf(experiment *plan.Experiment, tell func(Progress)) func(store.Status) {
	return func(status store.Status) {
		if tell == nil {
			return
		}
		tell(Progress{
			Experiment: experiment.Spec.Name, Done: status.Done, Total: status.ToDo, Errors: status.Errors,
			SpentUSD: status.SpentUSD(), ChargedUSD: status.ChargedUSD, Ended: status.Ended, Waiting: status.Waiting,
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
