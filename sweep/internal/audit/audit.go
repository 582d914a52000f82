// Package audit measures many servers, and sends a tester agent to try each.
package audit

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/archive"
	"github.com/sweep/sweep/sweep/internal/audit/catalogue"
	"github.com/sweep/sweep/sweep/internal/execute/budget"
	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/internal/store"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/internal/view/folder"
	"github.com/sweep/sweep/sweep/internal/view/text"
	"github.com/sweep/sweep/sweep/result"
)

// Options say how to run an audit.
type Options struct {
	Store       string
	OutDir      string
	Confinement Confinement
	Concurrency int
	Timeout     time.Duration // for a server to start and list its tools; 0 goes by its command
	Wait        time.Duration // for the tester's model, or a server, that goes away
	Fresh       bool
	RetryFailed bool
	Tester      bool
	Budget      *float64 // for this command
	Wire        io.Writer
	Notify      func(text string) // is told of a wait for the store
	// Confirm sees the tester's work before anything is spent. Its error ends the audit.
	Confirm func(Bill) error
	// Stop, once closed, lets requests in flight finish and begins nothing new.
	Stop <-chan struct{}
	// Progress is called a few times a second, by one goroutine at a time.
	Progress func(text.Progress)
}

// A session is one audit under way.
type session struct {
	*Source
	Options
	store      *store.Store
	ledger     *budget.Ledger
	limiter    *loop.Host
	generation int
	limit      float64 // what may be spent
	// modelStopped holds the reason why no more requests are worth sending.
	modelStopped atomic.Pointer[string]
}

// Run audits what the store lacks, and writes every target's files. If it is
// stopped, it returns the findings so far with [context.Canceled].
func Run(ctx context.Context, source *Source, options Options) (report *Report, err error) {
	a := &session{Source: source, Options: options}
	if a.Tester {
		if err := a.checkTester(ctx); err != nil {
			return nil, err
		}
	}
	if err := folder.CheckWritable(a.OutDir); err != nil {
		return nil, err
	}
	a.store, err = store.Own(ctx, store.Path(source.Dir, options.Store), "an audit of "+a.Name, options.Notify)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, a.store.Close()) }()
	if err := a.begin(); err != nil {
		return nil, err
	}
	jobs := make([]*job, len(a.targets))
	for i, t := range a.targets {
		jobs[i] = a.newJob(i, t)
	}
	err = a.work(ctx, jobs)
	run, endErr := a.ledger.Writer.End()
	report = a.report(jobs, run.Status)
	// The store's failure comes first: beside an interruption it would not be reported.
	return report, errors.Join(cmp.Or(endErr, err), publish(a.OutDir, report))
}

func (a *session) begin() error {
	all, err := a.store.Runs()
	if err != nil {
		return err
	}
	earlier := slices.DeleteFunc(slices.Clone(all), func(run store.Run) bool {
		return run.Kind != store.Audit || run.Experiment != a.Name
	})
	if len(earlier) > 0 {
		a.generation = earlier[len(earlier)-1].Generation
		if a.Fresh {
			a.generation++
		}
	}
	limits := budget.Limits{Stored: math.Inf(1), Command: math.Inf(1)}
	manifest := fmt.Appendf(nil, `{"simulated":%t}`, a.tester == nil || a.tester.Model.Provider == "simulated")
	if a.budget != nil {
		charged, err := a.charged(earlier, manifest)
		if err != nil {
			return err
		}
		limits.Stored = *a.budget - charged
	}
	if a.Budget != nil {
		limits.Command = *a.Budget
	}
	a.limit = limits.Left()
	now := time.Now()
	run := store.Run{
		ID: store.NewRunID(now, all), Experiment: a.Name, Generation: a.generation, Started: now, Kind: store.Audit,
	}
	a.ledger, err = budget.Begin(a.store, run, manifest, 0, limits)
	return err
}

// charged counts only the runs with the same manifest, so that simulated dollars never use up real ones.
func (a *session) charged(earlier []store.Run, manifest []byte) (float64, error) {
	var alike []store.Run
	for _, run := range earlier {
		stored, err := a.store.Document(run.Number, store.Manifest)
		if err != nil {
			return 0, err
		}
		if slices.Equal(stored, manifest) {
			alike = append(alike, run)
		}
	}
	return archive.Charged(alike, a.generation), nil
}

// work measures first, which is free, so that the tester's bill is for servers that start.
func (a *session) work(ctx context.Context, jobs []*job) error {
	var unmeasured []*job
	for _, j := range jobs {
		if err := a.recall(j); err != nil {
			return err
		}
		if j.finding == nil {
			unmeasured = append(unmeasured, j)
		}
	}
	if err := fanOut(ctx, a, "measuring", unmeasured, a.measure); err != nil || !a.Tester {
		return err
	}
	return a.testAll(ctx, jobs)
}

// fanOut does one stage's work on many things at once, and shows its progress.
func fanOut[T any](ctx context.Context, a *session, stage string, items []T, do func(context.Context, T) error) error {
	before := a.ledger.Status()
	a.ledger.SetRemaining(len(items))
	show := func(ended bool) {
		status := a.ledger.Status()
		a.Progress(text.Progress{
			Experiment: stage, Done: status.Done - before.Done, Total: len(items), Errors: status.Errors - before.Errors,
			SpentUSD: status.SpentUSD(), Ended: ended, Waiting: status.Waiting,
		})
	}
	done := make(chan error)
	go func() {
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(a.Concurrency)
		for _, item := range items {
			group.Go(func() error {
				if a.stopped(ctx) {
					return nil
				}
				return do(ctx, item)
			})
		}
		done <- group.Wait()
	}()
	for ticks := time.Tick(200 * time.Millisecond); ; {
		select {
		case <-ticks:
			show(false)
		case err := <-done:
			show(true)
			if err == nil && a.stopped(ctx) {
				return context.Canceled
			}
			return err
		}
	}
}

func (a *session) stopped(ctx context.Context) bool {
	select {
	case <-a.Stop:
		return true
	default:
		return ctx.Err() != nil
	}
}

func (a *session) report(jobs []*job, status store.Status) *Report {
	r := &Report{
		Format: result.Format, Name: a.Name, Findings: []*Finding{}, SpentUSD: status.SpentUSD(),
		Warnings: append([]string{}, a.Warnings...),
	}
	names := make([]string, len(jobs))
	for i, j := range jobs {
		names[i] = j.Name
	}
	unfinished := 0
	for i, file := range fileNames(names) {
		f := jobs[i].finding
		if f == nil {
			continue
		}
		f.File = file
		r.Findings = append(r.Findings, f)
		for _, model := range a.models {
			if f.CatalogueTokens != nil {
				f.Costs = append(f.Costs, catalogue.Estimate(model, f.Tools))
			}
		}
		if f.Test != nil && f.Test.Stop == "" {
			unfinished++
		}
	}
	if unfinished > 0 {
		warning := fmt.Sprintf("The tester has not finished with %s of the %s. The same command carries on from there",
			format.Count(unfinished), format.Plural(len(jobs), "target"))
		if status.OutOfBudget {
			warning += ", once the budget is raised"
		}
		r.Warnings = append(r.Warnings, warning+".")
	}
	return r
}

// keyOf is the identity of a piece of work, within the audit's generation.
func keyOf[T any](a *session, kind string, value T) trial.Key {
	hash := sha256.New()
	fmt.Fprintf(hash, "sweep audit 1 %s %q %d\n", kind, a.Name, a.generation)
	if err := json.NewEncoder(hash).Encode(value); err != nil {
		panic("audit: loading let through a value that is not JSON: " + err.Error())
	}
	return trial.Key(hash.Sum(nil))
}

func fetch[T any](st *store.Store, key trial.Key) (*T, error) {
	data, err := st.Finding(key)
	if err != nil || data == nil {
		return nil, err
	}
	value := new(T)
	return value, json.Unmarshal(data, value)
}

func put[T any](w *store.Writer, key trial.Key, value *T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return w.PutFinding(key, data)
}
