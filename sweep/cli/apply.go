package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/sweep/sweep/sweep"
	"github.com/sweep/sweep/sweep/internal/cluster"
	"github.com/sweep/sweep/sweep/internal/output"
	"github.com/sweep/sweep/sweep/internal/reader"
	"github.com/sweep/sweep/sweep/internal/render"
	"github.com/sweep/sweep/sweep/result"
)

type applyFlags struct {
	planFlags
	format  string
	network cluster.Network
}

func (c *console) applyCommand() *cobra.Command {
	f := applyFlags{format: "table"}
	command := &cobra.Command{
		SuggestFor: []string{"run", "eval"}, Use: "apply [PATH or PLAN]", Short: "Run the trials that are missing, and report", Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if f.json {
				f.format = "json"
			}
			if f.network.Address == "" && f.network.NATS == "" && (f.network != cluster.Network{} || command.Flags().Changed("listen") || command.Flags().Changed("nats")) {
				return usagef("workers need a place to meet; give --listen HOST:PORT or --nats URL")
			}
			return c.apply(command.Context(), pathIn(args, 0), &f)
		},
	}
	f.register(command)
	choiceFlag(command, &f.format, "format", "of the report", "table", "json", "markdown", "junit")
	command.Flags().StringVar(&f.network.Address, "listen", "", "run no trial here, but on workers that join at this `HOST:PORT`")
	networkFlags(command, &f.network)
	command.MarkFlagsMutuallyExclusive("listen", "nats")
	command.Flags().Lookup("concurrency").Usage = "trials in flight at once (default 8, or with workers as many as they take)"
	return command
}

// cluster is nil if the trials run here.
func (f *applyFlags) cluster(notify func(string)) *sweep.Cluster {
	n := f.network
	if n == (cluster.Network{}) {
		return nil
	}
	return &sweep.Cluster{
		Listen: n.Address, NATS: n.NATS, NATSCredentials: n.Credentials,
		TLSCert: n.TLSCert, TLSKey: n.TLSKey, TLSCA: n.TLSCA, Insecure: n.Insecure, Notify: notify,
	}
}

func (c *console) apply(ctx context.Context, path string, f *applyFlags) error {
	saved, err := readPlan(path)
	if saved != nil {
		path, err = f.adopt(path, saved.Source)
	}
	if err != nil {
		return err
	}
	project, closeWire, err := c.load(path, &f.planFlags)
	if err != nil {
		return err
	}
	defer closeWire()
	interrupt := c.interruption(ctx)
	defer interrupt.release()

	progress := c.meter()
	report, applyErr := project.Apply(interrupt.ctx, sweep.ApplyOptions{
		PlanOptions: f.options, OutDir: f.outDir, Stop: interrupt.stop, Progress: progress.show, Cluster: f.cluster(c.notice),
		Confirm: func(planned result.Plan) error {
			if err := c.approve(interrupt.ctx, planned, saved, f); err != nil {
				return err
			}
			interrupt.working.Store(true)
			progress.start()
			return nil
		},
	})
	if len(report.Experiments) == 0 {
		return applyErr
	}
	if err := c.print(func(w io.Writer) error { return c.writeReport(w, report, f.format) }); err != nil {
		return errors.Join(applyErr, err)
	}
	outDir := cmp.Or(f.outDir, filepath.Join(reader.Dir(path), "results"))
	for _, experiment := range report.Experiments {
		c.tell("\nThe chart, the page and the trials are in %s", filepath.Join(outDir, output.SafeName(experiment.Name)))
	}
	return cmp.Or(applyErr, verdictOf(report))
}

// approve shows the plan, and asks if there is anything to pay for.
func (c *console) approve(ctx context.Context, planned result.Plan, saved *result.Plan, f *applyFlags) error {
	if saved != nil {
		if err := checkStillHolds(saved, planned); err != nil {
			return err
		}
	}
	show := func(w io.Writer, look render.Options) error {
		if err := render.Plan(w, planned, look); err != nil {
			return err
		}
		_, err := fmt.Fprintln(w)
		return err
	}
	if f.format != "table" { // stdout is for the report alone
		_ = show(c.stderr, c.look(c.stderr))
	} else if err := c.print(func(w io.Writer) error { return show(w, c.look(c.stdout)) }); err != nil {
		return err
	}
	if err := c.planProblems(planned); err != nil {
		c.tell("Warning: trials that need a server which will not start will be errors.\n%s", err)
	}
	work := 0
	for _, experiment := range planned.Experiments {
		work += experiment.Trials.ToRun + experiment.Trials.ToGrade
	}
	return c.confirm(ctx, f.yes || work == 0, "Go ahead?")
}
