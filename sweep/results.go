package sweep

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/analysis"
	"github.com/sweep/sweep/sweep/internal/analysis/race"
	"github.com/sweep/sweep/sweep/internal/archive"
	"github.com/sweep/sweep/sweep/internal/archive/trialfile"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// Results are trials that have been paid for: one run of each experiment, or a file of trials.
// A method that is about one experiment needs [Options.Experiment] where there are several.
// Results are not safe for concurrent use.
type Results struct {
	path        string
	opened      ReportOptions
	query       analysis.Query
	experiments []*experimentResults // at least one
	project     *archive.Project     // nil for a file
	transcripts io.Closer            // a file's, or nil
}

type experimentResults struct {
	set    *trial.Set
	run    *archive.Run       // nil for a file
	report *result.Experiment // once it has been asked for
}

// Open reads the stored runs of the experiment files at path, at today's
// prices, or else the file of trials at path. It needs no key, server or
// network, and works while an Apply runs.
func Open(path string, options ReportOptions) (*Results, error) {
	r := &Results{path: path, opened: options, query: analysis.Query{
		Baseline: options.Baseline, Where: options.Where, Scope: options.Scope,
		Margin: options.Margin, Within: options.Within, AtLeast: options.AtLeast, Volume: options.Volume,
	}}
	var err error
	if trialfile.Looks(path) {
		err = r.readFile(path, options)
	} else {
		err = r.readStore(path, options)
	}
	if err == nil {
		err = r.readLabels(path, options.Labels)
	}
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

func (r *Results) readFile(path string, options ReportOptions) error {
	if options.Run != "" {
		return errors.New("--run picks a stored run, and a file of trials has none; leave it out")
	}
	set, err := trialfile.Read(path)
	if err != nil {
		return err
	}
	r.transcripts, _ = set.Transcripts.(io.Closer)
	set.Quality = cmp.Or(trial.Quality(options.Quality), set.Quality)
	r.experiments = []*experimentResults{{set: set}}
	return set.CheckQuality()
}

func (r *Results) readStore(path string, options ReportOptions) error {
	project, err := options.openArchive(path, trial.Quality(options.Quality))
	if err != nil {
		return err
	}
	r.project = project
	runs, err := project.Runs(options.Run)
	if err != nil {
		return err
	}
	for _, run := range runs {
		set, err := run.Set()
		if err != nil {
			return err
		}
		r.experiments = append(r.experiments, &experimentResults{set: set, run: run})
	}
	return nil
}

// Close lets go of the store, or of a file's transcripts.
func (r *Results) Close() error {
	var errs []error
	if r.project != nil {
		errs = append(errs, r.project.Store.Close())
	}
	if r.transcripts != nil {
		errs = append(errs, r.transcripts.Close())
	}
	return errors.Join(errs...)
}

func only(experiments []*experimentResults) (*experimentResults, error) {
	if len(experiments) == 1 {
		return experiments[0], nil
	}
	var names []string
	for _, e := range experiments {
		names = append(names, e.set.Name)
	}
	return nil, fmt.Errorf("there are several experiments (%s); name one with --experiment", strings.Join(names, ", "))
}

// Warnings are what to know before using the trials, such as that a run was cut short. A report has them too.
func (r *Results) Warnings() []string {
	var warnings []string
	for _, e := range r.experiments {
		warnings = append(warnings, e.set.Warnings...)
	}
	return warnings
}

// Report analyses each experiment.
func (r *Results) Report() (result.Report, error) {
	report := result.Report{Format: result.Format}
	for _, e := range r.experiments {
		if err := e.analyse(r.query); err != nil {
			return report, err
		}
		report.Experiments = append(report.Experiments, *e.report)
	}
	return report, nil
}

func (e *experimentResults) analyse(query analysis.Query) error {
	if e.report != nil {
		return nil
	}
	report, err := analysis.Report(e.set, query)
	if err == nil {
		e.report = &report
	}
	return err
}

// Compare sets variant b against variant a, question by question. NAME@RUN is a variant as it was in another run.
func (r *Results) Compare(a, b string) (result.Contrast, error) {
	e, err := only(r.experiments)
	if err != nil {
		return result.Contrast{}, err
	}
	if e.run == nil || e.set.Variant(a) != nil && e.set.Variant(b) != nil {
		return analysis.Compare(e.set, r.query.Scope, a, b)
	}
	var sides [2]trial.Side
	for i, name := range []string{a, b} {
		if sides[i], err = r.side(e, name); err != nil {
			return result.Contrast{}, err
		}
	}
	if sides[0].Name == sides[1].Name {
		return result.Contrast{}, fmt.Errorf("%q and %q are the same variant of one run: name two that differ", a, b)
	}
	both, err := trial.Pair(sides[0], sides[1])
	if err != nil {
		return result.Contrast{}, err
	}
	return analysis.Compare(both, r.query.Scope, sides[0].Name, sides[1].Name)
}

// side finds a variant in the run in hand, or in the one that its name ends with.
func (r *Results) side(e *experimentResults, name string) (trial.Side, error) {
	run, set := e.run, e.set
	if at := strings.LastIndexByte(name, '@'); at > 0 && set.Variant(name) == nil {
		var err error
		if run, err = r.project.Run(set.Name, name[at+1:]); err != nil {
			return trial.Side{}, err
		}
		run.LabelsFile = e.run.LabelsFile
		if set, err = run.Set(); err != nil {
			return trial.Side{}, err
		}
		if set.Run != e.set.Run {
			set.Labelled.DropUnbound()
		}
		name = name[:at]
	}
	v, err := set.FindVariant(name)
	if err != nil {
		return trial.Side{}, fmt.Errorf("in run %s, %w", set.Run, err)
	}
	variant := &set.Variants[v]
	return trial.Side{Manifest: run.Manifest, Set: set, Variant: variant, Name: variant.Name + "@" + set.Run}, nil
}

// ShowOptions narrow a run's trials. An empty field takes any.
type ShowOptions struct {
	Variant, Question string
	Repetition        int // from 1
}

// Show returns the first of those trials that did not pass, or else the first, with all that was said and done in it.
func (r *Results) Show(options ShowOptions) (result.Transcript, error) {
	e, err := only(r.experiments)
	if err != nil {
		return result.Transcript{}, err
	}
	return e.set.Show(trial.Pick(options))
}

// Export writes one row a trial, as "csv", or as "jsonl" with transcripts.
func (r *Results) Export(w io.Writer, format string) error {
	e, err := only(r.experiments)
	if err != nil {
		return err
	}
	return trialfile.Export(w, format, e.set)
}

// Definition returns a variant as it was measured, for package loop to run. It is nil if no stored run has that variant.
func (r *Results) Definition(variant string) (*loop.Definition, error) {
	holders := slices.DeleteFunc(slices.Clone(r.experiments), func(e *experimentResults) bool {
		series := e.set.Variant(variant)
		return series == nil || series.Definition == nil
	})
	if len(holders) == 0 {
		return nil, nil
	}
	e, err := only(holders)
	if err != nil {
		return nil, err
	}
	return e.set.Variant(variant).Definition, nil
}

// ErrNoGoal is the error of a replay that has nothing to race for.
var ErrNoGoal = errors.New("a race needs a goal; give --within, --at-least or --pareto")

// ReplayOptions say what race to replay. Its goal and baseline are those given to [Open], or else the experiment's.
type ReplayOptions struct {
	// Pareto races for the whole front, in place of a goal.
	Pareto bool
	// Shuffles is how many orders of the questions to try. The default is 200.
	Shuffles int
	// Search replays design = "search" within Budget, in USD, in place of a race. It needs no goal.
	Search bool
	Budget *float64
}

// Replay says what racing, or a search, would have spent and chosen. The results must be a complete grid, with costs.
func (r *Results) Replay(options ReplayOptions) (result.Replay, error) {
	e, err := only(r.experiments)
	if err != nil {
		return result.Replay{}, err
	}
	asked := race.ReplayOptions{
		Goal:   result.Goal{Within: r.query.Within, AtLeast: r.query.AtLeast},
		Pareto: options.Pareto, Shuffles: options.Shuffles, Baseline: r.query.Baseline,
		Search: options.Search, BudgetUSD: *cmp.Or(options.Budget, new(0.0)),
	}
	switch {
	case asked.Pareto || asked.Goal.Within != nil || asked.Goal.AtLeast != nil:
	case e.set.Goal != nil:
		asked.Goal = *e.set.Goal
		asked.Baseline = cmp.Or(asked.Baseline, e.set.Baseline)
	case !asked.Search:
		return result.Replay{}, ErrNoGoal
	}
	return race.Replay(e.set, asked)
}
