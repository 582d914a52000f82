package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/sweep/sweep/sweep"
)

const maxServedAtOnce = 100

func (c *console) serveCommand() *cobra.Command {
	var (
		f    common
		wire string
	)
	options := sweep.ServeOptions{Version: versionText(), Concurrency: 8, Wait: new(time.Duration), Log: c.stderr}
	command := &cobra.Command{
		Use: "serve [PATH]", Short: "Serve an agent or a variant as an MCP tool, on stdio", Args: cobra.MaximumNArgs(1),
		Long: "Serve an agent or a variant as an MCP server with one tool, ask, so that other\n" +
			"agents call what was measured. Each call spends money; --budget caps them all.",
		RunE: func(command *cobra.Command, args []string) error {
			traffic, closeWire, err := c.openWire(wire)
			if err != nil {
				return err
			}
			defer closeWire()
			options.Options = c.options(&f)
			options.Wire = traffic
			return c.serveOnStdio(command.Context(), func(ctx context.Context) error {
				return sweep.Serve(ctx, pathIn(args, 0), c.lines, c.stdout, options)
			})
		},
	}
	f.registerOnly(command, varFlag|experimentFlag)
	flags := command.Flags()
	flags.StringVar(&options.Variant, "variant", "", "the variant or agent of this `NAME` (default the only agent)")
	flags.StringVar(&options.Description, "description", "", "a `TEXT` that tells callers what the agent is for")
	dollarsFlag(command, &options.Budget, "budget", "let all calls together spend this much")
	countFlag(command, &options.Concurrency, "concurrency", 1, maxServedAtOnce, "calls that run at once")
	waitFlag(command, options.Wait)
	wireFlag(command, &wire)
	return command
}
