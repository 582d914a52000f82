// Package fileio finds, reads and replaces files, in the same way wherever sweep does so.
package fileio

import (
	"io"
	"path/filepath"
)

// Resolve returns an absolute path as it is, and takes any other to be relative to dir.
func Resolve(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// ReadAtMost reads r to its end. If r holds more than limit bytes, it stops there and returns tooLarge.
func ReadAtMost(r io.Reader, limit int, tooLarge error) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, int64(limit)+1))
	if len(data) > limit {
		return nil, tooLarge
	}
	return data, err
}
