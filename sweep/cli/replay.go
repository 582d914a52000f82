package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/sweep/sweep/sweep"
	"github.com/sweep/sweep/sweep/internal/view/text"
)

func (c *console) replayCommand() *cobra.Command {
	var (
		f       common
		asked   sweep.ReportOptions
		options = sweep.ReplayOptions{Shuffles: 200}
	)
	command := &cobra.Command{
		Use: "replay RESULTS", Short: "Show what a race or a search would have spent and chosen", Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			return c.withResults(args[0], &f, asked, func(results *sweep.Results) error {
				replay, err := results.Replay(options)
				if err != nil {
					return err
				}
				return printResult(c, f.json, replay, func(w io.Writer) error {
					return text.Replay(w, replay, c.look(c.stdout))
				})
			})
		},
	}
	f.register(command)
	goalFlags(command, &asked.Within, &asked.AtLeast)
	command.Flags().BoolVar(&options.Pareto, "pareto", false, "goal: the whole Pareto front")
	command.Flags().StringVar(&asked.Baseline, "baseline", "",
		"never drop this `VARIANT`, as a real run never drops its baseline")
	countFlag(command, &options.Shuffles, "shuffles", 1, 100_000, "how many orders of the questions to try")
	command.Flags().BoolVar(&options.Search, "search", false, `replay design = "search", in place of a race`)
	dollarsFlag(command, &options.Budget, "budget", "the most that the search may spend")
	command.MarkFlagsMutuallyExclusive("pareto", "within", "at-least")
	qualityFlag(command, &asked.Quality)
	runFlag(command, &asked.Run)
	return command
}
