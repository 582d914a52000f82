package archive

import (
	"slices"

	"github.com/sweep/sweep/sweep/internal/store"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// AddVariant makes room for the variant that the manifest has just gained, and reads its
// stored trials. Its identity must be its own, and no trial may be in flight.
func (g *Grid) AddVariant(st *store.Store) error {
	v := len(g.Variants) - 1
	cells := len(g.Questions) * g.Repetitions
	g.trials = append(g.trials, make([]result.Trial, cells)...)
	g.cells = append(g.cells, make([]cell, cells)...)
	g.grades = append(g.grades, make([]grade, g.gradeWidth*g.Repetitions)...)
	g.sharesWith = append(g.sharesWith, v)
	keys := g.Variants[v].Keys
	for _, key := range keys {
		if !slices.Contains(g.variantsOf[key], v) {
			g.variantsOf[key] = append(g.variantsOf[key], v)
		}
	}
	return st.Entries(0, g.upTo, func(entry *store.Entry) {
		if slices.Contains(keys, entry.Slot.Agent) && g.add(entry) {
			g.newest = max(g.newest, entry.Sequence)
		}
	})
}

// SetOf indexes only some of the run's trials on the choosing questions, with their transcripts.
func (r *Run) SetOf(cells []trial.Cell) (*trial.Set, error) {
	trials := make([]result.Trial, len(r.trials))
	for _, c := range cells {
		trials[c] = r.trials[c]
	}
	set, err := r.Manifest.Set(trials)
	if err != nil {
		return nil, err
	}
	set.Grades = r.eachGrade
	set.FailedChecks = r.failedChecks
	set.Transcripts = r
	return r.HoldOut(set, nil)
}

// dropOutraced marks every variant of a search as dropped, but for the baseline and the leader.
func (g *Grid) dropOutraced(set *trial.Set) {
	o := g.Optimization
	if o == nil || o.Choice() < 0 {
		return
	}
	for v, asked := range o.Asked {
		if v != o.Choice() && g.Variants[v].Name != g.Baseline {
			set.Variants[v].Dropped = &result.Drop{
				After: len(asked), Reason: "the search preferred " + g.Variants[o.Choice()].Name,
			}
		}
	}
}
