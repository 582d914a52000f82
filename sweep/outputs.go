package sweep

import (
	"io"
	"path/filepath"
	"slices"

	"github.com/sweep/sweep/sweep/internal/config/outputs"
	"github.com/sweep/sweep/sweep/internal/plan"
	"github.com/sweep/sweep/sweep/internal/view/folder"
)

// addOutputs tells the tree of the files that this session writes.
func (s *session) addOutputs(wire io.Writer) {
	own := s.tree.Outputs
	own.AddStore(s.storePath())
	own.AddStore(s.store.File())
	own.AddStream(wire)
	for _, experiment := range s.files.Experiments {
		own.AddSheet(experiment.LabelsFile)
	}
	if s.outDir == "" || s.outDir == s.defaultOutDir() {
		return
	}
	for _, experiment := range s.files.Experiments {
		for _, name := range folder.FileNames {
			own.Add(filepath.Join(s.outDir, folder.SafeName(experiment.Name), name))
		}
	}
}

// saveOutputs keeps the list for later commands, in a project whose identities could take in an output.
func (s *session) saveOutputs() {
	againstRef := s.against != nil && s.against.Project != nil
	if againstRef && s.outDir != "" || slices.ContainsFunc(s.experiments, plan.Watches) {
		_ = s.tree.Outputs.Save() // a folder that cannot be written gains no outputs either
	}
}

// isOutput is for a whole repository, where all of an out-dir is passed over unless it holds the project.
func (s *session) isOutput(file string) bool {
	if outDir, err := filepath.Abs(s.outDir); err == nil && s.outDir != "" {
		holdsProject := outDir == s.files.Dir || outputs.Within(outDir, s.files.Dir)
		if !holdsProject && outputs.Within(outDir, file) {
			return true
		}
	}
	return s.tree.Outputs.Has(file)
}
