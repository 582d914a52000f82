// Package output writes results to files.
package output

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/sweep/sweep/sweep/internal/analysis"
	"github.com/sweep/sweep/sweep/internal/charts"
	"github.com/sweep/sweep/sweep/internal/page"
	"github.com/sweep/sweep/sweep/internal/runs"
	"github.com/sweep/sweep/sweep/internal/store"
	"github.com/sweep/sweep/sweep/internal/trialfile"
	"github.com/sweep/sweep/sweep/result"
)

// Publish stores a run's report and chart with it, and writes its folder of results.
func Publish(dir string, run *runs.Run, in *analysis.Input, report *result.Experiment) error {
	data, err := json.Marshal(report)
	if err == nil {
		err = run.Store.PutDocument(run.Header.Number, store.Report, data)
	}
	if err != nil {
		return err
	}
	chart, err := paretoPNG(in, report)
	if chart != nil {
		err = run.Store.PutDocument(run.Header.Number, store.Chart, chart)
	}
	if err != nil {
		return err
	}
	return writeFolder(dir, run, in, report, chart)
}

// WriteFolder writes a folder of results, as an apply does. run is nil for a file of trials.
func WriteFolder(dir string, run *runs.Run, in *analysis.Input, report *result.Experiment) error {
	chart, err := paretoPNG(in, report)
	if err != nil {
		return err
	}
	return writeFolder(dir, run, in, report, chart)
}

func writeFolder(dir string, run *runs.Run, in *analysis.Input, report *result.Experiment, chart []byte) error {
	if err := CheckWritable(dir); err != nil {
		return err
	}
	view, err := Page(run, in, report)
	if err != nil {
		return err
	}
	return errors.Join(
		WriteFile(filepath.Join(dir, "report.json"), func(w io.Writer) error {
			return JSON(w, result.Report{Format: result.Format, Experiments: []result.Experiment{*report}})
		}),
		writeChart(filepath.Join(dir, "pareto.png"), chart),
		WriteFile(filepath.Join(dir, "trials.csv"), func(w io.Writer) error { return Trials(w, "csv", run, in) }),
		WriteFile(filepath.Join(dir, "report.html"), func(w io.Writer) error { return page.Write(w, []page.Experiment{view}) }),
	)
}

// paretoPNG returns nil if there is nothing to draw.
func paretoPNG(in *analysis.Input, report *result.Experiment) ([]byte, error) {
	var png bytes.Buffer
	switch err := charts.Write(&png, "pareto", "png", charts.Source{Report: report, Input: in}, charts.Options{}); {
	case errors.Is(err, charts.ErrNothingToDraw):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return png.Bytes(), nil
}

// writeChart leaves no earlier run's chart beside this run's report. That one is still in the store.
func writeChart(path string, chart []byte) error {
	if chart == nil {
		if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	return WriteFile(path, func(w io.Writer) error {
		_, err := w.Write(chart)
		return err
	})
}

// Page gathers what the HTML page shows. run is nil for a file of trials.
func Page(run *runs.Run, in *analysis.Input, report *result.Experiment) (page.Experiment, error) {
	view := page.Experiment{Report: report, Input: in}
	if run == nil {
		return view, nil
	}
	history, err := runs.History(run.Store, run.Experiment, run.Earlier)
	view.History, view.Records = &history, run.Records
	return view, err
}

// Trials writes one row for each of an input's trials. JSONL rows hold their transcripts. run is nil for a file of trials.
func Trials(w io.Writer, format string, run *runs.Run, in *analysis.Input) error {
	var axes []string
	for _, axis := range in.Axes {
		axes = append(axes, axis.Name)
	}
	writer, err := trialfile.NewWriter(w, format, axes)
	if err != nil {
		return err
	}
	writer.Describe(in)
	labels := map[string]map[string]string{}
	for _, variant := range in.Variants {
		labels[variant.Name] = map[string]string{}
		for i, label := range variant.Labels {
			labels[variant.Name][axes[i]] = label
		}
	}
	bare := in.Trials
	if run != nil {
		bare = run.Imported
		if format == "jsonl" {
			err = run.AllRecords(writer.Write)
		} else {
			err = run.Rows(writer.Write)
		}
	}
	for i := 0; i < len(bare) && err == nil; i++ {
		err = writer.Write(&result.Record{Trial: bare[i], Axes: labels[bare[i].Variant]})
	}
	if err != nil {
		return err
	}
	return writer.Flush()
}
