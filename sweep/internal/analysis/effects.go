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

// effects returns each level's effect against its axis's reference level, as one family of tests.
// It also names the levels whose effect cannot be told.
func (t *study) effects(shown []*series) (effects []result.Effect, unknown []string) {
	if t.set.Search != nil || t.set.Optimized {
		return []result.Effect{}, nil
	}
	combinations := t.combinations(shown)
	effects = t.matchedEffects(combinations)
	terms := t.terms(combinations)
	// A file does not say how its variants were chosen. Nor does a store of the first release.
	sampled := t.set.Sampled || t.baseline.Definition == nil && !t.baseline.Imported || len(effects) < len(terms)
	if sampled && !t.isFullGrid(combinations) {
		if fitted := t.sampledEffects(combinations); len(fitted) >= max(len(effects), 1) {
			effects = fitted
		}
	}
	if t.set.StopEarly && slices.ContainsFunc(shown, func(s *series) bool { return s.missing() > 0 }) {
		return []result.Effect{}, nil // their tests are for a size that was fixed in advance
	}
	t.adjustEach(len(effects), func(i int, quality string) *result.Difference { return effects[i].On(quality) })
	for _, term := range terms {
		axis := t.set.Axes[term.axis].Name
		if !slices.ContainsFunc(effects, func(e result.Effect) bool { return e.Axis == axis && e.Level == term.level }) {
			unknown = append(unknown, axis+"="+term.level)
		}
	}
	return effects, unknown
}

// matchedEffects sets against each other only variants that differ in one axis
// alone, so that an uneven matrix credits no axis with another's effect.
func (t *study) matchedEffects(combinations []combination) []result.Effect {
	effects := []result.Effect{}
	for a, axis := range t.set.Axes {
		reference := t.referenceLevel(a, combinations)
		matches := matchesAlong(a, reference, combinations)
		for _, level := range axis.Levels {
			if len(matches[level]) == 0 {
				continue
			}
			e := result.Effect{Axis: axis.Name, Level: level, Against: reference, Combinations: len(matches[level])}
			e.PassRate, e.Score, e.Check = t.eachQuality(func(of measure) (d result.Difference) {
				d, e.Questions = t.difference(of, matches[level]...)
				return d
			})
			e.CostUSD = t.ratio(costUSD, matches[level]...)
			effects = append(effects, e)
		}
	}
	return effects
}

func hasLevel(combinations []combination, axis int, level string) bool {
	return slices.ContainsFunc(combinations, func(c combination) bool { return c.labels[axis] == level })
}

func (t *study) combinations(shown []*series) []combination {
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
	return slices.DeleteFunc(all, func(c combination) bool { return len(c.labels) != len(t.set.Axes) })
}

// referenceLevel is the baseline's level of an axis, or else the first that some combination has.
func (t *study) referenceLevel(axis int, combinations []combination) string {
	levels := t.set.Axes[axis].Levels
	if len(t.baseline.Labels) > axis {
		levels = append([]string{t.baseline.Labels[axis]}, levels...)
	}
	for _, level := range levels {
		if hasLevel(combinations, axis, level) {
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
