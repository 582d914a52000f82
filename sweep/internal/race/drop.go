package race

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/sweep/sweep/sweep/result"
)

// stays reports whether a variant must have its whole grid and no mark.
//
// A report measures "within" from the best variant that was not dropped. So a
// variant that is too far below a dropped one must be marked too, even if it is
// complete; and as the baseline cannot be, the one above it must then stay.
func (r *Race) stays(s *standings, l *lane) bool {
	b := s.briefs[l.index]
	if !b.stands() || l.index == r.config.Baseline || l == r.baselineWitness(s) {
		return true
	}
	return l.complete() && !r.couldPassForWinner(s, l)
}

func (r *Race) baselineWitness(s *standings) *lane {
	if v := r.config.Baseline; v >= 0 && v < len(r.lanes) && r.couldPassForWinner(s, r.lanes[v]) {
		return s.briefs[v].by
	}
	return nil
}

// couldPassForWinner reports whether a complete variant is ruled out only by one
// that is not complete.
func (r *Race) couldPassForWinner(s *standings, l *lane) bool {
	b := s.briefs[l.index]
	if b == nil || b.ground != belowBest || b.by.complete() || !l.complete() {
		return false
	}
	return !s.outclassed(l, r.grid.marginBound(*r.config.Goal.Within))
}

// outclassed reports whether the winner, once complete, beats a complete variant by itself.
func (s *standings) outclassed(l *lane, margin float64) bool {
	w := s.winner
	if w == nil {
		return false
	}
	if !w.complete() {
		return true // for now: the winner finishes before anything else is decided
	}
	lead := float64(w.passes-l.passes-l.errors) / float64(l.grid.cells())
	return lead > margin || l.priced() && cheaper(w, l).z > 0
}

// markDrops marks the variants that are out. While a claim is in doubt, only
// those are marked whose case does not depend on who wins, and on which no other case rests.
func (r *Race) markDrops(s *standings) {
	settled := s.winner == nil || s.winner.complete()
	cited := make([]bool, len(r.lanes))
	for _, l := range r.lanes {
		settled = settled && (l.complete() || !r.stays(s, l))
		if b := s.briefs[l.index]; b != nil && b.by != nil {
			cited[b.by.index] = true
			settled = settled && (b.stands() || b.by.complete() || l.index == r.config.Baseline && b.ground != belowBest)
		}
	}
	for _, l := range r.lanes {
		r.drops[l.index] = nil
		b := s.briefs[l.index]
		if !r.stays(s, l) && (settled || b.ground != dearer && !cited[l.index]) {
			r.drops[l.index] = &result.Drop{After: l.depth, Reason: r.reason(l, b)}
		}
	}
}

func (r *Race) reason(l *lane, b *brief) string {
	goal := r.config.Goal
	passed := fmt.Sprintf("it passed %d of %d", l.passes, l.depth-l.errors)
	switch b.ground {
	case belowFloor:
		return fmt.Sprintf("%s, too few to reach %s%%", passed, points(*goal.AtLeast))
	case belowBest:
		return fmt.Sprintf("%s, which puts it more than %s points below %s", passed, points(*goal.Within), b.by.name)
	case dominated:
		return fmt.Sprintf("%s, and passes no more often", r.dearerThan(b.by))
	}
	if goal.Within == nil {
		return fmt.Sprintf("%s, which reaches %s%%", r.dearerThan(b.by), points(*goal.AtLeast))
	}
	return fmt.Sprintf("%s, and is no more than %s points better", r.dearerThan(b.by), points(*goal.Within))
}

func (r *Race) dearerThan(other *lane) string {
	if measure := cmp.Or(r.config.Goal.Minimize, "cost_usd"); measure != "cost_usd" {
		return fmt.Sprintf("it has a higher %s than %s", measure, other.name)
	}
	return "it costs more than " + other.name
}

func points(share float64) string { return strconv.FormatFloat(share*100, 'g', 6, 64) }
