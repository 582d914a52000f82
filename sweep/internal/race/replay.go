package race

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/sweep/sweep/sweep/internal/analysis"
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
}

// A Summary says what racing would have spent and chosen, over many orders
// of the questions and repetitions.
type Summary struct {
	Format   int `json:"format"`
	Shuffles int `json:"shuffles"`
	// Agreement is the share of shuffles that reached the full grid's answer.
	Agreement float64 `json:"agreement"`
	// TrialShare and CostShare are means of all that a run would pay for, over the full grid's.
	TrialShare float64 `json:"trial_share"`
	CostShare  float64 `json:"cost_share"`
	Rounds     float64 `json:"rounds"`

	// The full grid's answer. Winner is nil if none meets the goal, or the front was asked for.
	Winner *string  `json:"winner"`
	Front  []string `json:"front,omitempty"`
	Chosen []Choice `json:"chosen"` // the most frequent first
}

// A Choice is an answer that racing reached.
type Choice struct {
	Variants []string `json:"variants"` // the winner, if there was one, or the front
	Shuffles int      `json:"shuffles"`
}

// Replay races over finished results, which must be a complete grid with costs.
func Replay(in analysis.Input, options ReplayOptions) (Summary, error) {
	if err := options.check(); err != nil {
		return Summary{}, err
	}
	t, err := newTable(in, cmp.Or(options.Goal.Minimize, "cost_usd"))
	if err != nil {
		return Summary{}, err
	}
	config := Config{
		Variants: len(t.names), Questions: t.grid.questions, Repetitions: t.grid.repetitions,
		Baseline: -1, Goal: options.Goal, Pareto: options.Pareto, Names: t.names,
	}
	if options.Baseline != "" {
		if config.Baseline = slices.Index(t.names, options.Baseline); config.Baseline < 0 {
			return Summary{}, fmt.Errorf("no variant is named %q: the baseline must be one of the results' variants, such as %q", options.Baseline, t.names[0])
		}
	}
	return t.replay(config, cmp.Or(options.Shuffles, defaultShuffles)), nil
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

// A lap is one race's bill and answer.
type lap struct {
	rounds, trials int
	dollars        float64
	answer         []int
}

func (t *table) replay(config Config, shuffles int) Summary {
	laps := make([]lap, shuffles)
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range laps {
		group.Go(func() error {
			config := config
			config.Seed = uint64(i)
			laps[i] = t.run(config)
			return nil
		})
	}
	_ = group.Wait() // no lap fails
	return t.summarize(config, laps)
}

// run does what a real run does: it answers each round, then reads the result as a report would.
func (t *table) run(config Config) lap {
	var l lap
	r := New(config)
	// Else every shuffle would share the luck of the first repetition.
	repetitions := rand.New(rand.NewPCG(config.Seed, 1)).Perm(t.grid.repetitions)
	for cells := r.Next(); cells != nil; cells = r.Next() {
		l.rounds++
		l.trials += len(cells)
		for _, cell := range cells {
			at := t.index(Cell{cell.Variant, cell.Question, repetitions[cell.Repetition]})
			l.dollars += t.dollars[at]
			r.Record(cell, t.outcomes[at])
		}
	}
	l.answer = t.answer(config, func(v int) bool { return r.drops[v] == nil })
	return l
}

func (t *table) summarize(config Config, laps []lap) Summary {
	truth := t.answer(config, func(int) bool { return true })
	s := Summary{Format: result.Format, Shuffles: len(laps)}
	if config.Pareto {
		s.Front = t.namesOf(truth)
	} else if len(truth) > 0 {
		s.Winner = &t.names[truth[0]]
	}
	for _, l := range laps {
		if slices.Equal(l.answer, truth) {
			s.Agreement++
		}
		s.Rounds += float64(l.rounds)
		s.TrialShare += float64(l.trials)
		s.CostShare += l.dollars
		s.count(t.namesOf(l.answer))
	}
	n := float64(len(laps))
	s.Agreement /= n
	s.Rounds /= n
	s.TrialShare /= n * float64(len(t.outcomes))
	if t.bill > 0 {
		s.CostShare = min(s.CostShare/(n*t.bill), 1)
	} else {
		s.CostShare = s.TrialShare // every trial costs the same: nothing
	}
	slices.SortStableFunc(s.Chosen, func(a, b Choice) int { return cmp.Compare(b.Shuffles, a.Shuffles) })
	return s
}

func (s *Summary) count(answer []string) {
	at := slices.IndexFunc(s.Chosen, func(c Choice) bool { return slices.Equal(c.Variants, answer) })
	if at < 0 {
		at, s.Chosen = len(s.Chosen), append(s.Chosen, Choice{Variants: answer})
	}
	s.Chosen[at].Shuffles++
}
