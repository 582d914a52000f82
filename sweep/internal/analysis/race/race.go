// Package race decides which trials are worth paying for when only the goal's
// answer is wanted, and drops the variants that cannot win.
//
// Every variant works through the same shuffled list of cells, but each at its
// own pace. After each round the race names the answer that the results point
// to, lists the claims that it rests on, and buys the trials that remove the most
// doubt from them for their cost. It is a pure function of its Config and the
// outcomes recorded, so a run that is given the same outcomes takes the same path.
package race

import (
	"math/rand/v2"
	"strconv"

	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// Config describes the grid and what is asked of it.
type Config struct {
	Variants, Questions, Repetitions int

	Baseline int // never dropped; -1 for none
	Goal     result.Goal
	Pareto   bool // keeps the whole front, and so the winner too
	Quality  trial.Quality
	Seed     uint64
	Names    []string // of the variants, for reasons

	// Eligible marks the variants that are certain to meet Goal.Where. No other
	// variant causes a drop. If Goal.Where is set and Eligible is nil, none is certain.
	Eligible []bool
	// Excluded marks those that are certain not to meet it, which are dropped after the first round.
	Excluded []bool
}

// A Cell is one trial. Its fields count from 0.
type Cell struct{ Variant, Question, Repetition int }

// An Outcome is how a trial ended.
type Outcome struct {
	Pass  bool
	Part  float64 // of a pass, from 0 to 1, for a trial that has a score in place of Pass
	Cost  float64 // the measurement minimised; NaN if unknown
	Error bool    // the rest is then ignored
}

func (o Outcome) quality() float64 {
	if o.Pass {
		return 1
	}
	return o.Part
}

// A Race hands out rounds of trials. It is not safe for concurrent use.
type Race struct {
	config   Config
	grid     shape
	order    []int // questions, shuffled
	position []int // the inverse of order
	lanes    []*lane
	drops    []*result.Drop
	over     bool
}

// shape is the size of one variant's grid.
type shape struct{ questions, repetitions int }

func (s shape) cells() int { return s.questions * s.repetitions }

// New starts a race.
func New(config Config) *Race {
	if config.Goal.Within == nil && config.Goal.AtLeast == nil {
		config.Goal.Within = new(0.0) // as a report reads it
	}
	r := &Race{
		config: config,
		grid:   shape{max(config.Questions, 0), max(config.Repetitions, 0)},
		drops:  make([]*result.Drop, max(config.Variants, 0)),
	}
	r.order = rand.New(rand.NewPCG(config.Seed, 0)).Perm(r.grid.questions)
	r.position = make([]int, len(r.order))
	for at, question := range r.order {
		r.position[question] = at
	}
	for v := range config.Variants {
		l := &lane{grid: r.grid, index: v, name: "variant " + strconv.Itoa(v+1)}
		if v < len(config.Names) {
			l.name = config.Names[v]
		}
		l.eligible = config.Goal.Where == "" && config.Eligible == nil || v < len(config.Eligible) && config.Eligible[v]
		l.excluded = !l.eligible && v < len(config.Excluded) && config.Excluded[v]
		r.lanes = append(r.lanes, l)
	}
	r.over = len(r.lanes) == 0 || r.grid.cells() == 0
	return r
}

// Next returns the next round's trials, or nil when the race is over: every
// variant has then either run its whole grid or been dropped. A trial of the
// last round that was not recorded is taken for an error.
func (r *Race) Next() []Cell {
	if r.over {
		return nil
	}
	for _, l := range r.lanes {
		l.tally()
	}
	var depths []int
	if r.lanes[0].depth == 0 {
		depths = r.firstRound()
	} else {
		standings := r.assess()
		wanted := r.wanted(standings)
		r.markDrops(standings, len(wanted) == 0)
		depths = r.nextRound(standings, wanted)
	}
	cells := r.advance(depths)
	r.over = cells == nil
	return cells
}

// advance lists the cells that take each lane to its depth, all variants on one
// question before the next.
func (r *Race) advance(depths []int) []Cell {
	var moving []*lane
	from, to := r.grid.cells(), 0
	for _, l := range r.lanes {
		if depth := depths[l.index]; depth > l.depth {
			l.extend(depth)
			moving = append(moving, l)
			from, to = min(from, l.depth), max(to, depth)
		}
	}
	var cells []Cell
	for at := from; at < to; at++ {
		for _, l := range moving {
			if l.depth <= at && at < len(l.outcomes) {
				cells = append(cells, Cell{l.index, r.order[at%r.grid.questions], at / r.grid.questions})
			}
		}
	}
	return cells
}

// Record gives the outcome of a cell of the current round, in any order.
// Other cells are ignored.
func (r *Race) Record(cell Cell, outcome Outcome) {
	if cell.Variant < 0 || cell.Variant >= len(r.lanes) || cell.Question < 0 || cell.Question >= r.grid.questions {
		return
	}
	l := r.lanes[cell.Variant]
	if at := cell.Repetition*r.grid.questions + r.position[cell.Question]; l.depth <= at && at < len(l.outcomes) {
		l.outcomes[at] = outcome
	}
}

// Dropped says when and why a variant was dropped, as of the last call of Next,
// or is nil. Until the race is over, later results may bring a variant back.
func (r *Race) Dropped(variant int) *result.Drop {
	if variant < 0 || variant >= len(r.drops) || r.drops[variant] == nil {
		return nil
	}
	drop := *r.drops[variant]
	return &drop
}
