package execute

import (
	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/archive"
	"github.com/sweep/sweep/sweep/internal/plan"
	"github.com/sweep/sweep/sweep/internal/store"
	"github.com/sweep/sweep/sweep/internal/trial"
)

// derive gives a cell its trial, or the grades that it lacks, from its source. It reports
// whether that settles the job; if not, the trial is to be run like any other.
func (t *supervisor) derive() (settled bool, err error) {
	e := t.experiment
	if e.Need(t.cell) != plan.Derive {
		return false, nil
	}
	grid := e.Grid
	source := e.TakenFrom(t.cell)
	if state := grid.State(source); state == archive.Errored || state == archive.Missing {
		return !t.retries.underWay, nil // it waits for the second pass, and no longer
	}
	entry := store.Entry{Slot: t.slot}
	var detail store.Detail
	checks := e.Unasked(t.cell)
	if grid.State(t.cell) == archive.Ungraded {
		entry.GradesOf = grid.Sequence(t.cell)
	} else {
		if detail.Instance, err = t.derivedInstance(source); detail.Instance == nil {
			return false, err
		}
		detail.Servers = t.servers
		entry.Trial = trial.Summarize(&t.variant.Definition, detail.Instance)
		entry.Trial.Origin = grid.Origin(source)
		entry.Trial.Finished = grid.Trial(source).Finished
		checks = t.checksOf(detail.Instance)
		if detail.Instance.Stop == loop.StopTimeout && t.retries.isUnheard(source) {
			t.retries.noteUnheard(t.cell) // it is void if its source is
		}
	}
	if err := grid.CopyGrades(e.Store, source, checks, &entry, &detail); err != nil {
		return false, err
	}
	if entry.GradesOf != 0 && len(entry.Grades) == 0 {
		return true, nil
	}
	if err := t.Ledger.Writer.Append(&entry, detail, false); err != nil {
		return false, err
	}
	grid.Add(&entry)
	return true, nil
}

// derivedInstance is nil if the source's steps do not show it.
func (t *supervisor) derivedInstance(source trial.Cell) (*loop.Instance, error) {
	e := t.experiment
	detail, err := e.Store.Detail(e.Grid.Sequence(source))
	if err != nil {
		return nil, err
	}
	v, _, _ := e.Manifest.Split(source)
	higher := &e.Manifest.Variants[v].Definition
	return t.variant.Definition.Derive(higher, archive.Restore(detail, higher)), nil
}

// checksOf lists the checks that see a new trial: all, or none if it stopped short.
func (t *supervisor) checksOf(instance *loop.Instance) (places []int) {
	if instance.Stop.Short() {
		return nil
	}
	for i := range t.question.Checks {
		places = append(places, i)
	}
	return places
}

// countLowerLimits counts the trials that a task has worked on, beyond the one that the task itself counts as.
// There are more when variants with lower limits could not be derived, and ran by themselves.
func (s *scheduler) countLowerLimits(task trial.Cell, worked []trial.Cell, interrupted bool) {
	if !s.experiment.IsSource(task) {
		return
	}
	for i, c := range worked {
		v, q, r := s.manifest.Split(c)
		worked[i] = s.manifest.Cell(s.experiment.Grid.SharesWith(v), q, r) // twins have one trial
	}
	before, now := s.retries.noteWorked(task, worked)
	counted := max(before, 1)
	if interrupted && !s.retries.underWay {
		counted = 0 // the task is still to do
	}
	s.ledger.FinishedUnplanned(max(now-counted, 0))
	s.ledger.AddErrors(s.retries.noteFurtherErrors(task, s.experiment.Grid))
}
