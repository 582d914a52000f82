package sweep

import (
	"github.com/sweep/sweep/sweep/internal/reader"
	"github.com/sweep/sweep/sweep/result"
)

// ReportOptions say which run to report on, and what to ask of it. A field left empty keeps the run's own setting.
type ReportOptions struct {
	Options
	// Run is a run's id. The default is each experiment's latest.
	Run      string
	Baseline string
	// Where is an expr that picks the variants to show.
	Where string
	Scope result.Scope
	// Margin sets a gate on the pass rate. Within and AtLeast set the goal.
	Margin, Within, AtLeast *float64
	// Volume projects the cost of so many questions.
	Volume int
}

// Report analyses the stored runs of the experiment files at path, at today's
// prices, or else the file of trials at path. It needs no key, server or
// network, and works while an Apply runs.
func Report(path string, options ReportOptions) (result.Report, error) {
	source, err := reader.Open(path, reader.Options{
		Experiment: options.Experiment, Vars: options.Vars, Environ: options.environ(), Store: options.Store, Run: options.Run,
	})
	if err != nil {
		return result.Report{}, err
	}
	defer source.Close()
	return source.Report(reader.Query{
		Baseline: options.Baseline, Where: options.Where, Scope: options.Scope,
		Margin: options.Margin, Within: options.Within, AtLeast: options.AtLeast, Volume: options.Volume,
	})
}
