package plan

import (
	"fmt"
	"slices"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/config/spec"
	"github.com/sweep/sweep/sweep/internal/trial"
)

// addCellKeys gives each question an identity for each set of cells that some variant reads.
func addCellKeys(m *trial.Manifest, questions []spec.Question) error {
	for v := range m.Variants {
		variant := &m.Variants[v]
		set := trial.CellSet{Columns: variant.Definition.Columns(), Row: variant.UsesRow}
		if len(set.Columns) == 0 {
			continue
		}
		variant.CellSet = slices.IndexFunc(m.CellSets, set.Equal) + 1
		if variant.CellSet > 0 {
			continue
		}
		m.CellSets = append(m.CellSets, set)
		variant.CellSet = len(m.CellSets)
		copies := map[trial.Key]int{}
		for q := range questions {
			cells := pickCells(questions[q].Goal.Cells, set.Columns)
			if len(cells) < len(set.Columns) {
				return fmt.Errorf("variant %s uses a {{row.NAME}} that the question at %s lacks; "+
					"compare with a file of its trials instead", variant.Name, questions[q].Place)
			}
			key := keyOf("cells", struct {
				Question trial.Key         `json:"question"`
				Cells    map[string]string `json:"cells"`
			}{questionKey(questions[q].Goal, set.Row, 0), cells})
			m.Questions[q].CellKeys = append(m.Questions[q].CellKeys, keyOf("copy", fmt.Sprint(key, copies[key])))
			copies[key]++
		}
	}
	return nil
}

func pickCells(cells map[string]string, columns []string) map[string]string {
	picked := make(map[string]string, len(columns))
	for _, column := range columns {
		if cell, ok := cells[column]; ok {
			picked[column] = cell
		}
	}
	return picked
}

// Goal is a question as a variant is given it: with the cells that are in its trials' identity, and no others.
func (r *Resolved) Goal(v, q int) loop.Goal {
	goal := r.Spec.Questions[q].Goal
	goal.Cells = nil
	if set := r.Manifest.Variants[v].CellSet; set > 0 {
		goal.Cells = pickCells(r.Spec.Questions[q].Goal.Cells, r.Manifest.CellSets[set-1].Columns)
	}
	return goal
}
