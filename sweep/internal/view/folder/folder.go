// Package folder writes results to files.
package folder

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/sweep/sweep/sweep/internal/archive/trialfile"
	"github.com/sweep/sweep/sweep/internal/view/chart"
	"github.com/sweep/sweep/sweep/internal/view/html"
	"github.com/sweep/sweep/sweep/result"
)

// Of is an experiment's own folder, within a folder of results.
func Of(outDir, experiment string) string { return filepath.Join(outDir, SafeName(experiment)) }

// Write fills an experiment's folder in outDir. pareto is from [ParetoPNG].
func Write(outDir string, e html.Experiment, pareto []byte) error {
	dir := Of(outDir, e.Report.Name)
	if err := CheckWritable(dir); err != nil {
		return err
	}
	write := func(name string, content func(io.Writer) error) error {
		return WriteOutput(filepath.Join(dir, name), content)
	}
	report := result.Report{Format: result.Format, Experiments: []result.Experiment{*e.Report}}
	search, err := chartPNG("optimization", e)
	if err != nil {
		return err
	}
	var diff []byte
	if o := e.Report.Optimization; o != nil && o.Diff != "" {
		diff = []byte(o.Diff)
	}
	return errors.Join(
		write("report.json", func(w io.Writer) error { return JSON(w, report) }),
		writeOrRemove(filepath.Join(dir, "pareto.png"), pareto),
		writeOrRemove(filepath.Join(dir, "optimization.png"), search),
		writeOrRemove(filepath.Join(dir, "proposal.diff"), diff),
		write("trials.csv", func(w io.Writer) error { return trialfile.Export(w, "csv", e.Set) }),
		write("report.html", func(w io.Writer) error { return html.Write(w, []html.Experiment{e}) }),
	)
}

// ParetoPNG returns nil if there is nothing to draw.
func ParetoPNG(e html.Experiment) ([]byte, error) { return chartPNG("pareto", e) }

func chartPNG(name string, e html.Experiment) ([]byte, error) {
	var png bytes.Buffer
	switch err := chart.Write(&png, name, "png", e, chart.Options{}); {
	case errors.Is(err, chart.ErrNothingToDraw):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return png.Bytes(), nil
}

// writeOrRemove leaves no earlier run's file beside this run's report. That one is still in the store.
func writeOrRemove(path string, data []byte) error {
	if data == nil {
		if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	return WriteOutput(path, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}
