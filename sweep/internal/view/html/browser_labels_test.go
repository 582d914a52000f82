//go:build integration

package html

import (
	"testing"

	"github.com/sweep/sweep/sweep/internal/analysis"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

func TestBrowserShowsLabels(t *testing.T) {
	e := sample{systems: 2, questions: 60, repetitions: 1}.experiment(t)
	// Made-up labels, which pass every trial of the baseline and fail all of the next variant's.
	e.Set.Labelled.Passes = map[trial.Cell]bool{}
	for v := range 2 {
		for _, cell := range e.Set.Variants[v].Cells() {
			if e.Set.Trials[cell].Outcome != result.Error {
				e.Set.Labelled.Passes[cell] = v == 0
			}
		}
	}
	report, err := analysis.Report(e.Set, analysis.Query{})
	if err != nil {
		t.Fatal(err)
	}
	e.Report = &report
	visitFile(t, "labels", written(t, e))
}
