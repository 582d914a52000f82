package plan

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/archive"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/internal/trial/agentfield"
	"github.com/sweep/sweep/sweep/result"
)

// An explainer says why a cell needs work, by setting the manifest against the last run's.
type explainer struct {
	experiment   *Experiment
	ofVariant    []string
	oldQuestions map[trial.Key]bool
	oldIDs       map[string]bool
	oldChecks    map[trial.Key]bool
}

func (e *Experiment) explainer() *explainer {
	x := &explainer{experiment: e, ofVariant: make([]string, len(e.Manifest.Variants))}
	if e.previous == nil {
		return x
	}
	for v := range e.Manifest.Variants {
		x.ofVariant[v] = e.variantChange(v)
	}
	x.oldChecks = map[trial.Key]bool{}
	x.oldQuestions = map[trial.Key]bool{}
	x.oldIDs = map[string]bool{}
	for _, question := range e.previous.Questions {
		x.oldQuestions[question.Key] = true
		x.oldQuestions[question.RowKey] = true
		for _, key := range question.CellKeys {
			x.oldQuestions[key] = true
		}
		x.oldIDs[question.ID] = true
		for _, c := range question.Checks {
			x.oldChecks[c.Key] = !c.Priced
		}
	}
	return x
}

// questionChange says how a question, as a variant reads it, differs from the last run's, or returns "".
func (x *explainer) questionChange(v, q int) string {
	m := x.experiment.Manifest
	switch question := &m.Questions[q]; {
	case x.oldQuestions[question.KeyFor(&m.Variants[v])]:
		return ""
	case x.oldIDs[question.ID]:
		return "changed question"
	}
	return "new question"
}

func (x *explainer) reason(c trial.Cell, need Need) string {
	v, q, r := x.experiment.Manifest.Split(c)
	state := x.experiment.Grid.State(c)
	switch {
	case need == Derive:
		return x.experiment.derivedReason(c)
	case need == Grade && x.regradeReason(c) != "":
		return x.regradeReason(c)
	case need == Grade && x.experiment.Grid.HasBrokenCheck(c):
		return "to grade: earlier error in a check"
	case need == Grade && x.experiment.ownNeed(c) == Nothing:
		return "to grade: for a variant that shares the trial"
	case need == Grade && x.seesNewNames(c):
		return "to grade: a check sees a server's new name"
	case need == Grade && x.wereAskedBefore(c):
		return "to grade: not yet graded"
	case need == Grade:
		return "to grade: new or changed check"
	case state == archive.Errored:
		return "earlier error"
	case state == archive.Ungraded:
		return "a command check needs the trial's workdir"
	case x.experiment.HasCheckpoint(c):
		return "interrupted; carries on where it stopped"
	case x.experiment.retryReason(c) != "":
		return x.experiment.retryReason(c)
	case x.experiment.previous == nil:
		return "first run"
	case x.experiment.previous.Generation != x.experiment.Manifest.Generation:
		return "fresh generation"
	case x.ofVariant[v] != "":
		return x.ofVariant[v]
	case x.questionChange(v, q) != "":
		return x.questionChange(v, q)
	case r >= x.experiment.previous.Repetitions:
		return "more repetitions"
	}
	return "not yet run"
}

func (x *explainer) wereAskedBefore(c trial.Cell) bool {
	_, q, _ := x.experiment.Manifest.Split(c)
	return !slices.ContainsFunc(x.experiment.Grid.Unasked(c), func(i int) bool {
		return !x.oldChecks[x.experiment.Manifest.Questions[q].Checks[i].Key]
	})
}

// seesNewNames reports whether an unchanged check is to be asked again since a server was renamed.
func (x *explainer) seesNewNames(c trial.Cell) bool {
	v, q, _ := x.experiment.Manifest.Split(c)
	now := &x.experiment.Manifest.Variants[v]
	return x.experiment.previous != nil && x.wereAskedBefore(c) &&
		slices.ContainsFunc(x.experiment.Grid.Unasked(c), func(i int) bool {
			return x.experiment.Manifest.Questions[q].Checks[i].SeesNames
		}) &&
		!slices.ContainsFunc(x.experiment.previous.Variants, func(old trial.Variant) bool {
			return old.Keys[0] == now.Keys[0] && old.NamesKey == now.NamesKey
		})
}

// variantChange says how a variant differs from the last run's, or returns "".
func (e *Experiment) variantChange(v int) string {
	now := &e.Manifest.Variants[v]
	before := e.previous.Variants
	if slices.ContainsFunc(before, func(old trial.Variant) bool { return slices.Contains(old.Keys, now.Keys[0]) }) {
		return ""
	}
	if e.Agents[v][0].Err != nil {
		return "a server will not start"
	}
	i := slices.IndexFunc(before, func(old trial.Variant) bool { return old.Name == now.Name })
	switch {
	case i >= 0:
	case len(before) == 1 && len(e.Manifest.Variants) == 1:
		i = 0
	case now.Reference || len(e.Manifest.Axes) == 0:
		return "new variant"
	default:
		return e.newLevel(now)
	}
	old := &before[i]
	changes := changedFields(identityFields(old.Definition), identityFields(now.Definition))
	if !slices.Contains(changes, "servers") {
		changes = append(changes, changedTools(old, now, e.previous.Catalogues[old.Catalogue],
			e.Manifest.Catalogues[now.Catalogue])...)
	}
	if old.Instructions != now.Instructions && old.Definition.ServerInstructions == now.Definition.ServerInstructions {
		changes = append(changes, "servers' instructions")
	}
	if old.Watched != now.Watched {
		changes = append(changes, "script or watched files")
	} else if len(changes) == 0 && old.Against+now.Against != "" {
		changes = append(changes, "repository, with local code that has no watch or version")
	}
	if len(changes) == 0 {
		return "changed definition"
	}
	return "changed " + strings.Join(changes, ", ")
}

func (e *Experiment) newLevel(variant *trial.Variant) string {
	for a, axis := range e.Manifest.Axes {
		known := slices.ContainsFunc(e.previous.Axes, func(old result.Axis) bool {
			return old.Name == axis.Name && slices.Contains(old.Levels, variant.Labels[a])
		})
		if !known {
			return "new level " + axis.Name + "=" + variant.Labels[a]
		}
	}
	return "new variant"
}

func changedFields(old, now loop.Definition) []string {
	before := fieldsOf(old)
	after := fieldsOf(now)
	either := maps.Clone(before)
	maps.Copy(either, after)
	var changed []string
	for _, field := range slices.Sorted(maps.Keys(either)) {
		if bytes.Equal(before[field], after[field]) {
			continue
		}
		if row, _ := agentfield.Agent.Named(field); row.Identity == agentfield.Prompt {
			field = "prompt (" + field + ")"
		}
		changed = append(changed, field)
	}
	return changed
}

func fieldsOf(d loop.Definition) map[string]json.RawMessage {
	var fields map[string]json.RawMessage
	data, _ := json.Marshal(d) // it was hashed as JSON already
	_ = json.Unmarshal(data, &fields)
	return fields
}

func changedTools(old, now *trial.Variant, before, after []loop.Tool) []string {
	if !slices.EqualFunc(before, after, func(a, b loop.Tool) bool { return a.Shown == b.Shown }) {
		was := &old.Definition
		is := &now.Definition
		if !slices.Equal(was.AllowTools, is.AllowTools) || !slices.Equal(was.DenyTools, is.DenyTools) {
			return []string{"tool policy"}
		}
		return []string{"tool list"}
	}
	var described, parameters, shaped []string
	for i, tool := range after {
		if tool.Description != before[i].Description {
			described = append(described, tool.Server+"/"+tool.Name)
		}
		if keyOf("schema", tool.InputSchema) == keyOf("schema", before[i].InputSchema) {
			continue
		}
		changed := changedParameters(tool.Server+"/"+tool.Name, &old.Definition, &now.Definition)
		parameters = append(parameters, changed...)
		if len(changed) == 0 {
			shaped = append(shaped, tool.Server+"/"+tool.Name)
		}
	}
	return slices.Concat(naming("tool description", described), naming("parameter description", parameters),
		naming("tool schema", shaped))
}

// changedParameters lists the parameters of a tool that two definitions describe differently.
func changedParameters(tool string, old, now *loop.Definition) []string {
	var changed []string
	for _, d := range []*loop.Definition{old, now} {
		for key := range d.ToolDescriptions {
			if strings.HasPrefix(key, tool+"/") && old.ToolDescriptions[key] != now.ToolDescriptions[key] {
				changed = appendNew(changed, key)
			}
		}
	}
	slices.Sort(changed)
	return changed
}

func naming(what string, tools []string) []string {
	switch len(tools) {
	case 0:
		return nil
	case 1:
		return []string{what + " (" + tools[0] + ")"}
	}
	return []string{what + " (" + tools[0] + " and others)"}
}
