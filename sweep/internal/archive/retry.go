package archive

import (
	"slices"

	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// withdrawals are the trials that --retry has taken out of a grid. They stay in the log, for earlier runs' reports.
type withdrawals struct {
	exprs  []string                // in the order of their first use
	byCell map[trial.Cell][]string // the expr of each time
	last   map[trial.Cell]uint64   // the origin of the latest
	paid   []uint64                // the sequences of those that were really run
	judged map[judging]bool        // their grades that were paid for
	usd    float64
}

// withdraw makes a cell's trial Missing again.
func (g *Grid) withdraw(c trial.Cell, expr string) {
	w := &g.withdrawn
	if w.byCell == nil {
		w.byCell = map[trial.Cell][]string{}
		w.last = map[trial.Cell]uint64{}
		w.judged = map[judging]bool{}
	}
	g.noteJudgings(c, w.judged)
	w.last[c] = g.Origin(c)
	if !g.cells[c].derived {
		w.paid = append(w.paid, g.cells[c].sequence)
	}
	w.byCell[c] = append(w.byCell[c], expr)
	if !slices.Contains(w.exprs, expr) {
		w.exprs = append(w.exprs, expr)
	}
	first, checks := g.gradesAt(c)
	grades := g.grades[first : first+len(checks)]
	if v, _, _ := g.Split(c); g.sharesWith[v] == v {
		if cost := g.trials[c].CostUSD; cost.IsKnown() && !g.cells[c].derived {
			w.usd += cost.Float()
		}
		if cost := g.trials[c].UserCostUSD; cost.IsKnown() && !g.cells[c].derived {
			w.usd += cost.Float()
		}
		for _, grade := range grades {
			if !grade.broke && !grade.copied && grade.judgeCost > 0 { // one that broke was counted as lost at the time
				w.usd += grade.judgeCost
			}
		}
	}
	clear(grades)
	g.trials[c] = result.Trial{}
	g.cells[c] = cell{}
}

// Withdrawals lists the expr of each retry that has withdrawn a trial of a cell.
func (g *Grid) Withdrawals(c trial.Cell) []string { return g.withdrawn.byCell[c] }

// WithdrawnOrigin is the [Grid.Origin] of the last trial that a retry took from a cell, or 0.
func (g *Grid) WithdrawnOrigin(c trial.Cell) uint64 { return g.withdrawn.last[c] }

func (g *Grid) retries() []result.Retry {
	var retries []result.Retry
	for _, expr := range g.withdrawn.exprs {
		retry := result.Retry{Expr: expr, Variants: map[string]int{}}
		for c, exprs := range g.withdrawn.byCell {
			if !slices.Contains(exprs, expr) {
				continue
			}
			v, _, _ := g.Split(c)
			if g.sharesWith[v] == v {
				trial.CountRetried(&retry, &g.trials[c])
			} else if trial.IsGraded(&g.trials[c]) {
				retry.Variants[g.Variants[v].Name]++
			}
		}
		retries = append(retries, retry)
	}
	return retries
}
