package sweep

import (
	"github.com/sweep/sweep/sweep/internal/analysis"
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
	// Quality is what verdicts are about: "pass_rate", "score" or "check.NAME".
	Quality string
	// Margin sets a gate on the quality. Within and AtLeast set the goal.
	Margin, Within, AtLeast *float64
	// Volume projects the cost of so many questions.
	Volume int
	// Labels is a file of people's verdicts on some of the trials, in place of the experiment's.
	Labels string
}

// Report is [Open] and then [Results.Report].
func Report(path string, options ReportOptions) (result.Report, error) {
	results, err := Open(path, options)
	if err != nil {
		return result.Report{}, err
	}
	defer results.Close()
	return results.Report()
}

// ExitCode is the code that the command exits with after a report: 3 if a gate failed; 4 if trials are missing or in
// error, unless gates decide all the same; 5 if a gate is inconclusive; and otherwise 0. Of several, the lowest holds.
func ExitCode(report result.Report) int {
	lowest := 0
	for _, experiment := range report.Experiments {
		if code := analysis.ExitCode(experiment); code != 0 && (lowest == 0 || code < lowest) {
			lowest = code
		}
	}
	return lowest
}

// History gives each variant's figures over the stored runs of the experiment files at path, at the prices of their day.
func History(path string, options Options) ([]result.History, error) {
	project, err := options.openArchive(path, "")
	if err != nil {
		return nil, err
	}
	defer project.Store.Close()
	return project.Histories()
}
