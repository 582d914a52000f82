package race

import (
	"errors"
	"math/rand/v2"
	"slices"

	"github.com/sweep/sweep/sweep/internal/analysis/search"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

func (o ReplayOptions) checkSearch() error {
	switch {
	case o.Search && !(o.BudgetUSD > 0):
		return errors.New("a search needs a budget: give --budget, in dollars")
	case o.Search && o.Pareto:
		return errors.New("a search looks for one winner, not the front: leave out --pareto")
	case !o.Search && o.BudgetUSD != 0:
		return errors.New("a race has no budget: add --search, or leave out --budget")
	}
	return nil
}

// search does what a real search does: it answers each round, while the budget allows.
func (f *finished) search(config Config, budgetUSD float64) replayed {
	var l replayed
	s := search.New(search.Config{
		Set: f.set, Goal: config.Goal, Baseline: config.Baseline, Seed: config.Seed, BudgetUSD: budgetUSD,
	})
	repetitions := rand.New(rand.NewPCG(config.Seed, 1)).Perm(config.Repetitions)
	for cells := s.Next(); cells != nil; cells = s.Next() {
		l.rounds++
		for _, cell := range cells {
			t := f.trial(Cell{cell.Variant, cell.Question, repetitions[cell.Repetition]})
			if l.dollars+trial.Billed(t) > budgetUSD {
				s.End(nil)
				break
			}
			l.trials++
			l.dollars += trial.Billed(t)
			s.Record(cell, t, trial.Billed(t))
		}
	}
	if leader := s.Leader(); leader >= 0 {
		l.answer = []int{leader}
	}
	return l
}

// summarizeSearches says how good the choices truly are, by the whole grid. It goes by the searches that made one.
func (f *finished) summarizeSearches(s *result.Replay, goal result.Goal, searches []replayed, budgetUSD float64) {
	everyone := f.field(func(int) bool { return true })
	best := slices.Max(f.rates)
	bar := f.bar(goal, everyone)
	var regret, cost, met, chose, spent float64
	for _, l := range searches {
		spent += l.dollars
		for _, v := range l.answer {
			chose++
			regret += best - f.rates[v]
			cost += f.costs[v]
			if f.rates[v] >= bar-tolerance {
				met++
			}
		}
	}
	n := float64(len(searches))
	s.Regret = result.Known(regret / chose)
	s.Search = &result.ReplayedSearch{BudgetUSD: budgetUSD, SpentUSD: spent / n, MetGoal: met / n}
	if winner := f.winner(goal, everyone); winner != nil {
		s.Search.CostRatio = result.Known(cost / chose / f.costs[winner[0]])
	}
}
