package sweep

import (
	"errors"
	"os"

	"github.com/sweep/sweep/sweep/internal/config/outputs"
	"github.com/sweep/sweep/sweep/internal/store"
	"github.com/sweep/sweep/sweep/result"
)

// Backup writes a sound copy of the store of the experiment files at path, during an
// Apply too. It replaces an earlier backup in that file, and refuses a damaged store.
func Backup(path, file string, options Options) (backup result.Backup, err error) {
	st, err := store.Peek(options.storePath(path)) // the copy is checked instead, with no apply kept waiting
	if err != nil {
		return backup, err
	}
	defer func() { err = errors.Join(err, st.Close()) }()
	if err := st.Backup(file, outputs.Record); err != nil {
		return backup, err
	}
	info, err := os.Stat(file)
	if err != nil {
		return backup, err
	}
	return result.Backup{Format: result.Format, File: file, Bytes: info.Size()}, nil
}

// RepairOptions say which store to repair.
type RepairOptions struct {
	Options
	// Confirm sees what a damaged store would lose, before anything is written. Its error ends the repair.
	Confirm func(result.Repair) error
}

// Repair replaces the damaged store of the experiment files at path with one that holds
// every sound record, and keeps the damaged file beside it. A sound store is left as it is.
func Repair(path string, options RepairOptions) (result.Repair, error) {
	repair, err := store.Repair(options.storePath(path), options.Confirm)
	if repair.DamagedFile != "" {
		outputs.Record(repair.DamagedFile)
	}
	return repair, err
}
