// Package workdir gives an isolated server its own copy of a folder.
package workdir

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Limits on a folder that is copied for every instance.
const (
	maxBytes   = 4 << 30
	maxEntries = 200_000
)

// Empty makes a temporary folder for one instance, which remove deletes.
func Empty() (dir string, remove func() error, err error) {
	if dir, remove, err = Scratch("trial"); err != nil {
		return "", nil, err
	}
	// Servers compare real paths, and the temporary folder may lie behind a link.
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	return dir, remove, nil
}

// Copy copies a folder to a temporary one, which remove deletes. Any store
// (.sweep) and secrets (.env) at the top of the folder are left behind.
func Copy(source string) (dir string, remove func() error, err error) {
	if source, err = filepath.EvalSymlinks(source); err != nil {
		return "", nil, fmt.Errorf("workdir: %w", err)
	}
	if dir, remove, err = Empty(); err != nil {
		return "", nil, err
	}
	c := copier{source: source, target: dir}
	if err := filepath.WalkDir(source, c.visit); err != nil {
		return "", nil, errors.Join(fmt.Errorf("copying workdir: %w", err), remove())
	}
	return dir, remove, nil
}

type copier struct {
	source, target string
	bytes, entries int64
}

func (c *copier) visit(path string, entry fs.DirEntry, err error) error {
	if err != nil {
		return err
	}
	name, err := filepath.Rel(c.source, path)
	if err != nil {
		return err
	}
	if entry.IsDir() && (name == ".sweep" || path == c.target) {
		return fs.SkipDir
	}
	info, err := entry.Info()
	if err != nil {
		return err
	}
	c.entries++
	if c.bytes += info.Size(); c.bytes > maxBytes || c.entries > maxEntries {
		return errors.New("it holds over 4 GiB or 200,000 files; choose a smaller folder")
	}
	target := filepath.Join(c.target, name)
	switch {
	case name == "." && !entry.IsDir():
		return fmt.Errorf("%s is not a folder", path)
	case entry.IsDir():
		return os.MkdirAll(target, info.Mode().Perm()|0o700)
	case name == ".env":
	case info.Mode()&fs.ModeSymlink != 0:
		return c.link(path, target)
	case info.Mode().IsRegular():
		return copyFile(path, target, info)
	}
	return nil
}

// link keeps a link into the folder inside the copy, so that writing through it spares the original.
func (c *copier) link(path, target string) error {
	to, err := os.Readlink(path)
	if err != nil {
		return err
	}
	if !filepath.IsAbs(to) {
		to = filepath.Join(filepath.Dir(path), to)
	}
	if resolved, err := filepath.EvalSymlinks(to); err == nil {
		to = resolved
	}
	if name, err := filepath.Rel(c.source, to); err == nil && filepath.IsLocal(name) {
		to = filepath.Join(c.target, name)
	}
	return os.Symlink(to, target)
}

func copyFile(path, target string, info fs.FileInfo) error {
	from, err := os.Open(path)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	// Tools show modification times, which should not differ between trials.
	return errors.Join(err, to.Close(), os.Chtimes(target, info.ModTime(), info.ModTime()))
}
