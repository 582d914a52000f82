package runs

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/sweep/sweep/sweep/internal/analysis"
	"github.com/sweep/sweep/sweep/internal/store"
	"github.com/sweep/sweep/sweep/result"
)

// Drops say which variants a race dropped, by name.
type Drops map[string]*result.Drop

// A Run is a stored run, ready to be reported on.
type Run struct {
	*Grid
	Header store.Run
	Drops  Drops
	Store  *store.Store
	// Earlier are the runs of its experiment up to and including it.
	Earlier []store.Run
	// Notices are about this reading of the run, such as files that have changed since.
	Notices []string
	// Repriced says that its variants' prices are no longer those that it ran at.
	Repriced bool
}

// Of keeps the runs of one experiment.
func Of(experiment string, all []store.Run) []store.Run {
	return slices.DeleteFunc(slices.Clone(all), func(run store.Run) bool { return run.Experiment != experiment || run.Kind == store.Audit })
}

// Charged is what the runs of one generation count against a budget.
func Charged(runs []store.Run, generation int) float64 {
	var usd float64
	for _, run := range runs {
		if run.Generation == generation {
			usd += run.ChargedUSD
		}
	}
	return usd
}

// Open reads the last of an experiment's runs, priced as its manifest says.
func Open(st *store.Store, earlier []store.Run, m *Manifest) (*Run, error) {
	r := &Run{Grid: NewGrid(m), Header: earlier[len(earlier)-1], Store: st, Earlier: earlier}
	if err := r.CatchUp(st, r.Header.UpTo); err != nil {
		return nil, err
	}
	drops, err := st.Document(r.Header.Number, store.Drops)
	if err == nil && drops != nil {
		err = json.Unmarshal(drops, &r.Drops)
	}
	return r, err
}

// Input is the grid as analysis takes it.
func (g *Grid) Input(drops Drops) analysis.Input {
	in := analysis.Input{
		Name: g.Experiment, Simulated: g.Simulated(), Axes: g.Axes, Repetitions: g.Repetitions, Trials: g.Trials(),
		Baseline: g.Baseline, Scope: g.Scope, Goal: g.Goal, Gates: g.Gates, Vars: g.Vars,
		Warnings: slices.Concat(g.Warnings, g.trialWarnings()),
	}
	named := map[string]bool{}
	for i := range g.Variants {
		v := &g.Variants[i]
		named[v.Name] = true
		in.Variants = append(in.Variants, analysis.Variant{
			Name: v.Name, Labels: v.Labels, Aliases: v.matrixAliases(), Definition: &v.Definition,
			ToolTokens: v.ToolTokens, Dropped: drops[v.Name], Against: v.Against, Reference: v.Reference,
		})
		if first := g.sharesWith[i]; g.Variants[first].Prices == v.Prices {
			in.Variants[i].Twin = first + 1
		}
	}
	for _, v := range g.Variants {
		if v.Against != "" && !named[v.Against] {
			named[v.Against] = true
			in.Variants = append(in.Variants, analysis.Variant{Name: v.Against, Labels: v.Labels, Reference: true})
		}
	}
	if len(g.Imported) > 0 {
		in.Trials = slices.Concat(in.Trials, g.Imported)
	}
	for _, q := range g.Questions {
		in.Questions = append(in.Questions, q.ID)
	}
	return in
}

// Input is the run as analysis takes it.
func (r *Run) Input() analysis.Input {
	in := r.Grid.Input(r.Drops)
	in.Run, in.Reopened = r.Header.ID, r.Repriced
	in.Warnings = slices.Concat(r.Notices, r.caveats(), in.Warnings)
	return in
}

func (r *Run) caveats() []string {
	switch {
	case !r.Header.Ended && r.Store.Busy():
		return []string{"This run may still be going on; these are its trials so far."}
	case !r.Header.Ended:
		return []string{"This run was cut short. Its finished trials are safe, and `sweep apply` runs the rest."}
	case r.Header.OutOfBudget:
		return []string{"The budget was reached: what is left cannot cover the next request's worst case, so this result is partial. " +
			"Raise the experiment's budget, or --budget if that was the lower, and `sweep apply` without --fresh runs the rest."}
	}
	return nil
}

// Report analyses an input that came from [Run.Input], and adds what only the store knows of the spend.
func (r *Run) Report(in analysis.Input) (result.Experiment, error) {
	report, err := analysis.Report(in)
	if err != nil {
		return report, err
	}
	var lost, unconfirmed float64
	for _, run := range r.Earlier {
		if run.Generation == r.Generation {
			lost += run.LostUSD
			unconfirmed += max(run.ChargedUSD-run.AgentUSD-run.JudgeUSD, 0)
		}
	}
	spend, status := &report.Spend, r.Header.Status
	spend.AgentUSD, spend.JudgeUSD = r.spend()
	spend.LostUSD, spend.ChargedUSD = dollars(max(lost-r.brokenJudgeUSD(), 0)), dollars(Charged(r.Earlier, r.Generation))
	spend.ThisRun = &result.RunSpend{Trials: status.Done}
	if !status.Uncounted {
		spend.ThisRun.InputTokens, spend.ThisRun.OutputTokens = result.Known(float64(status.InputTokens)), result.Known(float64(status.OutputTokens))
	}
	if !status.AgentUnpriced {
		spend.ThisRun.AgentUSD = dollars(status.AgentUSD)
	}
	if !status.JudgeUnpriced {
		spend.ThisRun.JudgeUSD = dollars(status.JudgeUSD)
	}
	if unconfirmed > 1e-6 && r.Header.Ended {
		report.Warnings = append(report.Warnings, fmt.Sprintf(
			"Requests that were cut off, or reported no usage, may have cost up to $%.4f more. A budget counts that as spent.", unconfirmed))
	}
	return report, nil
}
