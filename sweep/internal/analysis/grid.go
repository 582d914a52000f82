package analysis

import (
	"cmp"
	"math"
	"slices"
)

// A Grid is a table of outcomes by question and variant, for heat maps.
type Grid struct {
	Variants  []string
	Questions []string // the lowest pass rate first; those never graded come last
	Cells     []Cell   // row by row: len(Variants) for each question
}

// A Cell counts one variant's trials on one question.
type Cell struct{ Passed, Failed, Errors int32 }

// Row returns the cells of the question at index q, one for each variant.
func (g Grid) Row(q int) []Cell {
	return g.Cells[q*len(g.Variants) : (q+1)*len(g.Variants)]
}

// GridOf counts the outcomes of every variant on every question. It is empty
// for an Input that [Report] refuses for its trials.
func GridOf(in Input) Grid {
	t, err := newTable(in)
	if err != nil {
		return Grid{}
	}
	rates, order := make([]float64, len(t.questions)), make([]int, len(t.questions))
	for q := range order {
		passed, graded := 0, 0
		for _, s := range t.series {
			passed, graded = passed+int(s.cells[q].Passed), graded+s.cells[q].graded()
		}
		order[q], rates[q] = q, math.Inf(1)
		if graded > 0 {
			rates[q] = float64(passed) / float64(graded)
		}
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(rates[a], rates[b]), a-b) })
	grid := Grid{Variants: namesOf(t.series), Cells: make([]Cell, 0, len(order)*len(t.series))}
	for _, q := range order {
		grid.Questions = append(grid.Questions, t.questions[q])
		for _, s := range t.series {
			grid.Cells = append(grid.Cells, s.cells[q])
		}
	}
	return grid
}
