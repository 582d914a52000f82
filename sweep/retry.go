package sweep

import "github.com/sweep/sweep/sweep/internal/store"

// withdraw stores what a retry has picked, for all experiments at once, before any of it is run again.
func (a *apply) withdraw() error {
	var entries []store.Entry
	for _, experiment := range a.planned {
		entries = append(entries, experiment.Withdrawals...)
	}
	if len(entries) == 0 {
		return nil
	}
	return a.store.Withdraw(entries)
}

// settle ends the retries of an apply that was not interrupted, unless one of their runs left something to do.
func (a *apply) settle(runs []store.Run) error {
	var numbers []uint64
	for _, run := range runs {
		if run.Kind == store.Pilot || run.OutOfBudget || run.Errors > 0 || run.Done < run.ToDo {
			return nil
		}
		numbers = append(numbers, run.Number)
	}
	if len(numbers) == 0 {
		return nil
	}
	return a.store.Settle(numbers)
}
