package analysis

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/sweep/sweep/stats"
	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// taggedQuestions lists the questions of the commonest tags, so that a report does not grow with the suite.
func (t *study) taggedQuestions() map[string][]int {
	if t.tagged != nil {
		return t.tagged
	}
	t.tagged = map[string][]int{}
	for q, tags := range t.set.Tags {
		for i, tag := range tags {
			if !slices.Contains(tags[:i], tag) {
				t.tagged[tag] = append(t.tagged[tag], q)
			}
		}
	}
	if len(t.tagged) > result.MaxListed {
		t.warn("Results by tag cover the %d commonest of %s.", result.MaxListed, format.Plural(len(t.tagged), "tag"))
		commonest := slices.SortedFunc(maps.Keys(t.tagged), func(a, b string) int {
			return cmp.Or(len(t.tagged[b])-len(t.tagged[a]), cmp.Compare(a, b))
		})
		for _, tag := range commonest[result.MaxListed:] {
			delete(t.tagged, tag)
		}
	}
	return t.tagged
}

// addBreakdowns splits a variant's passes and failures by tag, by check and by stop reason.
func (t *study) addBreakdowns(s *series, v *result.Variant) {
	v.ByTag = map[string]result.Part{}
	for tag, questions := range t.taggedQuestions() {
		var part result.Part
		for _, q := range questions {
			part.Passed += int(s.Tallies[q].Passed)
			part.Failed += int(s.Tallies[q].Failed)
		}
		tagged := s.view(t.quality).sampleOf(t.scope, questions)
		part.Estimate = tagged.estimate(t.scope, stats.Rate(tagged.x, tagged.weights))
		v.ByTag[tag] = part
	}
	v.ByCheck = t.byCheck(s)
	v.ByStopReason = map[string]result.Part{}
	for _, cell := range s.Cells() {
		one := &s.trials[cell]
		if !trial.IsGraded(one) || one.StopReason == "" {
			continue
		}
		if part, known := v.ByStopReason[string(one.StopReason)]; known || len(v.ByStopReason) < result.MaxListed {
			count(&part, one.Outcome)
			v.ByStopReason[string(one.StopReason)] = part
		}
	}
}

func count(part *result.Part, outcome result.Outcome) {
	if outcome == result.Pass {
		part.Passed++
	} else {
		part.Failed++
	}
}

// checkTotals gathers one check's grades of a variant.
type checkTotals struct {
	label  string
	part   result.Part
	sample sample
	scores []float64 // on the question in hand
}

// byCheck leaves out trials that stopped short, which no check sees.
func (t *study) byCheck(s *series) map[string]result.Part {
	parts := map[string]result.Part{}
	if t.set.Grades == nil {
		return parts
	}
	var checks []*checkTotals
	add := func(label string, outcome result.Outcome, score float64) {
		at := slices.IndexFunc(checks, func(c *checkTotals) bool { return c.label == label })
		if outcome == result.Error || at < 0 && len(checks) == result.MaxListed {
			return
		}
		if at < 0 {
			at = len(checks)
			checks = append(checks, &checkTotals{label: label})
		}
		count(&checks[at].part, outcome)
		checks[at].scores = append(checks[at].scores, score)
	}
	for q := range s.Tallies {
		for _, cell := range s.GradedOf(q) {
			t.set.Grades(cell, add)
		}
		for _, c := range checks {
			if len(c.scores) > 0 {
				addShares(c.sample.grow(unitsIn(t.scope, len(c.scores)), false), c.scores, 1)
				c.sample.asked = append(c.sample.asked, q)
				c.scores = c.scores[:0]
			}
		}
	}
	for _, c := range checks {
		units := c.sample.grouped(s.groupsIn(t.scope))
		c.part.Estimate = units.estimate(t.scope, stats.Rate(units.x, units.weights))
		parts[c.label] = c.part
	}
	return parts
}

// weakSpot finds the tag on which some variant falls furthest below its own results on the rest, or returns nil.
// The tag's interval must lie wholly below those, so that a few unlucky trials are not called a weakness.
func (t *study) weakSpot(variants []result.Variant) *result.WeakSpot {
	const worthSaying = 0.25
	if t.set.Optimized { // it sought failures out
		return nil
	}
	var spot *result.WeakSpot
	widest := worthSaying
	for i := range variants {
		v := &variants[i]
		for _, tag := range slices.Sorted(maps.Keys(v.ByTag)) {
			on := v.ByTag[tag]
			rest := result.Part{Passed: v.Passed - on.Passed, Failed: v.Failed - on.Failed}
			if t.quality != passRate || v.Reference || v.Dropped != nil || !(on.High.Float() < passShare(rest)) {
				continue
			}
			if gap := passShare(rest) - passShare(on); gap > widest {
				widest = gap
				spot = &result.WeakSpot{Variant: v.Name, Tag: tag, Summary: fmt.Sprintf(
					"%s passes %s on the tag %q, and %s on the rest.", v.Name, outOf(on), tag, outOf(rest))}
			}
		}
	}
	return spot
}

func passShare(p result.Part) float64 { return float64(p.Passed) / float64(p.Passed+p.Failed) }

func outOf(p result.Part) string {
	return format.Count(p.Passed) + " of " + format.Count(p.Passed+p.Failed)
}
