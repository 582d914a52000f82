package html

import (
	"cmp"
	"slices"

	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// wantedTranscripts orders the first so many trials by how likely a reader is to open them. Four needs take turns:
// both sides of the featured variant's test, both sides of the other tests, causes' examples, and all failures.
func (s *section) wantedTranscripts(set *trial.Set, most int) []trial.Cell {
	var own, others [][]trial.Cell
	for _, c := range s.Report.Comparisons {
		variant := set.Variant(c.Variant)
		against := set.Variant(c.Against)
		if variant == nil || against == nil || s.Report.Variant(c.Against) == nil {
			continue
		}
		if c.Variant == s.Featured {
			own = append(own, s.contrasts(against, variant, set, most), s.contrasts(variant, against, set, most))
		} else {
			share := most/len(s.Report.Comparisons) + 2
			others = append(others, s.contrasts(against, variant, set, share), s.contrasts(variant, against, set, share))
		}
	}
	failures := failuresFirst(s.Grid.entries)
	failures = failures[:min(len(failures), most)]
	var wanted []trial.Cell
	seen := map[trial.Cell]bool{}
	for _, cell := range inTurns(inTurns(own...), inTurns(others...), s.Causes.examples, failures) {
		if !seen[cell] && len(wanted) < most {
			seen[cell] = true
			wanted = append(wanted, cell)
		}
	}
	return wanted
}

// inTurns takes two from each list in turn, so that a contrast stays together.
func inTurns(lists ...[]trial.Cell) []trial.Cell {
	var all []trial.Cell
	for at, before := 0, -1; len(all) > before; at += 2 {
		before = len(all)
		for _, list := range lists {
			all = append(all, list[min(at, len(list)):min(at+2, len(list))]...)
		}
	}
	return all
}

// contrasts lists a failure of worse and a pass of better, for each question that worse passes less often.
// They are in the order of the page's Compare: the largest change first.
func (s *section) contrasts(better, worse *trial.Series, set *trial.Set, most int) []trial.Cell {
	fall := func(q int) float64 { return better.Tallies[q].PassRate() - worse.Tallies[q].PassRate() }
	var questions []int
	for _, q := range s.Grid.questions {
		if fall(q) > 0 {
			questions = append(questions, q)
		}
	}
	slices.SortStableFunc(questions, func(a, b int) int { return cmp.Compare(fall(b), fall(a)) })
	first := func(cells []trial.Cell, outcome result.Outcome) trial.Cell {
		return cells[slices.IndexFunc(cells, func(c trial.Cell) bool { return set.Trials[c].Outcome == outcome })]
	}
	var cells []trial.Cell
	for _, q := range questions[:min(len(questions), most/2)] {
		cells = append(cells, first(worse.Of(q), result.Fail), first(better.Of(q), result.Pass))
	}
	return cells
}

// failuresFirst puts failures and errors before passes. Within each, every cell
// has one trial before any has two, and the variants take turns.
func failuresFirst(entries []entry) []trial.Cell {
	type ranked struct {
		passed, inCell, turn int32
		cell                 trial.Cell
	}
	all := make([]ranked, len(entries))
	var inCell [2]int32
	turns := map[[3]int32]int32{}
	for i, e := range entries {
		if i > 0 && (e.row != entries[i-1].row || e.column != entries[i-1].column) {
			inCell = [2]int32{}
		}
		r := ranked{cell: e.cell}
		if e.passed {
			r.passed = 1
		}
		r.inCell = inCell[r.passed]
		inCell[r.passed]++
		queue := [3]int32{r.passed, r.inCell, e.column}
		r.turn = turns[queue]
		turns[queue]++
		all[i] = r
	}
	slices.SortFunc(all, func(a, b ranked) int {
		return int(cmp.Or(a.passed-b.passed, a.inCell-b.inCell, a.turn-b.turn))
	})
	cells := make([]trial.Cell, len(all))
	for i, r := range all {
		cells[i] = r.cell
	}
	return cells
}
