package plan

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/archive"
	"github.com/sweep/sweep/sweep/internal/check"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// Variants that differ only in max_iterations, max_total_tokens and max_cost are a family. Those with the highest
// limits run, and are the sources of the others' trials. What is derived must never depend on how a trial went:
// if only the short ones were, and the rest were run afresh, long ones would be too few.

// families say which variants' trials come from which.
type families struct {
	members [][]int // of each family of more than one
	source  map[int]int
	lower   map[int][]int // by source, each before any that derives from it
	between map[int][]int // by variant, those of its source's lower ones that it derives from, in that order
	// endState marks the questions with a check that needs one.
	endState []bool
}

// findFamilies follows findTwins.
func (e *Experiment) findFamilies() {
	m := e.Manifest
	e.families = families{}
	first := &m.Variants[0].Definition
	differs := func(v trial.Variant) bool { return !sameLimits(&v.Definition, first) }
	// Both kinds of search divide their money by what each variant's own trials cost.
	if m.Search || e.Spec.Optimize != nil || !slices.ContainsFunc(m.Variants, differs) {
		return
	}
	places := map[trial.Key]int{}
	var members [][]int
	for v := range m.Variants {
		if e.Grid.SharesWith(v) != v {
			continue
		}
		key := familyKey(&m.Variants[v])
		if _, known := places[key]; !known {
			places[key] = len(members)
			members = append(members, nil)
		}
		members[places[key]] = append(members[places[key]], v)
	}
	e.families.members = slices.DeleteFunc(members, func(family []int) bool { return len(family) == 1 })
	for _, question := range e.Spec.Questions {
		e.families.endState = append(e.families.endState, slices.ContainsFunc(question.Checks, needsEndState))
	}
	e.ChooseSources(nil)
}

func sameLimits(a, b *loop.Definition) bool {
	return a.MaxIterations == b.MaxIterations && a.MaxTotalTokens == b.MaxTotalTokens && a.MaxCost == b.MaxCost
}

func needsEndState(c check.Check) bool { return c.Stage() == check.InWorkdirs || c.Inputs().State }

// familyKey has all of a variant's identity but its limits, and all that a check can tell twins apart by.
func familyKey(v *trial.Variant) trial.Key {
	d := v.Definition
	d.MaxIterations = 0
	d.MaxTotalTokens = 0
	d.MaxCost = 0
	return keyOf("family", struct {
		Definition                      loop.Definition
		Catalogue                       int
		Watched                         string
		Instructions, Appearance, Names trial.Key
		Reference                       bool
	}{identityFields(d), v.Catalogue, v.Watched, v.Instructions, appearance(v), v.NamesKey, v.Reference})
}

// ChooseSources gives each variant the source with the highest limits that it derives from. One that a race has
// dropped is no source, since its longer trials would be paid for in vain. No trial may be under way.
func (e *Experiment) ChooseSources(drops archive.Drops) {
	f := &e.families
	variants := e.Manifest.Variants
	f.source = map[int]int{}
	f.lower = map[int][]int{}
	f.between = map[int][]int{}
	derives := func(v, from int) bool {
		return drops[variants[from].Name] == nil && !sameLimits(&variants[v].Definition, &variants[from].Definition) &&
			variants[v].Definition.DerivesFrom(&variants[from].Definition)
	}
	for _, family := range f.members {
		highest := slices.DeleteFunc(slices.Clone(family), func(v int) bool {
			return slices.ContainsFunc(family, func(from int) bool { return derives(v, from) })
		})
		for _, v := range family {
			if at := slices.IndexFunc(highest, func(from int) bool { return derives(v, from) }); at >= 0 {
				f.source[v] = highest[at]
				f.lower[highest[at]] = append(f.lower[highest[at]], v)
			}
		}
	}
	for _, lower := range f.lower {
		above := map[int]int{}
		for _, v := range lower {
			for _, from := range lower {
				if derives(v, from) {
					f.between[v] = append(f.between[v], from)
					above[v]++
				}
			}
		}
		highestFirst := func(a, b int) int { return above[a] - above[b] }
		slices.SortStableFunc(lower, highestFirst)
		for _, v := range lower {
			slices.SortStableFunc(f.between[v], highestFirst)
		}
	}
}

// allowsDeriving reports whether a question's trials may be derived. A held one's are those of two variants only.
func (e *Experiment) allowsDeriving(question int) bool {
	return question < e.Manifest.Choosing() && !e.families.endState[question]
}

// SourceOf returns the cell that a cell's trial may be derived from, or else the cell itself.
// A source and the cells that derive from it are one task, so that they are worked on in turn.
func (e *Experiment) SourceOf(c trial.Cell) trial.Cell {
	if len(e.families.source) == 0 {
		return c
	}
	v, q, r := e.Manifest.Split(c)
	if source, found := e.families.source[v]; found && e.allowsDeriving(q) {
		return e.Manifest.Cell(source, q, r)
	}
	return c
}

// IsSource reports whether other variants may derive their trials from a cell's variant.
func (e *Experiment) IsSource(c trial.Cell) bool {
	v, _, _ := e.Manifest.Split(c)
	return len(e.families.lower[v]) > 0
}

// TakenFrom returns the cell of its task that a cell is to be derived from, if from any. That is its source,
// unless a retry has parted the two. Then the highest of those that were withdrawn runs, and stands in for it.
func (e *Experiment) TakenFrom(c trial.Cell) trial.Cell {
	source := e.SourceOf(c)
	if source == c || e.canGive(source, c) {
		return source
	}
	v, q, r := e.Manifest.Split(c)
	for _, higher := range e.families.between[v] {
		other := e.Manifest.Cell(higher, q, r)
		getsOldTrial := !answered(e.Grid.State(other)) && e.canGive(source, other)
		if e.canGive(other, c) && !getsOldTrial {
			return other
		}
	}
	return source
}

// canGive reports whether one cell has, or is to get, the trial that another needs.
func (e *Experiment) canGive(from, c trial.Cell) bool {
	grid := e.Grid
	if grid.State(c) == archive.Ungraded {
		return grid.Origin(c) == grid.Origin(from)
	}
	return !answered(grid.State(from)) || grid.Origin(from) > grid.WithdrawnOrigin(c) // a retry asks for a new trial
}

// Task yields the [Experiment.Jobs] of a cell, and then of each that has it for its source.
func (e *Experiment) Task(c trial.Cell) iter.Seq[trial.Cell] {
	if len(e.families.source) == 0 {
		return e.Jobs(c)
	}
	v, q, r := e.Manifest.Split(c)
	cells := []trial.Cell{c}
	for _, lower := range e.families.lower[v] {
		if e.allowsDeriving(q) {
			cells = append(cells, e.Manifest.Cell(lower, q, r))
		}
	}
	return func(yield func(trial.Cell) bool) {
		for _, cell := range cells {
			for job := range e.Jobs(cell) {
				if !yield(job) {
					return
				}
			}
		}
	}
}

// IsDone reports whether a cell's [Experiment.Task] has nothing left to do.
func (e *Experiment) IsDone(c trial.Cell) bool {
	for range e.Task(c) {
		return false
	}
	return true
}

// derives reports whether a cell that is not done is to get its trial, or the grades that it lacks, from its source.
func (e *Experiment) derives(c trial.Cell) bool {
	source := e.TakenFrom(c)
	grid := e.Grid
	switch {
	case source == c, !e.canGive(source, c):
		return false
	case grid.State(c) == archive.Ungraded:
		return true
	case e.HasCheckpoint(c):
		return false
	case !answered(grid.State(source)):
		return true
	}
	v, _, _ := e.Manifest.Split(c)
	higher, _, _ := e.Manifest.Split(source)
	own := &e.Manifest.Variants[v].Definition
	other := &e.Manifest.Variants[higher].Definition
	needsUsage := own.MaxTotalTokens != other.MaxTotalTokens || own.MaxCost != other.MaxCost
	return !needsUsage || grid.Trial(source).InputTokens.IsKnown() || grid.Trial(source).StopReason == loop.StopTimeout
}

func (e *Experiment) derivedReason(c trial.Cell) string {
	m := e.Manifest
	v, _, _ := m.Split(c)
	source, _, _ := m.Split(e.TakenFrom(c))
	var differing []string
	for axis, label := range m.Variants[source].Labels {
		if own := m.Variants[v].Labels; axis < min(len(own), len(m.Axes)) && own[axis] != label {
			differing = append(differing, m.Axes[axis].Name+"="+label)
		}
	}
	return "derived from " + cmp.Or(strings.Join(differing, ","), m.Variants[source].Name)
}

// describeDerived says what deriving saves, and why it does not where one might expect it to.
func (e *Experiment) describeDerived(planned *result.PlannedExperiment, works []work, concurrency int) error {
	if planned.Trials.ToRun > 0 && len(e.families.members) > 0 {
		const apart = "Variants that differ only in their limits each run their own trials "
		switch {
		case slices.Contains(e.families.endState, true):
			planned.Notes = append(planned.Notes, apart+"where a check needs an end state, as a command check does.")
		case len(e.families.source) == 0:
			planned.Notes = append(planned.Notes, apart+"here, since none can be derived exactly from another's.")
		}
	}
	if planned.Trials.ToDerive == 0 {
		return nil
	}
	spared := make([]work, len(works))
	for v, w := range works {
		spared[v].toRun = w.toDerive
		for _, trials := range w.toDerive {
			spared[v].counts.ToRun += trials
		}
	}
	past, err := e.history(spared)
	if err != nil {
		return err
	}
	_, whole := e.forecast(spared, past, concurrency)
	if usd := totalOf(&whole)[1]; !math.IsNaN(usd) {
		planned.SavedUSD = result.Known(usd)
	}
	return nil
}

// addDerived counts a cell. One that only lacks grades is not among the trials that deriving spares.
func (w *work) addDerived(e *Experiment, c trial.Cell) {
	w.counts.ToDerive++
	if w.toDerive == nil {
		w.toDerive = make([]int, len(w.toRun))
	}
	if _, q, _ := e.Manifest.Split(c); e.Grid.State(c) != archive.Ungraded {
		w.toDerive[q]++
	}
}
