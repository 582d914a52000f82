package page

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/sweep/sweep/sweep/internal/analysis"
	"github.com/sweep/sweep/sweep/result"
)

// A grid holds the outcomes of the worst questions, or of all where they fit.
type grid struct {
	Total     int      `json:"total"`
	Questions []string `json:"questions"`
	// A row has a cell for each variant, joined by commas. A cell lists
	// repetitions, each with the initial of its outcome: "1p2f3e".
	Rows []string `json:"rows"`
}

// An entry is a trial's place in the grid.
type entry struct {
	row, column int32
	trial       *result.Trial
}

// newGrid also returns the grid's trials, by row, column and repetition.
func newGrid(in *analysis.Input, report *result.Experiment, room int) (grid, []entry) {
	g := grid{Questions: []string{}, Rows: []string{}}
	if in == nil {
		return g, nil
	}
	questions := analysis.GridOf(*in).Questions
	g.Total = len(questions)
	var entries []entry
	var text []byte
	for row, trials := range byRow(in.Trials, questions, report.Variants) {
		slices.SortFunc(trials, func(a, b entry) int {
			return cmp.Or(int(a.column-b.column), cmp.Compare(a.trial.Repetition, b.trial.Repetition))
		})
		text = appendRow(text[:0], trials, len(report.Variants))
		if room -= len(text) + encodedSize(questions[row]) + len(`"",,`); room < 0 {
			break
		}
		g.Questions, g.Rows = append(g.Questions, questions[row]), append(g.Rows, string(text))
		entries = append(entries, trials...)
	}
	return g, entries
}

func byRow(trials []result.Trial, questions []string, variants []result.Variant) [][]entry {
	rowOf, columnOf := make(map[string]int32, len(questions)), map[string]int32{}
	for i, question := range questions {
		rowOf[question] = int32(i)
	}
	for i, v := range variants {
		columnOf[v.Name] = int32(i)
	}
	rows := make([][]entry, len(questions))
	for i := range trials {
		row, asked := rowOf[trials[i].Question]
		if column, listed := columnOf[trials[i].Variant]; asked && listed {
			rows[row] = append(rows[row], entry{row, column, &trials[i]})
		}
	}
	return rows
}

func appendRow(text []byte, trials []entry, columns int) []byte {
	for column := range int32(columns) {
		if column > 0 {
			text = append(text, ',')
		}
		for ; len(trials) > 0 && trials[0].column == column; trials = trials[1:] {
			initial := byte('e')
			switch trials[0].trial.Outcome {
			case result.Pass:
				initial = 'p'
			case result.Fail:
				initial = 'f'
			}
			text = append(strconv.AppendInt(text, int64(trials[0].trial.Repetition), 10), initial)
		}
	}
	return text
}
