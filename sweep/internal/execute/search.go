package execute

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/sweep/sweep/sweep/internal/archive"
	"github.com/sweep/sweep/sweep/internal/trial"
)

// searchMatrix runs the rounds of design = "search".
func (s *scheduler) searchMatrix(ctx context.Context) {
	search := s.experiment.MatrixSearch()
	s.runRound(ctx, search.ToMend, 0)
	if s.halted() && !s.budgetIsSpent() || search.AwaitsRetry() {
		s.experiment.Grid.SearchState = nil
		return
	}
	state, err := search.Begin(s.budgetLeft())
	if err == nil {
		err = s.ledger.Writer.NoteSearch(state)
	}
	if err != nil {
		s.halt(err)
	}
	if err != nil || state.Finished {
		return
	}
	for !s.halted() {
		round := search.Next(s.budgetLeft())
		if len(round) == 0 {
			break
		}
		// Errors have had their turn: in mending, or as a twin's.
		round = slices.DeleteFunc(round, func(c trial.Cell) bool { return s.experiment.Grid.State(c) == archive.Errored })
		s.runRound(ctx, round, search.TrialsAhead()+s.experiment.HoldoutTrials())
	}
	if s.halted() {
		if !s.budgetIsSpent() {
			return
		}
		search.Cut()
	}
	s.ledger.SetRemaining(0)
	if err := s.ledger.Writer.NoteSearch(search.Finish()); err != nil {
		s.halt(err)
	}
}

// runRound runs what some cells lack, with so many trials thought to remain.
func (s *scheduler) runRound(ctx context.Context, cells []trial.Cell, remaining int) {
	cells = s.needed(slices.Clone(cells))
	s.ledger.SetRemaining(max(remaining, len(cells)))
	s.runAll(ctx, cells)
}

// budgetLeft is what is left of the experiment's own budget.
func (s *scheduler) budgetLeft() float64 {
	return *s.experiment.Spec.Budget - s.experiment.Charged() - s.ledger.Status().ChargedUSD
}

// budgetIsSpent reports whether the experiment's own budget, and not the command's, has refused a request.
func (s *scheduler) budgetIsSpent() bool {
	status := s.ledger.Status()
	return status.OutOfBudget && !status.BudgetUnkept && *s.experiment.Spec.Budget-s.experiment.Charged() <= s.options.Budget
}

// spreadPilot has a search's pilot take variants from all over the matrix.
func (s *scheduler) spreadPilot(cells []trial.Cell) {
	if s.manifest.Search {
		random := rand.New(rand.NewPCG(s.manifest.Seed, 0))
		random.Shuffle(len(cells), func(i, j int) { cells[i], cells[j] = cells[j], cells[i] })
	}
}
