// Package reader finds the results that a command is about: stored runs, or a file of trials.
package reader

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/sweep/sweep/sweep/internal/analysis"
	"github.com/sweep/sweep/sweep/internal/runs"
	"github.com/sweep/sweep/sweep/internal/spec"
	"github.com/sweep/sweep/sweep/internal/store"
	"github.com/sweep/sweep/sweep/internal/trialfile"
)

// Options pick among what a path holds.
type Options struct {
	Experiment string
	Vars       map[string]string
	Environ    []string
	Store      string
	Run        string
}

// A Source is the results at a path.
type Source struct {
	Subjects []*Subject // at least one
	store    *store.Store
}

// A Subject is one experiment's results.
type Subject struct {
	Input analysis.Input
	Run   *runs.Run // nil for a file
}

// StorePath is where a project's store is, unless one is named.
func StorePath(dir, named string) string {
	if named != "" {
		return named
	}
	return filepath.Join(dir, ".sweep", "sweep.db")
}

// Dir is the folder of the experiment files at a path.
func Dir(path string) string {
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		return filepath.Dir(path)
	}
	return path
}

// Select returns the experiment of a name, or all if the name is empty.
func Select(project *spec.Project, name string) ([]*spec.Experiment, error) {
	var (
		selected []*spec.Experiment
		names    []string
	)
	for i := range project.Experiments {
		experiment := &project.Experiments[i]
		if names = append(names, experiment.Name); name == "" || experiment.Name == name {
			selected = append(selected, experiment)
		}
	}
	switch {
	case len(names) == 0:
		return nil, errors.New("the files declare no experiment\nAdd an experiment block, or run `sweep init` for an example")
	case len(selected) == 0:
		return nil, Unknown("experiment", name, names)
	}
	return selected, nil
}

// Unknown is the error for a name that is not among those known.
func Unknown(kind, name string, known []string) error {
	const listed = 12
	list := strings.Join(known[:min(len(known), listed)], "\n  ")
	if len(known) > listed {
		list += fmt.Sprintf("\n  and %d more", len(known)-listed)
	}
	return fmt.Errorf("there is no %s %q. Choose one of:\n  %s", kind, name, list)
}

// Open reads a file of trials, or the latest run of each experiment at a path.
func Open(path string, options Options) (*Source, error) {
	if trialfile.Looks(path) {
		if options.Run != "" {
			return nil, errors.New("--run picks a stored run, and a file of trials has none; leave it out")
		}
		in, err := trialfile.Read(path)
		return &Source{Subjects: []*Subject{{Input: in}}}, err
	}
	shelf, err := Browse(path, options)
	if err != nil {
		return nil, err
	}
	source := &Source{store: shelf.Store}
	if source.Subjects, err = shelf.Subjects(options.Run); err != nil {
		return nil, errors.Join(err, source.Close())
	}
	return source, nil
}

// Close lets go of the store.
func (s *Source) Close() error {
	if s.store == nil {
		return nil
	}
	return s.store.Close()
}

// Only returns the one subject, for a command that cannot show several.
func (s *Source) Only() (*Subject, error) {
	if len(s.Subjects) == 1 {
		return s.Subjects[0], nil
	}
	var names []string
	for _, subject := range s.Subjects {
		names = append(names, subject.Input.Name)
	}
	return nil, fmt.Errorf("there are several experiments (%s); name one with --experiment", strings.Join(names, ", "))
}
