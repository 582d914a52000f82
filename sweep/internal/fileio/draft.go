package fileio

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// A Draft takes another file's place all at once: a reader, or a crash, sees the old file or the new.
// Write to it, then call Finish and Commit.
type Draft struct {
	*os.File
	target string
}

// NewDraft makes a hidden file beside target, since a rename cannot cross file systems. Defer its Discard.
func NewDraft(target string) (*Draft, error) {
	file, err := os.CreateTemp(filepath.Dir(target), "."+filepath.Base(target)+".*")
	if err != nil {
		return nil, err
	}
	return &Draft{File: file, target: target}, nil
}

// Finish gives the draft its permissions, waits until it is on the disk, and closes it.
func (d *Draft) Finish(mode fs.FileMode) error {
	return errors.Join(d.Chmod(mode), d.Sync(), d.Close())
}

// Commit puts a finished draft in its target's place.
func (d *Draft) Commit() error { return os.Rename(d.Name(), d.target) }

// Discard removes a draft that was not committed.
func (d *Draft) Discard() {
	_ = d.Close()           // Finish may have closed it
	_ = os.Remove(d.Name()) // Commit may have moved it
}
