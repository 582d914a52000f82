// Package experiments holds example experiments, which the tests run.
package experiments

import (
	"embed"
	"io/fs"
)

// By name, so that the results of running it in place are left out.
//
//go:embed quickstart/*.hcl quickstart/*.csv quickstart/*.json quickstart/prompts
var files embed.FS

// Quickstart returns the files that `sweep init` writes.
func Quickstart() fs.FS {
	folder, _ := fs.Sub(files, "quickstart") // the name is a valid one
	return folder
}
