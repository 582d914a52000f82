package mcpserver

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
	"github.com/sweep/sweep/sweep/internal/config/spec"
	"github.com/sweep/sweep/sweep/internal/format"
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
	return fmt.Sprintf("This server has %s left of its budget of %s.", format.USD(a.left()), format.USD(a.limit))
}

// A spending is one call of apply.
type spending struct {
	*call
	allowed float64
	files   *spec.Project
	grace   time.Duration

	working  atomic.Bool
	endedUSD float64 // charged by the runs that have ended
	unended  bool    // a run has begun since

	experiment string // the one under way
	doneBefore int    // in earlier experiments
	told       int
	waits      int // notices of a wait since the last trial
	toldOfWait time.Time
}

func (s *Server) answerApply(ctx context.Context, c *call, w io.Writer) error {
	select {
	case s.account.turn <- struct{}{}:
		defer func() { <-s.account.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	a := &spending{call: c, allowed: s.account.left(), grace: s.options.Grace}
	if c.Budget != nil {
		a.allowed = min(a.allowed, *c.Budget)
	}
	report, charged, err := s.spend(ctx, a)
	say(w, "This call was charged %s. %s", format.USD(charged), s.account.balance())
	if len(report.Experiments) == 0 {
		return err
	}
	return errors.Join(err, writeRuns(w, report))
}

func (s *Server) spend(request context.Context, a *spending) (report result.Report, charged float64, err error) {
	if a.files, err = config.Load(a.Path, a.loadOptions()); err != nil {
		return report, 0, err
	}
	if err := checkCappable(a.files, a.project.Experiment); err != nil {
		return report, 0, err
	}
	project, err := sweep.Load(a.Path, a.project)
	if err != nil {
		return report, 0, err
	}
	ctx, release := a.outlast(request)
	defer release()
	defer func() { // even after a panic, which the server outlives
		charged = a.charged()
		s.account.charge(charged)
	}()
	report, err = project.Apply(ctx, sweep.ApplyOptions{
		PlanOptions: sweep.PlanOptions{
			Budget: &a.allowed, Concurrency: a.Concurrency, Variants: a.Variants, Questions: a.Questions, Tags: a.Tags,
		},
		OutDir: s.options.OutDir, Stop: request.Done(), Confirm: a.confirm,
		Wait:     s.options.Wait,
		Progress: func(p sweep.Progress) { a.notify(request, p) },
	})
	return report, charged, err
}

// checkCappable refuses command agents that are not metered. They say what they spent only afterwards, if at all.
func checkCappable(files *spec.Project, name string) error {
	experiments, err := files.Select(name)
	for _, experiment := range experiments {
		for _, variant := range experiment.Variants {
			if variant.Definition.Command != nil && !variant.Definition.IsMetered() {
				return fmt.Errorf("variant %q of experiment %q is a command, which makes its own requests, "+
					"so no budget can cap it\n"+
					"Set metered = true on the agent, or ask the user to run `sweep apply`; "+
					"the other tools will read its results", variant.Name, experiment.Name)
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
			case <-time.After(a.grace):
			case <-ctx.Done():
			}
		}
		cancel()
	})
	return ctx, func() {
		stop()
		cancel()
	}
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
	a.working.Store(true)
	return nil
}

// charged goes by the runs' own ledgers, which hold the worst case of requests that
// were cut off. Where a run never came to its end, all that the call was allowed counts.
func (a *spending) charged() float64 {
	if a.unended {
		return max(a.endedUSD, a.allowed)
	}
	return a.endedUSD
}

const waitNoticeInterval = 5 * time.Second

// notify counts trials over all experiments, since MCP's progress may only rise.
func (a *spending) notify(ctx context.Context, p sweep.Progress) {
	if p.Experiment != a.experiment {
		a.experiment = p.Experiment
		a.doneBefore = a.told
	}
	a.unended = !p.Ended
	if p.Ended {
		a.endedUSD += p.ChargedUSD
	}
	done := a.doneBefore + p.Done
	switch {
	case ctx.Err() != nil:
		return
	case done > a.told:
		a.told = done
		a.waits = 0
	case p.Waiting != "" && time.Since(a.toldOfWait) > waitNoticeInterval:
		a.toldOfWait = time.Now()
		a.waits++
	default:
		return
	}
	message := fmt.Sprintf("%s: %d of %d trials, %d in error, %s spent",
		p.Experiment, p.Done, p.Total, p.Errors, format.USD(p.SpentUSD.Float()))
	if p.Waiting != "" {
		message += ", waiting for " + p.Waiting
	}
	progress := float64(a.told) + float64(a.waits)/float64(a.waits+1000) // it rises, but never to the next trial
	notice := mcp.NewProgressNotification(a.progress, progress, new(float64(a.doneBefore+p.Total)), &message)
	_ = server.ServerFromContext(ctx).SendProgressNotificationToClient(ctx, notice) // the run does not depend on it
}
