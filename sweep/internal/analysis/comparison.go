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
func (t *study) comparisons() []result.Comparison {
	comparisons := []result.Comparison{}
	for _, s := range t.series {
		if s.against != nil {
			comparisons = append(comparisons, t.compare(match{s, s.against}))
		}
	}
	t.adjustEach(len(comparisons), func(i int, quality string) *result.Difference { return comparisons[i].On(quality) })
	for i := range comparisons {
		comparisons[i].Summary = t.describeComparison(&comparisons[i])
	}
	return comparisons
}

// compare leaves the verdicts on quality to [study.adjustEach], and the summary to follow it.
func (t *study) compare(m match) result.Comparison {
	c := result.Comparison{
		Variant: m.variant.Name, Against: m.against.Name,
		CostUSD: t.ratio(costUSD, m), InputTokens: t.ratio(inputTokens, m), OutputTokens: t.ratio(outputTokens, m),
		DurationMS: t.ratio(durationMS, m), Iterations: t.ratio(iterations, m), ToolCalls: t.ratio(toolCalls, m),
		Broken: t.list(m.broken), Fixed: t.list(match{m.against, m.variant}.broken),
	}
	c.PassRate, c.Score, c.Check = t.eachQuality(func(of measure) (d result.Difference) {
		d, c.Questions = t.difference(of, m)
		return d
	})
	switch {
	case t.isDescriptive(m):
		keepMeans(&c)
	case t.set.StopEarly:
		t.allowForLooks(&c, m)
	}
	return c
}

// qualities lists the measures of quality that are compared.
func (t *study) qualities() []measure {
	if t.quality == checkScore {
		return []measure{passRate, score, checkScore}
	}
	return []measure{passRate, score}
}

// nameOf is a measure's key among a variant's metrics.
func (t *study) nameOf(m measure) string {
	if m == checkScore {
		return t.set.Quality.Name()
	}
	return m.String()
}

func (t *study) eachQuality(of func(measure) result.Difference) (rate, scored result.Difference, check *result.Difference) {
	if t.quality == checkScore {
		check = new(of(checkScore))
	}
	return of(passRate), of(score), check
}

// broken reports whether question q passes in every graded repetition before and in none after.
func (m match) broken(q int) bool {
	before, after := m.against.Tallies[q], m.variant.Tallies[q]
	return before.Passed > 0 && before.Failed == 0 && after.Failed > 0 && after.Passed == 0
}

// keepMeans strips a comparison of its claims. A race drops a variant because
// it looks bad, so tests on the same trials would be biased.
func keepMeans(c *result.Comparison) {
	c.Descriptive = true
	for _, d := range []*result.Difference{&c.PassRate, &c.Score, c.Check} {
		if d == nil {
			continue
		}
		mean := result.Estimate{Mean: d.Difference.Mean}
		*d = result.Difference{
			Difference: mean, GateBounds: mean, Variant: d.Variant, Against: d.Against,
			ByScope: result.Scoped{Questions: mean, Suite: mean},
		}
	}
	for _, r := range []*result.Ratio{&c.CostUSD, &c.InputTokens, &c.OutputTokens, &c.DurationMS, &c.Iterations, &c.ToolCalls} {
		r.Ratio = result.Estimate{Mean: r.Ratio.Mean}
		r.Verdict = result.Inconclusive
	}
}

// difference returns the difference in a measure of quality, and the number of questions that it rests on.
func (t *study) difference(of measure, matches ...match) (d result.Difference, questions int) {
	pairs := pairsOf(of, matches)
	for _, scope := range []result.Scope{result.ScopeQuestions, result.ScopeSuite} {
		s := pairUp(scope, pairs...)
		differences := s.differences()
		estimate := s.estimate(scope, stats.Difference(differences, s.weights))
		if scope == result.ScopeSuite {
			d.ByScope.Suite = estimate
		} else {
			d.ByScope.Questions, questions = estimate, s.questions
			d.Variant = result.Known(stat.Mean(s.x, s.weights))
			d.Against = result.Known(stat.Mean(s.y, s.weights))
			d.PairedSE = result.Known(stats.StandardError(differences))
		}
		if s.supports(scope) && estimate.Low.IsKnown() {
			claimIn(&d, scope).P = result.Known(stats.P(differences, s.weights))
		}
		if scope != t.scope {
			continue
		}
		d.Difference = estimate
		d.GateBounds = t.gateBounds(s)
		d.P = claimIn(&d, scope).P
		if d.P.IsKnown() {
			for i, weight := range s.weights {
				differences[i] *= weight
			}
			d.PSignFlip = result.Known(stats.SignFlip(differences))
		}
	}
	return d, questions
}

// gateBounds are the one-sided bounds that a margin is held against.
func (t *study) gateBounds(s sample) result.Estimate {
	alpha := significance
	if t.set.StopEarly {
		alpha *= finalShare
	}
	return s.estimate(t.scope, stats.Bounds(s.differences(), s.weights, alpha))
}

func claimIn(d *result.Difference, scope result.Scope) *result.Claim {
	if scope == result.ScopeSuite {
		return &d.OnSuite
	}
	return &d.OnQuestions
}

func directionOf(d *result.Difference) result.Verdict {
	if d.Difference.Mean.Float() > 0 {
		return result.Better
	}
	return result.Worse
}

// adjustEach gives adjusted p-values and verdicts to so many differences. Each quality, in each scope, is one family of tests.
func (t *study) adjustEach(size int, member func(i int, quality string) *result.Difference) {
	p := make([]float64, size)
	for _, m := range t.qualities() {
		for _, scope := range []result.Scope{result.ScopeQuestions, result.ScopeSuite} {
			for i := range p {
				p[i] = claimIn(member(i, t.nameOf(m)), scope).P.Float()
			}
			for i, adjusted := range stats.Holm(p) {
				d := member(i, t.nameOf(m))
				claim := claimIn(d, scope)
				claim.PAdjusted = result.Known(adjusted)
				claim.Verdict = result.Inconclusive
				if adjusted < significance {
					claim.Verdict = directionOf(d)
				}
				if scope == t.scope {
					d.PAdjusted = claim.PAdjusted
					d.Verdict = claim.Verdict
				}
			}
		}
	}
}

func (t *study) ratio(m measure, matches ...match) result.Ratio {
	pairs := pairsOf(m, matches)
	s := pairUp(t.scope, pairs...)
	r := result.Ratio{
		Ratio:   s.estimate(t.scope, stats.Ratio(s.x, s.y, s.weights)),
		Variant: result.Known(stat.Mean(s.x, s.weights)),
		Against: result.Known(stat.Mean(s.y, s.weights)),
	}
	r.Rough = r.Ratio.Low.IsKnown() && len(s.x) < roughBelow
	r.Verdict = ratioVerdict(r.Ratio)
	if !r.Ratio.Low.IsKnown() && !math.IsNaN(r.Variant.Float()+r.Against.Float()) && steady(pairs) {
		r.Verdict = result.Observed
	}
	return r
}

func ratioVerdict(ratio result.Estimate) result.Verdict {
	switch {
	case ratio.High.Float() < 1:
		return result.Better
	case ratio.Low.Float() > 1:
		return result.Worse
	}
	return result.Inconclusive
}

// steady reports whether every shared question's values were the same in two or more repetitions.
func steady(pairs []pair) bool {
	for _, p := range pairs {
		for q := range p.variant.Tallies {
			if p.size(q) > 0 && (!p.variant.steady(q) || !p.against.steady(q)) {
				return false
			}
		}
	}
	return true
}
