package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sweep/sweep/sweep/internal/checkout"
	"github.com/sweep/sweep/sweep/internal/output"
	"github.com/sweep/sweep/sweep/internal/spec"
	"github.com/sweep/sweep/sweep/result"
)

// savePlan writes a plan with paths relative to its own file, so that the two can move together.
func savePlan(file string, planned result.Plan, path string, f *planFlags) error {
	source := &result.PlanSource{Path: relativeTo(file, path), Experiment: f.experiment, Vars: f.vars, Fresh: f.options.Fresh, Against: f.options.Against}
	if source.Against != "" && checkout.IsFile(source.Against) {
		source.Against = relativeTo(file, source.Against)
	}
	if f.db != "" {
		source.Store = relativeTo(file, f.db)
	}
	source.Budget = f.options.Budget
	planned.Source = source
	return output.WriteFile(file, func(w io.Writer) error { return output.JSON(w, planned) })
}

func relativeTo(file, path string) string {
	dir, errDir := filepath.Abs(filepath.Dir(file))
	absolute, errPath := filepath.Abs(path)
	if errDir != nil || errPath != nil {
		return path
	}
	if relative, err := filepath.Rel(dir, absolute); err == nil {
		return filepath.ToSlash(relative)
	}
	return absolute
}

func besideFile(file, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(file), filepath.FromSlash(path))
}

// readPlan returns nil if a path is not meant as a saved plan.
func readPlan(path string) (*result.Plan, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, nil //nolint:nilerr // loading it as experiment files explains
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || info.IsDir() || strings.EqualFold(filepath.Ext(path), ".hcl") {
		return nil, err
	}
	const largest = 256 << 20
	var saved result.Plan
	switch err := json.NewDecoder(io.LimitReader(file, largest)).Decode(&saved); {
	case err != nil || saved.Source == nil:
		return nil, fmt.Errorf("%s is neither an .hcl file nor a saved plan\nSave a plan with `sweep plan --out FILE`", path)
	case saved.Format > result.Format:
		return nil, fmt.Errorf("%s was saved by a newer sweep\nUpgrade sweep, or plan again", path)
	}
	return &saved, nil
}

// adopt sets the flags as a saved plan had them, and returns the path of its files.
func (f *planFlags) adopt(file string, source *result.PlanSource) (path string, err error) {
	if f.experiment != "" || len(f.vars) > 0 || f.options.Fresh || f.options.Against != "" {
		return "", usagef("a saved plan fixes --experiment, --var, --fresh and --against; give them to `sweep plan`")
	}
	f.experiment, f.vars, f.options.Fresh, f.options.Against = source.Experiment, source.Vars, source.Fresh, source.Against
	if beside := besideFile(file, source.Against); source.Against != "" && checkout.IsFile(beside) {
		f.options.Against = beside
	}
	if f.db == "" && source.Store != "" {
		f.db = besideFile(file, source.Store)
	}
	if f.options.Budget == nil {
		f.options.Budget = source.Budget
	}
	return besideFile(file, source.Path), nil
}

// checkStillHolds refuses a plan that would now run other trials, or more, than the one that was approved.
func checkStillHolds(saved *result.Plan, now result.Plan) error {
	stale := func(why string) error {
		return errors.New("the saved plan is stale: " + why + "\nRun `sweep plan --out` again")
	}
	if !slices.EqualFunc(saved.Experiments, now.Experiments, func(a, b result.PlannedExperiment) bool { return a.Name == b.Name }) {
		return stale("the files declare other experiments")
	}
	for i, then := range saved.Experiments {
		today := now.Experiments[i]
		switch changed := spec.ChangedFiles(then.Files, today.Files); {
		case len(changed) > 0:
			return stale("files have changed (" + strings.Join(changed, ", ") + ")")
		case len(today.Errors) > 0:
			return stale(today.Errors[0])
		case then.Identity != today.Identity:
			return stale("a tool catalogue, a watched file, a variable or the generation has changed")
		case today.Trials.ToRun > then.Trials.ToRun:
			return stale(fmt.Sprintf("it had %d trials to run, and the store now lacks %d", then.Trials.ToRun, today.Trials.ToRun))
		}
	}
	return nil
}
