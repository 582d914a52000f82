package analysis

import (
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/sweep/sweep/stats"
	"github.com/sweep/sweep/sweep/result"
)

// significance is the level that adjusted p-values are held to.
const significance = 0.05

// A match is a variant and the one that it is compared against.
type match struct{ variant, against *series }

func pairsOf(m measure, matches []match) []pair {
	pairs := make([]pair, len(matches))
	for i, match := range matches {
		pairs[i] = pair{match.variant.view(m), match.against.view(m)}
	}
	return pairs
}

// comparisons compares each variant with its counterpart, as one family of tests.
func (t *table) comparisons() []result.Comparison {
	comparisons := []result.Comparison{}
	for _, s := range t.series {
		if s.against != nil {
			comparisons = append(comparisons, t.compare(match{s, s.against}))
		}
	}
	family := make([]*result.Difference, len(comparisons))
	for i := range comparisons {
		family[i] = &comparisons[i].PassRate
	}
	adjust(family...)
	for i := range comparisons {
		comparisons[i].Summary = t.describeComparison(&comparisons[i])
	}
	return comparisons
}

// compare leaves the pass rate's verdict to [adjust], and the summary to follow it.
func (t *table) compare(m match) result.Comparison {
	c := result.Comparison{
		Variant: m.variant.Name, Against: m.against.Name,
		CostUSD: t.ratio(costUSD, m), InputTokens: t.ratio(inputTokens, m), OutputTokens: t.ratio(outputTokens, m),
		DurationMS: t.ratio(durationMS, m), Iterations: t.ratio(iterations, m), ToolCalls: t.ratio(toolCalls, m),
		Broken: t.list(m.broken), Fixed: t.list(match{m.against, m.variant}.broken),
	}
	c.PassRate, c.Questions = t.difference(m)
	if m.variant.Dropped != nil || m.against.Dropped != nil {
		keepMeans(&c)
	}
	return c
}

// broken reports whether question q passes in every graded repetition before and in none after.
func (m match) broken(q int) bool {
	before, after := m.against.cells[q], m.variant.cells[q]
	return before.Passed > 0 && before.Failed == 0 && after.Failed > 0 && after.Passed == 0
}

// keepMeans strips a comparison of its claims. A race drops a variant because
// it looks bad, so tests on the same trials would be biased.
func keepMeans(c *result.Comparison) {
	c.Descriptive = true
	difference := result.Estimate{Mean: c.PassRate.Difference.Mean}
	c.PassRate = result.Difference{
		Difference: difference, GateBounds: difference, Variant: c.PassRate.Variant, Against: c.PassRate.Against,
		ByScope: result.Scoped{Questions: difference, Suite: difference},
	}
	for _, r := range []*result.Ratio{&c.CostUSD, &c.InputTokens, &c.OutputTokens, &c.DurationMS, &c.Iterations, &c.ToolCalls} {
		r.Ratio, r.Verdict = result.Estimate{Mean: r.Ratio.Mean}, result.Inconclusive
	}
}

// difference returns the difference in pass rate, and the number of questions that it rests on.
func (t *table) difference(matches ...match) (d result.Difference, questions int) {
	pairs := pairsOf(passRate, matches)
	for _, scope := range []result.Scope{result.ScopeQuestions, result.ScopeSuite} {
		s := pairUp(scope, pairs...)
		differences := s.differences()
		estimate := s.estimate(scope, stats.Difference(differences, s.weights))
		if scope == result.ScopeSuite {
			d.ByScope.Suite = estimate
		} else {
			d.ByScope.Questions, questions = estimate, s.questions
			d.Variant, d.Against = result.Known(stat.Mean(s.x, s.weights)), result.Known(stat.Mean(s.y, s.weights))
			d.PairedSE = result.Known(stats.StandardError(differences))
		}
		if scope != t.scope {
			continue
		}
		d.Difference, d.GateBounds = estimate, s.estimate(scope, stats.OneSided(differences, s.weights))
		if s.supports(scope) {
			d.P = result.Known(stats.P(differences, s.weights))
			for i, weight := range s.weights {
				differences[i] *= weight
			}
			d.PSignFlip = result.Known(stats.SignFlip(differences))
		}
	}
	return d, questions
}

// adjust gives a family of differences their adjusted p-values and verdicts.
func adjust(family ...*result.Difference) {
	p := make([]float64, len(family))
	for i, d := range family {
		p[i] = d.P.Float()
	}
	for i, adjusted := range stats.Holm(p) {
		d := family[i]
		d.PAdjusted, d.Verdict = result.Known(adjusted), result.Inconclusive
		if adjusted < significance {
			if d.Verdict = result.Worse; d.Difference.Mean.Float() > 0 {
				d.Verdict = result.Better
			}
		}
	}
}

func (t *table) ratio(m measure, matches ...match) result.Ratio {
	pairs := pairsOf(m, matches)
	s := pairUp(t.scope, pairs...)
	r := result.Ratio{
		Ratio:   s.estimate(t.scope, stats.Ratio(s.x, s.y, s.weights)),
		Variant: result.Known(stat.Mean(s.x, s.weights)),
		Against: result.Known(stat.Mean(s.y, s.weights)),
		Verdict: result.Inconclusive,
	}
	r.Rough = r.Ratio.Low.IsKnown() && len(s.x) < roughBelow
	switch {
	case r.Ratio.High.Float() < 1:
		r.Verdict = result.Better
	case r.Ratio.Low.Float() > 1:
		r.Verdict = result.Worse
	case !r.Ratio.Low.IsKnown() && !math.IsNaN(r.Variant.Float()+r.Against.Float()) && steady(pairs):
		r.Verdict = result.Observed
	}
	return r
}

// steady reports whether every shared question's values were the same in two or more repetitions.
func steady(pairs []pair) bool {
	for _, p := range pairs {
		for q := range p.variant.cells {
			if p.size(q) > 0 && (!p.variant.steady(q) || !p.against.steady(q)) {
				return false
			}
		}
	}
	return true
}
