package plan

import (
	"cmp"
	"slices"

	"github.com/sweep/sweep/sweep/internal/analysis/race"
	"github.com/sweep/sweep/sweep/internal/archive"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/internal/where"
)

// A raceRounds follows an experiment's race through its grid. It always starts from
// the first round, so a resumed run takes the path of one that never stopped.
type raceRounds struct {
	experiment *Experiment
	race       *race.Race
	round      []race.Cell
	minimized  trial.Measurement
}

// race returns nil if the experiment is not raced. One that is compared against a ref or a file never is.
func (e *Experiment) race() *raceRounds {
	m := e.Manifest
	if m.Goal == nil || !m.Goal.Race ||
		slices.ContainsFunc(m.Variants, func(v trial.Variant) bool { return v.Against != "" }) {
		return nil
	}
	config := race.Config{
		Variants: len(m.Variants), Questions: m.Choosing(), Repetitions: m.Repetitions, Goal: *m.Goal,
		Quality: m.Quality, Seed: m.Seed,
		Baseline: slices.IndexFunc(m.Variants, func(v trial.Variant) bool { return v.Name == m.Baseline }),
		Eligible: eligible(m),
	}
	for _, meets := range config.Eligible {
		config.Excluded = append(config.Excluded, !meets)
	}
	for _, v := range m.Variants {
		config.Names = append(config.Names, v.Name)
	}
	minimized, _ := trial.MeasurementNamed(cmp.Or(m.Goal.Minimize, "cost_usd")) // checked with the files
	return &raceRounds{experiment: e, race: race.New(config), minimized: minimized}
}

// eligible finds the variants that meet the goal's where, whatever their results. It is nil if results matter.
func eligible(m *trial.Manifest) []bool {
	if m.Goal.Where == "" {
		return nil
	}
	filter, err := where.CompileVariant(m.Goal.Where, where.Names{Axes: m.AxisNames(), Vars: m.Vars})
	if err != nil {
		return nil
	}
	certain := make([]bool, len(m.Variants))
	for v := range m.Variants {
		matches, err := filter.Matches(where.Variant{
			Name: m.Variants[v].Name, Axes: m.AxesOf(v), Definition: &m.Variants[v].Definition,
		})
		if err != nil {
			return nil
		}
		certain[v] = matches
	}
	return certain
}

// Next records the last round from the grid, and returns the cells of the next; none when the race is over.
func (r *raceRounds) Next() []trial.Cell {
	grid := r.experiment.Grid
	for _, cell := range r.round {
		c := grid.Cell(cell.Variant, cell.Question, cell.Repetition)
		r.race.Record(cell, race.OutcomeOf(grid.Trial(c), grid.Quality, r.minimized))
	}
	r.round = r.race.Next()
	cells := make([]trial.Cell, len(r.round))
	for i, cell := range r.round {
		cells[i] = grid.Cell(cell.Variant, cell.Question, cell.Repetition)
	}
	return cells
}

// Drops says which variants the race has dropped so far.
func (r *raceRounds) Drops() archive.Drops {
	drops := archive.Drops{}
	for v, variant := range r.experiment.Manifest.Variants {
		if drop := r.race.Dropped(v); drop != nil {
			drops[variant.Name] = drop
		}
	}
	return drops
}
