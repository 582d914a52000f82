// Package outputs knows which files around a project are sweep's own output. If
// those counted as the project's, each run would make the trials of the last stale.
package outputs

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// listName is the file in a project's folder that lists its outputs, one relative path a line.
// By it a command knows of the flags that earlier ones were given.
const listName = ".sweep/outputs"

// storeSuffixes give the names of a store's file and of those that it keeps beside it.
var storeSuffixes = []string{"", ".lock", ".turn", ".new", ".nats"}

// A Set is the outputs of one project. It is not safe for concurrent use.
type Set struct {
	dir      string
	resolved string // dir without symbolic links
	// paths are slash-separated, and relative to resolved. One that is a folder takes in its files.
	paths   []string
	saved   int // how many of paths are in the list
	streams []os.FileInfo
}

// Of returns what is known to have been written for the project in a folder, and what stdout and stderr go to.
func Of(dir string) *Set {
	s := &Set{dir: dir, resolved: resolve(dir)}
	list, _ := os.ReadFile(filepath.Join(dir, listName)) // most projects have none
	for line := range strings.Lines(string(list)) {
		s.AddRelative(strings.TrimRight(line, "\r\n"))
	}
	s.saved = len(s.paths)
	s.AddStream(os.Stdout)
	s.AddStream(os.Stderr)
	return s
}

// Add takes in a file, which need not exist yet.
func (s *Set) Add(file string) { s.AddRelative(s.relative(file)) }

// AddStore takes in a store's file and its neighbours.
func (s *Set) AddStore(file string) {
	for _, suffix := range storeSuffixes {
		s.Add(file + suffix)
	}
}

// AddSheet takes in a file that people edit, if one is named, and the lock that Excel or LibreOffice keeps beside it.
func (s *Set) AddSheet(file string) {
	if file == "" {
		return
	}
	dir, name := filepath.Split(file)
	for _, name := range []string{name, "~$" + name, ".~lock." + name + "#"} {
		s.Add(filepath.Join(dir, name))
	}
}

// AddStream takes in the file behind a log, if there is one.
func (s *Set) AddStream(w io.Writer) {
	if file, ok := w.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			s.streams = append(s.streams, info)
		}
	}
}

// AddRelative takes in the [Set.Paths] of another copy of the project.
func (s *Set) AddRelative(paths ...string) {
	for _, path := range paths {
		if path != "" && path != "." && !slices.Contains(s.paths, path) {
			s.paths = append(s.paths, path)
		}
	}
}

// Paths lists the outputs, relative to the project's folder.
func (s *Set) Paths() []string { return slices.Clone(s.paths) }

// Has reports whether a file is an output.
func (s *Set) Has(file string) bool {
	if s.InDefaultFolder(file) {
		return true
	}
	name := s.relative(file)
	if s.IsStream(file) {
		s.AddRelative(name) // an open file does not tell its name
	}
	return name == listName || slices.ContainsFunc(s.paths, func(path string) bool {
		return name == path || strings.HasPrefix(name, path+"/")
	})
}

// InDefaultFolder reports whether a file is in the project's results folder, all of which is sweep's.
func (s *Set) InDefaultFolder(file string) bool { return Within(DefaultFolder(s.dir), file) }

// IsStream reports whether this process's log, stdout or stderr goes to a file.
func (s *Set) IsStream(file string) bool {
	if len(s.streams) == 0 {
		return false
	}
	info, err := os.Stat(file)
	return err == nil && slices.ContainsFunc(s.streams, func(own os.FileInfo) bool { return os.SameFile(info, own) })
}

// Save brings the project's list up to date, and starts one if there is none.
func (s *Set) Save() error {
	list := filepath.Join(s.dir, listName)
	if err := os.MkdirAll(filepath.Dir(list), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(list, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	for ; err == nil && s.saved < len(s.paths); s.saved++ {
		_, err = file.WriteString(s.paths[s.saved] + "\n")
	}
	return errors.Join(err, file.Close())
}

// Record adds a file that was just written to the list of each project that holds it and keeps one.
func Record(file string) {
	for dir := resolve(file); dir != filepath.Dir(dir); {
		dir = filepath.Dir(dir)
		if _, err := os.Stat(filepath.Join(dir, listName)); err != nil {
			continue
		}
		if s := Of(dir); !s.InDefaultFolder(resolve(file)) {
			s.Add(file)
			_ = s.Save() // the file is written, and at worst a plan shows it as a change
		}
	}
}

// DefaultFolder is where the results of the project in dir go.
func DefaultFolder(dir string) string { return filepath.Join(dir, "results") }

// Within reports whether a file's absolute path is below a folder's.
func Within(folder, file string) bool {
	return strings.HasPrefix(file, folder+string(filepath.Separator))
}

// relative returns "" for a file on another volume.
func (s *Set) relative(file string) string {
	name, _ := filepath.Rel(s.resolved, resolve(file))
	return filepath.ToSlash(name)
}

// resolve makes a path absolute, and follows the symbolic links in as much of it as exists.
func resolve(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolve(parent), filepath.Base(path))
	}
	return path
}
