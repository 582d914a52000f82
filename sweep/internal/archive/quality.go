package archive

import (
	"cmp"
	"math"

	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// measureQuality gives a decided trial the score of the check that the quality names.
// A trial with no value of the quality is in error until it is graded again, even if another check has failed it.
func (g *Grid) measureQuality(c trial.Cell) {
	t := &g.trials[c]
	if g.Quality.IsPassRate() {
		return
	}
	t.CheckScore = result.Number{}
	if !trial.IsGraded(t) {
		return
	}
	if name := g.Quality.Check(); name != "" {
		t.CheckScore = g.checkScore(c, name)
	}
	if math.IsNaN(g.Quality.Of(t)) {
		t.Outcome = result.Error
		t.Error = cmp.Or(t.Error, "a check that its "+g.Quality.Label()+" needs has given no verdict")
		g.cells[c].state = Ungraded
	}
}

// checkScore averages the checks of one name.
func (g *Grid) checkScore(c trial.Cell, name string) result.Number {
	if g.trials[c].StopReason.Short() {
		return result.Known(0)
	}
	var sum, count float64
	first, checks := g.gradesAt(c)
	for i, grade := range g.grades[first : first+len(checks)] {
		if checks[i].Label != name {
			continue
		}
		if grade.sequence == 0 || grade.broke {
			return result.Number{}
		}
		sum += grade.score
		count++
	}
	return result.Known(sum / count)
}

// askQuality has a stored run read for another quality than its own.
func askQuality(m *trial.Manifest, quality trial.Quality) error {
	if quality.Check() != m.Quality.Check() {
		for i := range m.Imported {
			m.Imported[i].CheckScore = result.Number{}
		}
	}
	m.Quality = quality
	return m.CheckQuality()
}
