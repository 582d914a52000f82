package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/audit"
	"github.com/sweep/sweep/sweep/internal/config"
	"github.com/sweep/sweep/sweep/internal/view/folder"
	"github.com/sweep/sweep/sweep/internal/view/text"
)

// maxServersAtOnce is more processes than one machine can usefully start together.
const maxServersAtOnce = 1000

type auditFlags struct {
	common
	options           audit.Options
	agent, with, wire string
	yes               bool
}

func (c *console) auditCommand() *cobra.Command {
	f := auditFlags{options: audit.Options{Concurrency: 8, Confinement: audit.Confinement{Engine: "auto", Network: "auto"}}}
	command := &cobra.Command{
		Use: "audit SERVERS", Short: "Measure many servers, and send an agent to try each", Args: cobra.ExactArgs(1),
		Long: "Start each server in a sandbox, and measure its start-up, its tools and the tokens that they add\n" +
			"to every request. SERVERS is an mcpServers JSON file, a .hcl file or a folder of them.",
		RunE: func(command *cobra.Command, args []string) error { return c.audit(command.Context(), args[0], &f) },
	}
	f.register(command)
	flags, options, box := command.Flags(), &f.options, &f.options.Confinement
	flags.Lookup("experiment").Usage = "the audit block of this `NAME`"
	flags.Lookup("out-dir").Usage = "the `DIR` for the files (default results/audit beside SERVERS)"
	flags.BoolVar(&options.Tester, "tester", false,
		"send an agent to try each server: the audit block's, or else a simulated one")
	flags.StringVar(&f.agent, "agent", "", "use the agent of this `NAME` as the tester")
	flags.StringVar(&f.with, "with", "", "the `PATH` of experiment files that give a JSON list its tester, prices and .env")
	choiceFlag(command, &box.Engine, "sandbox", "what confines the servers",
		"auto", "bubblewrap", "docker", "podman", audit.NoSandbox)
	choiceFlag(command, &box.Network, "network",
		"in the sandbox; auto gives it to commands that install, such as npx and uvx", "auto", "on", "off")
	flags.StringArrayVar(&box.Read, "read", nil, "let the servers read this `PATH`; may be repeated")
	flags.StringArrayVar(&box.Write, "write", nil, "let the servers change this `PATH`; may be repeated")
	flags.DurationVar(&options.Timeout, "timeout", 0,
		"for a server to start and list its tools (default 1m, or 3m if it installs)")
	countFlag(command, &options.Concurrency, "concurrency", 1, maxServersAtOnce, "servers at once")
	waitFlag(command, &options.Wait)
	dollarsFlag(command, &options.Budget, "budget", "the most that this command may spend")
	flags.BoolVar(&options.Fresh, "fresh", false, "do everything again")
	flags.BoolVar(&options.RetryFailed, "retry-failed", false, "try the servers that failed again")
	flags.BoolVarP(&f.yes, "yes", "y", false, "do not ask before the tester spends")
	flags.StringVar(&f.wire, "debug-wire", "", "append the raw traffic, without secrets, to this `FILE` (- for stderr)")
	return command
}

func (c *console) audit(ctx context.Context, path string, f *auditFlags) error {
	options := f.options
	options.Tester = options.Tester || f.agent != ""
	if options.Timeout < 0 {
		return usagef("--timeout cannot be negative; give a time such as 30s")
	}
	source, err := audit.Load(path, audit.LoadOptions{
		Config: config.Options{Vars: f.vars, Environ: c.environ}, Getenv: c.getenv,
		Audit: f.experiment, Agent: f.agent, With: f.with,
	})
	if err != nil {
		return err
	}
	if source.HasPrograms(options.Tester) {
		if err := c.confine(&options.Confinement); err != nil {
			return err
		}
	}
	wire, closeWire, err := c.openWire(f.wire)
	if err != nil {
		return err
	}
	defer closeWire()
	f.options.Notify = c.notice
	interrupt := c.interruption(ctx)
	defer interrupt.release()
	progress := c.meter()
	progress.Start()
	options.Store = f.db
	options.Wire = wire
	options.Stop = interrupt.stop
	options.OutDir = cmp.Or(f.outDir, folder.Of(filepath.Join(source.Dir, "results"), source.Name))
	options.Progress = progress.Show
	options.Confirm = func(bill audit.Bill) error {
		fmt.Fprint(c.stderr, text.Paragraph(bill.String(), c.look(c.stderr)))
		err := c.confirm(interrupt.ctx, f.yes, "Go ahead?")
		interrupt.working.Store(err == nil)
		progress.Start()
		return err
	}
	report, err := audit.Run(interrupt.ctx, source, options)
	if report == nil {
		return err
	}
	return errors.Join(err, c.showAudit(report, f.json, options.OutDir))
}

// confine settles on a sandbox that works here, and says what it allows.
func (c *console) confine(box *audit.Confinement) (err error) {
	if box.Engine == audit.NoSandbox {
		if box.Network == "off" {
			return usagef("only a sandbox can turn the network off; leave out --network or --sandbox none")
		}
		c.tell("Sandbox: none. The servers run with your rights.")
		return nil
	}
	if box.Engine, err = loop.SandboxEngine(box.Engine); err != nil {
		return fmt.Errorf("%w\nNo server was started. To run them with your own rights, pass --sandbox none", err)
	}
	for _, paths := range [][]string{box.Read, box.Write} {
		for i, path := range paths {
			if _, err := os.Stat(path); err != nil {
				return usagef("a path for the sandbox: %w", err)
			}
			if paths[i], err = filepath.Abs(path); err != nil {
				return err
			}
		}
	}
	network := box.Network
	if network == "auto" {
		network = "only for commands that install (npx, uvx) and servers that ask for it"
	}
	c.tell("Sandbox: %s. Network: %s.", box.Engine, network)
	return nil
}

func (c *console) showAudit(report *audit.Report, asJSON bool, dir string) error {
	err := printResult(c, asJSON, report, func(w io.Writer) error {
		return report.WriteText(w, c.look(c.stdout))
	})
	c.warn(report.Warnings)
	if report.Count(audit.Failed) > 0 {
		c.tell("Failures are stored like any finding; --retry-failed tries them again.")
	}
	c.tell("The files are in %s; start at index.html.", dir)
	return err
}
