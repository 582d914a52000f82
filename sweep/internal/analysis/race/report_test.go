package race

import (
	"slices"
	"strconv"
	"testing"

	"github.com/sweep/sweep/sweep/internal/analysis"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// report gives the real report some of a table's trials, and returns its winner.
func (t *table) report(test *testing.T, config Config, cells []Cell, drops []*result.Drop) result.Name {
	in := trial.Set{Goal: &config.Goal, Repetitions: t.grid.repetitions, Baseline: t.names[config.Baseline]}
	for v, name := range t.names {
		in.Variants = append(in.Variants, trial.Series{Name: name, Dropped: drops[v]})
	}
	for q := range t.grid.questions {
		in.Questions = append(in.Questions, strconv.Itoa(q))
	}
	for _, cell := range cells {
		in.Trials = append(in.Trials, t.trial(cell))
	}
	set, err := trial.NewSet(in)
	if err != nil {
		test.Fatal(err)
	}
	report, err := analysis.Report(set, analysis.Query{})
	if err != nil {
		test.Fatal(err)
	}
	return report.Winner
}

func TestTheReportReachesTheRacesAnswer(t *testing.T) {
	grid := fixed(shape{100, 2}, entrant{0.62, 0.1}, entrant{0.3, 1}, entrant{0.8, 3}, entrant{0.78, 9}, entrant{0.9, 100}).draw(1)
	for _, goal := range []result.Goal{within(0.2), atLeast(0.7)} {
		for baseline := range grid.names {
			config := grid.config(goal, uint64(baseline))
			config.Baseline = baseline
			r, rounds := grid.play(config, nil)
			if winner := grid.report(t, config, slices.Concat(rounds...), r.drops); winner != "v2" {
				t.Errorf("baseline %d: the report's winner is %q, with %v kept", baseline, winner, r.kept())
			}
		}
	}
}
