package sweep

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sweep/sweep/sweep/internal/config/spec"
	"github.com/sweep/sweep/sweep/internal/plan"
	"github.com/sweep/sweep/sweep/internal/view/folder"
	"github.com/sweep/sweep/sweep/result"
)

// SavePlan writes a plan that was made with these options, for [ReadPlan].
// Its paths are relative to the file, so that the two can move together.
func (p *Project) SavePlan(file string, planned result.Plan, options PlanOptions) error {
	source := &result.PlanSource{
		Path: relativeTo(file, p.path), Experiment: p.options.Experiment, Vars: p.options.Vars,
		Fresh: options.Fresh, Retry: options.Retry, Against: options.Against, Budget: options.Budget,
		Variants: options.Variants, Questions: options.Questions, Tags: options.Tags,
	}
	if source.Against != "" && plan.AgainstIsFile(source.Against) {
		source.Against = relativeTo(file, source.Against)
	}
	if p.options.Store != "" {
		source.Store = relativeTo(file, p.options.Store)
	}
	planned.Source = source
	return folder.WriteOutput(file, func(w io.Writer) error { return folder.JSON(w, planned) })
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

// ReadPlan reads a saved plan, whose Source says what to [Load] and apply, with paths
// that hold in the working directory. It returns nil for a path of experiment files.
func ReadPlan(path string) (*result.Plan, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, nil //nolint:nilerr // loading it as experiment files explains
	}
	defer file.Close()
	const largest = 256 << 20
	switch info, err := file.Stat(); {
	case err != nil || info.IsDir() || strings.EqualFold(filepath.Ext(path), ".hcl"):
		return nil, err
	case info.Size() > largest:
		return nil, fmt.Errorf("%s is not an .hcl file, and is larger than the limit of %d MiB for a saved plan",
			path, largest>>20)
	}
	var saved result.Plan
	switch err := json.NewDecoder(io.LimitReader(file, largest)).Decode(&saved); {
	case err != nil || saved.Source == nil:
		return nil, fmt.Errorf("%s is neither an .hcl file nor a saved plan\nSave a plan with `sweep plan --out FILE`", path)
	case saved.Format > result.Format:
		return nil, fmt.Errorf("%s was saved by a newer sweep\nUpgrade sweep, or plan again", path)
	}
	source := saved.Source
	source.Path = besideFile(path, source.Path)
	if beside := besideFile(path, source.Against); source.Against != "" && plan.AgainstIsFile(beside) {
		source.Against = beside
	}
	if source.Store != "" {
		source.Store = besideFile(path, source.Store)
	}
	return &saved, nil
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
			return stale("a tool catalogue, a watched file, a variable, the generation " +
				"or what --retry picks from has changed")
		case today.Trials.ToRun > then.Trials.ToRun && then.Search == nil && then.Optimization == nil: // a budget bounds those
			return stale(fmt.Sprintf("it had %d trials to run, and the store now lacks %d", then.Trials.ToRun, today.Trials.ToRun))
		}
	}
	return nil
}
