package plan

import (
	"slices"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/archive"
	"github.com/sweep/sweep/sweep/internal/store"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// history loads the last run's trials at today's prices, if some variant to run has none of its own to go by.
func (e *Experiment) history(works []work) (*archive.Grid, error) {
	wanted := false
	for v, w := range works {
		wanted = wanted || w.counts.ToRun > 0 && !hasAnswered(e.Grid, v)
	}
	if !wanted || e.previous == nil {
		return nil, nil
	}
	var (
		models  = slices.Concat(e.Manifest.Judges, e.Manifest.Users)
		servers []loop.Server
	)
	for _, v := range e.Manifest.Variants {
		models = append(models, v.Definition.Model)
		servers = append(servers, v.Definition.Servers...)
	}
	(archive.Prices{Models: models, Servers: servers}).Reprice(e.previous)
	past := archive.NewGrid(e.previous)
	return past, past.CatchUp(e.Store, store.End)
}

func answered(state archive.State) bool { return state == archive.Done || state == archive.Ungraded }

func hasAnswered(grid *archive.Grid, v int) bool {
	for c := grid.Cell(v, 0, 0); c < grid.Cell(v+1, 0, 0); c++ {
		if answered(grid.State(c)) {
			return true
		}
	}
	return false
}

// A precedent is the stored trials that a variant's forecast goes by.
type precedent struct {
	grid    *archive.Grid
	variant int
	// question maps the grid's questions to today's, with places beyond them for those that are gone.
	question []int
	// reworded is set when they come from another wording, with extraTokens fewer in each request.
	reworded    bool
	extraTokens int
}

// precedents finds, for each variant to run, its own trials, else those of the same agent in
// the last run, else those of an agent that differs only in wording. Some may be nil.
func (e *Experiment) precedents(works []work, past *archive.Grid) []*precedent {
	places := map[*archive.Grid][]int{e.Grid: e.placesOf(e.Grid)}
	if past != nil {
		places[past] = e.placesOf(past)
	}
	found := make([]*precedent, len(works))
	for v, w := range works {
		if w.counts.ToRun == 0 {
			continue
		}
		now := &e.Manifest.Variants[v]
		same := func(other *trial.Variant) bool {
			return other.Keys[0] == now.Keys[0] && other.Definition.Model.Name == now.Definition.Model.Name
		}
		sameCost := func(other *trial.Variant) bool {
			return other.CostGroup == now.CostGroup && other.Prices == now.Prices
		}
		sameName := func(other *trial.Variant) bool {
			return other.CostGroup == now.CostGroup && other.Name == now.Name
		}
		if hasAnswered(e.Grid, v) {
			found[v] = &precedent{grid: e.Grid, variant: v}
		}
		for _, search := range []struct {
			grid *archive.Grid
			fits func(*trial.Variant) bool
		}{{past, same}, {past, sameName}, {e.Grid, sameCost}, {past, sameCost}} {
			if found[v] == nil && search.grid != nil {
				found[v] = firstThatFits(search.grid, now, search.fits)
			}
		}
		if found[v] != nil && e.needsUser(w) && !found[v].showsUser() {
			found[v] = nil // single answers say little of conversations
		}
		if found[v] != nil {
			found[v].question = places[found[v].grid]
			e.allowForBulk(found[v], v, w)
		}
	}
	return found
}

func firstThatFits(grid *archive.Grid, now *trial.Variant, fits func(*trial.Variant) bool) *precedent {
	for v := range grid.Variants {
		if other := &grid.Variants[v]; fits(other) && hasAnswered(grid, v) {
			return &precedent{
				grid: grid, variant: v, reworded: other.Keys[0] != now.Keys[0],
				extraTokens: now.FixedTokens - other.FixedTokens,
			}
		}
	}
	return nil
}

func (e *Experiment) placesOf(grid *archive.Grid) []int {
	places := grid.PlacesIn(e.Manifest)
	for q, place := range places {
		if place < 0 {
			places[q] = len(e.Manifest.Questions) + q
		}
	}
	return places
}

// each yields the precedent's trials, with the difference in wording added to every request.
func (p *precedent) each(yield func(question int, trial *result.Trial, graded bool)) {
	for c := p.grid.Cell(p.variant, 0, 0); c < p.grid.Cell(p.variant+1, 0, 0); c++ {
		state := p.grid.State(c)
		if !answered(state) {
			continue
		}
		trial := p.grid.Trial(c)
		if p.extraTokens != 0 {
			trial = withExtraInput(*trial, float64(p.extraTokens))
		}
		_, q, _ := p.grid.Split(c)
		yield(p.question[q], trial, state == archive.Done)
	}
}

func withExtraInput(trial result.Trial, perRequest float64) *result.Trial {
	input := trial.InputTokens.Float()
	extra := max(perRequest*trial.Iterations.Float(), -0.9*input)
	var usd float64
	if input > 0 {
		usd = extra / input * (trial.InputCostUSD.Float() + trial.CacheCostUSD.Float())
	}
	trial.InputTokens = result.Known(input + extra)
	trial.TokenCostUSD = result.Known(trial.TokenCostUSD.Float() + usd)
	trial.CostUSD = result.Known(trial.CostUSD.Float() + usd)
	return &trial
}
