package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/sweep/sweep/sweep"
	"github.com/sweep/sweep/sweep/internal/view/text"
	"github.com/sweep/sweep/sweep/result"
)

func (c *console) historyCommand() *cobra.Command {
	var f common
	command := &cobra.Command{
		Use: "history [PATH]", Short: "Show each variant over past runs", Args: cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			histories, err := sweep.History(pathIn(args, 0), c.options(&f))
			if err != nil {
				return err
			}
			document := struct {
				Format      int              `json:"format"`
				Experiments []result.History `json:"experiments"`
			}{result.Format, histories}
			return printResult(c, f.json, document, func(w io.Writer) error {
				for i, history := range histories {
					if i > 0 {
						fmt.Fprintln(w)
					}
					if err := text.History(w, history, c.look(c.stdout)); err != nil {
						return err
					}
				}
				return nil
			})
		},
	}
	f.register(command)
	return command
}
