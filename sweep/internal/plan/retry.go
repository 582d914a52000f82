package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sweep/sweep/sweep/internal/archive"
	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/internal/store"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/internal/where"
)

// A retry withdraws the trials that it picks before it runs any, so they are missing like any others, and any
// apply finishes the work. Until one has, the same expr picks only among the trials that it first saw.

// unfinishedRetries are those that concern an experiment and have been begun since its last settled run.
func unfinishedRetries(experiment string, all []store.Run) []store.Retry {
	var retries []store.Retry
	for _, run := range all {
		switch {
		case run.Settled && run.Experiment == experiment:
			retries = nil
		case run.Retry != nil && slices.Contains(run.Retry.Experiments, experiment):
			retries = append(retries, *run.Retry)
		}
	}
	return retries
}

// pickRetries takes out of the grid the trials of which an expr is true. The store is not told yet.
// It passes over held questions, where drawing failures again would let any variant win the test.
func (e *Experiment) pickRetries(expr string) error {
	m := e.Manifest
	expr = strings.TrimSpace(expr)
	filter, err := where.CompileTrial(expr, where.Names{Axes: m.AxisNames(), Vars: m.Vars})
	if err != nil {
		return err
	}
	e.retry = &store.Retry{Expr: expr, UpTo: e.Grid.UpTo(), Part: m.Part}
	if i := slices.IndexFunc(e.unfinished, func(r store.Retry) bool { return r.Expr == expr }); i >= 0 {
		e.retry.UpTo = e.unfinished[i].UpTo
	}
	picked := map[uint64]bool{} // variants may share a trial
	for v := range m.Variants {
		variant := where.Variant{Name: m.Variants[v].Name, Axes: m.AxesOf(v), Definition: &m.Variants[v].Definition}
		for c := m.Cell(v, 0, 0); c < m.Cell(v, m.Choosing(), 0); c++ {
			sequence := e.Grid.Sequence(c)
			// A trial in error runs again anyway, from its checkpoint.
			if !answered(e.Grid.State(c)) || sequence > e.retry.UpTo || picked[sequence] {
				continue
			}
			if picked[sequence], err = filter.Matches(variant, e.Grid.Trial(c)); err != nil {
				return err
			}
			if picked[sequence] {
				e.Withdrawals = append(e.Withdrawals, store.Entry{Slot: m.Slot(c), GradesOf: sequence, Retry: expr})
			}
		}
	}
	for i := range e.Withdrawals {
		e.Grid.Add(&e.Withdrawals[i])
		delete(e.checkpoints, e.Withdrawals[i].Slot)
	}
	return nil
}

// Retrying reports whether the experiment has a retry, new or unfinished, that this run can end.
// A part cannot end the retry of anything but that part.
func (e *Experiment) Retrying() bool {
	beyond := func(r store.Retry) bool { return e.Manifest.Part != "" && r.Part != e.Manifest.Part }
	return (e.retry != nil || len(e.unfinished) > 0) && !slices.ContainsFunc(e.unfinished, beyond)
}

// retryReason says why a missing trial is to run, if a retry has withdrawn it.
func (e *Experiment) retryReason(c trial.Cell) string {
	if exprs := e.Grid.Withdrawals(c); len(exprs) > 0 && e.Grid.State(c) == archive.Missing {
		return "retry: " + format.Clip(exprs[len(exprs)-1], 80)
	}
	return ""
}

func (e *Experiment) heldRetryNotes() []string {
	if e.retry == nil || e.Manifest.Holdout == nil {
		return nil
	}
	return []string{fmt.Sprintf("--retry leaves out the %s, since picking among their trials would spoil the final "+
		"test. --fresh runs all again, as another use.", format.Plural(e.Manifest.Holdout.Questions, "held-out question"))}
}

func (e *Experiment) retryWarnings() []string {
	switch {
	case e.retry == nil:
		return nil
	case len(e.Withdrawals) > 0:
		return []string{fmt.Sprintf("--retry withdraws %s for good, even if this run is cut short. Reports will say so.",
			format.Plural(len(e.Withdrawals), "stored trial"))}
	case slices.ContainsFunc(e.unfinished, func(r store.Retry) bool { return r.Expr == e.retry.Expr }):
		return []string{"This carries on an unfinished --retry, and leaves the trials made since it began as they are."}
	}
	return []string{"--retry is true of no stored answer. Trials in error run again without it; " +
		"outcome is 'pass', 'fail' or 'error'."}
}
