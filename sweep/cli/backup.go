package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/sweep/sweep/sweep"
	"github.com/sweep/sweep/sweep/internal/view/text"
)

func (c *console) backupCommand() *cobra.Command {
	var f common
	command := &cobra.Command{
		Use: "backup FILE [PATH]", Short: "Write a sound copy of the store, during an apply too",
		Args: cobra.RangeArgs(1, 2),
		RunE: func(_ *cobra.Command, args []string) error {
			backup, err := sweep.Backup(pathIn(args, 1), args[0], c.options(&f))
			if err != nil {
				return err
			}
			return printResult(c, f.json, backup, func(w io.Writer) error {
				_, err := fmt.Fprintf(w,
					"Wrote %s (%.1f MB). To use it, name it with --db, or put it in the store's place.\n",
					text.Safe(backup.File), float64(backup.Bytes)/1e6)
				return err
			})
		},
	}
	f.registerOnly(command, dbFlag|jsonFlag)
	return command
}
