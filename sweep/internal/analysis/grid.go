package analysis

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
