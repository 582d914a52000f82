package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sweep/sweep/sweep"
	"github.com/sweep/sweep/sweep/internal/config"
	"github.com/sweep/sweep/sweep/internal/view/folder"
	"github.com/sweep/sweep/sweep/internal/view/text"
	"github.com/sweep/sweep/sweep/result"
)

type applyFlags struct {
	planFlags
	reportStyle
	cluster sweep.Cluster
}

func (c *console) applyCommand() *cobra.Command {
	f := applyFlags{reportStyle: reportStyle{format: "table"}}
	command := &cobra.Command{
		SuggestFor: []string{"run", "eval"}, Use: "apply [PATH or PLAN]",
		Short: "Run the trials that are missing, and report", Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if f.json {
				f.format = "json"
			}
			workers, err := c.workers(command, f.cluster)
			if err != nil {
				return err
			}
			return c.apply(command.Context(), pathIn(args, 0), &f, workers)
		},
	}
	f.register(command)
	choiceFlag(command, &f.format, "format", "of the report", "table", "json", "markdown", "junit")
	detailsFlag(command, &f.details)
	command.Flags().StringVar(&f.cluster.Listen, "listen", "",
		"run no trial here, but on workers that join at this `HOST:PORT`")
	networkFlags(command, &f.cluster)
	command.MarkFlagsMutuallyExclusive("listen", "nats")
	command.Flags().Lookup("concurrency").Usage = "trials in flight at once (default 8, or with workers as many as they take)"
	return command
}

// adopt sets the flags as a saved plan had them.
func (f *planFlags) adopt(source *result.PlanSource) error {
	if f.experiment != "" || len(f.vars) > 0 || f.options.Fresh || f.options.Against != "" || f.options.Retry != "" {
		return usagef("a saved plan fixes --experiment, --var, --fresh, --retry and --against; " +
			"give them to `sweep plan`")
	}
	if len(f.options.Variants)+len(f.options.Questions)+len(f.options.Tags) > 0 {
		return usagef("a saved plan fixes --variant, --question and --tag; give them to `sweep plan`")
	}
	f.options.Variants = source.Variants
	f.options.Questions = source.Questions
	f.options.Tags = source.Tags
	f.experiment = source.Experiment
	f.vars = source.Vars
	f.db = cmp.Or(f.db, source.Store)
	f.options.Fresh = source.Fresh
	f.options.Retry = source.Retry
	f.options.Against = source.Against
	f.options.Budget = cmp.Or(f.options.Budget, source.Budget)
	return nil
}

// choosing names the flags given without which an apply would pay for other trials.
func (f *planFlags) choosing() []string {
	var names []string
	for name, given := range map[string]bool{
		"--against":  f.options.Against != "",
		"--question": len(f.options.Questions) > 0,
		"--tag":      len(f.options.Tags) > 0,
		"--var":      len(f.vars) > 0,
		"--variant":  len(f.options.Variants) > 0,
	} {
		if given {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// workers returns nil if the trials run here.
func (c *console) workers(command *cobra.Command, cluster sweep.Cluster) (*sweep.Cluster, error) {
	if cluster.Listen != "" || cluster.NATS != "" {
		cluster.Notify = c.notice
		return &cluster, nil
	}
	for _, name := range []string{"listen", "nats", "nats-creds", "tls-cert", "tls-key", "tls-ca", "insecure"} {
		flag := command.Flags().Lookup(name)
		if flag.Value.String() != flag.DefValue || flag.Changed && (name == "listen" || name == "nats") {
			return nil, usagef("workers need a place to meet; give --listen HOST:PORT or --nats URL")
		}
	}
	return nil, nil
}

func (c *console) apply(ctx context.Context, path string, f *applyFlags, workers *sweep.Cluster) error {
	saved, err := sweep.ReadPlan(path)
	if saved != nil {
		path = saved.Source.Path
		err = f.adopt(saved.Source)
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
		PlanOptions: f.options, OutDir: f.outDir, Saved: saved, Cluster: workers,
		Stop: interrupt.stop, Progress: shownOn(progress), Notify: c.notice,
		Wait: &f.wait,
		Confirm: func(planned result.Plan) error {
			if err := c.approve(interrupt.ctx, planned, f); err != nil {
				return err
			}
			interrupt.working.Store(true)
			progress.Start()
			return nil
		},
	})
	if len(report.Experiments) == 0 {
		return applyErr
	}
	origin := text.Origin{Target: f.target(path, report), Flags: f.choosing()}
	write := func(w io.Writer) error { return c.writeReport(w, report, f.reportStyle, origin) }
	if err := c.print(write); err != nil {
		return errors.Join(applyErr, err)
	}
	outDir := cmp.Or(f.outDir, filepath.Join(config.Dir(path), "results"))
	for _, experiment := range report.Experiments {
		c.tell("\nThe chart, the page and the trials are in %s", folder.Of(outDir, experiment.Name))
	}
	return cmp.Or(applyErr, verdictOf(report))
}

// approve shows the plan, and asks if there is anything to pay for.
func (c *console) approve(ctx context.Context, planned result.Plan, f *applyFlags) error {
	show := func(w io.Writer, look text.Options) error {
		if err := text.Plan(w, planned, look); err != nil {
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
		work += experiment.Trials.ToRun + experiment.Trials.ToGrade + experiment.Trials.ToDerive
	}
	return c.confirm(ctx, f.yes || work == 0, "Go ahead?")
}
