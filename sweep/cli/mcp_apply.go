package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/sweep/sweep/sweep"
	"github.com/sweep/sweep/sweep/internal/config"
	"github.com/sweep/sweep/sweep/internal/reader"
	"github.com/sweep/sweep/sweep/internal/render"
	"github.com/sweep/sweep/sweep/internal/spec"
	"github.com/sweep/sweep/sweep/internal/store"
	"github.com/sweep/sweep/sweep/result"
)

// An account is what a server may spend in its life. Applies take turns, so each knows what those before it spent.
type account struct {
	limit float64
	turn  chan struct{}

	mu      sync.Mutex
	charged float64
}

func newAccount(limit float64) *account { return &account{limit: limit, turn: make(chan struct{}, 1)} }

func dollars(usd float64) string { return render.USD(result.Known(usd)) }

func (a *account) left() float64 {
	a.mu.Lock()
	defer a.mu.Unlock()
	return max(a.limit-a.charged, 0)
}

func (a *account) charge(usd float64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.charged += usd
}

func (a *account) balance() string {
	return fmt.Sprintf("This server has %s left of its budget of %s.", dollars(a.left()), dollars(a.limit))
}

// A spending is one call of apply.
type spending struct {
	*call
	allowed float64
	files   *spec.Project
	store   string

	working    atomic.Bool
	runsBefore int
	runsBegun  int

	experiment string // the one under way
	doneBefore int    // in earlier experiments
	told       int
}

func (s *service) answerApply(ctx context.Context, c *call, w io.Writer) error {
	select {
	case s.account.turn <- struct{}{}:
		defer func() { <-s.account.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	a := &spending{call: c, allowed: s.account.left()}
	if c.Budget != nil {
		a.allowed = min(a.allowed, *c.Budget)
	}
	report, charged, err := s.spend(ctx, a)
	say(w, "This call was charged %s. %s", dollars(charged), s.account.balance())
	if len(report.Experiments) == 0 {
		return err
	}
	return errors.Join(err, writeRuns(w, report))
}

func (s *service) spend(request context.Context, a *spending) (report result.Report, charged float64, err error) {
	if a.files, err = config.Load(a.Path, config.Options{Vars: a.flags.vars, Environ: s.environ}); err != nil {
		return report, 0, err
	}
	if err := checkCappable(a.files, a.flags.experiment); err != nil {
		return report, 0, err
	}
	project, err := sweep.Load(a.Path, s.options(&a.flags))
	if err != nil {
		return report, 0, err
	}
	a.store = reader.StorePath(a.files.Dir, a.flags.db)
	ctx, release := a.outlast(request)
	defer release()
	defer func() { // even after a panic, which the server outlives
		charged = a.charged()
		s.account.charge(charged)
	}()
	report, err = project.Apply(ctx, sweep.ApplyOptions{
		PlanOptions: sweep.PlanOptions{Budget: &a.allowed, Concurrency: a.Concurrency},
		OutDir:      a.flags.outDir, Stop: request.Done(), Confirm: a.confirm,
		Progress: func(p sweep.Progress) { a.notify(request, p) },
	})
	return report, charged, err
}

// checkCappable refuses command agents. They say what they spent only afterwards, if at all, and nobody is watching.
func checkCappable(files *spec.Project, name string) error {
	experiments, err := reader.Select(files, name)
	for _, experiment := range experiments {
		for _, variant := range experiment.Variants {
			if variant.Definition.Command != nil {
				return fmt.Errorf("variant %q of experiment %q is a command, which makes its own requests, so no budget can cap it\n"+
					"Ask the user to run `sweep apply`; the other tools will read its results", variant.Name, experiment.Name)
			}
		}
	}
	return err
}

// outlast gives requests in flight, which are paid for, a while to finish after the call is cancelled.
func (a *spending) outlast(request context.Context) (_ context.Context, release func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(request))
	stop := context.AfterFunc(request, func() {
		if a.working.Load() {
			select {
			case <-time.After(graceElsewhere):
			case <-ctx.Done():
			}
		}
		cancel()
	})
	return ctx, func() { stop(); cancel() }
}

func (a *spending) confirm(planned result.Plan) error {
	for _, experiment := range planned.Experiments {
		if len(spec.ChangedFiles(a.files.Files, experiment.Files)) > 0 { // those are the ones that were found cappable
			return errors.New("the files changed while they were being read; call apply again")
		}
		if a.allowed == 0 && experiment.Forecast.WorstCaseUSD.Float() > 0 {
			return errors.New("there is no budget for these trials\nOnly the user can raise the server's, by starting it again")
		}
	}
	before, err := storedRuns(a.store)
	a.runsBefore = len(before)
	a.working.Store(err == nil)
	return err
}

func storedRuns(path string) ([]store.Run, error) {
	st, err := store.Open(path)
	if err != nil {
		return nil, err
	}
	defer st.Close()
	return st.Runs()
}

// charged reads the runs' own ledgers, which hold the worst case of requests that
// were cut off. Where one cannot be read, all that the call was allowed counts.
func (a *spending) charged() (usd float64) {
	if a.runsBegun == 0 {
		return 0
	}
	all, err := storedRuns(a.store)
	if err != nil || len(all) < a.runsBefore+a.runsBegun {
		return a.allowed
	}
	for _, run := range all[a.runsBefore:][:a.runsBegun] {
		if usd += run.ChargedUSD; !run.Ended {
			return max(usd, a.allowed)
		}
	}
	return usd
}

// notify counts trials over all experiments, since MCP's progress may only rise.
func (a *spending) notify(ctx context.Context, p sweep.Progress) {
	if a.runsBegun == 0 || p.Experiment != a.experiment {
		a.experiment, a.doneBefore = p.Experiment, a.told
		a.runsBegun++
	}
	done := a.doneBefore + p.Done
	if done <= a.told || ctx.Err() != nil {
		return
	}
	a.told = done
	message := fmt.Sprintf("%s: %d of %d trials, %d in error, %s spent", p.Experiment, p.Done, p.Total, p.Errors, render.USD(p.SpentUSD))
	notice := mcp.NewProgressNotification(a.progress, float64(done), new(float64(a.doneBefore+p.Total)), &message)
	_ = server.ServerFromContext(ctx).SendProgressNotificationToClient(ctx, notice) // the run does not depend on it
}
