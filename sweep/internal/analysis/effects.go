package analysis

import (
	"fmt"
	"slices"

	"github.com/sweep/sweep/sweep/result"
)

// A combination is one level of every axis, and the variant that it gives.
type combination struct {
	labels []string
	series *series
}

// effects returns each level's effect against its axis's reference level, as
// one family of tests. Only variants that differ in that axis alone are set
// against each other, so that an uneven matrix credits no axis with another's effect.
func (t *table) effects(shown []*series) []result.Effect {
	combinations := t.combinations(shown)
	effects := []result.Effect{}
	for a, axis := range t.axes {
		reference := t.referenceLevel(a, combinations)
		matches := matchesAlong(a, reference, combinations)
		for _, level := range axis.Levels {
			if len(matches[level]) == 0 {
				continue
			}
			e := result.Effect{Axis: axis.Name, Level: level, Against: reference, Combinations: len(matches[level])}
			e.PassRate, e.Questions = t.difference(matches[level]...)
			e.CostUSD = t.ratio(costUSD, matches[level]...)
			effects = append(effects, e)
		}
	}
	family := make([]*result.Difference, len(effects))
	for i := range effects {
		family[i] = &effects[i].PassRate
	}
	adjust(family...)
	return effects
}

func (t *table) combinations(shown []*series) []combination {
	var all []combination
	for _, s := range shown {
		if s.Dropped != nil || s.Reference || s.graded() == 0 {
			continue
		}
		all = append(all, combination{s.Labels, s})
		for _, alias := range s.Aliases {
			all = append(all, combination{alias.Labels, s})
		}
	}
	return slices.DeleteFunc(all, func(c combination) bool { return len(c.labels) != len(t.axes) })
}

// referenceLevel is the baseline's level of an axis, or else the first that some combination has.
func (t *table) referenceLevel(axis int, combinations []combination) string {
	levels := t.axes[axis].Levels
	if len(t.baseline.Labels) > axis {
		levels = append([]string{t.baseline.Labels[axis]}, levels...)
	}
	for _, level := range levels {
		if slices.ContainsFunc(combinations, func(c combination) bool { return c.labels[axis] == level }) {
			return level
		}
	}
	return ""
}

// matchesAlong pairs each combination with the one that has the reference level instead, by level.
func matchesAlong(axis int, reference string, combinations []combination) map[string][]match {
	others := func(c combination) string { return fmt.Sprintf("%q%q", c.labels[:axis], c.labels[axis+1:]) }
	references := map[string]*series{}
	for _, c := range combinations {
		if c.labels[axis] == reference {
			references[others(c)] = c.series
		}
	}
	matches := map[string][]match{}
	for _, c := range combinations {
		if against := references[others(c)]; against != nil && c.labels[axis] != reference {
			matches[c.labels[axis]] = append(matches[c.labels[axis]], match{c.series, against})
		}
	}
	return matches
}
