package analysis

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// Compare sets variant b against variant a, as a single test. The
// baseline, the goal and the gates play no part. An empty scope is the set's own.
func Compare(set *trial.Set, scope result.Scope, a, b string) (result.Contrast, error) {
	t, err := newStudy(set, Query{Scope: scope})
	if err != nil {
		return result.Contrast{}, err
	}
	m, err := t.match(a, b)
	if err != nil {
		return result.Contrast{}, err
	}
	t.noteEarlyStop()
	m.against.summary = t.summarize(m.against)
	m.variant.summary = t.summarize(m.variant)
	c := result.Contrast{
		Format: result.Format, Experiment: set.Name, Scope: t.scope, Simulated: set.Simulated, Quality: set.Quality.Name(),
		Comparison: t.compare(m), A: *m.against.summary, B: *m.variant.summary,
	}
	if c.Questions == 0 {
		return result.Contrast{}, fmt.Errorf("%q and %q have no graded question in common: run `sweep apply` first", a, b)
	}
	t.adjustEach(1, func(_ int, quality string) *result.Difference { return c.On(quality) })
	c.Summary = t.describeComparison(&c.Comparison)
	c.Changes, c.Worsened, c.Improved = t.changes(m)
	if c.Fields, err = t.fieldChanges(m); err != nil {
		return result.Contrast{}, err
	}
	if d := c.On(c.Quality); d.Verdict == result.Inconclusive && !c.Descriptive {
		c.Settle = t.settle(m, math.Abs(d.Difference.Mean.Float()))
	}
	t.checkComplete([]*series{m.against, m.variant})
	t.checkTimes(m)
	c.Notes = append(t.scopeNotes(), t.costNote([]result.Variant{c.A, c.B})...)
	if set.Search != nil {
		c.Notes = searchNotes(&result.Experiment{})
	} else if len(t.series) > 2 {
		c.Notes = append(c.Notes, fmt.Sprintf(
			"This is one test. If you picked these two of the %d variants by their results, "+
				"it overstates the evidence.", len(t.series)))
	}
	c.Warnings = t.allWarnings()
	t.addLabelsToContrast(&c, m)
	return c, nil
}

func (t *study) match(a, b string) (m match, err error) {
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

// changes lists the questions whose quality differs, from the most harmed to the most helped.
func (t *study) changes(m match) (changes []result.QuestionChange, worsened, improved int) {
	shift := func(c result.QuestionChange) float64 { return math.Round((c.B-c.A)/tie) * tie }
	before := m.against.view(t.quality).questionMeans()
	after := m.variant.view(t.quality).questionMeans()
	var worse, better []result.QuestionChange
	for q, id := range t.set.Questions {
		a, b := m.against.Tallies[q], m.variant.Tallies[q]
		change := result.QuestionChange{
			Question: id, APassed: int(a.Passed), AGraded: a.Graded(), BPassed: int(b.Passed), BGraded: b.Graded(),
			A: before[q], B: after[q],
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
