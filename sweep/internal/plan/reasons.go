package plan

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/runs"
	"github.com/sweep/sweep/sweep/internal/store"
	"github.com/sweep/sweep/sweep/result"
)

// An explainer says why a cell needs work, by setting the manifest against the last run's.
type explainer struct {
	*Experiment
	ofVariant  []string
	ofQuestion []string
	oldChecks  map[store.Key]bool
}

func (e *Experiment) explainer() *explainer {
	x := &explainer{Experiment: e, ofVariant: make([]string, len(e.Manifest.Variants)), ofQuestion: make([]string, len(e.Manifest.Questions))}
	if e.previous == nil {
		return x
	}
	for v := range e.Manifest.Variants {
		x.ofVariant[v] = e.variantChange(v)
	}
	x.oldChecks = map[store.Key]bool{}
	keys, ids := map[store.Key]bool{}, map[string]bool{}
	for _, question := range e.previous.Questions {
		keys[question.Key], ids[question.ID] = true, true
		for _, c := range question.Checks {
			x.oldChecks[c.Key] = !c.Priced
		}
	}
	for q, question := range e.Manifest.Questions {
		switch {
		case keys[question.Key]:
		case ids[question.ID]:
			x.ofQuestion[q] = "changed question"
		default:
			x.ofQuestion[q] = "new question"
		}
	}
	return x
}

func (x *explainer) reason(c runs.Cell, need Need) string {
	v, q, r := x.Manifest.Split(c)
	state := x.Grid.State(c)
	switch {
	case need == Grade && x.Grid.Trial(c).Outcome == result.Error:
		return "to grade: earlier error in a check"
	case need == Grade && x.wereAskedBefore(c):
		return "to grade: not yet graded"
	case need == Grade:
		return "to grade: new or changed check"
	case state == runs.Errored:
		return "earlier error"
	case state == runs.Ungraded:
		return "a command check needs the trial's workdir"
	case x.HasCheckpoint(c):
		return "interrupted; carries on where it stopped"
	case x.previous == nil:
		return "first run"
	case x.previous.Generation != x.Manifest.Generation:
		return "fresh generation"
	case x.ofVariant[v] != "":
		return x.ofVariant[v]
	case x.ofQuestion[q] != "":
		return x.ofQuestion[q]
	case r >= x.previous.Repetitions:
		return "more repetitions"
	}
	return "not yet run"
}

func (x *explainer) wereAskedBefore(c runs.Cell) bool {
	_, q, _ := x.Manifest.Split(c)
	return !slices.ContainsFunc(x.Grid.Unasked(c), func(i int) bool { return !x.oldChecks[x.Manifest.Questions[q].Checks[i].Key] })
}

// variantChange says how a variant differs from the last run's, or returns "".
func (e *Experiment) variantChange(v int) string {
	now, before := &e.Manifest.Variants[v], e.previous.Variants
	if slices.ContainsFunc(before, func(old runs.Variant) bool { return slices.Contains(old.Keys, now.Keys[0]) }) {
		return ""
	}
	if e.Agents[v][0].Err != nil {
		return "a server will not start"
	}
	i := slices.IndexFunc(before, func(old runs.Variant) bool { return old.Name == now.Name })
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
	changes := changedFields(essence(old.Definition), essence(now.Definition))
	if !slices.Contains(changes, "servers") {
		changes = append(changes, changedTools(old, now, e.previous.Catalogues[old.Catalogue], e.Manifest.Catalogues[now.Catalogue])...)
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

func (e *Experiment) newLevel(variant *runs.Variant) string {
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
	before, after := fieldsOf(old), fieldsOf(now)
	either := maps.Clone(before)
	maps.Copy(either, after)
	var changed []string
	for _, field := range slices.Sorted(maps.Keys(either)) {
		if bytes.Equal(before[field], after[field]) {
			continue
		}
		if field == "system" || field == "instructions" || field == "question_template" {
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

func changedTools(old, now *runs.Variant, before, after []loop.Tool) []string {
	if !slices.EqualFunc(before, after, func(a, b loop.Tool) bool { return a.Shown == b.Shown }) {
		was, is := &old.Definition, &now.Definition
		if !slices.Equal(was.AllowTools, is.AllowTools) || !slices.Equal(was.DenyTools, is.DenyTools) {
			return []string{"tool policy"}
		}
		return []string{"tool list"}
	}
	var described, shaped []string
	for i, tool := range after {
		if tool.Description != before[i].Description {
			described = append(described, tool.Server+"/"+tool.Name)
		}
		if keyOf("schema", tool.InputSchema) != keyOf("schema", before[i].InputSchema) {
			shaped = append(shaped, tool.Server+"/"+tool.Name)
		}
	}
	return slices.Concat(naming("tool description", described), naming("tool schema", shaped))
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
