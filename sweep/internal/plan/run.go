package plan

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"

	"github.com/sweep/sweep/sweep/internal/archive"
	"github.com/sweep/sweep/sweep/internal/store"
	"github.com/sweep/sweep/sweep/internal/trial"
)

// A Request is what an apply asks for beyond the files.
type Request struct {
	// Fresh opens a generation that nothing has used.
	Fresh bool
	// Retry, if set, is an expr that picks the stored trials to run again.
	Retry string
	// Later names the experiments that the apply runs after this one.
	Later []string
}

// generationOf is that of an experiment's last run, or a later one that an apply opened for it and did not reach.
func generationOf(experiment string, all []store.Run) (generation int) {
	for _, run := range all {
		if run.Experiment == experiment && run.HasTrials() || slices.Contains(run.FreshFor, experiment) {
			generation = run.Generation
		}
	}
	return generation
}

// NewRun is the record of a run of the experiment, as far as the plan knows it. It also
// holds what was asked of the later experiments, in case the apply does not get to them.
func (e *Experiment) NewRun() store.Run {
	run := store.Run{Experiment: e.Manifest.Experiment, Generation: e.Manifest.Generation, HeldShare: e.Spec.Holdout}
	if e.request.Fresh {
		run.FreshFor = e.request.Later
	}
	if e.retry != nil {
		run.Retry = new(*e.retry)
		run.Retry.Experiments = append([]string{run.Experiment}, e.request.Later...)
	}
	return run
}

// Unchanged returns the last run if a new one would do nothing and say the same, or else nil.
func (e *Experiment) Unchanged() (*archive.Run, error) {
	if e.previous == nil || e.Retrying() {
		return nil, nil
	}
	last := e.Earlier[len(e.Earlier)-1]
	if !last.Ended || last.Pruned || last.Kind == store.Pilot || last.OutOfBudget || last.Done < last.ToDo ||
		last.UpTo < e.Grid.Newest() {
		return nil, nil
	}
	drops, over := e.settled()
	if !e.choosingIsOver(over) {
		return nil, nil
	}
	test, err := e.FinalTest(drops)
	if err != nil || !reflect.DeepEqual(test, last.HoldoutTest) {
		return nil, err
	}
	if test != nil && slices.ContainsFunc(e.TestCells(test), func(c trial.Cell) bool { return e.Need(c) != Nothing }) {
		return nil, nil
	}
	manifest, err := json.Marshal(e.Manifest)
	if err != nil {
		return nil, err
	}
	stored := map[store.Document][]byte{}
	for _, kind := range []store.Document{store.Manifest, store.Report, store.Drops} {
		if stored[kind], err = e.Store.Document(last.Number, kind); err != nil {
			return nil, err
		}
	}
	if !bytes.Equal(manifest, stored[store.Manifest]) || stored[store.Report] == nil ||
		len(drops) > 0 && stored[store.Drops] == nil {
		return nil, nil
	}
	last.Status = store.Status{Ended: true}
	e.Grid.HoldoutTest = test
	return &archive.Run{
		Grid: e.Grid, Header: last, Drops: drops, Store: e.Store, Earlier: e.Earlier, Repeated: true,
	}, nil
}
