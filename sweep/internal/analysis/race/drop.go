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
	b := s.cases[l.index]
	if !b.stands() || l.index == r.config.Baseline || l == r.baselineWitness(s) {
		return true
	}
	return l.complete() && !r.couldPassForWinner(s, l)
}

func (r *Race) baselineWitness(s *standings) *lane {
	v := r.config.Baseline
	if v >= 0 && v < len(r.lanes) && s.cases[v].stands() && r.couldPassForWinner(s, r.lanes[v]) {
		return s.cases[v].by
	}
	return nil
}

// couldPassForWinner reports whether a complete variant would beat the winner but
// for a variant that is not complete.
func (r *Race) couldPassForWinner(s *standings, l *lane) bool {
	b, w := s.cases[l.index], s.winner
	if b == nil || b.ground != belowBest || b.by.complete() || !l.complete() || !l.priced() {
		return false
	}
	if w == nil {
		return true
	}
	lead := (w.passes - l.passes - float64(l.errors)) / float64(r.grid.cells())
	return lead < r.marginBound(*r.config.Goal.Within) && cheaper(w, l).z <= 0
}

// markDrops marks the variants that are out. Until every claim is settled, only
// those are marked whose case does not depend on who wins, and on which no other case rests.
func (r *Race) markDrops(s *standings, settled bool) {
	cited := make([]bool, len(r.lanes))
	for _, b := range s.cases {
		if b != nil && b.by != nil {
			cited[b.by.index] = true
		}
	}
	for _, l := range r.lanes {
		r.drops[l.index] = nil
		b := s.cases[l.index]
		if !r.stays(s, l) && (settled || b.ground != dearer && !cited[l.index]) {
			r.drops[l.index] = &result.Drop{After: l.depth, Reason: r.reason(l, b)}
		}
	}
}

func (r *Race) reason(l *lane, b *argument) string {
	goal := r.config.Goal
	graded := l.depth - l.errors
	passed := fmt.Sprintf("it passed %.0f of %d", l.passes, graded)
	if !r.config.Quality.IsPassRate() {
		passed = fmt.Sprintf("its %s was %.0f%% over %d trials",
			r.config.Quality.Label(), 100*l.passes/float64(max(graded, 1)), graded)
	}
	switch b.ground {
	case excluded:
		return fmt.Sprintf("`%s` is not true of it", goal.Where)
	case belowFloor:
		return fmt.Sprintf("%s, too little to reach %s%%", passed, points(*goal.AtLeast))
	case belowBest:
		return fmt.Sprintf("%s, which puts it more than %s points below %s", passed, points(*goal.Within), b.by.name)
	case dominated:
		return fmt.Sprintf("%s, and answers no better", r.dearerThan(b.by))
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
