// Package plan works out each trial's identity, what the store still lacks, and what that will cost.
package plan

import (
	"errors"
	"fmt"
	"slices"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/archive"
	"github.com/sweep/sweep/sweep/internal/check"
	"github.com/sweep/sweep/sweep/internal/store"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/internal/where"
	"github.com/sweep/sweep/sweep/result"
)

// An Experiment is a resolved one, set against what the store holds.
type Experiment struct {
	*Resolved
	Grid  *archive.Grid
	Store *store.Store
	// Earlier are the experiment's stored runs, oldest first.
	Earlier []store.Run

	// Withdrawals are for the store, once the plan is approved. The grid has them already.
	Withdrawals []store.Entry

	request     Request
	retry       *store.Retry // the request's, or nil
	unfinished  []store.Retry
	previous    *trial.Manifest // of the last of Earlier that has one, or nil
	checkpoints map[trial.Slot]bool
	laterTwins  [][]int // by variant
	families    families

	earlierTests []store.Run // of any experiment, that made a test on these held questions
}

// Read looks up an experiment's trials.
func Read(resolved *Resolved, st *store.Store, request Request) (*Experiment, error) {
	all, err := st.Runs()
	if err != nil {
		return nil, err
	}
	e := &Experiment{Resolved: resolved, Store: st, Earlier: archive.Of(resolved.Spec.Name, all)}
	e.request = request
	e.unfinished = unfinishedRetries(resolved.Spec.Name, all)
	for _, run := range slices.Backward(e.Earlier) {
		if e.previous == nil && !run.Pruned {
			if e.previous, err = archive.LoadManifest(st, run); err != nil {
				return nil, err
			}
		}
	}
	generation := generationOf(resolved.Spec.Name, all)
	if request.Fresh {
		generation = 1
		for _, run := range all {
			generation = max(generation, run.Generation+1)
		}
	}
	setGeneration(e.Manifest, generation)
	if err := e.restoreOptimization(); err != nil {
		return nil, err
	}
	e.keyVariants()
	noteChangedRows(e.Manifest, e.previous)
	e.readHoldout(all)
	e.countTokens()
	e.Grid = archive.NewGrid(e.Manifest)
	e.findTwins()
	e.findFamilies()
	if err := e.Refresh(); err != nil {
		return nil, err
	}
	if err := e.findCorrections(); err != nil {
		return nil, err
	}
	if request.Retry != "" {
		if err := e.pickRetries(request.Retry); err != nil {
			return nil, fmt.Errorf("--retry, in experiment %q: %w", resolved.Spec.Name, err)
		}
	}
	e.readSearch()
	return e, e.followOptimization()
}

// keyVariants gives each variant the keys under which it is graded.
func (e *Experiment) keyVariants() {
	var earlier []trial.Variant
	if e.previous != nil {
		earlier = e.previous.Variants
	}
	keyServerNames(e.Manifest, earlier)
	keyRecords(e.Manifest, earlier)
}

// Refresh takes in what has been stored since, such as the trials that another experiment shares.
func (e *Experiment) Refresh() error {
	slots, err := e.Store.Checkpoints()
	if err != nil {
		return err
	}
	e.checkpoints = map[trial.Slot]bool{}
	for _, slot := range slots {
		e.checkpoints[slot] = true
	}
	return e.Grid.CatchUp(e.Store, store.End)
}

// countTokens reuses the last run's counts where it can, which saves loading the tokenizer.
func (e *Experiment) countTokens() {
	counted := map[trial.Key]*trial.Variant{}
	if e.previous != nil {
		for i, v := range e.previous.Variants {
			counted[v.Keys[0]] = &e.previous.Variants[i]
		}
	}
	for v := range e.Manifest.Variants {
		variant := &e.Manifest.Variants[v]
		prepared := e.Agents[v][0]
		known := counted[variant.Keys[0]]
		switch {
		case prepared.Err != nil, variant.FixedTokens > 0:
		case known != nil && slices.Equal(trial.ServerNames(&known.Definition), trial.ServerNames(&variant.Definition)):
			variant.FixedTokens = known.FixedTokens
			variant.ToolTokens = known.ToolTokens
		default:
			variant.FixedTokens = prepared.Agent.Estimate(loop.Goal{Turns: []string{"?"}}).InputTokens
			variant.ToolTokens = map[string]int{}
			tools := prepared.Agent.Tools()
			for i, tokens := range prepared.Agent.ToolTokens() {
				variant.ToolTokens[tools[i].Server+"/"+tools[i].Name] = tokens
			}
		}
	}
}

// A Need is what a cell still lacks.
type Need int

// The needs.
const (
	Nothing Need = iota
	Run
	Grade
	Derive // the trial, or its grades, from [Experiment.TakenFrom]
)

// Need says what the first of a cell's [Experiment.Jobs] is for.
func (e *Experiment) Need(c trial.Cell) Need {
	for next := range e.Jobs(c) {
		return e.ownNeed(next)
	}
	return Nothing
}

func (e *Experiment) ownNeed(c trial.Cell) Need {
	switch state := e.Grid.State(c); {
	case state == archive.Done:
		return Nothing
	case e.derives(c):
		return Derive
	case state == archive.Ungraded && !e.needsWorkdir(c):
		return Grade
	}
	return Run
}

// needsWorkdir reports whether a command check is still to see an end state that went with the trial's own workdir.
func (e *Experiment) needsWorkdir(c trial.Cell) bool {
	v, q, _ := e.Manifest.Split(c)
	return e.Manifest.Variants[v].IsIsolated() && slices.ContainsFunc(e.Grid.Unasked(c), func(i int) bool {
		return e.Spec.Questions[q].Checks[i].Stage() == check.InWorkdirs
	})
}

// HasCheckpoint reports whether a cell's trial is unfinished, and has a checkpoint.
func (e *Experiment) HasCheckpoint(c trial.Cell) bool {
	return len(e.checkpoints) > 0 && e.checkpoints[e.Manifest.Slot(c)]
}

// Charged is what counts against the experiment's budget so far.
func (e *Experiment) Charged() float64 { return archive.Charged(e.Earlier, e.Manifest.Generation) }

// CheckPrices refuses a budget or a cost gate that rests on a cost which cannot be known.
// capped says that a budget applies, the experiment's own or the command's.
func (r *Resolved) CheckPrices(capped bool) error {
	m := r.Manifest
	gated := slices.ContainsFunc(m.Gates, func(g result.Gate) bool {
		return g.MaxCostIncrease != nil || r.gateUsesCost(g)
	})
	var problems []string
	refuse := func(format string, name string) {
		if problem := fmt.Sprintf(format, name); !slices.Contains(problems, problem) {
			problems = append(problems, problem)
		}
	}
	const fix = "; give it a price, such as price = { input = 1, output = 5 }, or 0 for a free one"
	for v, d := range m.DefinitionsByModel() {
		switch {
		case d.Model.Price == nil && d.Model.Provider == "" && (capped || gated):
			refuse("a budget or a cost gate needs costs, and command agent %q has no model to price its usage "+
				"by; give it one", v.Name)
		case d.Model.Price == nil && capped:
			refuse("a budget cannot be kept, since model %q has no price"+fix, d.Model.Name)
		case d.Model.Price == nil && gated:
			refuse("a cost gate cannot be decided, since model %q has no price"+fix, d.Model.Name)
		case missingTier(d) != "" && (capped || gated):
			refuse("a budget or a cost gate needs true costs, and %s", fmt.Sprintf(
				"model %q has no price for the service tier %q that is asked for; %s",
				d.Model.Name, missingTier(d), archive.ServiceTierFix(missingTier(d))))
		case d.MaxOutputTokens == loop.Unlimited && !trial.ReportsOwnUsage(d) && capped:
			refuse("a budget cannot be kept, since max_output_tokens = null leaves requests to model %q with no "+
				"worst case; set it to a number", d.Model.Name)
		}
	}
	for _, judge := range r.judges() {
		if tier := missingTier(&judge); tier != "" && capped {
			refuse("a budget needs true costs, and %s", fmt.Sprintf(
				"judge %q has no price for the service tier %q; %s", judge.Model.Name, tier, archive.ServiceTierFix(tier)))
		}
	}
	for _, model := range slices.Concat(m.Judges, m.Users) {
		if model.Price == nil && capped {
			refuse("a budget cannot be kept, since model %q has no price"+fix, model.Name)
		}
	}
	var errs []error
	for _, problem := range problems {
		errs = append(errs, fmt.Errorf("experiment %q (%s): %s", m.Experiment, r.Spec.Place, problem))
	}
	return errors.Join(errs...)
}

func (r *Resolved) gateUsesCost(gate result.Gate) bool {
	if gate.Expr == "" {
		return false
	}
	filter, err := where.CompileResult(gate.Expr, where.Names{Axes: r.Manifest.AxisNames(), Vars: r.Manifest.Vars})
	return err == nil && slices.ContainsFunc(filter.Measurements(), func(name string) bool {
		return name != "tool_cost_usd" && slices.Contains(trial.CostNames, name)
	})
}
