// Package execute runs what a plan lacks: in a fair order, concurrently, within a budget, in rounds if it is raced.
package execute

import (
	"cmp"
	"context"
	"encoding/json"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sweep/sweep/sweep/internal/archive"
	"github.com/sweep/sweep/sweep/internal/execute/budget"
	"github.com/sweep/sweep/sweep/internal/execute/runner"
	"github.com/sweep/sweep/sweep/internal/plan"
	"github.com/sweep/sweep/sweep/internal/store"
	"github.com/sweep/sweep/sweep/internal/trial"
)

// Options say how to run one experiment.
type Options struct {
	Runner      runner.Runner
	Concurrency int
	Budget      float64 // what the command may still spend; +Inf for no cap
	// TrialUSD is what a budget takes a trial to cost, until one has finished.
	TrialUSD float64
	// Places, if set, says how many trials the runner has room for, until changed is closed. Concurrency still caps them.
	Places func() (places int, changed <-chan struct{})
	// Wait is how long a model or server that has gone away is waited for.
	Wait time.Duration
	// Pilot, if not zero, runs only so many trials.
	Pilot int
	// Stop, once closed, lets requests in flight finish and leaves their trials at a checkpoint.
	Stop <-chan struct{}
	// Progress is called a few times a second, and at the end.
	Progress func(store.Status)
}

const tick = 200 * time.Millisecond

// A scheduler is one experiment's run.
type scheduler struct {
	experiment *plan.Experiment
	manifest   *trial.Manifest // the experiment's
	options    Options
	ledger     *budget.Ledger
	queue      *queue
	laneOf     []*lane // by variant
	ranked     int32

	paused  chan struct{}
	mu      sync.Mutex
	failure error // the first that was not an interruption
	retries retries
}

// Run runs an experiment and returns its run, however far it got. An error means that the store failed.
func Run(ctx context.Context, experiment *plan.Experiment, options Options) (*archive.Run, error) {
	s := &scheduler{experiment: experiment, manifest: experiment.Manifest, options: options, paused: make(chan struct{})}
	cells := s.needed(s.manifest.Interleaved())
	if options.Pilot > 0 {
		cells = slices.DeleteFunc(cells, func(c trial.Cell) bool { return experiment.Need(c) != plan.Run })
		s.spreadPilot(cells)
		cells = cells[:min(len(cells), options.Pilot)]
	}
	toDo := len(cells)
	if options.Pilot == 0 {
		toDo += experiment.HoldoutTrials()
	}
	if err := s.begin(toDo); err != nil {
		return nil, err
	}
	stopMonitor := s.monitor(ctx)
	var drops archive.Drops
	switch rounds := experiment.Rounds(); {
	case s.manifest.Optimization != nil && options.Pilot == 0:
		s.runOptimization(ctx)
	case rounds != nil && options.Pilot == 0:
		drops = s.runRace(ctx, rounds)
	case s.manifest.Search && options.Pilot == 0:
		s.searchMatrix(ctx)
	default:
		s.runAll(ctx, cells)
	}
	s.runFinalTest(ctx, drops)
	stopMonitor()
	return s.end(drops)
}

// needed keeps the cells that lack something, once each where variants share their trials or derive them.
func (s *scheduler) needed(cells []trial.Cell) []trial.Cell {
	listed := make([]bool, s.manifest.Cells())
	kept := cells[:0]
	for _, c := range cells {
		v, q, r := s.manifest.Split(c)
		c = s.manifest.Cell(s.experiment.Grid.SharesWith(v), q, r)
		if source := s.experiment.SourceOf(c); !listed[source] && s.experiment.Need(c) != plan.Nothing {
			listed[source] = true
			kept = append(kept, source)
		}
	}
	return kept
}

func (s *scheduler) begin(toDo int) error {
	manifest, err := json.Marshal(s.manifest)
	if err != nil {
		return err
	}
	all, err := s.experiment.Store.Runs()
	if err != nil {
		return err
	}
	run := s.experiment.NewRun()
	run.Started = time.Now().UTC()
	run.ID = store.NewRunID(run.Started, archive.Of(run.Experiment, all))
	if s.experiment.Manifest.Part != "" {
		run.Kind = store.Part
	}
	if s.options.Pilot > 0 {
		run.Kind = store.Pilot
	}
	limits := budget.Limits{Stored: math.Inf(1), Command: s.options.Budget}
	if s.experiment.Spec.Budget != nil {
		limits.Stored = *s.experiment.Spec.Budget - s.experiment.Charged()
	}
	if s.ledger, err = budget.Begin(s.experiment.Store, run, manifest, toDo, limits); err != nil {
		return err
	}
	affordable := func(trials int) bool { return s.ledger.Affordable(trials, s.options.TrialUSD) }
	s.queue = newQueue(s.options.Concurrency, affordable)
	s.makeLanes()
	return nil
}

func (s *scheduler) makeLanes() {
	models := map[string]*modelState{}
	lanes := map[string]*lane{}
	for _, variant := range s.manifest.Variants {
		model := &variant.Definition.Model
		id := trial.ModelNames(&variant.Definition) + " " + model.ID + " " + model.BaseURL
		id += " " + variant.Definition.ServiceTier // one tier may be full while another serves
		if models[id] == nil {
			models[id] = &modelState{limit: model.Concurrency}
		}
		needs := id + " " + strings.Join(trial.ServerNames(&variant.Definition), " ")
		if lanes[needs] == nil {
			lanes[needs] = &lane{model: models[id]}
			s.queue.lanes = append(s.queue.lanes, lanes[needs])
		}
		s.laneOf = append(s.laneOf, lanes[needs])
	}
}

// monitor reports progress, and halts the run when asked to.
func (s *scheduler) monitor(ctx context.Context) (stop func()) {
	done, ended := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		ticker := time.NewTicker(tick)
		defer ticker.Stop()
		for stop, cancelled := s.options.Stop, ctx.Done(); ; {
			select {
			case <-ticker.C:
				s.queue.nudge()
				s.options.Progress(s.ledger.Status())
			case <-stop:
				stop = nil
				s.halt(nil)
			case <-cancelled:
				cancelled = nil
				s.halt(nil)
			case <-done:
				return
			}
		}
	}()
	return func() {
		close(done)
		<-ended
	}
}

// halt starts no more trials, and has those under way stop at their next checkpoint.
// A failure is kept even if the run was halting already.
func (s *scheduler) halt(failure error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failure = cmp.Or(s.failure, failure)
	if !s.halted() {
		s.queue.close()
		close(s.paused)
	}
}

func (s *scheduler) halted() bool {
	select {
	case <-s.paused:
		return true
	default:
		return false
	}
}

// runPass runs each cell once.
func (s *scheduler) runPass(ctx context.Context, cells []trial.Cell) {
	var workers sync.WaitGroup
	defer workers.Wait()
	emptied := make(chan struct{})
	noteEmptied := sync.OnceFunc(func() { close(emptied) })
	s.queue.mu.Lock()
	for _, c := range cells {
		v, _, _ := s.manifest.Split(c)
		s.laneOf[v].waiting = append(s.laneOf[v].waiting, task{cell: c, rank: s.ranked})
		s.ranked++
	}
	s.queue.addWorker = func() {
		workers.Go(func() {
			defer noteEmptied()
			for t, l := s.queue.take(); l != nil; t, l = s.queue.take() {
				s.runTask(ctx, t, l)
				s.queue.done(l)
			}
		})
	}
	s.queue.mu.Unlock()
	for len(cells) > 0 {
		places, changed := s.places()
		s.queue.resize(places, len(cells))
		select {
		case <-changed:
		case <-emptied:
			return
		}
	}
}

// places is never 0: a runner with no room is given one job to wait with.
func (s *scheduler) places() (int, <-chan struct{}) {
	if s.options.Places == nil {
		return s.options.Concurrency, nil
	}
	places, changed := s.options.Places()
	return min(max(places, 1), s.options.Concurrency), changed
}

func (s *scheduler) runTask(ctx context.Context, t task, l *lane) {
	var err error
	var worked []trial.Cell
	for cell := range s.experiment.Task(t.cell) {
		next := t
		next.cell = cell
		supervisor := s.newSupervisor(next, l)
		var job runner.Job
		var derived bool
		if derived, err = supervisor.derive(); derived {
			continue
		}
		if err == nil {
			job, err = supervisor.job()
		}
		if err != nil {
			s.halt(err)
			return
		}
		if err = supervisor.run(ctx, s.options.Runner, job); err != nil {
			break
		}
		worked = append(worked, cell)
	}
	s.countLowerLimits(t.cell, worked, err != nil)
	// A write that fails as ctx ends looks like an interruption here. The store's writer reports it at its end.
	switch {
	case err == nil && !s.retries.underWay:
		s.ledger.Finished(!s.experiment.IsDone(t.cell))
	case err == nil && s.experiment.IsDone(t.cell):
		s.ledger.AddErrors(-1)
	case err == nil:
	case runner.IsInterruption(ctx, err):
		s.halt(nil)
	default:
		s.halt(err)
	}
}

// runRace returns the race's drops if it came to its end. Before that, any variant may come back.
func (s *scheduler) runRace(ctx context.Context, race plan.Rounds) archive.Drops {
	tried := make([]bool, s.manifest.Cells())
	for round := race.Next(); len(round) > 0; round = race.Next() {
		s.experiment.ChooseSources(race.Drops())
		round = slices.DeleteFunc(s.needed(round), func(c trial.Cell) bool {
			return tried[c] && s.experiment.Need(c) != plan.Nothing
		})
		if len(round) == 0 {
			continue
		}
		s.ledger.SetRemaining(max(s.remaining(race.Drops(), tried), len(round)))
		for _, c := range round {
			tried[c] = true
		}
		s.runAll(ctx, round)
		if s.halted() {
			return nil
		}
	}
	s.ledger.SetRemaining(0)
	return race.Drops()
}

func (s *scheduler) remaining(drops archive.Drops, tried []bool) (cells int) {
	m := s.manifest
	for v := range m.Variants {
		if drops[m.Variants[v].Name] != nil || s.experiment.Grid.SharesWith(v) != v {
			continue
		}
		for c := m.Cell(v, 0, 0); c < m.Cell(v, m.Choosing(), 0); c++ {
			if !tried[c] && s.experiment.Grid.State(c) != archive.Done && s.experiment.SourceOf(c) == c {
				cells++
			}
		}
	}
	return cells
}

func (s *scheduler) end(drops archive.Drops) (*archive.Run, error) {
	var err error
	if len(drops) > 0 {
		data, _ := json.Marshal(drops) // names and plain text
		err = s.experiment.Store.PutDocument(s.ledger.Writer.Number(), store.Drops, data)
	}
	header, endErr := s.ledger.Writer.End()
	s.options.Progress(header.Status)
	if s.failure != nil {
		return nil, s.failure
	}
	s.experiment.Earlier = append(s.experiment.Earlier, header)
	run := &archive.Run{
		Grid: s.experiment.Grid, Header: header, Drops: drops, Store: s.experiment.Store, Earlier: s.experiment.Earlier,
	}
	return run, cmp.Or(err, endErr)
}
