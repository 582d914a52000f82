// Package cli is sweep's command line.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/sweep/sweep/sweep"
	"github.com/sweep/sweep/sweep/internal/config/spec"
	"github.com/sweep/sweep/sweep/internal/view/text"
	"github.com/sweep/sweep/sweep/result"
)

// The exit codes that do not come from a report.
const (
	exitError       = 1
	exitUsage       = 2
	exitIncomplete  = 4
	exitInterrupted = 130
)

// version is set when a release is built.
var version string

// Main runs the command that the process was given, and returns its exit code.
func Main() int {
	// A closed stdout is then an error to report, rather than the end of the process.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	c := newConsole(os.Stdin, os.Stdout, os.Stderr, os.Environ())
	runtime.MemProfileRate = 0 // a dependency links the profiler, which would sample allocations for nobody
	if c.getenv("GOGC") == "" {
		paceGarbage()
	}
	root := c.rootCommand()
	root.SetArgs(os.Args[1:])
	command, err := root.ExecuteContextC(context.Background())
	return c.exitCode(command, err)
}

func (c *console) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "sweep",
		Short: "Parameter sweeps and experiments for LLM agents that use MCP tools",
		Long: "Declare ranges over an agent's definition, see the bill with `sweep plan`,\n" +
			"run the matrix with `sweep apply`, and learn which variant is cheapest for its\n" +
			"quality, and how sure that is. Start with `sweep init`.",
		Version: versionText(), SilenceErrors: true, SilenceUsage: true,
		PersistentPreRunE: func(command *cobra.Command, _ []string) error {
			if err := errors.Join(command.ValidateRequiredFlags(), command.ValidateFlagGroups()); err != nil {
				return err
			}
			c.parsed = true
			return nil
		},
	}
	root.SetIn(c.stdin)
	root.SetOut(c.stdout)
	root.SetErr(c.stderr)
	root.SetVersionTemplate("sweep {{.Version}}\n")
	cobra.EnableCommandSorting = false
	root.AddCommand(
		c.initCommand(), c.validateCommand(), c.fmtCommand(), c.planCommand(), c.applyCommand(),
		c.reportCommand(), c.compareCommand(), c.exportCommand(), c.showCommand(), c.historyCommand(),
		c.explainCommand(), c.labelCommand(), c.questionsCommand(),
		c.viewCommand(), c.replayCommand(), c.chatCommand(), c.serveCommand(), c.toolsCommand(), c.auditCommand(),
		c.loginCommand(), c.logoutCommand(),
		c.workerCommand(), c.mcpCommand(), c.pruneCommand(), c.backupCommand(), c.repairCommand(),
	)
	return root
}

func versionText() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}

// An exit ends a command with a code, when all that there is to say has been said.
type exit int

func (e exit) Error() string { return fmt.Sprintf("exit code %d", int(e)) }

// A usageError is a mistake in the command line that only a command itself can see.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func (c *console) exitCode(command *cobra.Command, err error) int {
	var code exit
	switch {
	case err == nil:
		return 0
	case errors.As(err, &code):
		return int(code)
	case errors.Is(err, sweep.ErrInterrupted), errors.Is(err, context.Canceled):
		c.tell("Interrupted. Finished work is stored, and the same command, without --fresh, carries on from there.")
		return exitInterrupted
	}
	fmt.Fprintf(c.stderr, "Error: %s\n", text.Safe(strings.TrimRight(strings.TrimPrefix(err.Error(), "Error: "), "\n")))
	if !c.parsed || errors.As(err, &usageError{}) || errors.Is(err, sweep.ErrNoGoal) ||
		errors.Is(err, spec.ErrSeveralAgents) {
		fmt.Fprintf(c.stderr, "Run `%s --help` for usage.\n", command.CommandPath())
		return exitUsage
	}
	return exitError
}

// verdictOf is a report's exit code, or nil.
func verdictOf(report result.Report) error {
	if code := sweep.ExitCode(report); code != 0 {
		return exit(code)
	}
	return nil
}
