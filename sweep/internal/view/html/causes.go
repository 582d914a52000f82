package html

import (
	"fmt"

	"github.com/sweep/sweep/sweep/internal/analysis/explain"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// Every apply makes a page, so it explains only so many variants, from so many failures in all.
const (
	explainedVariants = 100
	explainedFailures = 5000
)

// causes are the groups of failures of the variants that matter most.
type causes struct {
	Variants []result.Failures `json:"variants"`
	examples []trial.Cell
}

func newCauses(set *trial.Set, report *result.Experiment) (causes, error) {
	c := causes{Variants: []result.Failures{}}
	if set == nil {
		return c, nil
	}
	var failing []*trial.Series
	failures := 0
	for _, i := range byImportance(report) {
		if v := &report.Variants[i]; v.Failed > 0 && len(failing) < explainedVariants {
			failing = append(failing, set.Variant(v.Name))
			failures += v.Failed
		}
	}
	limits := explain.Limits{Trials: explainedFailures, Transcripts: 3}
	if failures > explainedFailures || len(set.Trials) > 4*explainedFailures { // passes are examined too
		limits.Trials /= max(len(failing), 1)
	}
	explainer := explain.New(set, limits)
	for _, variant := range failing {
		grouping, err := explainer.Group(explain.Alone(variant))
		if err != nil {
			return c, fmt.Errorf("loading transcripts: %w", err)
		}
		c.Variants = append(c.Variants, grouping.Failures)
		for _, cells := range grouping.Cells {
			c.examples = append(c.examples, cells[0])
		}
	}
	return c, nil
}
