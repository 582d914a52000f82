package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/sweep/sweep/sweep/internal/archive"
	"github.com/sweep/sweep/sweep/internal/store"
	"github.com/sweep/sweep/sweep/result"
)

const defaultKeep = 5

// PruneOptions say which runs stay. If they name an experiment, all others keep every run.
type PruneOptions struct {
	Options
	// Keep is how many of each experiment's latest runs stay. The default is 5.
	Keep int
	// Confirm sees what would go, before anything does. Its error ends the prune.
	Confirm func(result.Pruning) error
	// Notify is as in [ApplyOptions].
	Notify func(text string)
}

// Prune deletes old runs of the experiment files at path, with the trials that only they used, and compacts the store.
func Prune(path string, options PruneOptions) (pruned result.Pruning, err error) {
	file := options.storePath(path)
	before, err := os.Stat(file)
	if err != nil {
		return pruned, fmt.Errorf("there is no store to prune: %w", err)
	}
	st, err := store.Own(context.Background(), file, "a prune", options.Notify)
	if err != nil {
		return pruned, err
	}
	defer func() { err = errors.Join(err, st.Close()) }()
	planned, err := archive.PlanPruning(st, cmp.Or(options.Keep, defaultKeep), options.Experiment)
	if err != nil {
		return pruned, err
	}
	pruned = result.Pruning{Format: result.Format, Runs: planned.Runs, Trials: planned.Trials, BytesBefore: before.Size()}
	if options.Confirm != nil {
		if err := options.Confirm(pruned); err != nil {
			return pruned, err
		}
	}
	if err := st.Compact(planned.Retention); err != nil {
		return pruned, err
	}
	after, err := os.Stat(file)
	if err != nil {
		return pruned, err
	}
	pruned.BytesAfter = after.Size()
	return pruned, nil
}
