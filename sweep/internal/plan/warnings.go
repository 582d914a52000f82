package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/check"
	"github.com/sweep/sweep/sweep/internal/runs"
	"github.com/sweep/sweep/sweep/internal/store"
	"github.com/sweep/sweep/sweep/result"
)

// warnings are about what would make the results mislead, or the money go for nothing.
func (e *Experiment) warnings(trials result.TrialCounts) []string {
	warnings := slices.Concat(e.costWarnings(), e.toolCheckWarnings(), e.policyWarnings())
	if len(e.Earlier) == 0 && trials.Stored > 0 && e.Grid.HasNewerTrials() {
		warnings = append(warnings, "Some of the stored trials were run again under --fresh, by an experiment of another name. "+
			"This one would use the older ones: keep the old name, or pass --fresh.")
	}
	if e.abandonsGeneration() {
		warnings = append(warnings, "The last --fresh generation is unfinished, and this would pay for its trials again. To carry it on, leave out --fresh.")
	}
	if e.Spec.Budget != nil && trials.ToRun+trials.ToGrade > 0 {
		warnings = append(warnings, e.budgetWarnings(*e.Spec.Budget-e.Charged())...)
	}
	return warnings
}

func (e *Experiment) abandonsGeneration() bool {
	if len(e.Earlier) == 0 {
		return false
	}
	last := e.Earlier[len(e.Earlier)-1]
	return last.Generation > 0 && last.Generation != e.Manifest.Generation && (last.Kind == store.Pilot || last.Done < last.ToDo)
}

func (e *Experiment) costWarnings() []string {
	var warnings []string
	for _, variant := range e.Manifest.Variants {
		d := &variant.Definition
		if d.Model.Price == nil && d.Model.Name != "" {
			warnings = appendNew(warnings, fmt.Sprintf("Model %q has no price, so its cost is unknown and it stays off the front. Give it a price.", d.Model.Name))
		}
		if d.Command != nil && e.Spec.Budget != nil {
			warnings = appendNew(warnings, "A command agent reports its own usage afterwards, so the budget is soft: trials in flight may pass it.")
		}
	}
	return warnings
}

// budgetWarnings name the models whose longest reply alone is more than is left.
func (e *Experiment) budgetWarnings(left float64) []string {
	var warnings []string
	consider := func(role string, d loop.Definition, cure string) {
		reply := cmp.Or(d.MaxOutputTokens, loop.DefaultMaxOutputTokens)
		if worst := costOf(d.Model.Price, 0, reply); d.Command == nil && worst > left {
			warnings = appendNew(warnings, fmt.Sprintf("The budget has $%.4f left, and cannot cover one request to %s %q, whose reply of up to %d tokens could cost $%.4f. %s",
				max(left, 0), role, d.Model.Name, reply, worst, cure))
		}
	}
	for _, variant := range e.Manifest.Variants {
		consider("model", variant.Definition, "Raise it, or lower max_output_tokens.")
	}
	for i := range e.Manifest.Judges {
		consider("judge", check.JudgeDefinition(&e.Manifest.Judges[i]), "Raise it, or the answers will go ungraded.")
	}
	return warnings
}

// toolCheckWarnings find a misspelt tool, which a check with max = 0 would pass for ever.
func (e *Experiment) toolCheckWarnings() []string {
	if slices.ContainsFunc(e.Manifest.Variants, func(v runs.Variant) bool { return v.Definition.Command != nil }) || len(e.serverErrors()) > 0 {
		return nil // their tools are not known
	}
	var warnings []string
	tools, seen := slices.Concat(e.Manifest.Catalogues...), map[string]bool{"": true}
	for _, question := range e.Spec.Questions {
		for _, c := range question.Checks {
			if c.Tool == nil {
				continue
			}
			for _, name := range []string{c.Tool.Name, c.Tool.After} {
				if !seen[name] && !slices.ContainsFunc(tools, func(t loop.Tool) bool { return check.NamesTool(name, t.Server, t.Name) }) {
					warnings = append(warnings, fmt.Sprintf("A tool check (%s) names %q, and no variant is shown such a tool. `sweep tools` lists them.", question.Place, name))
				}
				seen[name] = true
			}
		}
	}
	return warnings
}

// policyWarnings find a misspelt glob, which would deny nothing. One variant that it matches clears it, since the server set may be an axis.
func (e *Experiment) policyWarnings() []string {
	if len(e.serverErrors()) > 0 {
		return nil
	}
	matched := map[string]bool{}
	for v, variant := range e.Manifest.Variants {
		d, unmatched := &variant.Definition, e.Agents[v][0].Agent.UnmatchedGlobs()
		for _, glob := range slices.Concat(d.AllowTools, d.DenyTools, d.ApproveTools) {
			matched[glob] = matched[glob] || !slices.Contains(unmatched, glob)
		}
	}
	var warnings []string
	for _, glob := range slices.Sorted(maps.Keys(matched)) {
		if !matched[glob] {
			warnings = append(warnings, fmt.Sprintf("%q in the tool policy matches no tool of any variant. `sweep tools` lists them.", glob))
		}
	}
	return warnings
}
