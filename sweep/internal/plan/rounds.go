package plan

import (
	"slices"

	"github.com/sweep/sweep/sweep/internal/analysis"
	"github.com/sweep/sweep/sweep/internal/archive"
	"github.com/sweep/sweep/sweep/internal/trial"
)

// Rounds hand out an experiment's trials a few at a time, where results can make the rest needless.
// They always start from the first round, so a resumed run takes the path of one that never stopped.
type Rounds interface {
	// Next takes in the last round from the grid, and returns the cells of the next; none when no more are needed.
	Next() []trial.Cell
	// Drops says which variants need no more trials while others go on.
	Drops() archive.Drops
}

// Rounds returns nil if the whole grid is to run.
func (e *Experiment) Rounds() Rounds {
	if e.Manifest.Optimization != nil { // it picks its own trials
		return nil
	}
	if raced := e.race(); raced != nil {
		return raced
	}
	if e.Manifest.StopEarly {
		return &earlyStop{experiment: e}
	}
	return nil
}

// settled follows the rounds through the stored trials, and reports whether they
// come to their end. Until they do, any trial may be needed.
func (e *Experiment) settled() (drops archive.Drops, over bool) {
	if e.Manifest.Search {
		return nil, e.searchIsOver()
	}
	rounds := e.Rounds()
	if rounds == nil {
		return nil, false
	}
	for round := rounds.Next(); len(round) > 0; round = rounds.Next() {
		if slices.ContainsFunc(round, func(c trial.Cell) bool { return e.Need(c) != Nothing }) {
			return nil, false
		}
	}
	return rounds.Drops(), true
}

// An earlyStop runs trials until the verdicts are decided, or else the whole grid.
type earlyStop struct {
	experiment *Experiment
	rounds     analysis.EarlyRounds
}

func (s *earlyStop) Drops() archive.Drops { return nil }

func (s *earlyStop) Next() (cells []trial.Cell) {
	set, err := s.experiment.Grid.Set(nil)
	if err != nil {
		return nil // the plan has shown it
	}
	m := s.experiment.Manifest
	questions, repetition := s.rounds.Next(set)
	for _, q := range questions {
		for v := range m.Variants {
			cells = append(cells, m.Cell(v, q, repetition))
		}
	}
	return cells
}
