package plan

import (
	"cmp"
	"slices"

	"github.com/sweep/sweep/sweep/internal/race"
	"github.com/sweep/sweep/sweep/internal/runs"
	"github.com/sweep/sweep/sweep/internal/where"
	"github.com/sweep/sweep/sweep/result"
)

// A Race follows an experiment's race through its grid. It always starts from
// the first round, so a resumed run takes the path of one that never stopped.
type Race struct {
	experiment *Experiment
	race       *race.Race
	round      []race.Cell
	minimized  int // in result.MeasurementNames
}

// Race returns nil if the experiment is not raced. One that is compared against a ref or a file never is.
func (e *Experiment) Race() *Race {
	m := e.Manifest
	if m.Goal == nil || !m.Goal.Race || slices.ContainsFunc(m.Variants, func(v runs.Variant) bool { return v.Against != "" }) {
		return nil
	}
	config := race.Config{
		Variants: len(m.Variants), Questions: len(m.Questions), Repetitions: m.Repetitions, Goal: *m.Goal, Seed: m.Seed,
		Baseline: slices.IndexFunc(m.Variants, func(v runs.Variant) bool { return v.Name == m.Baseline }),
		Eligible: eligible(m),
	}
	for _, meets := range config.Eligible {
		config.Excluded = append(config.Excluded, !meets)
	}
	for _, v := range m.Variants {
		config.Names = append(config.Names, v.Name)
	}
	minimized := slices.Index(result.MeasurementNames(), cmp.Or(m.Goal.Minimize, "cost_usd"))
	return &Race{experiment: e, race: race.New(config), minimized: minimized}
}

// eligible finds the variants that meet the goal's where, whatever their results. It is nil if results matter.
func eligible(m *runs.Manifest) []bool {
	if m.Goal.Where == "" {
		return nil
	}
	filter, err := where.CompileVariant(m.Goal.Where, where.Names{Axes: m.AxisNames(), Vars: m.Vars})
	if err != nil {
		return nil
	}
	certain := make([]bool, len(m.Variants))
	for v := range m.Variants {
		matches, err := filter.Matches(where.Variant{Name: m.Variants[v].Name, Axes: m.AxesOf(v), Definition: &m.Variants[v].Definition})
		if err != nil {
			return nil
		}
		certain[v] = matches
	}
	return certain
}

// Next records the last round from the grid, and returns the cells of the next; none when the race is over.
func (r *Race) Next() []runs.Cell {
	grid := r.experiment.Grid
	for _, cell := range r.round {
		c := grid.Cell(cell.Variant, cell.Question, cell.Repetition)
		trial := grid.Trial(c)
		r.race.Record(cell, race.Outcome{Pass: trial.Outcome == result.Pass, Cost: trial.All()[r.minimized].Float(), Error: grid.State(c) != runs.Done})
	}
	r.round = r.race.Next()
	cells := make([]runs.Cell, len(r.round))
	for i, cell := range r.round {
		cells[i] = grid.Cell(cell.Variant, cell.Question, cell.Repetition)
	}
	return cells
}

// Drops says which variants the race has dropped so far.
func (r *Race) Drops() runs.Drops {
	drops := runs.Drops{}
	for v, variant := range r.experiment.Manifest.Variants {
		if drop := r.race.Dropped(v); drop != nil {
			drops[variant.Name] = drop
		}
	}
	return drops
}

// settledDrops follows the race through the stored trials. Drops are settled only once it is over,
// and until then any trial may be needed.
func (e *Experiment) settledDrops() runs.Drops {
	r := e.Race()
	if r == nil {
		return nil
	}
	for round := r.Next(); len(round) > 0; round = r.Next() {
		if slices.ContainsFunc(round, func(c runs.Cell) bool { return e.Need(c) != Nothing }) {
			return nil
		}
	}
	return r.Drops()
}
