package plan

import (
	"cmp"
	"math"
	"slices"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/analysis/search"
	"github.com/sweep/sweep/sweep/internal/archive"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// searchKey covers all that a search's path rests on, beside the trials.
func (e *Experiment) searchKey() trial.Key {
	m := e.Manifest
	identity := struct {
		Variants, Questions     []string
		Generation, Repetitions int
		Choosing                int
		Baseline, Quality       string
		Goal                    *result.Goal
		Budget                  *float64
	}{
		Generation: m.Generation, Repetitions: m.Repetitions, Choosing: m.Choosing(), Baseline: m.Baseline,
		Quality: m.Quality.Name(), Goal: m.Goal, Budget: e.Spec.Budget,
	}
	for _, v := range m.Variants {
		identity.Variants = append(identity.Variants, v.Name, v.Keys[0].String(), v.Prices.String())
	}
	for _, q := range m.Questions {
		keys := append([]trial.Key{q.Key, q.RowKey}, q.CellKeys...)
		identity.Questions = append(identity.Questions, q.Group, keyOf("question", keys).String())
		for _, c := range q.Checks {
			identity.Questions = append(identity.Questions, keyOf("check", struct {
				Key      trial.Key
				Share    float64
				Optional bool
			}{c.Key, c.Share(), c.Optional}).String())
		}
	}
	return keyOf("search", identity)
}

// readSearch takes up the search of the last whole run, unless something that it rests on has changed.
func (e *Experiment) readSearch() {
	if !e.Manifest.Search {
		return
	}
	for _, run := range slices.Backward(e.Earlier) {
		if run.Kind != "" {
			continue
		}
		if run.Search != nil && !run.Pruned && run.Search.Key == e.searchKey() && !e.isRetriedSince(run.UpTo) {
			e.Grid.SearchState = run.Search
		}
		return
	}
}

// isRetriedSince reports whether a part, or another experiment, has replaced a trial that a search may have gone by.
func (e *Experiment) isRetriedSince(sequence uint64) bool {
	for c := range trial.Cell(e.Manifest.Cells()) {
		if e.Grid.Sequence(c) > sequence && len(e.Grid.Withdrawals(c)) > 0 && !e.Manifest.IsHeld(c) {
			return true
		}
	}
	return false
}

func (e *Experiment) searchIsOver() bool {
	state := e.Grid.SearchState
	return state != nil && state.Finished && len(e.cellsToMend()) == 0
}

// cellsToMend are the stored trials that a search cannot go by as they are: those in error, withdrawn or not graded.
// One that is merely on its way to a judge is left to the search that asked for it.
func (e *Experiment) cellsToMend() (cells []trial.Cell) {
	for c := range trial.Cell(e.Manifest.Cells()) {
		mend := false
		switch e.Grid.State(c) {
		case archive.Missing:
			mend = len(e.Grid.Withdrawals(c)) > 0
		case archive.Errored:
			mend = true
		case archive.Ungraded:
			mend = e.Grid.SearchState == nil || e.Grid.HasBrokenCheck(c) || len(e.Grid.Corrected(c)) > 0
		}
		if mend && !e.Manifest.IsHeld(c) {
			cells = append(cells, c)
		}
	}
	return cells
}

// A MatrixSearch follows a search through an experiment's grid. It always starts from
// the first round, so a resumed run takes the path of one that never stopped.
type MatrixSearch struct {
	// ToMend are to be run before [MatrixSearch.Begin].
	ToMend []trial.Cell

	experiment *Experiment
	state      trial.SearchState
	search     *search.Search
	round      []search.Cell
	paid       map[uint64]bool // by sequence, since twins share their trials
}

// MatrixSearch is for an experiment whose design is "search".
func (e *Experiment) MatrixSearch() *MatrixSearch {
	return &MatrixSearch{ToMend: e.cellsToMend(), experiment: e, paid: map[uint64]bool{}}
}

// AwaitsRetry reports whether a withdrawn trial is still to be replaced. Those that are left were picked by
// their results, so no search can go by them.
func (s *MatrixSearch) AwaitsRetry() bool {
	grid := s.experiment.Grid
	return slices.ContainsFunc(s.ToMend, func(c trial.Cell) bool {
		return len(grid.Withdrawals(c)) > 0 && grid.Trial(c).Outcome == ""
	})
}

// Begin carries on the stored search. If there is none, or mending has changed the trials that it went by,
// another begins, with what is left of the budget and all the stored trials for nothing.
func (s *MatrixSearch) Begin(leftUSD float64) (trial.SearchState, error) {
	e := s.experiment
	m := e.Manifest
	mended := slices.ContainsFunc(s.ToMend, func(c trial.Cell) bool { return e.Need(c) == Nothing })
	if stored := e.Grid.SearchState; stored != nil && !mended {
		s.state = *stored
	} else {
		s.state = trial.SearchState{Key: e.searchKey(), BudgetUSD: e.searchUSD(leftUSD)}
		for c := range trial.Cell(m.Cells()) {
			s.state.After = max(s.state.After, e.Grid.Sequence(c))
		}
	}
	e.Grid.SearchState = new(s.state)
	set, err := e.Grid.Set(nil)
	if err != nil {
		return s.state, err
	}
	config := search.Config{
		Set: set, Goal: *cmp.Or(m.Goal, &result.Goal{}), Baseline: e.variantNamed(m.Baseline), Seed: m.Seed,
		BudgetUSD: s.state.BudgetUSD, ReservedTrials: e.HoldoutTrials() / 2,
		Known: func(cell search.Cell) *result.Trial { return s.stored(cell, s.state.After) },
	}
	s.search = search.New(config)
	return s.state, nil
}

// searchUSD is how much of what is left a search can spend: the budget refuses a request whose worst case does not fit.
func (e *Experiment) searchUSD(leftUSD float64) float64 {
	worst := 0.0
	consider := func(d *loop.Definition, inputTokens int) {
		if usd := costOf(d.Price(), inputTokens, cmp.Or(d.MaxOutputTokens, loop.DefaultMaxOutputTokens)); usd > worst {
			worst = usd
		}
	}
	for v := range e.Manifest.Variants {
		if variant := &e.Manifest.Variants[v]; variant.Definition.Command == nil {
			consider(&variant.Definition, bytesPerToken*variant.FixedTokens)
		}
	}
	for _, other := range slices.Concat(e.judges(), e.users()) {
		consider(&other, 0)
	}
	return max(leftUSD-worst, 0.75*leftUSD, 0)
}

func (s *MatrixSearch) cellOf(cell search.Cell) trial.Cell {
	return s.experiment.Manifest.Cell(cell.Variant, cell.Question, cell.Repetition)
}

// stored returns a cell's trial if it has an outcome, and stood in the log by a sequence.
func (s *MatrixSearch) stored(cell search.Cell, upTo uint64) *result.Trial {
	grid := s.experiment.Grid
	if c := s.cellOf(cell); grid.Trial(c).Outcome != "" && grid.Sequence(c) <= upTo {
		return grid.Trial(c)
	}
	return nil
}

// Next takes in the last round from the grid, and returns the cells of the next; none when the search is over.
// leftUSD is what the budget truly has left, which is less than the search reckons if money was lost on the way.
func (s *MatrixSearch) Next(leftUSD float64) []trial.Cell {
	grid := s.experiment.Grid
	for _, cell := range s.round {
		c := s.cellOf(cell)
		usd := trial.Billed(grid.Trial(c))
		if sequence := grid.Sequence(c); sequence <= s.state.After || s.paid[sequence] || math.IsNaN(usd) {
			usd = 0
		}
		s.paid[grid.Sequence(c)] = true
		s.search.Record(cell, grid.Trial(c), usd)
	}
	s.round = s.search.Next()
	var cells []trial.Cell
	var unpaid []search.Cell
	for _, cell := range s.round {
		c := s.cellOf(cell)
		cells = append(cells, c)
		if grid.State(c) == archive.Missing {
			unpaid = append(unpaid, cell)
		}
	}
	if len(unpaid) > 0 && s.search.ExpectedUSD(unpaid)+s.search.ReservedUSD() > leftUSD {
		s.Cut()
		return nil
	}
	return cells
}

// TrialsAhead guesses how many more trials the search will run.
func (s *MatrixSearch) TrialsAhead() int { return s.search.TrialsAhead() }

// Cut ends the search where it is, for want of money.
func (s *MatrixSearch) Cut() {
	s.round = nil
	s.search.End(func(cell search.Cell) *result.Trial { return s.stored(cell, math.MaxUint64) })
}

// Finish returns what came of a search that is over. One that has nothing to choose among stays unfinished.
func (s *MatrixSearch) Finish() trial.SearchState {
	variants := s.experiment.Manifest.Variants
	for _, v := range s.search.Finalists() {
		s.state.Finalists = append(s.state.Finalists, variants[v].Name)
	}
	s.state.Finished = len(s.state.Finalists) > 0
	if leader := s.search.Leader(); leader >= 0 {
		s.state.Leader = variants[leader].Name
	}
	s.experiment.Grid.SearchState = new(s.state)
	return s.state
}
