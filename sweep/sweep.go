// Package sweep runs experiments on LLM agents. [Load] reads experiment files,
// [Project.Plan] says what is missing and what it will cost, [Project.Apply]
// runs it, and [Report] analyses what is stored.
package sweep

import (
	"os"
	"path/filepath"

	"github.com/sweep/sweep/sweep/internal/config"
	"github.com/sweep/sweep/sweep/internal/reader"
	"github.com/sweep/sweep/sweep/internal/spec"
)

// Options say which experiments are meant, and where their trials are kept.
type Options struct {
	// Experiment names one experiment. Empty means all of them.
	Experiment string
	// Vars set the files' variables.
	Vars map[string]string
	// Environ is the environment, as from [os.Environ], which is the default.
	Environ []string
	// Store is the store's file. The default is .sweep/sweep.db beside the experiment files.
	Store string
}

func (o Options) environ() []string {
	if o.Environ == nil {
		return os.Environ()
	}
	return o.Environ
}

// A Project is a set of experiment files, loaded and checked.
type Project struct {
	path        string
	options     Options
	files       *spec.Project
	experiments []*spec.Experiment
}

// Load reads one .hcl file, or all those of a folder. It starts no server and
// needs no key. The error describes every mistake in the files.
func Load(path string, options Options) (*Project, error) {
	files, err := config.Load(path, config.Options{Vars: options.Vars, Environ: options.environ()})
	if err != nil {
		return nil, err
	}
	p := &Project{path: path, options: options, files: files}
	p.experiments, err = reader.Select(files, options.Experiment)
	return p, err
}

func (p *Project) storePath() string { return reader.StorePath(p.files.Dir, p.options.Store) }

func (p *Project) defaultOutDir() string { return filepath.Join(p.files.Dir, "results") }
