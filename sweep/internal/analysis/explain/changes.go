package explain

import (
	"cmp"
	"math"
	"slices"

	"github.com/sweep/sweep/stats"
	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/result"
)

// A side is one of two subjects that are compared.
type side struct {
	sample *sample
	groups []group
}

// compare groups both subjects by the same symptoms, and says how each cause changed from a to b.
func (e *Explainer) compare(a, b Subject, explanation *result.Explanation) error {
	var (
		sides [2]side
		found []group
		err   error
	)
	for i, subject := range []Subject{a, b} {
		if sides[i].sample, err = e.examine(subject); err != nil {
			return err
		}
		own, err := sides[i].sample.divide(nil)
		if err != nil {
			return err
		}
		found = append(found, own...)
	}
	for i := range sides {
		if sides[i].groups, err = sides[i].sample.divide(found); err != nil {
			return err
		}
		grouping, err := sides[i].sample.describe(sides[i].groups)
		if err != nil {
			return err
		}
		explanation.Variants = append(explanation.Variants, grouping.Failures)
	}
	shared := e.sharedQuestions(sides)
	if len(shared) < len(e.set.Questions) {
		explanation.Notes = append(explanation.Notes, "Changes are counted on the "+
			format.Plural(len(shared), "question")+" that were graded and examined for both variants.")
	}
	if len(shared) > 0 {
		explanation.Changes = e.changes(sides, shared)
	}
	return nil
}

func (e *Explainer) sharedQuestions(sides [2]side) []int {
	examined := e.order[:min(sides[0].sample.covered, sides[1].sample.covered)]
	return slices.DeleteFunc(slices.Clone(examined), func(q int) bool {
		return sides[0].graded(q) == 0 || sides[1].graded(q) == 0
	})
}

func (s side) graded(question int) int {
	passed, failed := s.sample.subject.tally(question)
	return passed + failed
}

// rates gives, by question, the share of graded trials that are in a sign's group.
func (s side) rates(of sign) map[int]float64 {
	rates := map[int]float64{}
	for _, g := range s.groups {
		if g.sign == of {
			for _, o := range g.trials {
				rates[o.question]++
			}
		}
	}
	for q := range rates {
		rates[q] /= float64(s.graded(q))
	}
	return rates
}

func (e *Explainer) changes(sides [2]side, shared []int) []result.CauseChange {
	var (
		signs   []sign
		changes []result.CauseChange
		p       []float64
	)
	for _, g := range slices.Concat(sides[0].groups, sides[1].groups) {
		if !slices.Contains(signs, g.sign) {
			signs = append(signs, g.sign)
		}
	}
	units := e.units(shared)
	for _, s := range signs {
		before := sides[0].rates(s)
		after := sides[1].rates(s)
		var a, b float64
		differences := make([]float64, len(units))
		weights := make([]float64, len(units))
		for u, questions := range units {
			for _, q := range questions {
				a += before[q]
				b += after[q]
				differences[u] += after[q] - before[q]
			}
			weights[u] = float64(len(questions))
			differences[u] /= weights[u]
		}
		changes = append(changes, Change(s.cause(), a/float64(len(shared)), b/float64(len(shared))))
		if slices.ContainsFunc(differences, func(d float64) bool { return d != 0 }) {
			p = append(p, stats.P(differences, weights))
		} else {
			p = append(p, math.NaN()) // nothing to test
		}
	}
	for i, adjusted := range stats.Holm(p) {
		changes[i].Clear = adjusted < 0.05
	}
	SortChanges(changes)
	return changes
}

// units puts the questions of one group together, since they are one piece of evidence.
func (e *Explainer) units(questions []int) [][]int {
	var units [][]int
	places := map[string]int{}
	for _, q := range questions {
		name := ""
		if len(e.set.Groups) > 0 {
			name = e.set.Groups[q]
		}
		if place, seen := places[name]; seen && name != "" {
			units[place] = append(units[place], q)
			continue
		}
		places[name] = len(units)
		units = append(units, []int{q})
	}
	return units
}

// Change is a cause that fails a share a of one variant's trials, and b of another's.
func Change(cause result.Cause, a, b float64) result.CauseChange {
	const noise = 1e-9
	change := result.CauseChange{Cause: cause, A: a, B: b, Direction: "same"}
	switch {
	case b > a+noise:
		change.Direction = "grew"
	case b < a-noise:
		change.Direction = "shrank"
	}
	return change
}

// SortChanges puts the largest first.
func SortChanges(changes []result.CauseChange) {
	slices.SortStableFunc(changes, func(x, y result.CauseChange) int {
		return cmp.Compare(math.Abs(y.B-y.A), math.Abs(x.B-x.A))
	})
}
