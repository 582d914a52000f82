package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/sweep/sweep/sweep/internal/output"
	"github.com/sweep/sweep/sweep/internal/reader"
	"github.com/sweep/sweep/sweep/internal/render"
	"github.com/sweep/sweep/sweep/internal/runs"
	"github.com/sweep/sweep/sweep/result"
)

func (c *console) historyCommand() *cobra.Command {
	var f common
	command := &cobra.Command{
		Use: "history [PATH]", Short: "Show each variant over past runs", Args: cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			histories, err := c.histories(pathIn(args, 0), &f)
			if err != nil {
				return err
			}
			return c.print(func(w io.Writer) error {
				if f.json {
					return output.JSON(w, struct {
						Format      int              `json:"format"`
						Experiments []result.History `json:"experiments"`
					}{result.Format, histories})
				}
				for i, history := range histories {
					if i > 0 {
						fmt.Fprintln(w)
					}
					if err := render.History(w, history, c.look(c.stdout)); err != nil {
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

func (c *console) histories(path string, f *common) ([]result.History, error) {
	shelf, err := reader.Browse(path, c.readerOptions(f, ""))
	if err != nil {
		return nil, err
	}
	defer shelf.Store.Close()
	experiments, err := shelf.Experiments()
	if err != nil {
		return nil, err
	}
	var histories []result.History
	for _, own := range experiments {
		history, err := runs.History(shelf.Store, own[0].Experiment, own)
		if err != nil {
			return nil, err
		}
		histories = append(histories, history)
	}
	return histories, nil
}
