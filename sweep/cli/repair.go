package cli

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/sweep/sweep/sweep"
	"github.com/sweep/sweep/sweep/internal/view/text"
	"github.com/sweep/sweep/sweep/result"
)

func (c *console) repairCommand() *cobra.Command {
	var (
		f   common
		yes bool
	)
	command := &cobra.Command{
		Use: "repair [PATH]", Short: "Save every sound record of a damaged store, and say what was lost",
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			return c.repair(command.Context(), pathIn(args, 0), &f, yes)
		},
	}
	f.registerOnly(command, dbFlag|jsonFlag)
	command.Flags().BoolVarP(&yes, "yes", "y", false, "repair without asking")
	return command
}

func (c *console) repair(ctx context.Context, path string, f *common, yes bool) error {
	repair, err := sweep.Repair(path, sweep.RepairOptions{
		Options: c.options(f),
		Confirm: func(found result.Repair) error {
			if !yes {
				c.tell("%s", text.Repair(found))
			}
			return c.confirm(ctx, yes, "Repair it, and keep the damaged file aside?")
		},
	})
	if err != nil {
		return err
	}
	return printResult(c, f.json, repair, func(w io.Writer) error {
		_, err := io.WriteString(w, text.Safe(text.Repair(repair))+"\n")
		return err
	})
}
