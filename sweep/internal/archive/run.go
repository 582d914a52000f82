package archive

import (
	"encoding/json"
	"slices"

	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/internal/store"
	"github.com/sweep/sweep/sweep/internal/trial"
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
	// Reopened says that its prices or its quality are no longer those that it ran for.
	Reopened bool
	// Repeated says that it stands in for an apply that found nothing changed, and stored no run of its own.
	Repeated bool
	// LabelsFile holds people's verdicts on its trials, if it is set and exists.
	LabelsFile string
}

// Of keeps the runs of one experiment.
func Of(experiment string, all []store.Run) []store.Run {
	return slices.DeleteFunc(slices.Clone(all), func(run store.Run) bool {
		return run.Experiment != experiment || !run.HasTrials()
	})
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

// SpendWarnings say that [Charged] is too little, where a repair could not save a run's spend.
func SpendWarnings(runs []store.Run, generation int) []string {
	var warnings []string
	for _, run := range runs {
		if run.SpendLost && run.Generation == generation {
			warnings = append(warnings, "The record of run "+run.ID+" was damaged, so what it spent is not "+
				"all counted in the total charged, or against the budget.")
		}
	}
	return warnings
}

// OpenRun reads the last of an experiment's runs, priced as its manifest says.
func OpenRun(st *store.Store, earlier []store.Run, m *trial.Manifest) (*Run, error) {
	r := &Run{Grid: NewGrid(m), Header: earlier[len(earlier)-1], Store: st, Earlier: earlier}
	r.HoldoutTest = r.Header.HoldoutTest
	r.SearchState = r.Header.Search
	if err := r.CatchUp(st, r.Header.UpTo); err != nil {
		return nil, err
	}
	drops, err := st.Document(r.Header.Number, store.Drops)
	if err == nil && drops != nil {
		err = json.Unmarshal(drops, &r.Drops)
	}
	return r, err
}

// Set indexes the grid's trials. It shares them with the grid, which must not be added to while it is used.
func (g *Grid) Set(drops Drops) (*trial.Set, error) {
	set, err := g.Manifest.Set(g.trials)
	if err != nil {
		return nil, err
	}
	set.Derived = g.derivedCells()
	set.RetriedBy = g.withdrawn.byCell
	set.Shares = g.shares()
	set.SpendWithoutTrial = g.ungradedSpend(set.Shares)
	set.Grades = g.eachGrade
	set.FailedChecks = g.failedChecks
	set.Warnings = slices.Concat(set.Warnings, g.trialWarnings(), g.doubtfulFailures(), g.gradeWarnings())
	set.Warnings = append(set.Warnings, PriceAgeWarnings(g.Manifest)...)
	g.describeAnswerers(set)
	set.Warnings = append(set.Warnings, g.unaskedModelWarnings()...)
	g.describeBills(set)
	for v := range g.Variants {
		set.Variants[v].Dropped = drops[g.Variants[v].Name]
		first := g.sharesWith[v]
		if g.Variants[first].Prices == g.Variants[v].Prices && g.GradedAlike(&g.Variants[first], &g.Variants[v]) {
			set.Variants[v].Twin = first + 1
		}
	}
	g.dropOutraced(set)
	if set, err = g.HoldOut(set, g.HoldoutTest); err == nil && g.Search {
		set.MarkSearched(g.SearchState)
	}
	return set, err
}

// Set indexes the run's trials, with their transcripts and what only the store knows of the spend.
func (r *Run) Set() (*trial.Set, error) {
	set, err := r.Grid.Set(r.Drops)
	if err != nil {
		return nil, err
	}
	set.Run = r.Header.ID
	set.Reopened = r.Reopened
	set.Retries = r.retries()
	set.Warnings = slices.Concat(r.Notices, r.caveats(), trial.RetryWarnings(set.Retries), set.Warnings)
	set.Warnings = append(set.Warnings, SpendWarnings(r.Earlier, r.Generation)...)
	set.Spend = r.totalSpend()
	set.SpendWithoutTrial.Lost = set.Spend.LostUSD.Float()
	if r.Optimization != nil {
		set.SpendWithoutTrial.Proposer = set.Spend.ProposerUSD.Float()
	}
	set.Warnings = append(set.Warnings, UnreportedWarnings(r.Earlier, r.Generation)...)
	set.Transcripts = r
	set.Labelled = r.labelled(set)
	return set, nil
}

func (r *Run) caveats() []string {
	switch {
	case !r.Header.Ended && r.Store.Busy():
		return []string{"This run may still be going on; these are its trials so far."}
	case !r.Header.Ended:
		return []string{"This run was cut short. Its finished trials are safe, and `sweep apply` runs the rest."}
	case r.Header.OutOfBudget && r.Header.BudgetUnkept:
		return []string{"The budget cannot be kept, since a command agent does not report its usage, so the run was " +
			"stopped and this result is partial. Have the command print its usage, even when it fails, or remove the budget."}
	case r.Holdout == nil && r.SearchState != nil && r.SearchState.Finished: // it was meant to reach the budget
	case r.Header.OutOfBudget:
		return []string{"The budget was reached: what is left cannot cover the next request's worst case, so this " +
			"result is partial. Raise the experiment's budget, or --budget if that was the lower, and `sweep apply` " +
			"without --fresh runs the rest."}
	}
	return nil
}

func (r *Run) totalSpend() *trial.Spend {
	var lost, unconfirmed float64
	for _, run := range r.Earlier {
		if run.Generation == r.Generation {
			lost += run.LostUSD
			unconfirmed += max(run.ChargedUSD-run.PricedUSD(), 0)
		}
	}
	spend := &trial.Spend{}
	spend.AgentUSD, spend.JudgeUSD, spend.UserUSD = r.spend()
	spend.LostUSD = trial.Dollars(max(lost-r.brokenJudgeUSD(), 0) + r.withdrawn.usd)
	spend.ChargedUSD = trial.Dollars(Charged(r.Earlier, r.Generation))
	if unreportedRuns(r.Earlier, r.Generation) > 0 {
		spend.AgentUSD = unknownIfZero(spend.AgentUSD)
		spend.ChargedUSD = unknownIfZero(spend.ChargedUSD)
	}
	spend.ThisRun = spendOf(r.Header.Status)
	if r.Optimization != nil {
		spend.ProposerUSD = trial.Dollars(r.Optimization.ProposerUSD())
		spend.ThisRun.ProposerUSD = trial.Dollars(r.Header.Spend[trial.ProposerRole].USD)
	}
	if unconfirmed > 1e-6 && r.Header.Ended {
		spend.UnconfirmedUSD = unconfirmed
	}
	return spend
}

func unknownIfZero(usd result.Number) result.Number {
	if usd.Float() == 0 {
		return result.Number{}
	}
	return usd
}

func unreportedRuns(runs []store.Run, generation int) (count int) {
	for _, run := range runs {
		if run.Generation == generation {
			count += run.UnreportedRuns
		}
	}
	return count
}

// UnreportedWarnings say that a generation has spent more than is known.
func UnreportedWarnings(runs []store.Run, generation int) []string {
	count := unreportedRuns(runs, generation)
	if count == 0 {
		return nil
	}
	return []string{"A command agent reported no usage in " + format.Plural(count, "run") +
		", so what was spent there is unknown, and more has been spent than is shown."}
}

func spendOf(status store.Status) *result.RunSpend {
	spend := &result.RunSpend{Trials: status.Done}
	if !status.Uncounted {
		spend.InputTokens = result.Known(float64(status.InputTokens))
		spend.OutputTokens = result.Known(float64(status.OutputTokens))
	}
	if agent := status.Spend[trial.AgentRole]; !agent.Unpriced {
		spend.AgentUSD = trial.Dollars(agent.USD)
	}
	if judge := status.Spend[trial.JudgeRole]; !judge.Unpriced {
		spend.JudgeUSD = trial.Dollars(judge.USD)
	}
	if user := status.Spend[trial.UserRole]; !user.Unpriced {
		spend.UserUSD = trial.Dollars(user.USD)
	}
	return spend
}
