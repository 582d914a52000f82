package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	bolt "go.etcd.io/bbolt"

	"github.com/sweep/sweep/sweep/internal/fileio"
)

// Backup copies the store as of one commit. The copy takes the place of
// an earlier one at target only once every record in it has been checked.
// announce is told of the target just before that.
func (s *Store) Backup(target string, announce func(file string)) error {
	source, err := os.Stat(s.path)
	if err != nil {
		return fmt.Errorf("there is no store to back up: %w", err)
	}
	target = followLinks(target)
	if err := checkBackupTarget(target, source); err != nil {
		return err
	}
	failed := func(cause error) error {
		return fmt.Errorf("cannot write the backup %s: %w\n"+
			"Free some space or allow writing there, or choose another place", target, cause)
	}
	draft, err := fileio.NewDraft(target)
	if err != nil {
		return failed(err)
	}
	defer draft.Discard()
	err = s.scan(func(tx *bolt.Tx) error {
		if _, err := tx.WriteTo(draft); err != nil {
			return failed(err)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if err := draft.Finish(source.Mode().Perm()); err != nil {
		return failed(err)
	}
	found, err := inspect(draft.Name(), everything)
	if err != nil {
		return failed(err)
	}
	if problems := found.allProblems(); len(problems) > 0 {
		return s.damaged(errors.New(problems[0]))
	}
	announce(target)
	if err := draft.Commit(); err != nil {
		return failed(err)
	}
	return nil
}

// checkBackupTarget lets a backup replace only an empty file, or another store that is not in use.
func checkBackupTarget(target string, source fs.FileInfo) error {
	refuse := func(why string) error { return fmt.Errorf("%s %s\nName another file for the backup", target, why) }
	info, err := os.Stat(target)
	switch {
	case err != nil:
		return nil //nolint:nilerr // it is new, or else writing it says what is wrong
	case os.SameFile(info, source):
		return refuse("is the store itself")
	case !info.Mode().IsRegular():
		return refuse("is a folder, a pipe or a device")
	case info.Size() == 0:
		return nil
	case (&Store{path: target}).Busy():
		return refuse("is a store that is in use")
	}
	file, layout, err := openPages(target)
	if err != nil {
		return err
	}
	defer file.Close()
	if !layout.IsBolt() {
		return refuse("exists, and is not an earlier backup")
	}
	return nil
}
