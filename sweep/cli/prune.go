package cli

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/sweep/sweep/sweep/internal/output"
	"github.com/sweep/sweep/sweep/internal/reader"
	"github.com/sweep/sweep/sweep/internal/render"
	"github.com/sweep/sweep/sweep/internal/runs"
	"github.com/sweep/sweep/sweep/internal/store"
	"github.com/sweep/sweep/sweep/result"
)

func (c *console) pruneCommand() *cobra.Command {
	var (
		f    common
		keep = 5
		yes  bool
	)
	command := &cobra.Command{
		Use: "prune [PATH]", Short: "Delete old runs and the trials that only they used, and compact the store", Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			return c.prune(command.Context(), reader.StorePath(reader.Dir(pathIn(args, 0)), f.db), &f, keep, yes)
		},
	}
	f.register(command)
	countFlag(command, &keep, "keep", 1, 1e9, "how many of each experiment's latest runs stay")
	command.Flags().BoolVarP(&yes, "yes", "y", false, "delete without asking")
	return command
}

func (c *console) prune(ctx context.Context, path string, f *common, keep int, yes bool) error {
	before, err := os.Stat(path)
	if err != nil {
		return fmt.Errorf("there is no store to prune: %w", err)
	}
	st, err := store.Own(path, "a prune")
	if err != nil {
		return err
	}
	defer st.Close()
	pruning, err := runs.PlanPruning(st, keep, f.experiment)
	if err != nil {
		return err
	}
	what := render.Counted(pruning.Runs, "run") + " and " + render.Counted(pruning.Trials, "trial")
	if err := c.confirm(ctx, yes || pruning.Runs+pruning.Trials == 0, "Delete "+what+" for good?"); err != nil {
		return err
	}
	if err := st.Compact(pruning.Retention); err != nil {
		return err
	}
	after, err := os.Stat(path)
	if err != nil {
		return err
	}
	return c.print(func(w io.Writer) error {
		if f.json {
			return output.JSON(w, struct {
				Format      int   `json:"format"`
				Runs        int   `json:"deleted_runs"`
				Trials      int   `json:"deleted_trials"`
				BytesBefore int64 `json:"bytes_before"`
				BytesAfter  int64 `json:"bytes_after"`
			}{result.Format, pruning.Runs, pruning.Trials, before.Size(), after.Size()})
		}
		_, err := fmt.Fprintf(w, "Deleted %s. The store went from %.1f MB to %.1f MB.\n", what, float64(before.Size())/1e6, float64(after.Size())/1e6)
		return err
	})
}
