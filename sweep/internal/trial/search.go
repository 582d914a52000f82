package trial

import (
	"slices"

	"github.com/sweep/sweep/sweep/result"
)

// A SearchState is what a run notes of its search of the matrix. The search's path follows from it and the trials.
type SearchState struct {
	// Key is the same for two runs only if the later can carry on the earlier's search.
	Key Key `json:"key"`
	// After is the last entry of the log before the search began. Trials up to it cost the search nothing.
	After     uint64  `json:"after"`
	BudgetUSD float64 `json:"budget_usd"`

	Finished  bool     `json:"finished,omitempty"`
	Finalists []string `json:"finalists,omitempty"`
	// Leader is empty if no finalist meets the goal.
	Leader string `json:"leader,omitempty"`
}

// Searched says that a set's trials were picked by a search, and what came of it.
type Searched struct {
	Finished bool
	Leader   string
}

// MarkSearched drops all but a finished search's finalists. state may be nil.
func (s *Set) MarkSearched(state *SearchState) {
	s.Search = &Searched{}
	if state == nil || !state.Finished {
		return
	}
	s.Search = &Searched{Finished: true, Leader: state.Leader}
	for v := range s.Variants {
		if variant := &s.Variants[v]; !slices.Contains(state.Finalists, variant.Name) {
			variant.Dropped = PassedOver(len(variant.Cells()))
		}
	}
}

// PassedOver is the drop of a variant that a search left after so many trials.
func PassedOver(trials int) *result.Drop {
	return &result.Drop{After: trials, Reason: "the search went on with others; it is not shown to be worse"}
}
