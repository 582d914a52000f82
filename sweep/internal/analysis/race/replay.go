package race

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

const (
	defaultShuffles = 200
	maxShuffles     = 100_000
)

// ReplayOptions say what race to replay.
type ReplayOptions struct {
	Goal     result.Goal
	Pareto   bool   // the answer is the front, not the goal's winner
	Shuffles int    // 200 by default
	Baseline string // a variant that is never dropped; empty for none
	// Search replays a search within BudgetUSD, in place of a race. With no goal, it looks for the best.
	Search    bool
	BudgetUSD float64
}

// Replay races over finished results, which must be a complete grid with costs.
func Replay(set *trial.Set, options ReplayOptions) (result.Replay, error) {
	if options.Search && options.Goal.Within == nil && options.Goal.AtLeast == nil {
		options.Goal.Within = new(0.0)
	}
	if err := cmp.Or(options.checkSearch(), options.check()); err != nil {
		return result.Replay{}, err
	}
	f, err := newFinished(set, cmp.Or(options.Goal.Minimize, "cost_usd"))
	if err != nil {
		return result.Replay{}, err
	}
	config := Config{
		Variants: len(set.Variants), Questions: len(set.Questions), Repetitions: set.Repetitions,
		Baseline: -1, Goal: options.Goal, Pareto: options.Pareto, Quality: set.Quality,
	}
	for v := range set.Variants {
		config.Names = append(config.Names, set.Variants[v].Name)
	}
	if options.Baseline != "" {
		if config.Baseline, err = set.FindVariant(options.Baseline); err != nil {
			return result.Replay{}, fmt.Errorf("baseline: %w", err)
		}
	}
	shuffles := cmp.Or(options.Shuffles, defaultShuffles)
	if !options.Search {
		return f.replay(config, shuffles), nil
	}
	searches := eachShuffle(config, shuffles, func(c Config) replayed { return f.search(c, options.BudgetUSD) })
	summary := f.summarize(config, searches)
	f.summarizeSearches(&summary, config.Goal, searches, options.BudgetUSD)
	return summary, nil
}

func (o ReplayOptions) check() error {
	for _, share := range []*float64{o.Goal.Within, o.Goal.AtLeast} {
		if share != nil && !(*share >= 0 && *share <= 1) {
			return fmt.Errorf("the goal's %v is not between 0 and 1: write 5 points as 0.05", *share)
		}
	}
	switch {
	case o.Shuffles < 0 || o.Shuffles > maxShuffles:
		return fmt.Errorf("cannot replay %d shuffles: ask for 1 to %d", o.Shuffles, maxShuffles)
	case !o.Pareto && o.Goal.Within == nil && o.Goal.AtLeast == nil:
		return errors.New("there is no goal to race for: give --within, --at-least or --pareto")
	case o.Goal.Where != "":
		return errors.New("cannot replay a goal with where: give --within, --at-least or --pareto instead")
	}
	return nil
}

// A replayed is one race's bill and answer.
type replayed struct {
	rounds, trials int
	dollars        float64
	answer         []int
}

func (f *finished) replay(config Config, shuffles int) result.Replay {
	return f.summarize(config, eachShuffle(config, shuffles, f.run))
}

func eachShuffle(config Config, shuffles int, run func(Config) replayed) []replayed {
	races := make([]replayed, shuffles)
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range races {
		group.Go(func() error {
			config := config
			config.Seed = uint64(i)
			races[i] = run(config)
			return nil
		})
	}
	_ = group.Wait() // none fails
	return races
}

// run does what a real run does: it answers each round, then reads the result as a report would.
func (f *finished) run(config Config) replayed {
	var l replayed
	r := New(config)
	// Else every shuffle would share the luck of the first repetition.
	repetitions := rand.New(rand.NewPCG(config.Seed, 1)).Perm(config.Repetitions)
	for cells := r.Next(); cells != nil; cells = r.Next() {
		l.rounds++
		l.trials += len(cells)
		for _, cell := range cells {
			t := f.trial(Cell{cell.Variant, cell.Question, repetitions[cell.Repetition]})
			l.dollars += trial.Billed(t)
			r.Record(cell, OutcomeOf(t, config.Quality, f.measure))
		}
	}
	l.answer = f.answer(config, func(v int) bool { return r.drops[v] == nil })
	return l
}

func (f *finished) summarize(config Config, races []replayed) result.Replay {
	truth := f.answer(config, func(int) bool { return true })
	s := result.Replay{Format: result.Format, Shuffles: len(races), Simulated: f.set.Simulated}
	if config.Pareto {
		s.Front = f.namesOf(truth)
	} else if len(truth) > 0 {
		s.Winner = result.Name(config.Names[truth[0]])
	}
	for _, l := range races {
		if slices.Equal(l.answer, truth) {
			s.Agreement++
		}
		s.Rounds += float64(l.rounds)
		s.TrialShare += float64(l.trials)
		s.CostShare += l.dollars
		addChoice(&s, f.namesOf(l.answer))
	}
	n := float64(len(races))
	s.Agreement /= n
	s.Rounds /= n
	s.TrialShare /= n * float64(config.Variants*config.Questions*config.Repetitions)
	if f.bill > 0 {
		s.CostShare = min(s.CostShare/(n*f.bill), 1)
	} else {
		s.CostShare = s.TrialShare // every trial costs the same: nothing
	}
	slices.SortStableFunc(s.Chosen, func(a, b result.Choice) int { return cmp.Compare(b.Shuffles, a.Shuffles) })
	return s
}

func addChoice(s *result.Replay, answer []string) {
	at := slices.IndexFunc(s.Chosen, func(c result.Choice) bool { return slices.Equal(c.Variants, answer) })
	if at < 0 {
		at = len(s.Chosen)
		s.Chosen = append(s.Chosen, result.Choice{Variants: answer})
	}
	s.Chosen[at].Shuffles++
}
