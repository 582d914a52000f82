package archive

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/sweep/sweep/sweep/internal/store"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// A derived trial is stored whole under its own identity, with the cost that it would have had.
// It names its origin, the trial that was really run, so that what was spent is counted once.

func (g *Grid) noteOrigin(c trial.Cell, origin uint64) {
	g.cells[c].derived = true
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.origins == nil {
		g.origins = map[trial.Cell]uint64{}
	}
	g.origins[c] = origin
}

// Origin is where the trial that was run for a cell stands in the log: its own, unless it was derived.
func (g *Grid) Origin(c trial.Cell) uint64 {
	if !g.cells[c].derived {
		return g.cells[c].sequence
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.origins[c]
}

func (g *Grid) derivedCells() (derived map[trial.Cell]bool) {
	for c := range g.origins {
		if !g.cells[c].derived {
			continue
		}
		if derived == nil {
			derived = map[trial.Cell]bool{}
		}
		derived[c] = true
	}
	return derived
}

// shares says what those trials add to the spend that do not add their own cost. It is nil if there are none.
func (g *Grid) shares() trial.Shares {
	shares := trial.Shares{}
	g.shareDerived(shares)
	g.shareTwins(shares)
	for i := range g.Imported {
		shares[trial.Cell(len(g.cells)+i)] = trial.Share{} // another experiment paid for it
	}
	if len(shares) == 0 {
		return nil
	}
	return shares
}

// shareTwins leaves a trial's cost with the first variant that has it.
func (g *Grid) shareTwins(shares trial.Shares) {
	for v := range g.Variants {
		if g.sharesWith[v] == v {
			continue
		}
		for c := g.Cell(v, 0, 0); c < g.Cell(v+1, 0, 0); c++ {
			shares[c] = trial.Share{}
		}
	}
}

func (g *Grid) shareDerived(shares trial.Shares) {
	derived := g.derivedCells()
	if derived == nil {
		return
	}
	counted := map[uint64]bool{}
	for _, sequence := range g.withdrawn.paid {
		counted[sequence] = true // as lost
	}
	judged := map[judging]bool{}
	maps.Copy(judged, g.withdrawn.judged)
	var cells []trial.Cell
	for c := range trial.Cell(len(g.cells)) {
		if v, _, _ := g.Split(c); g.sharesWith[v] != v {
			continue
		}
		counted[g.cells[c].sequence] = true
		g.noteJudgings(c, judged)
		if derived[c] {
			cells = append(cells, c)
		}
	}
	// Where an origin is no longer in the grid, the longest trial that was derived from it stands for it.
	longest := map[uint64]trial.Cell{}
	for _, c := range cells {
		origin := g.Origin(c)
		if other, found := longest[origin]; !counted[origin] && (!found || isLonger(&g.trials[c], &g.trials[other])) {
			longest[origin] = c
		}
	}
	for _, c := range cells {
		var share trial.Share
		if standIn, found := longest[g.Origin(c)]; found && standIn == c {
			share = trial.OwnShare(&g.trials[c])
		}
		share.Judge = g.uncountedJudgeUSD(c, judged)
		shares[c] = share
	}
}

// isLonger compares two trials of one origin, of which one is the start of the other.
func isLonger(a, b *result.Trial) bool {
	return a.CostUSD.Float() > b.CostUSD.Float() || a.UserCostUSD.Float() > b.UserCostUSD.Float()
}

// A judging is what a grade and its copies have in common.
type judging struct {
	origin uint64
	check  int
	cost   uint64 // the bits, since it may be NaN
}

func (g *Grid) judgingOf(c trial.Cell, check int, grade grade) judging {
	return judging{g.Origin(c), check, math.Float64bits(grade.judgeCost)}
}

// noteJudgings marks those of a cell's grades that were paid for, and not copied.
func (g *Grid) noteJudgings(c trial.Cell, judged map[judging]bool) {
	grades, _ := g.gradesOf(c)
	for i, grade := range grades {
		if !grade.copied && grade.judgeCost != 0 {
			judged[g.judgingOf(c, i, grade)] = true
		}
	}
}

// uncountedJudgeUSD is the cost of a cell's own grades, and of each copy that is not yet marked, which it marks.
func (g *Grid) uncountedJudgeUSD(c trial.Cell, judged map[judging]bool) (usd float64) {
	grades, _ := g.gradesOf(c)
	for i, grade := range grades {
		if key := g.judgingOf(c, i, grade); grade.judgeCost != 0 && (!grade.copied || !judged[key]) {
			judged[key] = true
			usd += grade.judgeCost
		}
	}
	return usd
}

// CopyGrades adds to an entry, and its detail, the grades that one cell has of some checks.
// The entry's variant must be graded by the same keys.
func (g *Grid) CopyGrades(st *store.Store, from trial.Cell, places []int, entry *store.Entry, detail *store.Detail) error {
	v, _, _ := g.Split(from)
	grades, checks := g.gradesOf(from)
	for _, i := range places {
		sequence := grades[i].sequence
		key := g.Variants[v].GradeKeyAt(&checks[i], int(grades[i].version))
		hasKey := func(grade trial.Grade) bool { return grade.Check == key }
		if sequence == 0 || slices.ContainsFunc(entry.Grades, hasKey) {
			continue
		}
		var copied []trial.Grade
		err := st.Entries(sequence-1, sequence, func(stored *store.Entry) {
			if at := slices.IndexFunc(stored.Grades, hasKey); at >= 0 {
				copied = append(copied, stored.Grades[at])
			}
		})
		if err != nil {
			return err
		}
		if len(copied) == 0 {
			return fmt.Errorf("entry %d of the store lacks a grade that it had", sequence)
		}
		copied[0].Copied = true
		if copied[0].Outcome == result.Error {
			copied[0].Requests = nil // they were counted as lost
		}
		entry.Grades = append(entry.Grades, copied[0])
		explained, err := st.Detail(sequence)
		if err != nil {
			return err
		}
		if reason := explained.Reasons[key]; reason != "" {
			if detail.Reasons == nil {
				detail.Reasons = map[trial.Key]string{}
			}
			detail.Reasons[key] = reason
		}
	}
	return nil
}
