package analysis

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/sweep/sweep/stats"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// A stratum is the labelled trials to which the checks gave one verdict.
type stratum struct{ labels, passed int }

// rate is the chance that people pass such a trial.
func (s stratum) rate() float64 { return (float64(s.passed) + 0.5) / (float64(s.labels) + 1) }

// A calibration is what people's labels say of one variant.
type calibration struct {
	checked          *series
	passes, failures stratum
	// expected is the variant with, as each question's pass rate, the one that people are expected to give.
	expected *series
	// judged is the variant with people's verdicts in place of the checks', or nil unless every trial has one.
	judged *series
}

// calibrate returns what labels say of each variant that has any.
func (t *study) calibrate() map[*series]*calibration {
	all := map[*series]*calibration{}
	labels := t.set.Labelled.Passes
	if len(labels) == 0 {
		return all
	}
	var relabelled []result.Trial
	for _, s := range t.series {
		c := countLabels(s, labels)
		if c.labels() == 0 {
			continue
		}
		all[s] = c
		c.expected = new(*s)
		c.expected.rates = make([]float64, len(s.rates))
		for q, rate := range s.rates {
			c.expected.rates[q] = rate*c.passes.rate() + (1-rate)*c.failures.rate()
		}
		if c.labels() == s.graded() {
			if relabelled == nil {
				relabelled = withLabels(s.trials, labels)
			}
			c.judged = s.over(relabelled)
		}
	}
	return all
}

func countLabels(s *series, labels map[trial.Cell]bool) *calibration {
	c := &calibration{checked: s}
	for _, cell := range s.Cells() {
		passed, labelled := labels[cell]
		if !labelled {
			continue
		}
		counts := &c.failures
		if s.trials[cell].Outcome == result.Pass {
			counts = &c.passes
		}
		counts.labels++
		if passed {
			counts.passed++
		}
	}
	return c
}

func withLabels(trials []result.Trial, labels map[trial.Cell]bool) []result.Trial {
	trials = slices.Clone(trials)
	for cell, passed := range labels {
		trials[cell].Outcome = result.Fail
		if passed {
			trials[cell].Outcome = result.Pass
		}
	}
	return trials
}

// over returns the variant with other outcomes for its passes and failures. Only its pass rate may be viewed.
func (s *series) over(trials []result.Trial) *series {
	other := *s
	other.trials = trials
	other.rates = other.view(passRate).averageQuestions()
	return &other
}

func (c *calibration) labels() int { return c.passes.labels + c.failures.labels }

// uncertainty is the variance of the estimate, less that of drawing the questions. It comes from the two rates being
// estimates, and from people's verdicts perhaps moving together within a unit. checked holds the checks' means.
func (c *calibration) uncertainty(checked []float64, s sample) float64 {
	passShare := stat.Mean(checked, s.weights)
	trials := float64(s.questions*c.checked.graded()) / float64(c.checked.answered)
	shares := unitShares(s)
	clustering := max(floats.Dot(shares, shares)-1/trials, 0)
	part := func(of stratum, share float64) float64 {
		return of.rate() * (1 - of.rate()) * (share*share/float64(of.labels+2) + share*clustering)
	}
	return part(c.passes, passShare) + part(c.failures, 1-passShare)
}

// unitShares are the units' weights, adding up to 1.
func unitShares(s sample) []float64 {
	shares := slices.Clone(s.weights)
	if shares == nil {
		shares = slices.Repeat([]float64{1}, len(s.x))
	}
	floats.Scale(1/floats.Sum(shares), shares)
	return shares
}

// varianceOfMean is that of the mean of one value for each unit.
func varianceOfMean(values []float64, s sample) float64 {
	mean := stat.Mean(values, s.weights)
	sum := 0.0
	for i, share := range unitShares(s) {
		sum += share * share * (values[i] - mean) * (values[i] - mean)
	}
	return sum * float64(len(values)) / float64(len(values)-1)
}

func (c *calibration) summary(scope result.Scope) *result.Labelled {
	return &result.Labelled{
		Labels:     c.labels(),
		TruePasses: c.passes.passed, FalsePasses: c.passes.labels - c.passes.passed,
		TrueFailures: c.failures.labels - c.failures.passed, FalseFailures: c.failures.passed,
		PassRate: c.passRate(scope),
	}
}

func (c *calibration) passRate(scope result.Scope) result.Estimate {
	if c.judged != nil {
		return c.judged.view(passRate).estimate(scope)
	}
	s := c.expected.view(passRate).sample(result.ScopeQuestions)
	// The padded bounds keep a few questions that happen to agree from passing for certainty.
	in := stats.Rate(s.x, s.weights)
	if !s.supports(result.ScopeQuestions) {
		return result.Estimate{Mean: result.Known(in.Mean)}
	}
	checked := c.checked.view(passRate).sample(result.ScopeQuestions)
	variance := c.uncertainty(checked.x, s) + varianceOfMean(s.x, s)
	size := in.Mean*(1-in.Mean)/variance - 1
	if size <= 0 {
		return estimateOf(stats.Interval{Mean: in.Mean, Low: 0, High: 1})
	}
	beta := distuv.Beta{Alpha: in.Mean * size, Beta: (1 - in.Mean) * size}
	in.Low = min(in.Low, beta.Quantile(significance/2))
	in.High = max(in.High, beta.Quantile(1-significance/2))
	return estimateOf(in)
}

// A labelledGap is one variant's pass rate less another's, as people would give them.
type labelledGap struct {
	sample
	scope result.Scope
	// se is its standard error, or 0 if people judged every trial of both.
	se float64
}

func gapBetween(variant, against *calibration, scope result.Scope) labelledGap {
	pairOf := func(a, b *series) pair { return pair{a.view(passRate), b.view(passRate)} }
	if variant.judged != nil && against.judged != nil {
		return labelledGap{sample: pairUp(scope, pairOf(variant.judged, against.judged)), scope: scope}
	}
	g := labelledGap{scope: result.ScopeQuestions}
	g.sample = pairUp(g.scope, pairOf(variant.expected, against.expected))
	if g.supports(g.scope) {
		checked := pairUp(g.scope, pairOf(variant.checked, against.checked))
		g.se = math.Sqrt(variant.uncertainty(checked.x, g.sample) + against.uncertainty(checked.y, g.sample) +
			varianceOfMean(g.differences(), g.sample))
	}
	return g
}

// bounds each fail with chance alpha.
func (g labelledGap) bounds(alpha float64) result.Estimate {
	in := stats.Bounds(g.differences(), g.weights, alpha)
	reach := distuv.UnitNormal.Quantile(1-alpha) * g.se
	in.Low = max(min(in.Low, in.Mean-reach), -1)
	in.High = min(max(in.High, in.Mean+reach), 1)
	return g.estimate(g.scope, in)
}

// p is two-sided, and NaN where there is no interval.
func (g labelledGap) p() float64 {
	if !g.supports(g.scope) {
		return math.NaN()
	}
	differences := g.differences()
	p := stats.P(differences, g.weights)
	if g.se > 0 {
		p = max(p, 2*distuv.UnitNormal.Survival(math.Abs(stat.Mean(differences, g.weights))/g.se))
	}
	return p
}

// A labelling is what labels say of a study.
type labelling struct {
	*study
	of map[*series]*calibration
}

// newLabelling also gives each variant's summary its labels.
func (t *study) newLabelling() labelling {
	l := labelling{study: t, of: t.calibrate()}
	for s, c := range l.of {
		if s.summary != nil {
			s.summary.Labelled = c.summary(t.scope)
			if labelled := s.summary.Labelled; t.set.Search != nil {
				labelled.PassRate = result.Estimate{Mean: labelled.PassRate.Mean}
			}
		}
	}
	return l
}

func (l labelling) covers(m match) bool { return l.of[m.variant] != nil && l.of[m.against] != nil }

func (l labelling) gap(m match) labelledGap {
	return gapBetween(l.of[m.variant], l.of[m.against], l.scope)
}

// differences tests the matches that have labels on both sides, as one family.
func (l labelling) differences(matches []match) map[match]*result.LabelledDifference {
	found := map[match]*result.LabelledDifference{}
	var (
		tested []*result.LabelledDifference
		p      []float64
	)
	for _, m := range matches {
		if !l.covers(m) {
			continue
		}
		gap := l.gap(m)
		d := &result.LabelledDifference{Difference: gap.bounds(significance / 2)}
		d.Verdict = result.Inconclusive
		found[m] = d
		if l.isDescriptive(m) { // see keepMeans
			d.Difference = result.Estimate{Mean: d.Difference.Mean}
			continue
		}
		tested = append(tested, d)
		p = append(p, gap.p())
	}
	for i, adjusted := range stats.Holm(p) {
		d := tested[i]
		d.P = result.Known(p[i])
		d.PAdjusted = result.Known(adjusted)
		if adjusted < significance {
			d.Verdict = directionOf(&result.Difference{Difference: d.Difference})
		}
	}
	return found
}

// addLabels gives a finished report what people would say. Its warnings come first, since they question the verdict.
func (t *study) addLabels(e *result.Experiment, c *contest) {
	l := t.newLabelling()
	e.Warnings = append(e.Warnings, t.set.Labelled.Warnings...)
	if len(l.of) == 0 {
		return
	}
	var shown []*series
	for i := range e.Variants {
		s := t.named(e.Variants[i].Name)
		e.Variants[i].Labelled = s.summary.Labelled
		shown = append(shown, s)
	}
	differences := l.differences(matchesOf(t.series))
	for i := range e.Comparisons {
		s := t.named(e.Comparisons[i].Variant)
		e.Comparisons[i].Labelled = differences[match{s, s.against}]
	}
	e.Warnings = slices.Concat(l.doubtWinner(e, c), l.doubtGates(e.Gates),
		l.doubtOrder(e.Comparisons, shown), e.Warnings)
}

// addLabelsToContrast is [study.addLabels] for one comparison.
func (t *study) addLabelsToContrast(c *result.Contrast, m match) {
	l := t.newLabelling()
	c.A.Labelled = m.against.summary.Labelled
	c.B.Labelled = m.variant.summary.Labelled
	c.Labelled = l.differences([]match{m})[m]
	doubts := l.doubtOrder([]result.Comparison{c.Comparison}, nil)
	c.Warnings = append([]string{}, slices.Concat(doubts, c.Warnings, t.set.Labelled.Warnings)...)
}

// named returns a variant that the report names.
func (t *study) named(name string) *series {
	s, _ := t.find(name)
	return s
}
