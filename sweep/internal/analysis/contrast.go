package analysis

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/sweep/sweep/sweep/result"
)

// Compare sets variant b against variant a, as a single test. The Input's
// baseline, goal, gates and filter play no part.
func Compare(in Input, a, b string) (result.Contrast, error) {
	in.Baseline = ""
	t, err := newTable(in)
	if err != nil {
		return result.Contrast{}, err
	}
	m, err := t.match(a, b)
	if err != nil {
		return result.Contrast{}, err
	}
	m.against.summary, m.variant.summary = t.summarize(m.against), t.summarize(m.variant)
	c := result.Contrast{
		Format: result.Format, Experiment: in.Name, Scope: t.scope, Simulated: in.Simulated,
		Comparison: t.compare(m), A: *m.against.summary, B: *m.variant.summary,
	}
	if c.Questions == 0 {
		return result.Contrast{}, fmt.Errorf("%q and %q have no graded question in common: run `sweep apply` first", a, b)
	}
	adjust(&c.PassRate)
	c.Summary = t.describeComparison(&c.Comparison)
	c.Changes, c.Worsened, c.Improved = t.changes(m)
	if c.Fields, err = t.fieldChanges(m); err != nil {
		return result.Contrast{}, err
	}
	if c.PassRate.Verdict == result.Inconclusive && !c.Descriptive {
		c.Settle = t.settle(m, math.Abs(c.PassRate.Difference.Mean.Float()))
	}
	t.checkComplete([]*series{m.against, m.variant})
	t.checkTimes(m)
	c.Notes = append([]string{t.scopeNote()}, t.costNote([]result.Variant{c.A, c.B})...)
	if len(t.series) > 2 {
		c.Notes = append(c.Notes, fmt.Sprintf(
			"This is one test. If you picked these two of the %d variants by their results, it overstates the evidence.", len(t.series)))
	}
	c.Warnings = append(append([]string{}, in.Warnings...), t.warnings...)
	return c, nil
}

func (t *table) match(a, b string) (m match, err error) {
	if m.against, err = t.find(a); err != nil {
		return m, err
	}
	if m.variant, err = t.find(b); err != nil {
		return m, err
	}
	if m.variant == m.against {
		return m, fmt.Errorf("%q and %q are the same variant: name two that differ", a, b)
	}
	return m, nil
}

// changes lists the questions whose pass rate differs, from the most harmed to the most helped.
func (t *table) changes(m match) (changes []result.QuestionChange, worsened, improved int) {
	shift := func(c result.QuestionChange) float64 {
		return float64(c.BPassed*c.AGraded-c.APassed*c.BGraded) / float64(c.AGraded*c.BGraded)
	}
	var worse, better []result.QuestionChange
	for q, id := range t.questions {
		a, b := m.against.cells[q], m.variant.cells[q]
		change := result.QuestionChange{
			Question: id, APassed: int(a.Passed), AGraded: a.graded(), BPassed: int(b.Passed), BGraded: b.graded(),
		}
		if by := shift(change); by < 0 {
			worse = append(worse, change)
		} else if by > 0 {
			better = append(better, change)
		}
	}
	byShift := func(x, y result.QuestionChange) int { return cmp.Compare(shift(x), shift(y)) }
	slices.SortStableFunc(worse, byShift)
	slices.SortStableFunc(better, byShift)
	changes = append([]result.QuestionChange{}, worse[:min(len(worse), result.MaxListed)]...)
	return append(changes, better[max(len(better)-result.MaxListed, 0):]...), len(worse), len(better)
}
