package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/sweep/sweep/sweep"
	"github.com/sweep/sweep/sweep/internal/view/text"
	"github.com/sweep/sweep/sweep/result"
)

func (c *console) pruneCommand() *cobra.Command {
	var (
		f    common
		keep = 5
		yes  bool
	)
	command := &cobra.Command{
		Use: "prune [PATH]", Short: "Delete old runs and the trials that only they used, and compact the store",
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			return c.prune(command.Context(), pathIn(args, 0), &f, keep, yes)
		},
	}
	f.register(command)
	countFlag(command, &keep, "keep", 1, 1e9, "how many of each experiment's latest runs stay")
	command.Flags().BoolVarP(&yes, "yes", "y", false, "delete without asking")
	return command
}

func (c *console) prune(ctx context.Context, path string, f *common, keep int, yes bool) error {
	pruned, err := sweep.Prune(path, sweep.PruneOptions{
		Options: c.options(f), Keep: keep, Notify: c.notice,
		Confirm: func(p result.Pruning) error {
			return c.confirm(ctx, yes || p.Runs+p.Trials == 0, "Delete "+text.Pruned(p)+" for good?")
		},
	})
	if err != nil {
		return err
	}
	return printResult(c, f.json, pruned, func(w io.Writer) error {
		_, err := fmt.Fprintf(w, "Deleted %s. The store went from %.1f MB to %.1f MB.\n",
			text.Pruned(pruned), float64(pruned.BytesBefore)/1e6, float64(pruned.BytesAfter)/1e6)
		return err
	})
}
