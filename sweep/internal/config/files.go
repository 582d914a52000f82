package config

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/dataset"
	"github.com/sweep/sweep/sweep/internal/fileio"
)

// Files lists the experiment files of a path: itself, or the *.hcl files of a folder, by name.
func Files(path string) ([]string, error) {
	if path == "" {
		path = "."
	}
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s does not exist; "+
			"give a .hcl file or a folder of them, or make one with `sweep init`", path)
	case err != nil:
		return nil, err
	case !info.IsDir() && !isExperimentFile(path):
		return nil, fmt.Errorf("%s is not an experiment file; give a .hcl file or a folder of them", path)
	case !info.IsDir():
		return []string{path}, nil
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	var files []string
	for _, entry := range entries {
		// Editors and other tools leave hidden files beside ours.
		if name := entry.Name(); isExperimentFile(name) && !entry.IsDir() && !strings.HasPrefix(name, ".") {
			files = append(files, filepath.Join(path, name))
		}
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("there is no .hcl file in the folder %q; "+
			"give the path of one, or make one with `sweep init`", path)
	}
	return files, nil
}

func isExperimentFile(name string) bool { return strings.EqualFold(filepath.Ext(name), ".hcl") }

// Format returns an experiment file in the canonical layout, as UTF-8 with the
// line ends that it had. A file that does not parse gives an [*Error].
func Format(filename string, source []byte) ([]byte, error) {
	if len(source) > maxSourceBytes {
		return nil, tooLargeError(filename, maxSourceBytes)
	}
	decoded, err := dataset.DecodeText(source)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", filename, err)
	}
	text := withUnixLineEnds(decoded)
	var r report
	r.parse(filename, text)
	if r.failed() {
		return nil, r.error(newSecrets(nil))
	}
	formatted := string(hclwrite.Format([]byte(text)))
	if 2*strings.Count(decoded, "\r\n") > strings.Count(decoded, "\n") {
		formatted = strings.ReplaceAll(formatted, "\n", "\r\n")
	}
	return []byte(formatted), nil
}

func withUnixLineEnds(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
}

// locate resolves a path that a file gives. Either slash separates, on any system.
func (l *loader) locate(name string) string {
	path := filepath.FromSlash(strings.ReplaceAll(name, `\`, "/"))
	return fileio.Resolve(l.project.Dir, path)
}

// readText gives the same text whichever system saved the file, and notes that it was read.
func (l *loader) readText(name string, limit int) (string, error) {
	data, err := l.readBytes(name, limit)
	if err != nil {
		return "", err
	}
	text, err := dataset.DecodeText(data)
	if err != nil {
		return "", fmt.Errorf("%s: %w", name, err)
	}
	sum := sha256.Sum256(data)
	l.noteFile(name, sum[:])
	return withUnixLineEnds(text), nil
}

func (l *loader) readBytes(name string, limit int) ([]byte, error) {
	file, err := l.open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return fileio.ReadAtMost(file, limit, tooLargeError(name, limit))
}

func tooLargeError(name string, limit int) error {
	return fmt.Errorf("%s is larger than the limit of %d MiB; if it holds questions, keep them in a dataset",
		name, limit>>20)
}

// open refuses pipes and devices, which might never end.
func (l *loader) open(name string) (*os.File, error) {
	path := l.locate(name)
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("there is no file %q; %s", name, nearFile(path))
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%q is a folder or a device; name a file", name)
	}
	return os.Open(path)
}

func nearFile(path string) string {
	entries, _ := os.ReadDir(filepath.Dir(path))
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	if near := loop.Nearest(filepath.Base(path), names); near != "" {
		return fmt.Sprintf("did you mean %q?", near)
	}
	return "paths are relative to the experiment file"
}

// hashFile notes a file that another package reads.
func (l *loader) hashFile(name string) error {
	file, err := l.open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return err
	}
	l.noteFile(name, hash.Sum(nil))
	return nil
}

func (l *loader) noteFile(name string, sum []byte) {
	path := l.locate(name)
	if filepath.IsAbs(name) && !slices.Contains(l.project.AbsolutePaths, name) {
		l.project.AbsolutePaths = append(l.project.AbsolutePaths, name)
	}
	if relative, err := filepath.Rel(l.project.Dir, path); err == nil {
		path = relative
	}
	if path != dotEnvName {
		l.project.Files[filepath.ToSlash(path)] = hex.EncodeToString(sum)
	}
}
