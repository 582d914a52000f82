package config

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/sweep/sweep/sweep/result"
)

// A Validation is what `validate --json` writes.
type Validation struct {
	Format      int              `json:"format"`
	Valid       bool             `json:"valid"`
	Errors      []Mistake        `json:"errors"`
	Warnings    []string         `json:"warnings"`
	Experiments []ExperimentSize `json:"experiments"`
}

// An ExperimentSize is one valid experiment.
type ExperimentSize struct {
	Name        string `json:"name"`
	Variants    int    `json:"variants"`
	Questions   int    `json:"questions"`
	Repetitions int    `json:"repetitions"`
}

// Validate loads the files at a path, which must declare the experiment if one is named.
// The mistakes are both in the validation and in the error.
func Validate(path, experiment string, options Options) (Validation, error) {
	found := Validation{Format: result.Format, Errors: []Mistake{}, Warnings: []string{}, Experiments: []ExperimentSize{}}
	project, err := Load(path, options)
	if err == nil && experiment != "" {
		_, err = project.Select(experiment)
	}
	var mistakes *Error
	switch {
	case errors.As(err, &mistakes):
		found.Errors = mistakes.Mistakes
	case err != nil:
		found.Errors = []Mistake{{Summary: err.Error()}}
	default:
		found.Valid = true
		found.Warnings = append(found.Warnings, project.Warnings...)
		for _, e := range project.Experiments {
			size := ExperimentSize{e.Name, len(e.Variants), len(e.Questions), e.Repetitions}
			found.Experiments = append(found.Experiments, size)
		}
	}
	return found, err
}

// Dir is the folder of the experiment files at a path.
func Dir(path string) string {
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		return filepath.Dir(path)
	}
	return path
}
