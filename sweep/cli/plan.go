package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sweep/sweep/sweep"
	"github.com/sweep/sweep/sweep/internal/view/text"
	"github.com/sweep/sweep/sweep/result"
)

// maxConcurrency is far above what any provider allows one account.
const maxConcurrency = 20_000

// planFlags are those that plan and apply share.
type planFlags struct {
	common
	options sweep.PlanOptions
	yes     bool
	wire    string
	wait    time.Duration
}

func (f *planFlags) register(command *cobra.Command) {
	f.common.register(command)
	flags := command.Flags()
	flags.BoolVarP(&f.yes, "yes", "y", false, "spend without asking")
	flags.BoolVar(&f.options.Fresh, "fresh", false, "open a new generation, for which no stored trial counts")
	flags.Var(retryFlag{&f.options.Retry}, "retry", "run again the stored trials of which this is true")
	flags.StringVar(&f.options.Against, "against", "",
		"compare with the agent at a git `REF`, or with a file of exported trials")
	flags.StringArrayVar(&f.options.Variants, "variant", nil,
		"only the variant of this `NAME`, or those with these labels; may be repeated")
	flags.StringArrayVar(&f.options.Questions, "question", nil, "only the question of this `ID`; may be repeated")
	flags.StringArrayVar(&f.options.Tags, "tag", nil, "only the questions with this `TAG`; may be repeated")
	dollarsFlag(command, &f.options.Budget, "budget", "the most that this command may spend")
	countFlag(command, &f.options.Concurrency, "concurrency", 1, maxConcurrency, "trials in flight at once (default 8)")
	waitFlag(command, &f.wait)
	wireFlag(command, &f.wire)
}

// A retryFlag is given once, and is not empty, as it would be with an unset shell variable.
type retryFlag struct{ expr *string }

func (r retryFlag) String() string { return *r.expr }
func (r retryFlag) Type() string   { return "EXPR" }

func (r retryFlag) Set(text string) error {
	switch {
	case *r.expr != "":
		return errors.New("give it once, and join the conditions with ||")
	case strings.TrimSpace(text) == "":
		return errors.New(`give a condition, such as "stop_reason == 'timeout'"`)
	}
	*r.expr = text
	return nil
}

// wireFlag takes its file after "=", so that a bare --debug-wire can mean stderr.
func wireFlag(command *cobra.Command, file *string) {
	command.Flags().StringVar(file, "debug-wire", "",
		"log raw model and MCP traffic, without secrets, to stderr or to a `FILE`")
	command.Flags().Lookup("debug-wire").NoOptDefVal = "-"
}

// openWire returns nil if no log was asked for.
func (c *console) openWire(file string) (w io.Writer, closeWire func(), err error) {
	switch file {
	case "":
		return nil, func() {}, nil
	case "-":
		return c.stderr, func() {}, nil
	}
	log, err := os.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, nil, fmt.Errorf("--debug-wire: %w", err)
	}
	return log, func() { _ = log.Close() }, nil
}

// load reads the files, and opens the log that the flags ask for.
func (c *console) load(path string, f *planFlags) (project *sweep.Project, closeWire func(), err error) {
	if project, err = sweep.Load(path, c.options(&f.common)); err == nil {
		f.options.Wire, closeWire, err = c.openWire(f.wire)
	}
	return project, closeWire, err
}

func (c *console) planCommand() *cobra.Command {
	var (
		f     planFlags
		out   string
		pilot int
	)
	command := &cobra.Command{
		Use: "plan [PATH]", Short: "Show what apply would run, why, and what it would cost", Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			return c.plan(command.Context(), pathIn(args, 0), &f, out, pilot)
		},
	}
	f.register(command)
	command.Flags().StringVar(&out, "out", "", "save the plan to a `FILE` for apply")
	countFlag(command, &pilot, "pilot", 1, 1e9, "first run so many trials, which count toward the run, and forecast from them")
	return command
}

func (c *console) plan(ctx context.Context, path string, f *planFlags, out string, pilot int) error {
	project, closeWire, err := c.load(path, f)
	if err != nil {
		return err
	}
	defer closeWire()
	interrupt := c.interruption(ctx)
	defer interrupt.release()

	var pilotVerdict error
	if pilot > 0 {
		report, err := c.runPilot(interrupt, project, f, pilot)
		if err != nil {
			return err
		}
		pilotVerdict = c.judgePilot(report, pilot)
		f.options.Fresh = false // the pilot has opened the generation
	}
	planned, err := project.Plan(interrupt.ctx, f.options)
	if err != nil {
		return err
	}
	err = printResult(c, f.json, planned, func(w io.Writer) error { return text.Plan(w, planned, c.look(c.stdout)) })
	if err := errors.Join(err, c.planProblems(planned)); err != nil {
		return err
	}
	if out != "" {
		if err := project.SavePlan(out, planned, f.options); err != nil {
			return err
		}
		c.tell("Saved. To run it: sweep apply %s", out)
	}
	return pilotVerdict
}

// planProblems shows a plan's warnings, and returns its errors.
func (c *console) planProblems(planned result.Plan) error {
	var errs []error
	for _, experiment := range planned.Experiments {
		c.warn(experiment.Warnings)
		for _, problem := range experiment.Errors {
			errs = append(errs, errors.New(problem))
		}
	}
	return errors.Join(errs...)
}

func (c *console) runPilot(interrupt *interruption, project *sweep.Project, f *planFlags, trials int) (result.Report, error) {
	progress := c.meter()
	defer interrupt.working.Store(false)
	return project.Apply(interrupt.ctx, sweep.ApplyOptions{
		PlanOptions: f.options, Pilot: trials, Stop: interrupt.stop, Progress: shownOn(progress), Notify: c.notice,
		Wait: &f.wait,
		Confirm: func(planned result.Plan) error {
			question := text.PilotQuestion(planned, trials)
			if err := c.confirm(interrupt.ctx, f.yes || question == "", question); err != nil {
				return err
			}
			interrupt.working.Store(true)
			progress.Start()
			return nil
		},
	})
}

// judgePilot says what kept a pilot from measuring, since the plan that follows would hide it.
func (c *console) judgePilot(report result.Report, trials int) (verdict error) {
	for _, experiment := range report.Experiments {
		missing := 0
		for _, variant := range experiment.Variants {
			missing += variant.Missing
			if len(variant.ErrorCauses) > 0 {
				c.warn([]string{text.PilotErrors(&variant)})
				verdict = exit(exitIncomplete)
			}
		}
		if ran := experiment.Spend.ThisRun.Trials; ran < trials && missing > 0 && ran < missing {
			c.warn([]string{text.PilotCutShort(ran)})
			verdict = exit(exitIncomplete)
		}
	}
	return verdict
}
