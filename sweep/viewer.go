package sweep

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"

	"github.com/sweep/sweep/sweep/internal/archive/trialfile"
	"github.com/sweep/sweep/sweep/internal/store"
	"github.com/sweep/sweep/sweep/internal/view/html"
)

// Viewer serves the page of the results at path, with every transcript and live progress.
// It changes nothing, and answers only to the names of loopback.
func Viewer(path string, options Options) (http.Handler, error) {
	v := viewer{path: path, options: options}
	if trialfile.Looks(path) {
		load := func(string) ([]html.Experiment, error) { return v.load("") }
		_, err := load("")
		return html.Handler(html.Live{Load: load, Progress: v.fileProgress}), err
	}
	_, err := v.runs()
	return html.Handler(html.Live{Load: v.load, Runs: v.runs, Progress: v.progress}), err
}

// A viewer opens the store anew for each request, so it sees one that an apply has only just made.
// It never closes one: a reader's lease ends by itself, and transcripts are asked for later.
type viewer struct {
	path    string
	options Options
}

func (v viewer) load(run string) ([]html.Experiment, error) {
	results, err := Open(v.path, ReportOptions{Options: v.options, Run: run})
	if err != nil {
		return nil, err
	}
	return results.views()
}

// headers lists the runs that can be shown, newest first.
func (v viewer) headers(open func(string) (*store.Store, error)) ([]store.Run, *store.Store, error) {
	st, err := open(v.options.storePath(v.path))
	if err != nil {
		return nil, nil, err
	}
	runs, err := st.Runs()
	runs = slices.DeleteFunc(runs, func(run store.Run) bool {
		return run.Pruned || !run.HasTrials() || v.options.Experiment != "" && run.Experiment != v.options.Experiment
	})
	slices.Reverse(runs)
	return runs, st, errors.Join(err, st.Close())
}

func (v viewer) runs() ([]html.RunInfo, error) {
	headers, _, err := v.headers(store.Open)
	var list []html.RunInfo
	for _, run := range headers {
		if last := len(list) - 1; last >= 0 && list[last].ID == run.ID {
			list[last].Experiments = append(list[last].Experiments, run.Experiment)
		} else {
			list = append(list, html.RunInfo{ID: run.ID, Started: run.Started, Experiments: []string{run.Experiment}})
		}
	}
	return list, err
}

func (v viewer) progress() (*html.Progress, error) {
	headers, st, err := v.headers(store.Peek)
	if err != nil || len(headers) == 0 {
		return nil, err
	}
	run := headers[0]
	running := !run.Ended && st.Busy()
	return &html.Progress{
		Version: fmt.Sprint(len(headers), run.Number, run.UpTo, run.Ended, running),
		Run:     run.ID, Running: running,
		Done: run.Done, Total: run.ToDo, Errors: run.Errors, SpendUSD: run.SpentUSD(),
	}, nil
}

func (v viewer) fileProgress() (*html.Progress, error) {
	info, err := os.Stat(v.path)
	if err != nil {
		return nil, err
	}
	return &html.Progress{Version: fmt.Sprint(info.Size(), info.ModTime().UnixNano())}, nil
}
