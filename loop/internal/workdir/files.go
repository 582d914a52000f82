package workdir

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Limits on the files of one question.
const (
	maxFiles     = 1000
	maxFileBytes = 16 << 20
)

// CheckFiles reports why [Write] could not write files into an empty folder.
func CheckFiles(files map[string]string) error {
	if len(files) == 0 {
		return nil
	}
	size := 0
	cleaned := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		size += len(files[name])
		clean := path.Clean(name)
		if !filepath.IsLocal(name) || clean == "." || strings.HasSuffix(name, "/") ||
			strings.ContainsAny(name, "\\:\x00") || strings.HasPrefix(name, "~/") {
			return fmt.Errorf(`%q is not a file within the workdir; write a relative path with / and no .., `+
				`such as "src/main.py"`, name)
		}
		if cleaned[clean] {
			return fmt.Errorf("%q is named twice; keep one", clean)
		}
		cleaned[clean] = true
	}
	if len(files) > maxFiles || size > maxFileBytes {
		return fmt.Errorf("these are beyond the limit of %d files and %d MiB for one question; "+
			"put what questions share in the workdir", maxFiles, maxFileBytes>>20)
	}
	for _, name := range slices.Sorted(maps.Keys(cleaned)) {
		for folder := path.Dir(name); folder != "."; folder = path.Dir(folder) {
			if cleaned[folder] {
				return fmt.Errorf("%q is a file and also the folder of %q; rename one", folder, name)
			}
		}
	}
	return nil
}

// Write puts files into a folder, in place of any that it has. No link leads it outside the folder.
func Write(dir string, files map[string]string) error {
	if len(files) == 0 {
		return nil
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := replace(root, path.Clean(name), files[name]); err != nil {
			return fmt.Errorf("writing the question's file %s: %w", name, err)
		}
	}
	return nil
}

func replace(root *os.Root, name, text string) error {
	if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	mode := fs.FileMode(0o644)
	if old, err := root.Lstat(name); err == nil && old.Mode().IsRegular() {
		mode = old.Mode().Perm()
	}
	if err := root.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return root.WriteFile(name, []byte(text), mode)
}
