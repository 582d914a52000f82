// Package schedule runs what a plan lacks: in a fair order, concurrently, within a budget, in rounds if it is raced.
package schedule

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/sweep/sweep/sweep/internal/plan"
	"github.com/sweep/sweep/sweep/internal/runner"
	"github.com/sweep/sweep/sweep/internal/runs"
	"github.com/sweep/sweep/sweep/internal/store"
)

// Options say how to run one experiment.
type Options struct {
	Runner      runner.Runner
	Concurrency int
	Budget      float64 // what the command may still spend; +Inf for no cap
	// Places, if set, says how many trials the runner has room for, until changed is closed. Concurrency still caps them.
	Places func() (places int, changed <-chan struct{})
	// Pilot, if not zero, runs only so many trials.
	Pilot int
	// Stop, once closed, lets requests in flight finish and puts their trials away.
	Stop <-chan struct{}
	// Progress is called a few times a second, and at the end.
	Progress func(store.Status)
}

const tick = 200 * time.Millisecond

type session struct {
	*plan.Experiment
	Options
	ledger *Ledger
	queue  *queue
	laneOf []*lane // by variant
	ranked int32

	paused  chan struct{}
	halting sync.Once
	failure error // the first that was not an interruption
}

// Run runs an experiment and returns its run, however far it got. An error means that the store could not be written.
func Run(ctx context.Context, experiment *plan.Experiment, options Options) (*runs.Run, error) {
	s := &session{Experiment: experiment, Options: options, paused: make(chan struct{})}
	cells := s.needed(interleaved(s.Manifest))
	if s.Pilot > 0 {
		cells = slices.DeleteFunc(cells, func(c runs.Cell) bool { return s.Need(c) != plan.Run })
		cells = cells[:min(len(cells), s.Pilot)]
	}
	if err := s.begin(len(cells)); err != nil {
		return nil, err
	}
	stopWatching := s.watch(ctx)
	var drops runs.Drops
	if race := s.Race(); race != nil && s.Pilot == 0 {
		drops = s.runRace(ctx, race)
	} else {
		s.runAll(ctx, cells)
	}
	stopWatching()
	return s.end(drops)
}

// needed keeps the cells that lack something, once each where variants share their trials.
func (s *session) needed(cells []runs.Cell) []runs.Cell {
	listed := make([]bool, s.Manifest.Cells())
	kept := cells[:0]
	for _, c := range cells {
		v, q, r := s.Manifest.Split(c)
		if c = s.Manifest.Cell(s.Grid.SharesWith(v), q, r); !listed[c] && s.Need(c) != plan.Nothing {
			listed[c], kept = true, append(kept, c)
		}
	}
	return kept
}

func (s *session) begin(toDo int) error {
	manifest, err := json.Marshal(s.Manifest)
	if err != nil {
		return err
	}
	all, err := s.Store.Runs()
	if err != nil {
		return err
	}
	run := store.Run{Experiment: s.Manifest.Experiment, Generation: s.Manifest.Generation, Started: time.Now().UTC()}
	run.ID = store.NewRunID(run.Started, runs.Of(run.Experiment, all))
	if s.Pilot > 0 {
		run.Kind = store.Pilot
	}
	limits := Limits{Stored: math.Inf(1), Command: s.Budget}
	if s.Spec.Budget != nil {
		limits.Stored = *s.Spec.Budget - s.Charged()
	}
	if s.ledger, err = Begin(s.Store, run, manifest, toDo, limits); err != nil {
		return err
	}
	s.queue = newQueue(s.Concurrency, func(trials int) bool { return s.ledger.Affordable(trials, s.TrialUSD) })
	byModel := map[string]*lane{}
	for _, variant := range s.Manifest.Variants {
		model := &variant.Definition.Model
		id := model.Name + " " + model.ID + " " + model.BaseURL
		if byModel[id] == nil {
			byModel[id] = &lane{limit: model.Concurrency}
			s.queue.lanes = append(s.queue.lanes, byModel[id])
		}
		s.laneOf = append(s.laneOf, byModel[id])
	}
	return nil
}

// watch reports progress, and halts the session when asked to.
func (s *session) watch(ctx context.Context) (stop func()) {
	done, ended := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		ticker := time.NewTicker(tick)
		defer ticker.Stop()
		for stop, cancelled := s.Stop, ctx.Done(); ; {
			select {
			case <-ticker.C:
				s.queue.nudge()
				s.Progress(s.ledger.Status())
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
	return func() { close(done); <-ended }
}

// halt starts no more trials, and has those under way put themselves away.
func (s *session) halt(failure error) {
	s.halting.Do(func() {
		s.failure = failure
		s.queue.close()
		close(s.paused)
	})
}

func (s *session) halted() bool {
	select {
	case <-s.paused:
		return true
	default:
		return false
	}
}

func (s *session) runAll(ctx context.Context, cells []runs.Cell) {
	s.queue.mu.Lock()
	for _, c := range cells {
		v, _, _ := s.Manifest.Split(c)
		s.laneOf[v].waiting = append(s.laneOf[v].waiting, task{cell: c, rank: s.ranked})
		s.ranked++
	}
	s.queue.mu.Unlock()
	var workers sync.WaitGroup
	defer workers.Wait()
	emptied := make(chan struct{})
	noteEmptied := sync.OnceFunc(func() { close(emptied) })
	for started := 0; len(cells) > 0; {
		places, changed := s.places()
		s.queue.resize(places)
		for ; started < min(places, len(cells)); started++ {
			workers.Go(func() {
				defer noteEmptied()
				for t, l := s.queue.take(); l != nil; t, l = s.queue.take() {
					s.runTask(ctx, t, l)
					s.queue.done(l)
				}
			})
		}
		select {
		case <-changed:
		case <-emptied:
			return
		}
	}
}

// places is never 0: a runner with no room is given one job to wait with.
func (s *session) places() (int, <-chan struct{}) {
	if s.Places == nil {
		return s.Concurrency, nil
	}
	places, changed := s.Places()
	return min(max(places, 1), s.Concurrency), changed
}

func (s *session) runTask(ctx context.Context, t task, l *lane) {
	switch err := (&trial{session: s, task: t, lane: l}).run(ctx); {
	case err == nil:
		s.ledger.Finished(s.Grid.State(t.cell) != runs.Done)
	case runner.IsInterruption(ctx, err):
		s.halt(nil)
	default:
		s.halt(err)
	}
}

// runRace returns the race's drops if it came to its end. Before that, any variant may come back.
func (s *session) runRace(ctx context.Context, race *plan.Race) runs.Drops {
	tried := make([]bool, s.Manifest.Cells())
	for round := race.Next(); len(round) > 0; round = race.Next() {
		round = slices.DeleteFunc(s.needed(round), func(c runs.Cell) bool { return tried[c] })
		if len(round) == 0 {
			continue
		}
		s.ledger.SetRemaining(max(s.remaining(race.Drops(), tried), len(round)))
		for _, c := range round {
			tried[c] = true
		}
		if s.runAll(ctx, round); s.halted() {
			return nil
		}
	}
	s.ledger.SetRemaining(0)
	return race.Drops()
}

func (s *session) remaining(drops runs.Drops, tried []bool) (cells int) {
	m := s.Manifest
	for v := range m.Variants {
		if drops[m.Variants[v].Name] != nil || s.Grid.SharesWith(v) != v {
			continue
		}
		for c := m.Cell(v, 0, 0); c < m.Cell(v+1, 0, 0); c++ {
			if !tried[c] && s.Grid.State(c) != runs.Done {
				cells++
			}
		}
	}
	return cells
}

func (s *session) end(drops runs.Drops) (*runs.Run, error) {
	var err error
	if len(drops) > 0 {
		data, _ := json.Marshal(drops) // names and plain text
		err = s.Store.PutDocument(s.ledger.Writer.Number(), store.Drops, data)
	}
	header, endErr := s.ledger.Writer.End()
	s.Progress(header.Status)
	if s.failure != nil {
		return nil, s.failure
	}
	s.Earlier = append(s.Earlier, header)
	return &runs.Run{Grid: s.Grid, Header: header, Drops: drops, Store: s.Store, Earlier: s.Earlier}, errors.Join(err, endErr)
}
