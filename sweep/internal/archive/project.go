package archive

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sweep/sweep/sweep/internal/config"
	"github.com/sweep/sweep/sweep/internal/config/spec"
	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/internal/store"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// Options pick among what a store holds, and say how to load the files that price it.
type Options struct {
	Experiment string
	Vars       map[string]string
	Environ    []string
	Store      string
	// Quality, if set, takes the place of each run's own.
	Quality trial.Quality
}

// A Project is a project's store, with today's files if they load.
type Project struct {
	Store *store.Store

	path      string
	options   Options
	files     *spec.Project // nil if they do not load
	loadError error
	dir       string
}

// Open opens the store of the experiment files at a path.
// Files that no longer load do not hide what was paid for.
func Open(path string, options Options) (*Project, error) {
	p := &Project{path: path, options: options, dir: config.Dir(path)}
	p.files, p.loadError = config.Load(path, config.Options{Vars: options.Vars, Environ: options.Environ, SkipSuites: true})
	if _, err := os.Stat(path); err != nil {
		return nil, p.loadError
	}
	if p.loadError != nil {
		p.files = nil
	}
	var err error
	p.Store, err = store.Open(store.Path(p.dir, options.Store))
	return p, err
}

// experiments returns the runs of each experiment that is meant and has any, oldest first.
func (p *Project) experiments() ([][]store.Run, error) {
	all, err := p.Store.Runs()
	if err != nil {
		return nil, err
	}
	var stored []string
	for _, run := range all {
		if run.HasTrials() && !slices.Contains(stored, run.Experiment) {
			stored = append(stored, run.Experiment)
		}
	}
	names := stored
	switch {
	case p.options.Experiment != "" && len(stored) > 0 && !slices.Contains(stored, p.options.Experiment):
		return nil, format.NoSuch("stored run of the experiment", p.options.Experiment, stored)
	case p.options.Experiment != "":
		names = []string{p.options.Experiment}
	case p.files != nil:
		names = nil
		for _, experiment := range p.files.Experiments {
			names = append(names, experiment.Name)
		}
	}
	var experiments [][]store.Run
	for _, name := range names {
		if own := Of(name, all); len(own) > 0 {
			experiments = append(experiments, own)
		}
	}
	switch {
	case len(experiments) > 0:
		return experiments, nil
	case len(stored) > 0:
		return nil, fmt.Errorf("these experiments have not been run\n"+
			"Run `sweep apply`, or name a stored one with --experiment: %s", strings.Join(stored, ", "))
	case p.loadError != nil:
		return nil, p.loadError
	}
	return nil, errors.New("there is no stored run yet\nRun `sweep apply` first, or name the store with --db")
}

// Runs reads the run of an id, or each experiment's latest if the id is empty.
func (p *Project) Runs(id string) ([]*Run, error) {
	experiments, err := p.experiments()
	if err != nil {
		return nil, err
	}
	var (
		runs []*Run
		ids  []string
	)
	for _, own := range experiments {
		for i, header := range slices.Backward(own) {
			if header.Lost && (id == header.ID || id == "" && i == len(own)-1) {
				return nil, fmt.Errorf("run %s was lost when the store was damaged\n"+
					"`sweep apply` makes a new one from its trials", header.ID)
			}
			if header.Pruned {
				continue
			}
			ids = append(ids, header.ID)
			if id != "" && header.ID != id {
				continue
			}
			run, err := p.open(own[:i+1])
			if err != nil {
				return nil, err
			}
			runs = append(runs, run)
			break
		}
	}
	if len(runs) == 0 {
		return nil, format.NoSuch("run", id, ids)
	}
	return runs, nil
}

// Run reads one experiment's run of an id.
func (p *Project) Run(experiment, id string) (*Run, error) {
	one := *p
	one.options.Experiment = experiment
	runs, err := one.Runs(id)
	if err != nil {
		return nil, err
	}
	return runs[0], nil
}

func (p *Project) open(earlier []store.Run) (*Run, error) {
	manifest, err := LoadManifest(p.Store, earlier[len(earlier)-1])
	if err != nil {
		return nil, err
	}
	reopened := p.options.Quality != "" && p.options.Quality.Name() != manifest.Quality.Name()
	if reopened {
		if err := askQuality(manifest, p.options.Quality); err != nil {
			return nil, err
		}
	}
	files := p.files
	if len(manifest.Given) > 0 { // a price may rest on one
		environ := slices.Concat(config.AsEnviron(manifest.Given), p.options.Environ)
		options := config.Options{Vars: p.options.Vars, Environ: environ, SkipSuites: true}
		if given, err := config.Load(p.path, options); err == nil {
			files = given
		}
	}
	repriced := files != nil && Prices{Models: files.Models, Servers: files.Servers}.Reprice(manifest)
	run, err := OpenRun(p.Store, earlier, manifest)
	if err != nil {
		return nil, err
	}
	run.Reopened = reopened || repriced
	run.LabelsFile = labelsFileOf(files, manifest.Experiment)
	if files == nil {
		run.Notices = []string{
			"The experiment files do not load, so this run is priced as it was on its day. `sweep validate` says why.",
		}
	} else if changed := p.changedFiles(manifest.Files, files.Files); len(changed) > 0 {
		run.Notices = []string{
			fmt.Sprintf("Files have changed since this run (%s). It is shown at today's prices; "+
				"`sweep apply` takes in the rest.", strings.Join(changed, ", ")),
		}
	}
	return run, nil
}

// changedFiles reads the files anew, since today's project was loaded without its datasets.
func (p *Project) changedFiles(then, loaded map[string]string) []string {
	now := maps.Clone(loaded)
	for name := range then {
		if now[name] == "" {
			now[name], _ = spec.HashFile(filepath.Join(p.dir, filepath.FromSlash(name))) // one that is gone has changed
		}
	}
	return spec.ChangedFiles(then, now)
}

// Histories reads the trend of each experiment that is meant.
func (p *Project) Histories() ([]result.History, error) {
	experiments, err := p.experiments()
	if err != nil {
		return nil, err
	}
	var histories []result.History
	for _, own := range experiments {
		history, err := History(p.Store, own[0].Experiment, own)
		if err != nil {
			return nil, err
		}
		histories = append(histories, history)
	}
	return histories, nil
}
