package archive

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/sweep/sweep/sweep/internal/archive/labelfile"
	"github.com/sweep/sweep/sweep/internal/config/spec"
	"github.com/sweep/sweep/sweep/internal/trial"
)

// labelsFileOf goes by today's files, which may be nil, since labels are made after the run that they are about.
func labelsFileOf(files *spec.Project, experiment string) string {
	if files == nil {
		return ""
	}
	for i := range files.Experiments {
		if files.Experiments[i].Name == experiment {
			return files.Experiments[i].LabelsFile
		}
	}
	return ""
}

// labelled reads the experiment's labels. A mistake in them does not hide what was paid for.
func (r *Run) labelled(set *trial.Set) trial.Labelled {
	if r.LabelsFile == "" {
		return trial.Labelled{}
	}
	file, err := labelfile.Read(r.LabelsFile, labelfile.Source{Set: set})
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return trial.Labelled{}
	case err != nil:
		return trial.Labelled{Warnings: []string{fmt.Sprintf("No label is used: %v.", err)}}
	}
	return file.Labelled()
}
