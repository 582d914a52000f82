package archive

import "github.com/sweep/sweep/sweep/internal/trial"

// failedChecks implements [trial.Set.FailedChecks].
func (g *Grid) failedChecks(c trial.Cell) (labels []string, byFormatAlone bool) {
	if int(c) >= len(g.cells) {
		return nil, false
	}
	grades, checks := g.gradesOf(c)
	for i, grade := range grades {
		if grade.sequence != 0 && !grade.passed && !grade.broke && !checks[i].Optional {
			labels = append(labels, checks[i].Label)
		}
	}
	return labels, failsByFormatAlone(grades, checks)
}
