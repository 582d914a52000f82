package reader

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sweep/sweep/sweep/internal/config"
	"github.com/sweep/sweep/sweep/internal/runs"
	"github.com/sweep/sweep/sweep/internal/spec"
	"github.com/sweep/sweep/sweep/internal/store"
)

// A Shelf is a project's store, with today's files if they load.
type Shelf struct {
	Store *store.Store

	path      string
	options   Options
	files     *spec.Project // nil if they do not load
	loadError error
	dir       string
}

// Browse opens the store of the experiment files at a path. Files that no longer load do not hide what was paid for.
func Browse(path string, options Options) (*Shelf, error) {
	shelf := &Shelf{path: path, options: options, dir: Dir(path)}
	shelf.files, shelf.loadError = config.Load(path, config.Options{Vars: options.Vars, Environ: options.Environ, SkipSuites: true})
	if _, err := os.Stat(path); err != nil {
		return nil, shelf.loadError
	}
	if shelf.loadError != nil {
		shelf.files = nil
	}
	var err error
	shelf.Store, err = store.Open(StorePath(shelf.dir, options.Store))
	return shelf, err
}

// Experiments returns the runs of each experiment that is meant and has any, oldest first.
func (s *Shelf) Experiments() ([][]store.Run, error) {
	all, err := s.Store.Runs()
	if err != nil {
		return nil, err
	}
	var stored []string
	for _, run := range all {
		if run.Kind != store.Audit && !slices.Contains(stored, run.Experiment) {
			stored = append(stored, run.Experiment)
		}
	}
	names := stored
	switch {
	case s.options.Experiment != "" && len(stored) > 0 && !slices.Contains(stored, s.options.Experiment):
		return nil, Unknown("stored run of the experiment", s.options.Experiment, stored)
	case s.options.Experiment != "":
		names = []string{s.options.Experiment}
	case s.files != nil:
		names = nil
		for _, experiment := range s.files.Experiments {
			names = append(names, experiment.Name)
		}
	}
	var experiments [][]store.Run
	for _, name := range names {
		if own := runs.Of(name, all); len(own) > 0 {
			experiments = append(experiments, own)
		}
	}
	switch {
	case len(experiments) > 0:
		return experiments, nil
	case len(stored) > 0:
		return nil, fmt.Errorf("these experiments have not been run\nRun `sweep apply`, or name a stored one with --experiment: %s", strings.Join(stored, ", "))
	case s.loadError != nil:
		return nil, s.loadError
	}
	return nil, errors.New("there is no stored run yet\nRun `sweep apply` first, or name the store with --db")
}

// Subjects reads the run of an id, or each experiment's latest if the id is empty.
func (s *Shelf) Subjects(id string) ([]*Subject, error) {
	experiments, err := s.Experiments()
	if err != nil {
		return nil, err
	}
	var (
		subjects []*Subject
		ids      []string
	)
	for _, own := range experiments {
		for i, header := range slices.Backward(own) {
			if header.Pruned {
				continue
			}
			if ids = append(ids, header.ID); id != "" && header.ID != id {
				continue
			}
			run, err := s.open(own[:i+1])
			if err != nil {
				return nil, err
			}
			subjects = append(subjects, &Subject{Input: run.Input(), Run: run})
			break
		}
	}
	if len(subjects) == 0 {
		return nil, Unknown("run", id, ids)
	}
	return subjects, nil
}

func (s *Shelf) open(earlier []store.Run) (*runs.Run, error) {
	manifest, err := runs.LoadManifest(s.Store, earlier[len(earlier)-1])
	if err != nil {
		return nil, err
	}
	files := s.files
	if len(manifest.Given) > 0 { // a price may rest on one
		environ := slices.Concat(config.AsEnviron(manifest.Given), s.options.Environ)
		if given, err := config.Load(s.path, config.Options{Vars: s.options.Vars, Environ: environ, SkipSuites: true}); err == nil {
			files = given
		}
	}
	repriced := files != nil && manifest.Reprice(runs.Prices{Models: files.Models, Servers: files.Servers})
	run, err := runs.Open(s.Store, earlier, manifest)
	if err != nil {
		return nil, err
	}
	run.Repriced = repriced
	if files == nil {
		run.Notices = []string{"The experiment files do not load, so this run is priced as it was on its day. `sweep validate` says why."}
	} else if changed := s.changedFiles(manifest.Files, files.Files); len(changed) > 0 {
		run.Notices = []string{fmt.Sprintf("Files have changed since this run (%s). It is shown at today's prices; `sweep apply` takes in the rest.", strings.Join(changed, ", "))}
	}
	return run, nil
}

// changedFiles reads the files anew, since today's project was loaded without its datasets.
func (s *Shelf) changedFiles(then, loaded map[string]string) []string {
	now := maps.Clone(loaded)
	for name := range then {
		if now[name] == "" {
			now[name], _ = spec.HashFile(filepath.Join(s.dir, filepath.FromSlash(name))) // one that is gone has changed
		}
	}
	return spec.ChangedFiles(then, now)
}
