package execute

import (
	"context"

	"github.com/sweep/sweep/sweep/internal/archive"
)

// runFinalTest runs the choice and its counterpart on the held questions, if the other questions have made a choice.
func (s *scheduler) runFinalTest(ctx context.Context, drops archive.Drops) {
	if s.manifest.Holdout == nil || s.options.Pilot > 0 || s.halted() {
		return
	}
	test, err := s.experiment.FinalTest(drops)
	if err == nil && test != nil {
		// The use is counted before any result can be seen, so that a kill does not hide it.
		err = s.ledger.Writer.NoteHoldoutTest(test)
	}
	if err != nil {
		s.halt(err)
		return
	}
	if test == nil {
		s.ledger.SetRemaining(0)
		return
	}
	s.experiment.Grid.HoldoutTest = test
	cells := s.needed(s.experiment.TestCells(test))
	s.ledger.SetRemaining(len(cells))
	s.runAll(ctx, cells)
}
