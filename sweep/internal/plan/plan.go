// Package plan works out each trial's identity, what the store still lacks, and what that will cost.
package plan

import (
	"errors"
	"fmt"
	"slices"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/check"
	"github.com/sweep/sweep/sweep/internal/runs"
	"github.com/sweep/sweep/sweep/internal/store"
	"github.com/sweep/sweep/sweep/internal/where"
	"github.com/sweep/sweep/sweep/result"
)

// An Experiment is a resolved one, set against what the store holds.
type Experiment struct {
	*Resolved
	Grid  *runs.Grid
	Store *store.Store
	// Earlier are the experiment's stored runs, oldest first.
	Earlier []store.Run
	// TrialUSD is a cautious figure for a trial with its grading, once [Experiment.Describe] has made a forecast.
	TrialUSD float64

	previous    *runs.Manifest // of the last of Earlier, or nil
	checkpoints map[store.Slot]bool
}

// Read looks up an experiment's trials. With fresh, they belong to a generation that nothing has used.
func Read(resolved *Resolved, st *store.Store, fresh bool) (*Experiment, error) {
	all, err := st.Runs()
	if err != nil {
		return nil, err
	}
	e := &Experiment{Resolved: resolved, Store: st, Earlier: runs.Of(resolved.Spec.Name, all)}
	generation := 0
	if len(e.Earlier) > 0 {
		last := e.Earlier[len(e.Earlier)-1]
		generation = last.Generation
		if e.previous, err = runs.LoadManifest(st, last); err != nil {
			return nil, err
		}
	}
	if fresh {
		generation = 1
		for _, run := range all {
			generation = max(generation, run.Generation+1)
		}
	}
	setGeneration(e.Manifest, generation)
	e.countTokens()
	e.Grid = runs.NewGrid(e.Manifest)
	return e, e.Refresh()
}

// Refresh takes in what has been stored since, such as the trials that another experiment shares.
func (e *Experiment) Refresh() error {
	slots, err := e.Store.Checkpoints()
	if err != nil {
		return err
	}
	e.checkpoints = map[store.Slot]bool{}
	for _, slot := range slots {
		e.checkpoints[slot] = true
	}
	return e.Grid.CatchUp(e.Store, store.End)
}

// countTokens reuses the last run's counts where it can, which saves loading the tokenizer.
func (e *Experiment) countTokens() {
	counted := map[store.Key]*runs.Variant{}
	if e.previous != nil {
		for i, v := range e.previous.Variants {
			counted[v.Keys[0]] = &e.previous.Variants[i]
		}
	}
	for v := range e.Manifest.Variants {
		variant, prepared := &e.Manifest.Variants[v], e.Agents[v][0]
		known := counted[variant.Keys[0]]
		switch {
		case prepared.Err != nil:
		case known != nil && slices.Equal(runs.ServerNames(&known.Definition), runs.ServerNames(&variant.Definition)):
			variant.FixedTokens, variant.ToolTokens = known.FixedTokens, known.ToolTokens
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
)

// Need says what a cell still lacks.
func (e *Experiment) Need(c runs.Cell) Need {
	switch state := e.Grid.State(c); {
	case state == runs.Done:
		return Nothing
	case state == runs.Ungraded && !e.needsWorkdir(c):
		return Grade
	}
	return Run
}

// needsWorkdir reports whether a command check is still to see an end state that went with the trial's own workdir.
func (e *Experiment) needsWorkdir(c runs.Cell) bool {
	v, q, _ := e.Manifest.Split(c)
	isolated := slices.ContainsFunc(e.Manifest.Variants[v].Definition.Servers, func(s loop.Server) bool { return s.Isolation == "trial" })
	return isolated && slices.ContainsFunc(e.Grid.Unasked(c), func(i int) bool { return e.Spec.Questions[q].Checks[i].Kind == check.Command })
}

// HasCheckpoint reports whether a cell's trial was put away unfinished.
func (e *Experiment) HasCheckpoint(c runs.Cell) bool {
	return len(e.checkpoints) > 0 && e.checkpoints[e.Manifest.Slot(c)]
}

// Charged is what counts against the experiment's budget so far.
func (e *Experiment) Charged() float64 { return runs.Charged(e.Earlier, e.Manifest.Generation) }

// CheckPrices refuses a budget or a cost gate that rests on a cost which cannot be known.
// capped says that a budget applies, the experiment's own or the command's.
func (r *Resolved) CheckPrices(capped bool) error {
	m := r.Manifest
	gated := slices.ContainsFunc(m.Gates, func(g result.Gate) bool { return g.MaxCostIncrease != nil || r.gateUsesCost(g) })
	var problems []string
	refuse := func(format string, name string) {
		if problem := fmt.Sprintf(format, name); !slices.Contains(problems, problem) {
			problems = append(problems, problem)
		}
	}
	const cure = "; give it a price, such as price = { input = 1, output = 5 }, or 0 for a free one"
	for _, v := range m.Variants {
		d := &v.Definition
		switch {
		case d.Model.Price == nil && d.Model.Provider == "" && (capped || gated):
			refuse("a budget or a cost gate needs costs, and command agent %q has no model to price its usage by; give it one", v.Name)
		case d.Model.Price == nil && capped:
			refuse("a budget cannot be kept, since model %q has no price"+cure, d.Model.Name)
		case d.Model.Price == nil && gated:
			refuse("a cost gate cannot be decided, since model %q has no price"+cure, d.Model.Name)
		case d.MaxOutputTokens == loop.Unlimited && d.Command == nil && capped:
			refuse("a budget cannot be kept, since max_output_tokens = null leaves requests to model %q with no worst case; set it to a number", d.Model.Name)
		}
	}
	for _, judge := range m.Judges {
		if judge.Price == nil && capped {
			refuse("a budget cannot be kept, since model %q has no price"+cure, judge.Name)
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
		return name != "tool_cost_usd" && slices.Contains(costNames, name)
	})
}
