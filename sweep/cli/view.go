package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/sweep/sweep/sweep/internal/page"
	"github.com/sweep/sweep/sweep/internal/reader"
	"github.com/sweep/sweep/sweep/internal/store"
	"github.com/sweep/sweep/sweep/internal/trialfile"
)

func (c *console) viewCommand() *cobra.Command {
	var (
		f    common
		port int
	)
	command := &cobra.Command{
		Use: "view [PATH or RESULTS]", Short: "Serve the report to a browser, with every transcript and live progress", Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			v := viewer{path: pathIn(args, 0), options: c.readerOptions(&f, "")}
			live := page.Live{Load: v.load, Runs: v.runs, Progress: v.progress}
			if trialfile.Looks(v.path) {
				live = page.Live{Load: v.load}
				if _, err := v.load(""); err != nil {
					return err
				}
			} else if _, err := v.runs(); err != nil {
				return err
			}
			return c.serve(command.Context(), port, page.Handler(live))
		},
	}
	f.register(command)
	countFlag(command, &port, "port", 0, 65535, "the port on 127.0.0.1 (default any free one)")
	return command
}

func (c *console) serve(ctx context.Context, port int, handler http.Handler) error {
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
	if err != nil {
		return fmt.Errorf("%w\nChoose another with --port", err)
	}
	interrupt := c.interruption(ctx)
	defer interrupt.release()
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second}
	defer context.AfterFunc(interrupt.ctx, func() { _ = server.Close() })()
	fmt.Fprintf(c.stdout, "http://%s/\n", listener.Addr())
	c.tell("Open that in a browser. Ctrl-C stops it.")
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// A viewer opens the store anew for each request, so it sees one that an apply has only just made.
// It never closes one: a reader's lease ends by itself, and transcripts are asked for later.
type viewer struct {
	path    string
	options reader.Options
}

func (v viewer) load(run string) ([]page.Experiment, error) {
	options := v.options
	options.Run = run
	source, err := reader.Open(v.path, options)
	if err != nil {
		return nil, err
	}
	report, err := source.Report(reader.Query{})
	if err != nil {
		return nil, err
	}
	return pagesOf(source.Subjects, report)
}

// headers lists the runs that can be shown, newest first.
func (v viewer) headers() ([]store.Run, *store.Store, error) {
	st, err := store.Open(reader.StorePath(reader.Dir(v.path), v.options.Store))
	if err != nil {
		return nil, nil, err
	}
	runs, err := st.Runs()
	runs = slices.DeleteFunc(runs, func(run store.Run) bool {
		return run.Pruned || run.Kind == store.Audit || v.options.Experiment != "" && run.Experiment != v.options.Experiment
	})
	slices.Reverse(runs)
	return runs, st, errors.Join(err, st.Close())
}

func (v viewer) runs() ([]page.RunInfo, error) {
	headers, _, err := v.headers()
	var list []page.RunInfo
	for _, run := range headers {
		if last := len(list) - 1; last >= 0 && list[last].ID == run.ID {
			list[last].Experiments = append(list[last].Experiments, run.Experiment)
		} else {
			list = append(list, page.RunInfo{ID: run.ID, Started: run.Started, Experiments: []string{run.Experiment}})
		}
	}
	return list, err
}

func (v viewer) progress() (*page.Progress, error) {
	headers, st, err := v.headers()
	if err != nil || len(headers) == 0 || headers[0].Ended || !st.Busy() {
		return nil, err
	}
	run := headers[0]
	return &page.Progress{Run: run.ID, Running: true, Done: run.Done, Total: run.ToDo, Errors: run.Errors, SpendUSD: run.SpentUSD()}, nil
}
