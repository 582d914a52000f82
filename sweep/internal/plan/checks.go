package plan

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/check"
	"github.com/sweep/sweep/sweep/internal/config/spec"
	"github.com/sweep/sweep/sweep/internal/trial"
)

func identifyCheck(m *trial.Manifest, c check.Check, question *spec.Question, files *fileHasher) (trial.Check, error) {
	ownFiles, err := files.ofCheck(c)
	if err != nil {
		return trial.Check{}, fmt.Errorf("check %s (%s): %w", c.Label(), question.Place, err)
	}
	inputs := c.Inputs()
	identified := trial.Check{
		Key: checkKey(c, question.Goal.Row, ownFiles), Label: c.Label(), Version: c.Version(),
		Priced: inputs.Cost, SeesNames: inputs.Calls, SeesRecord: inputs.Record,
		Weight: c.Weight, Optional: c.Optional,
	}
	if inputs.Tags {
		identified.Key = keyOf("tagged", append([]string{identified.Key.String()}, question.Tags...))
	}
	if inputs.Record && len(question.Row)+len(question.Tags) > 0 {
		identified.Row = keyOf("record", struct {
			Row  map[string]string `json:"row,omitempty"`
			Tags []string          `json:"tags,omitempty"`
		}{question.Row, question.Tags})
	}
	if c.Judge != nil {
		judge := slices.IndexFunc(m.Judges, func(known loop.Model) bool { return known.Name == c.Judge.Model.Name })
		if judge < 0 {
			judge = len(m.Judges)
			m.Judges = append(m.Judges, *c.Judge.Model)
		}
		identified.Judge = judge + 1
	}
	return identified, nil
}

// ofCheck hashes a command check's script and watched files, or returns "".
func (h *fileHasher) ofCheck(c check.Check) (string, error) {
	if c.Command == nil {
		return "", nil
	}
	hashes := h.script(c.Command.Dir, c.Command.Args)
	for _, pattern := range c.Command.Watch {
		hash, err := h.glob(c.Command.Dir, pattern)
		if err != nil {
			return "", err
		}
		hashes += " " + hash
	}
	return hashes, nil
}

// judges lists the agents that checks ask, one for each model with each of its settings.
func (r *Resolved) judges() []loop.Definition {
	var judges []loop.Definition
	for _, question := range r.Spec.Questions {
		for _, c := range question.Checks {
			if c.Judge == nil {
				continue
			}
			judge := check.JudgeDefinition(c)
			judge.System = "" // a dataset's rows may each have their own scale
			isKnown := func(known loop.Definition) bool { return reflect.DeepEqual(known, judge) }
			if !slices.ContainsFunc(judges, isKnown) {
				judges = append(judges, judge)
			}
		}
	}
	return judges
}

// neededTools lists, as server/tool, those that some check may need the agent to call.
func neededTools(m *trial.Manifest, questions []spec.Question) []string {
	needed := map[string]bool{}
	seen := map[trial.Key]bool{}
	tools := slices.Concat(m.Catalogues...)
	for q, question := range m.Questions {
		for i, c := range question.Checks {
			if !c.SeesNames || seen[c.Key] {
				continue
			}
			seen[c.Key] = true
			for _, tool := range tools {
				if questions[q].Checks[i].Needs(tool.Server, tool.Name) {
					needed[tool.Server+"/"+tool.Name] = true
				}
			}
		}
	}
	return slices.Sorted(maps.Keys(needed))
}
