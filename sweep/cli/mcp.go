package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/sweep/sweep/sweep/internal/mcpserver"
)

func (c *console) mcpCommand() *cobra.Command {
	var (
		f      common
		budget *float64
		wait   time.Duration
	)
	command := &cobra.Command{
		Use: "mcp [PATH]", Short: "Serve sweep's commands as MCP tools, on stdio", Args: cobra.MaximumNArgs(1),
		Long: "Serve validate, plan, report, compare, explain and show as MCP tools, so that a\n" +
			"coding agent can tune another agent. With --budget, serve apply too.",
		RunE: func(command *cobra.Command, args []string) error {
			server, err := mcpserver.New(pathIn(args, 0), mcpserver.Options{
				Project: c.options(&f), OutDir: f.outDir, Budget: budget, Wait: &wait,
				Version: versionText(), MaxConcurrency: maxConcurrency, Grace: graceElsewhere,
			})
			if err != nil {
				return err
			}
			return c.serveOnStdio(command.Context(), func(ctx context.Context) error {
				return server.Serve(ctx, c.lines, c.stdout, c.stderr)
			})
		},
	}
	f.register(command)
	dollarsFlag(command, &budget, "budget", "offer apply, and let all its calls together spend this much")
	waitFlag(command, &wait)
	return command
}

// serveOnStdio runs an MCP server until its client leaves, or the user interrupts it.
func (c *console) serveOnStdio(ctx context.Context, serve func(context.Context) error) error {
	interrupt := c.interruption(ctx)
	defer interrupt.release()
	if isTerminal(c.stdin) {
		c.tell("Waiting for an MCP client on standard input. Press Ctrl-C to stop.")
	}
	err := serve(interrupt.ctx)
	if interrupt.ctx.Err() != nil {
		return exit(exitInterrupted)
	}
	return err
}
