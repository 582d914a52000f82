package analysis

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/result"
)

// A dispute is a pair of variants about which the checks and people disagree.
type dispute struct {
	variant, against string
	checks, people   result.Estimate
}

func (d dispute) size() float64 { return math.Abs(d.checks.Mean.Float() - d.people.Mean.Float()) }

func (d dispute) reversed() bool { return d.checks.Mean.Float()*d.people.Mean.Float() <= 0 }

// apart reports whether two intervals have nothing in common.
func apart(a, b result.Estimate) bool {
	return a.High.Float() < b.Low.Float() || b.High.Float() < a.Low.Float()
}

// doubtOrder warns of the comparisons that people would decide otherwise, and of neighbours that they would swap.
func (l labelling) doubtOrder(comparisons []result.Comparison, shown []*series) []string {
	var disputes []dispute
	for i := range comparisons {
		c := &comparisons[i]
		if c.Labelled == nil {
			continue
		}
		checks := c.On(l.set.Quality.Name())
		d := dispute{c.Variant, c.Against, checks.Difference, c.Labelled.Difference}
		people := c.Labelled.Verdict
		// Labels that are merely too few to confirm a verdict do not contradict it.
		differ := people != checks.Verdict && l.quality == passRate && apart(d.checks, d.people)
		if people == result.Inconclusive {
			differ = differ && (d.reversed() || math.Abs(d.people.Mean.Float()) < math.Abs(d.checks.Mean.Float()))
		}
		if differ || people != result.Inconclusive && d.reversed() {
			disputes = append(disputes, d)
		}
	}
	slices.SortStableFunc(disputes, func(a, b dispute) int { return cmp.Compare(b.size(), a.size()) })
	disputes = append(disputes, l.swappedNeighbours(shown)...)
	if len(disputes) == 0 {
		return nil
	}
	d := disputes[0]
	warning := fmt.Sprintf("The checks and people disagree about %s and %s: %[2]s less %[1]s is %[3]s by the checks, "+
		"and %[4]s by people.", d.against, d.variant, inPoints(d.checks), inPoints(d.people))
	if others := disputes[1:]; len(others) > 0 {
		var pairs []string
		for _, other := range others {
			pairs = append(pairs, other.variant+" against "+other.against)
		}
		warning += " They also disagree about " + format.List(pairs, len(pairs), "and") + "."
	}
	return []string{warning}
}

// inPoints writes a difference like "+4 points (+2.4 to +5.7)".
func inPoints(e result.Estimate) string {
	text := withPoints(signed(tenths(e.Mean.Float())))
	if bounds := signedRange(e, tenths, ""); bounds != "" {
		text += " (" + strings.TrimPrefix(bounds, ", ") + ")"
	}
	return text
}

// inPercent writes a rate like "70% (59 to 80%)".
func inPercent(e result.Estimate) string {
	return fmt.Sprintf("%s%% (%s to %s%%)", rough(e.Mean.Float()), rough(e.Low.Float()), rough(e.High.Float()))
}

// swappedNeighbours tests the variants that are next to each other by the checks, and are not compared anyway.
// Any two might have been, so the level allows for all pairs.
func (l labelling) swappedNeighbours(shown []*series) (disputes []dispute) {
	order := slices.DeleteFunc(slices.Clone(shown), func(s *series) bool { return l.of[s] == nil || s.Dropped != nil })
	slices.SortStableFunc(order, func(a, b *series) int {
		return cmp.Compare(observedMean(b, l.quality), observedMean(a, l.quality))
	})
	pairs := float64(len(order) * (len(order) - 1) / 2)
	for i := 1; i < len(order); i++ {
		m := match{order[i], order[i-1]}
		if m.variant.against == m.against || m.against.against == m.variant {
			continue
		}
		if gap := l.gap(m); gap.p()*pairs < significance {
			checks, _ := l.difference(l.quality, m)
			d := dispute{m.variant.Name, m.against.Name, checks.Difference, gap.bounds(significance / 2)}
			if d.reversed() {
				disputes = append(disputes, d)
			}
		}
	}
	return disputes
}

// doubtGates warns once of each gate whose verdict on some variants people would not give.
func (l labelling) doubtGates(verdicts []result.GateResult) (warnings []string) {
	for _, gate := range l.asked.gates {
		var doubts []string
		for _, r := range verdicts {
			if r.Name != gate.Name || r.Variant == "" {
				continue
			}
			if doubt := l.doubtGate(gate, r); doubt != "" {
				doubts = append(doubts, doubt)
			}
		}
		if len(doubts) == 0 {
			continue
		}
		warning := fmt.Sprintf("People's labels contradict gate %q: %s.", gate.Name, doubts[0])
		if len(doubts) > 1 {
			warning += " They do for " + format.Plural(len(doubts)-1, "more variant") + " too."
		}
		warnings = append(warnings, warning)
	}
	return warnings
}

func (l labelling) doubtGate(gate result.Gate, r result.GateResult) string {
	s := l.named(string(r.Variant))
	if l.of[s] == nil {
		return ""
	}
	m := match{s, s.against}
	for _, c := range r.Conditions {
		passed := r.Verdict == result.GatePass
		failed := c.Verdict == result.GateFail
		switch {
		case c.Kind == "margin" && l.quality == passRate && l.covers(m):
			people := l.gap(m).bounds(significance)
			floor := -c.Limit.Float()
			standing := fmt.Sprintf("%s, which people put at %s against %s", s.Name, inPoints(people), s.against.Name)
			if passed && people.High.Float() < 0 && people.Mean.Float() < floor {
				return "it passes " + standing
			}
			if failed && people.Low.Float() > floor {
				return "it fails " + standing
			}
		case c.Kind == "expr" && strings.Contains(gate.Expr, result.PassRate):
			people := s.summary.Labelled.PassRate
			checks := s.summary.Metrics[result.PassRate]
			lower := people.Mean.Float() < checks.Mean.Float()
			if apart(people, checks) && (passed && lower || failed && !lower) {
				return fmt.Sprintf("it reads a pass rate of %s%% for %s, where people would give %s",
					rough(checks.Mean.Float()), s.Name, inPercent(people))
			}
		}
	}
	return ""
}

// doubtWinner warns if, by people's labels, the winner is shown not to meet the goal.
func (l labelling) doubtWinner(e *result.Experiment, c *contest) []string {
	if e.Winner == "" || l.quality != passRate {
		return nil
	}
	winner := l.named(string(e.Winner))
	if l.of[winner] == nil {
		return nil
	}
	lead := fmt.Sprintf("People's labels contradict the %s: ", e.Goal.Standing())
	if rate := winner.summary.Labelled.PassRate; c.AtLeast != nil && rate.High.Float() < *c.AtLeast {
		return []string{lead + fmt.Sprintf("they would pass %s of the trials of %s, and the goal is %s.",
			inPercent(rate), winner.Name, percent(*c.AtLeast))}
	}
	if c.Within == nil {
		return nil
	}
	rivals := slices.DeleteFunc(slices.Clone(c.entrants), func(rival entrant) bool {
		return !rival.allowed || rival.series == winner || rival.Dropped != nil || l.of[rival.series] == nil
	})
	var warnings []string
	most := *c.Within
	for _, rival := range rivals {
		gap := l.gap(match{rival.series, winner})
		if least := gap.bounds(significance / float64(len(rivals))).Low.Float(); least > most {
			most = least
			warnings = []string{lead + fmt.Sprintf("they put %s at %s against %s, and the goal allows %s.",
				rival.Name, inPoints(gap.bounds(significance/2)), winner.Name, points(*c.Within))}
		}
	}
	return warnings
}
