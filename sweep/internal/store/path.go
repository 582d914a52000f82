package store

import (
	"os"
	"path/filepath"
)

// Path is where the store of a folder of experiment files is, unless one is named.
func Path(dir, named string) string {
	if named != "" {
		return named
	}
	return filepath.Join(dir, ".sweep", "sweep.db")
}

// followLinks returns the file that a path stands for, even if that does not exist yet.
// Locks and drafts go beside it, so every link to one store takes the same locks, and none is replaced.
func followLinks(path string) string {
	const maxLinks = 40
	for range maxLinks {
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil && !filepath.IsAbs(target) {
			target = filepath.Join(dir, target)
		}
		path = target
	}
	return path
}
