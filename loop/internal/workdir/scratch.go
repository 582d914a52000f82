package workdir

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

// Each temporary folder has a file beside it, which is locked for as long as its process lives.
const (
	scratchPrefix = "sweep-"
	lockSuffix    = ".in-use"
)

// Scratch makes a temporary folder, which remove deletes. If the process is killed first, [RemoveAbandoned] does.
func Scratch(purpose string) (dir string, remove func() error, err error) {
	file, err := os.CreateTemp("", scratchPrefix+purpose+"-*"+lockSuffix)
	if err != nil {
		return "", nil, err
	}
	dir = strings.TrimSuffix(file.Name(), lockSuffix)
	lock := flock.New(file.Name())
	// The folder comes last, so that it is never seen with its lock free.
	if err = errors.Join(file.Close(), lock.Lock()); err == nil {
		err = os.Mkdir(dir, 0o700)
	}
	if err != nil {
		return "", nil, errors.Join(err, lock.Close(), os.Remove(lock.Path()))
	}
	return dir, func() error { return removeScratch(dir, lock) }, nil
}

func removeScratch(dir string, lock *flock.Flock) error {
	err := os.RemoveAll(dir)
	if err != nil { // a program may have left folders read-only
		_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
			if entry != nil && entry.IsDir() {
				_ = os.Chmod(path, 0o700)
			}
			return nil
		})
		err = os.RemoveAll(dir)
	}
	_ = lock.Close()
	if err == nil { // or else a later process tries again
		_ = os.Remove(lock.Path())
	}
	return err
}

// RemoveAbandoned deletes the temporary folders of this user's processes that were killed.
func RemoveAbandoned() {
	names, _ := fs.Glob(os.DirFS(os.TempDir()), scratchPrefix+"*"+lockSuffix) // the pattern is sound
	for _, name := range names {
		path := filepath.Join(os.TempDir(), name)
		dir := strings.TrimSuffix(path, lockSuffix)
		if info, err := os.Lstat(dir); err != nil || !info.IsDir() {
			continue
		}
		lock := flock.New(path, flock.SetFlag(os.O_RDWR))
		if free, _ := lock.TryLock(); free {
			_ = removeScratch(dir, lock) // it is tidying, which no run depends on
		}
	}
}
