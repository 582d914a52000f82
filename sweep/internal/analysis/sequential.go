package analysis

import (
	"math"
	"slices"

	"github.com/sweep/sweep/stats"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// An experiment that may stop early splits its chance of a false verdict between the early looks and the final test.
const (
	earlyShare = 0.2
	finalShare = 1 - earlyShare
)

var stakes = [...]float64{0.05, 0.1, 0.2, 0.4, 0.6, 0.8}

// A bet gathers evidence that paired differences have a mean above a boundary. If they have not,
// the chance that it ever reaches 1/p is at most p (Ville's inequality), however often it is looked at.
type bet struct {
	boundary float64
	logs     [len(stakes)]float64
	now      float64
	highest  float64
}

// add takes one unit's difference. weight, at most 1, is its size beside the largest unit's.
func (b *bet) add(difference, weight float64) {
	b.now = 0
	for i, stake := range stakes {
		b.logs[i] += math.Log1p(stake * weight * (difference - b.boundary) / (1 + b.boundary))
		b.now += math.Exp(b.logs[i]) / float64(len(stakes))
	}
	b.highest = max(b.highest, b.now)
}

// p is the one-sided p-value, allowing for the early looks' share.
func (b *bet) p() float64 { return min(1, 1/(earlyShare*b.highest)) }

// betOn reads a match's first repetition in the set's shuffled order, as far as it has been run.
// It returns one-sided p-values for the difference in quality being above a boundary, and below it.
func (t *study) betOn(m match, boundary float64) (above, below float64) {
	if math.Abs(boundary) >= 1 {
		return 1, 1
	}
	if t.shuffled == nil {
		t.shuffled = t.set.ShuffledUnits()
	}
	largest := 0
	for _, unit := range t.shuffled {
		largest = max(largest, len(unit))
	}
	up := bet{boundary: boundary}
	down := bet{boundary: -boundary}
	for _, unit := range t.shuffled {
		low, high, ran := t.firstDifference(m, unit)
		if !ran {
			break
		}
		weight := float64(len(unit)) / float64(largest)
		up.add(low, weight)
		down.add(-high, weight)
	}
	return up.p(), down.p()
}

// firstDifference bounds a unit's mean difference in the first repetition, whatever its errors would have been.
func (t *study) firstDifference(m match, questions []int) (low, high float64, ran bool) {
	for _, q := range questions {
		ownLow, ownHigh, ownRan := t.firstTrial(m.variant, q)
		otherLow, otherHigh, otherRan := t.firstTrial(m.against, q)
		if !ownRan || !otherRan {
			return 0, 0, false
		}
		low += (ownLow - otherHigh) / float64(len(questions))
		high += (ownHigh - otherLow) / float64(len(questions))
	}
	return low, high, true
}

func (t *study) firstTrial(s *series, q int) (low, high float64, ran bool) {
	for _, cell := range s.Of(q) {
		switch first := &s.trials[cell]; {
		case first.Repetition != 1:
		case trial.IsGraded(first):
			value := t.set.Quality.Of(first)
			return value, value, true
		default:
			return 0, 1, true
		}
	}
	return 0, 1, s.Imported // what a file lacks will never be run
}

// earlyP is the two-sided p-value of no difference, and the way that the evidence points.
func (t *study) earlyP(m match) (p float64, direction result.Verdict) {
	above, below := t.betOn(m, 0)
	if above < below {
		return min(1, 2*above), result.Better
	}
	return min(1, 2*below), result.Worse
}

// earlyMargin is inconclusive unless the trials so far decide a margin.
func (t *study) earlyMargin(m match, margin float64) result.GateVerdict {
	switch above, below := t.betOn(m, -margin); {
	case above <= significance && above < below:
		return result.GatePass
	case below <= significance:
		return result.GateFail
	}
	return result.GateInconclusive
}

// allowForLooks corrects a comparison of an experiment that may stop early. Tests
// made for a fixed size say nothing until the grid is finished, and then have only their share.
func (t *study) allowForLooks(c *result.Comparison, m match) {
	finished := m.variant.missing()+m.against.missing() == 0
	for _, d := range []*result.Difference{&c.PassRate, &c.Score, c.Check} {
		if d == nil || finished {
			continue
		}
		d.P = result.Number{}
		d.PSignFlip = result.Number{}
		d.OnSuite = result.Claim{}
		d.OnQuestions = result.Claim{}
	}
	d := c.On(t.set.Quality.Name())
	early, direction := t.earlyP(m)
	if direction != directionOf(d) { // it would be read as evidence for the other side
		early = 1
	}
	own := claimIn(d, t.scope)
	own.P = result.Known(early)
	if finished && d.P.IsKnown() {
		own.P = result.Known(min(early, d.P.Float()/finalShare))
	}
	d.P = own.P
}

// EarlyRounds hand out the trials of a run that may stop early: the first repetition a few questions at a time, then the rest.
type EarlyRounds struct {
	given      int // units of the first repetition
	repetition int
}

// Next returns the questions to ask every variant next, and the repetition from 0. There are none once the run may stop.
func (r *EarlyRounds) Next(set *trial.Set) (questions []int, repetition int) {
	if Decided(set) {
		return nil, 0
	}
	units := set.ShuffledUnits()
	if r.given < len(units) {
		// Rounds grow, so that there are few of them and the last overshoots by a fifth at most.
		const fewest, growth = 6, 5
		from := r.given
		r.given = min(from+max(fewest, from/growth), len(units))
		return slices.Concat(units[from:r.given]...), 0
	}
	if r.repetition+1 == set.Repetitions {
		return nil, 0
	}
	r.repetition++
	return slices.Concat(units...), r.repetition
}

// Decided reports whether a run that may stop early can: every gate, or if there is none every comparison, has its verdict.
func Decided(set *trial.Set) bool {
	t, err := newStudy(set, Query{})
	return err == nil && t.decided()
}

func (t *study) decided() bool {
	matches := matchesOf(t.series)
	if !t.set.StopEarly || len(matches) == 0 {
		return false
	}
	if len(t.asked.gates) > 0 {
		return t.gatesDecided()
	}
	var family []float64
	for _, m := range matches {
		p, direction := t.earlyP(m)
		if d, _ := t.difference(t.quality, m); direction != directionOf(&d) {
			return false
		}
		family = append(family, p)
	}
	return slices.Max(stats.Holm(family)) < significance
}

func (t *study) gatesDecided() bool {
	scratch := *t // so that its warnings are not the report's
	scratch.warnings = nil
	gates, err := scratch.gates(t.series)
	if err != nil {
		return false
	}
	failed := map[result.Name]bool{}
	for _, g := range gates {
		failed[g.Variant] = failed[g.Variant] || g.Verdict == result.GateFail
	}
	some := false
	for _, g := range gates {
		if g.Verdict == result.GateInconclusive && !failed[g.Variant] {
			return false
		}
		some = some || g.Verdict == result.GatePass || g.Verdict == result.GateFail
	}
	return some
}
