package plan

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/spec"
)

// A watcher hashes the files that definitions depend on, each set once.
type watcher struct {
	dir      string
	hashes   map[string]string
	warnings []string
}

func newWatcher(dir string) *watcher { return &watcher{dir: dir, hashes: map[string]string{}} }

// watched returns a hash of a definition's watched files, or "" if it watches none.
func (w *watcher) watched(d *loop.Definition) (string, error) {
	var hashes []string
	for i, server := range d.Servers {
		for _, pattern := range server.Watch {
			hash, err := w.glob(server.Dir, pattern)
			if err != nil {
				return "", fmt.Errorf("server %q: %w", server.Name, err)
			}
			hashes = append(hashes, fmt.Sprint(i, ":", hash))
		}
		if script := w.script(filepath.Join(server.Dir, server.Workdir), server.Command); script != "" && server.Version == "" {
			hashes = append(hashes, fmt.Sprint(i, ":", script))
		}
	}
	if d.Command != nil {
		for _, pattern := range d.Command.Watch {
			hash, err := w.glob(d.Command.Dir, pattern)
			if err != nil {
				return "", err
			}
			hashes = append(hashes, hash)
		}
		if script := w.script(d.Command.Dir, d.Command.Args); script != "" && d.Command.Version == "" {
			hashes = append(hashes, script)
		}
	}
	if hashes == nil {
		return "", nil
	}
	slices.Sort(hashes)
	return keyOf("watched", hashes).String(), nil
}

var scriptExtensions = []string{".py", ".js", ".mjs", ".cjs", ".ts", ".mts", ".sh", ".bash", ".rb", ".pl", ".php", ".go", ".jar", ".ps1"}

// isScript picks out a command's own code, as in ["./grade"] or ["uv", "run", "grade.py"].
// Other arguments are left alone, since they may name what the command writes.
func isScript(place int, argument string) bool {
	return slices.Contains(scriptExtensions, filepath.Ext(argument)) ||
		place == 0 && !filepath.IsAbs(argument) && strings.ContainsAny(argument, `/\`)
}

// script hashes a command's own code, or returns "".
func (w *watcher) script(dir string, args []string) string {
	for place, file := range args {
		if !isScript(place, file) {
			continue
		}
		if !filepath.IsAbs(file) {
			file = filepath.Join(w.dir, dir, file)
		}
		hash, known := w.hashes[file]
		if !known {
			if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() {
				hash, _ = spec.HashFile(file) // one that cannot be read fails when it is run
			}
			w.hashes[file] = hash
		}
		if hash != "" {
			return hash
		}
	}
	return ""
}

func (w *watcher) glob(dir, pattern string) (string, error) {
	id := dir + "\x00" + pattern
	if hash, known := w.hashes[id]; known {
		return hash, nil
	}
	base, rest := doublestar.SplitPattern(path.Clean(filepath.ToSlash(pattern)))
	if !filepath.IsAbs(base) {
		base = filepath.Join(w.dir, dir, base)
	}
	if info, err := os.Stat(filepath.Join(base, rest)); err == nil && info.IsDir() {
		base, rest = filepath.Join(base, rest), "**"
	}
	files := map[string]string{}
	err := doublestar.GlobWalk(os.DirFS(base), rest, func(name string, _ fs.DirEntry) (err error) {
		file := filepath.Join(base, name)
		if info, statErr := os.Stat(file); statErr == nil && info.Mode().IsRegular() && !w.isByproduct(file, name) {
			files[name], err = spec.HashFile(file)
		}
		return err
	}, doublestar.WithFilesOnly(), doublestar.WithNoFollow())
	if err != nil {
		return "", fmt.Errorf("cannot watch %q: %w", pattern, err)
	}
	if len(files) == 0 {
		w.warnings = append(w.warnings, fmt.Sprintf("The watch pattern %q matches no file, so it will notice no change.", pattern))
	}
	w.hashes[id] = keyOf("files", files).String()
	return w.hashes[id], nil
}

// isByproduct reports whether running an experiment changes a file, which would make every trial stale at once.
func (w *watcher) isByproduct(file, name string) bool {
	return strings.HasPrefix(file, filepath.Join(w.dir, "results")+string(filepath.Separator)) ||
		slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool {
			return part == ".sweep" || part == ".git" || part == "__pycache__" || part == ".env"
		})
}
