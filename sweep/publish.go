package sweep

import (
	"cmp"
	"io"

	"github.com/sweep/sweep/sweep/internal/analysis"
	"github.com/sweep/sweep/sweep/internal/archive"
	"github.com/sweep/sweep/sweep/internal/view/chart"
	"github.com/sweep/sweep/sweep/internal/view/folder"
	"github.com/sweep/sweep/sweep/internal/view/html"
	"github.com/sweep/sweep/sweep/result"
)

// ChartOptions say which chart to draw.
type ChartOptions struct {
	// Name is as for `sweep report --chart`. The default is "pareto".
	Name string
	// Format is "png", which is the default, "svg" or "pdf".
	Format string
	// X and Y name measurements. The Pareto chart takes both, and the trend takes Y.
	X, Y string
}

// WriteChart draws one of the report's charts.
func (r *Results) WriteChart(w io.Writer, options ChartOptions) error {
	e, err := only(r.experiments)
	if err != nil {
		return err
	}
	shown, err := e.view(r.query)
	if err != nil {
		return err
	}
	axes := chart.Options{X: options.X, Y: options.Y}
	return chart.Write(w, cmp.Or(options.Name, "pareto"), cmp.Or(options.Format, "png"), shown, axes)
}

// WritePage writes the report as one HTML file.
func (r *Results) WritePage(w io.Writer) error {
	views, err := r.views()
	if err != nil {
		return err
	}
	return html.Write(w, views)
}

// WriteFolders gives each experiment a folder in outDir with its report, chart, page and trials, as an Apply does.
func (r *Results) WriteFolders(outDir string) error {
	views, err := r.views()
	if err != nil {
		return err
	}
	for _, shown := range views {
		pareto, err := folder.ParetoPNG(shown)
		if err != nil {
			return err
		}
		if err := folder.Write(outDir, shown, pareto); err != nil {
			return err
		}
	}
	return nil
}

func (r *Results) views() ([]chart.Source, error) {
	var views []chart.Source
	for _, e := range r.experiments {
		shown, err := e.view(r.query)
		if err != nil {
			return nil, err
		}
		views = append(views, shown)
	}
	return views, nil
}

// view gathers what charts and the page show.
func (e *experimentResults) view(query analysis.Query) (chart.Source, error) {
	if err := e.analyse(query); err != nil {
		return chart.Source{}, err
	}
	shown := chart.Source{Report: e.report, Set: e.set}
	if e.run == nil {
		return shown, nil
	}
	history, err := e.run.History()
	shown.History = &history
	return shown, err
}

// conclude reports on a run that has just ended. Unless outDir is empty, it stores the report
// and the chart with the run, and writes the experiment's folder.
func conclude(run *archive.Run, outDir string) (result.Experiment, error) {
	set, err := run.Set()
	if err != nil {
		return result.Experiment{}, err
	}
	e := &experimentResults{set: set, run: run}
	if err := e.analyse(analysis.Query{}); err != nil {
		return result.Experiment{}, err
	}
	if outDir == "" {
		return *e.report, nil
	}
	return *e.report, e.publish(outDir)
}

func (e *experimentResults) publish(outDir string) error {
	if !e.run.Repeated { // first, so that the history has this run
		if err := e.run.SaveReport(e.report); err != nil {
			return err
		}
	}
	shown, err := e.view(analysis.Query{})
	if err != nil {
		return err
	}
	pareto, err := folder.ParetoPNG(shown)
	if pareto != nil && !e.run.Repeated {
		err = e.run.SaveChart(pareto)
	}
	if err != nil {
		return err
	}
	return folder.Write(outDir, shown, pareto)
}
