package plan

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/matrix"
	"github.com/sweep/sweep/sweep/internal/check"
	"github.com/sweep/sweep/sweep/internal/config/outputs"
	"github.com/sweep/sweep/sweep/internal/config/spec"
	"github.com/sweep/sweep/sweep/internal/fileio"
	"github.com/sweep/sweep/sweep/internal/format"
)

// A fileHasher hashes the files that definitions depend on, each set once.
type fileHasher struct {
	dir      string
	outputs  *outputs.Set
	guard    *FileGuard
	hashes   map[string]string
	warnings []string
	// passedOver are the outputs that a pattern matched.
	passedOver []string

	// countEmptyLogs hashes as earlier versions did. To them a log was a file like any
	// other, and one that is empty at every start made nothing stale.
	countEmptyLogs bool
	sawEmptyLog    bool
}

func newFileHasher(tree Tree) *fileHasher {
	guard := cmp.Or(tree.Files, &FileGuard{})
	return &fileHasher{dir: tree.Dir, outputs: tree.Outputs, guard: guard, hashes: map[string]string{}}
}

// watched returns a hash of a definition's watched files, or "" if it watches none.
func (h *fileHasher) watched(d *loop.Definition) (string, error) {
	var hashes []string
	for i, server := range d.Servers {
		for _, pattern := range watchedBy(server) {
			hash, err := h.glob(server.Dir, pattern)
			if err != nil {
				return "", fmt.Errorf("server %q: %w", server.Name, err)
			}
			hashes = append(hashes, fmt.Sprint(i, ":", hash))
		}
		if script := h.serverScript(server); script != "" {
			hashes = append(hashes, fmt.Sprint(i, ":", script))
		}
	}
	if d.Command != nil {
		for _, pattern := range d.Command.Watch {
			hash, err := h.glob(d.Command.Dir, pattern)
			if err != nil {
				return "", err
			}
			hashes = append(hashes, hash)
		}
	}
	if d.Command != nil && d.Command.Version == "" {
		if script := h.script(d.Command.Dir, d.Command.Args); script != "" {
			hashes = append(hashes, script)
		}
	}
	if hashes == nil {
		return "", nil
	}
	slices.Sort(hashes)
	return keyOf("watched", hashes).String(), nil
}

// watchedBy returns a server's patterns. Unless it says otherwise, the shell depends on all that it starts with.
func watchedBy(server loop.Server) []string {
	if server.Builtin != "" && server.Workdir != "" && server.Watch == nil && server.Version == "" {
		return []string{server.Workdir}
	}
	return server.Watch
}

// Watches reports whether a variant or a check of an experiment has a watch pattern.
func Watches(experiment *spec.Experiment) bool {
	checkWatches := slices.ContainsFunc(experiment.Questions, func(q spec.Question) bool {
		return slices.ContainsFunc(q.Checks, func(c check.Check) bool {
			return c.Command != nil && len(c.Command.Watch) > 0
		})
	})
	return checkWatches || slices.ContainsFunc(experiment.Variants, func(v matrix.Variant) bool {
		d := &v.Definition
		return d.Command != nil && len(d.Command.Watch) > 0 ||
			slices.ContainsFunc(d.Servers, func(s loop.Server) bool { return len(watchedBy(s)) > 0 })
	})
}

var scriptExtensions = []string{
	".py", ".js", ".mjs", ".cjs", ".ts", ".mts", ".sh", ".bash", ".rb", ".pl", ".php", ".go", ".jar", ".ps1",
}

// isScript picks out a command's own code, as in ["./grade"] or ["uv", "run", "grade.py"].
// Other arguments are left alone, since they may name what the command writes.
func isScript(place int, argument string) bool {
	return slices.Contains(scriptExtensions, filepath.Ext(argument)) ||
		place == 0 && !filepath.IsAbs(argument) && strings.ContainsAny(argument, `/\`)
}

// serverScript returns "" for a server whose version counts instead.
func (h *fileHasher) serverScript(server loop.Server) string {
	if server.Version != "" {
		return ""
	}
	return h.script(filepath.Join(server.Dir, server.Workdir), server.Command)
}

// script hashes a command's own code, or returns "".
func (h *fileHasher) script(dir string, args []string) string {
	for place, file := range args {
		if !isScript(place, file) {
			continue
		}
		file = fileio.Resolve(filepath.Join(h.dir, dir), file)
		hash, known := h.hashes[file]
		if !known {
			if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() {
				hash, _ = h.guard.hash(file) // one that cannot be read fails when it is run
			}
			h.hashes[file] = hash
		}
		if hash != "" {
			return hash
		}
	}
	return ""
}

func (h *fileHasher) glob(dir, pattern string) (string, error) {
	id := dir + "\x00" + pattern
	if hash, known := h.hashes[id]; known {
		return hash, nil
	}
	base, rest := doublestar.SplitPattern(path.Clean(filepath.ToSlash(pattern)))
	base = fileio.Resolve(filepath.Join(h.dir, dir), base)
	if info, err := os.Stat(filepath.Join(base, rest)); err == nil && info.IsDir() {
		base = filepath.Join(base, rest)
		rest = "**"
	}
	files := map[string]string{}
	guarded := &guardedPattern{hasher: h, base: base, pattern: rest}
	h.guard.patterns = append(h.guard.patterns, guarded)
	err := guarded.walk(func(file, name string) (err error) {
		files[name], err = h.guard.hash(file)
		return err
	})
	if err != nil {
		return "", fmt.Errorf("cannot watch %q: %w", pattern, err)
	}
	if len(files) == 0 {
		h.warnings = append(h.warnings,
			fmt.Sprintf("The watch pattern %q matches no file, so it will notice no change.", pattern))
	}
	h.hashes[id] = keyOf("files", files).String()
	return h.hashes[id], nil
}

// unwatchedNames are files and folders that change without changing what a program does.
var unwatchedNames = []string{".sweep", ".git", "__pycache__", ".env"}

// counts reports whether a file that a pattern matches, as name, is hashed.
// An output counts only if the pattern spells its name out, since a server may be meant to read it.
func (h *fileHasher) counts(file, name string, spelledOut bool) bool {
	info, err := os.Stat(file)
	unwatched := slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool {
		return slices.Contains(unwatchedNames, part)
	})
	switch {
	case err != nil || !info.Mode().IsRegular() || unwatched || h.outputs.InDefaultFolder(file):
		return false
	case spelledOut || !h.outputs.Has(file):
		return true
	}
	h.passedOver = appendNew(h.passedOver, name)
	emptyLog := info.Size() == 0 && h.outputs.IsStream(file)
	h.sawEmptyLog = h.sawEmptyLog || emptyLog
	return emptyLog && h.countEmptyLogs
}

// notes say what was passed over, in case one of the files is meant to count.
func (h *fileHasher) notes() []string {
	if len(h.passedOver) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("watch passes over what sweep wrote: %s. To have such a file count, name it in watch.",
		format.List(h.passedOver, len(h.passedOver), "and"))}
}
