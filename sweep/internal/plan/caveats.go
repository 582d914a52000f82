package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// caveats are the settings that models refuse or ignore. One that would fail every request of
// some work still to be done is an error; where all is stored, the files load as they always have.
func (e *Experiment) caveats(planned *result.PlannedExperiment) (warnings []string, err error) {
	var refusals []string
	consider := func(who string, caveats []loop.Caveat, hasWork bool) {
		for _, caveat := range caveats {
			list := &warnings
			if caveat.Fatal && hasWork {
				list = &refusals
			}
			if !slices.ContainsFunc(*list, func(text string) bool { return strings.HasSuffix(text, caveat.Text) }) {
				*list = append(*list, who+": "+caveat.Text)
			}
		}
	}
	for v := range e.Manifest.Variants {
		variant := &e.Manifest.Variants[v]
		withTools := len(e.Manifest.Catalogues[variant.Catalogue]) > 0
		hasWork := planned.Variants[v].Trials.ToRun > 0 && !variant.Reference // an old revision cannot be edited
		for _, d := range trial.ByModel(&variant.Definition) {
			consider(variant.Name, d.Caveats(withTools), hasWork)
		}
	}
	for _, judge := range e.judges() {
		consider("judge "+judge.Model.Name, judge.Caveats(false), planned.Trials.ToRun+planned.Trials.ToGrade > 0)
	}
	for _, user := range e.users() {
		consider("simulated user "+user.Model.Name, user.Caveats(false), planned.Trials.ToRun > 0)
	}
	if o := e.Manifest.Optimization; o != nil {
		consider("the proposer", e.Spec.Optimize.Proposer.Caveats(false), o.Ended == "")
	}
	for _, refusal := range refusals {
		err = errors.Join(err, fmt.Errorf("experiment %q (%s): %s", e.Spec.Name, e.Spec.Place, refusal))
	}
	return warnings, err
}

// instructionNotes mention the instructions of servers that no variant is given.
func (e *Experiment) instructionNotes() []string {
	unsent := false
	for v := range e.Manifest.Variants {
		if e.Manifest.Variants[v].Definition.ServerInstructions {
			return nil
		}
		unsent = unsent || instructionsOf(e.Agents[v][0]) != ""
	}
	if !unsent {
		return nil
	}
	return []string{"A server has instructions of its own, which the model is not sent. " +
		"Set server_instructions = true on the agent to send them, as most hosts do."}
}

func instructionsOf(prepared Prepared) string {
	if prepared.Err != nil {
		return ""
	}
	return prepared.Agent.ServerInstructions()
}
