// Package sweep runs experiments on LLM agents. [Load] reads experiment files,
// [Project.Plan] says what is missing and what it will cost, [Project.Apply]
// runs it, and [Open] reads what is stored: to report, compare, show, export or replay.
// [History], [Prune], [Backup], [Repair], [Viewer], [Serve], [Login], [Logout] and [Work]
// do what the other commands do.
package sweep

import (
	"os"

	"github.com/sweep/sweep/sweep/internal/archive"
	"github.com/sweep/sweep/sweep/internal/config"
	"github.com/sweep/sweep/sweep/internal/config/outputs"
	"github.com/sweep/sweep/sweep/internal/config/spec"
	"github.com/sweep/sweep/sweep/internal/store"
	"github.com/sweep/sweep/sweep/internal/trial"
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

func (o Options) storePath(path string) string { return store.Path(config.Dir(path), o.Store) }

func (o Options) openArchive(path string, quality trial.Quality) (*archive.Project, error) {
	return archive.Open(path, archive.Options{
		Experiment: o.Experiment, Vars: o.Vars, Environ: o.environ(), Store: o.Store, Quality: quality,
	})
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
	p.experiments, err = files.Select(options.Experiment)
	return p, err
}

func (p *Project) storePath() string { return store.Path(p.files.Dir, p.options.Store) }

func (p *Project) defaultOutDir() string { return outputs.DefaultFolder(p.files.Dir) }
