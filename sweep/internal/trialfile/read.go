package trialfile

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sweep/sweep/sweep/internal/analysis"
)

// Read loads a file of trials.
func Read(path string) (analysis.Input, error) {
	return readTable(path)
}

// Looks reports whether path is meant as a file of trials, rather than as an experiment's files.
func Looks(path string) bool {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return false
	}
	return slices.Contains([]string{
		".csv", ".tsv", ".tab", ".txt", ".jsonl", ".ndjson", ".json", ".yaml", ".yml", ".xlsx", ".xls", ".eval", ".gz",
	}, extensionOf(path))
}

func extensionOf(path string) string { return strings.ToLower(filepath.Ext(path)) }

// nameOf names the experiment after its file.
func nameOf(path string) string { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }
