package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/sweep/sweep/sweep"
	"github.com/sweep/sweep/sweep/internal/view/text"
)

func (c *console) showCommand() *cobra.Command {
	var (
		f    common
		pick sweep.ShowOptions
		run  string
	)
	command := &cobra.Command{
		Use: "show [PATH or RESULTS]", Short: "Show one trial turn by turn", Args: cobra.MaximumNArgs(1),
		Long: "Show one trial turn by turn. Of the trials that the flags leave, it shows the\n" +
			"first that did not pass, or else the first.",
		RunE: func(_ *cobra.Command, args []string) error {
			return c.withResults(pathIn(args, 0), &f, sweep.ReportOptions{Run: run}, func(results *sweep.Results) error {
				shown, err := results.Show(pick)
				if err != nil {
					return err
				}
				if shown.Matches > 1 {
					c.tell("%s Pick another with --variant, --question and --repetition.\n", text.OneOf(shown))
				}
				look := c.look(c.stdout)
				look.Simulated = shown.Simulated
				return printResult(c, f.json, shown, func(w io.Writer) error {
					return text.Transcript(w, shown.Record, look)
				})
			})
		},
	}
	f.register(command)
	command.Flags().StringVar(&pick.Variant, "variant", "", "a trial of the variant of this `NAME`")
	command.Flags().StringVar(&pick.Question, "question", "", "a trial of the question of this `ID`")
	countFlag(command, &pick.Repetition, "repetition", 1, 1e9, "a trial of this repetition")
	runFlag(command, &run)
	return command
}
