package folder

import (
	"bufio"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/sweep/sweep/sweep/internal/config/outputs"
	"github.com/sweep/sweep/sweep/internal/fileio"
	"github.com/sweep/sweep/sweep/internal/format"
)

// WriteFile replaces a file all at once: a reader, or a crash, sees the old one or the new.
func WriteFile(path string, write func(io.Writer) error) error {
	mode := os.FileMode(0o644)
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if info, err := os.Stat(path); err == nil {
		if !info.Mode().IsRegular() { // a pipe or a device cannot be replaced
			return writeInPlace(path, write)
		}
		mode = info.Mode().Perm()
	}
	draft, err := fileio.NewDraft(path)
	if err != nil {
		return unwritable(path, err)
	}
	defer draft.Discard()
	disk := &failing{Writer: draft}
	buffered := bufio.NewWriterSize(disk, 64<<10)
	if err := write(buffered); err != nil && disk.err == nil {
		return err
	}
	if err = errors.Join(buffered.Flush(), draft.Finish(mode)); err == nil {
		err = draft.Commit()
	}
	if err != nil {
		return unwritable(path, err)
	}
	return nil
}

// FileNames are those in an experiment's folder of results.
var FileNames = []string{"report.json", "pareto.png", "trials.csv", "report.html", "optimization.png", "proposal.diff"}

// WriteOutput is [WriteFile] for a result, which no watch pattern is to take for a change in the project.
func WriteOutput(path string, write func(io.Writer) error) error {
	return WriteFile(path, func(w io.Writer) error {
		err := write(w)
		if err == nil {
			outputs.Record(path) // before the file appears, since an apply may be watching
		}
		return err
	})
}

func writeInPlace(path string, write func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return unwritable(path, err)
	}
	return errors.Join(write(file), file.Close())
}

// failing remembers a write's error, to tell the disk's from the content's.
type failing struct {
	io.Writer
	err error
}

func (f *failing) Write(p []byte) (n int, err error) {
	if n, err = f.Writer.Write(p); err != nil {
		f.err = err
	}
	return n, err
}

// CheckWritable makes a folder and tries it, so that a run is not paid for and then cannot be reported.
func CheckWritable(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return unwritable(dir, err)
	}
	probe, err := os.CreateTemp(dir, ".probe-*")
	if err != nil {
		return unwritable(dir, err)
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}

func unwritable(path string, cause error) error {
	return fmt.Errorf("cannot write %s: %w\nFree some space or allow writing there, or choose another place", path, cause)
}

var (
	unsafeRuns    = regexp.MustCompile(`[^\pL\pN_.-]+|^\.+|\.+$`)
	windowsDevice = regexp.MustCompile(`(?i)^(con|prn|aux|nul|com\d|lpt\d)(\.|$)`)
)

// SafeName turns a user's name into one file name that stays inside its folder. Different names stay different.
func SafeName(name string) string {
	const longest = 100
	safe := unsafeRuns.ReplaceAllString(name, "_")
	if safe == name && name != "" && len(name) <= longest && !windowsDevice.MatchString(name) {
		return name
	}
	hash := fnv.New32a()
	hash.Write([]byte(name))
	safe = strings.ReplaceAll(strings.ToValidUTF8(safe[:min(len(safe), longest)], ""), ".", "_")
	return fmt.Sprintf("%s-%08x", safe, hash.Sum32())
}

// JSON writes a document as sweep writes all of them.
func JSON[T any](w io.Writer, document T) error {
	encoder := format.JSONEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(document)
}
