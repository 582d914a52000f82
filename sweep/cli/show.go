package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/sweep/sweep/sweep/internal/output"
	"github.com/sweep/sweep/sweep/internal/reader"
	"github.com/sweep/sweep/sweep/internal/render"
	"github.com/sweep/sweep/sweep/result"
)

func (c *console) showCommand() *cobra.Command {
	var (
		f    common
		pick reader.Pick
		run  string
	)
	command := &cobra.Command{
		Use: "show [PATH]", Short: "Show one trial turn by turn", Args: cobra.MaximumNArgs(1),
		Long: "Show one trial turn by turn. Of the trials that the flags leave, it shows the\nfirst that did not pass, or else the first.",
		RunE: func(_ *cobra.Command, args []string) error {
			return c.withSubject(pathIn(args, 0), &f, run, func(subject *reader.Subject) error {
				record, picked, err := subject.Record(pick)
				if err != nil {
					return err
				}
				if picked > 1 {
					c.tell("This is one of %s trials. Pick another with --variant, --question and --repetition.\n", render.Count(picked))
				}
				look := c.look(c.stdout)
				look.Simulated = subject.Input.Simulated
				return c.print(func(w io.Writer) error {
					if !f.json {
						return render.Transcript(w, record, look)
					}
					return output.JSON(w, struct {
						Format    int  `json:"format"`
						Simulated bool `json:"simulated"`
						*result.Record
					}{result.Format, look.Simulated, record})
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
