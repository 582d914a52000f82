package plan

import (
	"context"
	"fmt"
	"slices"

	"github.com/sweep/sweep/sweep/internal/archive"
	"github.com/sweep/sweep/sweep/internal/check"
	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/internal/trial"
)

// findCorrections withdraws the stored grades that today's version of their check would give otherwise.
func (e *Experiment) findCorrections() error {
	reviewed := e.previous != nil && hasSameGrades(e.previous, e.Manifest)
	for c := range trial.Cell(e.Manifest.Cells()) {
		earlier := e.Grid.EarlierGrades(c)
		if len(earlier) > 0 && !reviewed {
			if err := e.review(c, earlier); err != nil {
				return err
			}
			continue
		}
		for _, grade := range earlier {
			if slices.Contains(e.previous.Corrections[c], grade.Check) {
				e.Grid.Withdraw(c, grade.Check)
			}
		}
	}
	return nil
}

// hasSameGrades reports whether two manifests name the same grades in the same cells.
func hasSameGrades(a, b *trial.Manifest) bool {
	sameVariant := func(v, w trial.Variant) bool {
		return slices.Equal(v.Keys, w.Keys) && v.Prices == w.Prices && v.NamesKey == w.NamesKey
	}
	sameCheck := func(c, d trial.Check) bool { return c.Key == d.Key && c.Version == d.Version }
	sameQuestion := func(q, r trial.Question) bool {
		return q.Key == r.Key && q.RowKey == r.RowKey && slices.Equal(q.CellKeys, r.CellKeys) &&
			slices.EqualFunc(q.Checks, r.Checks, sameCheck)
	}
	return a.Generation == b.Generation && a.Repetitions == b.Repetitions &&
		slices.EqualFunc(a.Variants, b.Variants, sameVariant) &&
		slices.EqualFunc(a.Questions, b.Questions, sameQuestion)
}

// review grades a stored trial by the checks that cost nothing, and looks at what a judge would be shown.
func (e *Experiment) review(c trial.Cell, earlier []archive.EarlierGrade) error {
	detail, err := e.Store.Detail(e.Grid.Sequence(c))
	if err != nil {
		return err
	}
	v, q, _ := e.Manifest.Split(c)
	question := &e.Spec.Questions[q]
	definition := &e.Manifest.Variants[v].Definition
	instance := archive.Restore(detail, definition)
	instance.Goal = e.Goal(v, q)
	storedAnswer := instance.Answer
	instance.SeparateReasoning()
	for _, grade := range earlier {
		changes := false
		switch asked := question.Checks[grade.Check]; asked.Stage() {
		case check.ByModel:
			changes = instance.Answer != storedAnswer || check.HasConversation(instance)
		case check.FromTranscript:
			subject := check.Subject{Definition: definition, Instance: instance}
			now, _ := asked.Grade(context.Background(), subject) // no model is asked
			changes = now.Outcome != grade.Outcome || now.Score != grade.Score || now.Caveat != grade.Caveat
		case check.InWorkdirs:
		}
		if changes {
			e.Grid.Withdraw(c, grade.Check)
		}
	}
	return nil
}

// noteChangedRows marks the command checks whose row or tags are not those of an earlier run.
func noteChangedRows(m, previous *trial.Manifest) {
	if previous == nil {
		return
	}
	type asked struct{ question, check trial.Key }
	earlier := map[asked]trial.Check{}
	for _, question := range previous.Questions {
		for _, c := range question.Checks {
			if c.SeesRecord && c.Version > 0 {
				earlier[asked{question.Key, c.Key}] = c
			}
		}
	}
	for _, question := range m.Questions {
		for i, c := range question.Checks {
			if old, ok := earlier[asked{question.Key, c.Key}]; ok {
				question.Checks[i].RowChanged = old.RowChanged || old.Row != c.Row
			}
		}
	}
}

// regradeReason says why a cell is to be graded again if that is a correction or a changed row, or returns "".
func (x *explainer) regradeReason(c trial.Cell) string {
	grid := x.experiment.Grid
	_, q, _ := grid.Split(c)
	checks := grid.Questions[q].Checks
	corrected := grid.Corrected(c)
	switch {
	case slices.ContainsFunc(corrected, func(i int) bool { return checks[i].Judge > 0 }):
		return "to grade: the judge is asked again, since it now sees the whole conversation and no reasoning"
	case slices.ContainsFunc(grid.Unasked(c), func(i int) bool { return checks[i].RowChanged }):
		return "to grade: changed row or tags, which a command check is given"
	case len(corrected) > 0 && len(corrected) == len(grid.Unasked(c)):
		return "to grade: a check was corrected in this version of sweep"
	}
	return ""
}

// earlierGradeNotes tell of the command checks' grades that a correction could not reach.
func (e *Experiment) earlierGradeNotes() []string {
	m := e.Manifest
	if !anyCheck(m, func(c trial.Check) bool { return c.SeesRecord }) {
		return nil
	}
	trials := 0
	for c := range trial.Cell(m.Cells()) {
		_, q, _ := m.Split(c)
		isCommand := func(grade archive.EarlierGrade) bool { return m.Questions[q].Checks[grade.Check].SeesRecord }
		if slices.ContainsFunc(e.Grid.EarlierGrades(c), isCommand) {
			trials++
		}
	}
	if trials == 0 {
		return nil
	}
	return []string{fmt.Sprintf("A command check graded %s under an earlier version of sweep, without the row. "+
		"Those grades stand, since the files that it saw are gone.", format.Plural(trials, "trial"))}
}
