package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/archive"
	"github.com/sweep/sweep/sweep/internal/check"
	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/internal/store"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// warnings are about what would make the results mislead, or the money go for nothing.
func (e *Experiment) warnings(trials result.TrialCounts) []string {
	warnings := slices.Concat(e.costWarnings(), archive.PriceAgeWarnings(e.Manifest),
		e.checkWarnings(), e.toolCheckWarnings(), e.policyWarnings(), e.givenWarnings(), e.deploymentWarnings(),
		e.retryWarnings(), archive.SpendWarnings(e.Earlier, e.Manifest.Generation))
	if len(e.Earlier) == 0 && trials.Stored > 0 && e.Grid.HasNewerTrials() {
		warnings = append(warnings, "Some of the stored trials were run again under --fresh, "+
			"by an experiment of another name. "+
			"This one would use the older ones: keep the old name, or pass --fresh.")
	}
	if e.abandonsGeneration() {
		warnings = append(warnings, "The last --fresh generation is unfinished, and this would pay for its trials "+
			"again. To carry it on, leave out --fresh.")
	}
	if e.Spec.Budget != nil && trials.ToRun+trials.ToGrade > 0 {
		warnings = append(warnings, archive.UnreportedWarnings(e.Earlier, e.Manifest.Generation)...)
		warnings = append(warnings, e.budgetWarnings(*e.Spec.Budget-e.Charged())...)
	}
	return warnings
}

func (e *Experiment) abandonsGeneration() bool {
	if len(e.Earlier) == 0 {
		return false
	}
	last := e.Earlier[len(e.Earlier)-1]
	return last.Generation > 0 && last.Generation != e.Manifest.Generation && (last.Kind == store.Pilot ||
		last.Done < last.ToDo)
}

func (e *Experiment) costWarnings() []string {
	var warnings []string
	for _, d := range e.Manifest.DefinitionsByModel() {
		if d.Model.Price == nil && d.Model.Name != "" {
			warnings = appendNew(warnings, fmt.Sprintf("Model %q has no price, so its cost is unknown and it stays "+
				"off the front, unless a gateway reports its bill. Give it a price.", d.Model.Name))
		}
		if tier := missingTier(d); tier != "" {
			warnings = appendNew(warnings, fmt.Sprintf("Model %q has no price for the service tier %q, so its "+
				"standard rates are used; %s.", d.Model.Name, tier, archive.ServiceTierFix(tier)))
		}
		if trial.ReportsOwnUsage(d) && e.Spec.Budget != nil {
			warnings = appendNew(warnings, "A command agent reports its own usage afterwards, "+
				"so the budget is soft: trials in flight may pass it. With metered = true it is a hard cap.")
		}
	}
	return warnings
}

// missingTier names the service tier that an agent asks for, if its model's price has no rates for it.
func missingTier(d *loop.Definition) string {
	if d.Model.Price == nil {
		return ""
	}
	return d.Price().MissingTier(loop.Usage{})
}

// budgetWarnings name the models whose longest reply alone is more than is left.
func (e *Experiment) budgetWarnings(left float64) []string {
	var warnings []string
	consider := func(role string, d loop.Definition, fix string) {
		reply := cmp.Or(d.MaxOutputTokens, loop.DefaultMaxOutputTokens)
		if worst := costOf(d.Price(), 0, reply); !trial.ReportsOwnUsage(&d) && worst > left {
			warnings = appendNew(warnings, fmt.Sprintf("The budget has %s left, and cannot cover one request to %s "+
				"%q, whose reply of up to %s tokens could cost %s. %s",
				format.USD(max(left, 0)), role, d.Model.Name, format.Count(reply), format.USD(worst), fix))
		}
	}
	for _, d := range e.Manifest.DefinitionsByModel() {
		consider("model", *d, "Raise it, or lower max_output_tokens.")
	}
	for _, judge := range e.judges() {
		consider("judge", judge, "Raise it or lower the judge's max_output_tokens, or the answers will go ungraded.")
	}
	for _, user := range e.users() {
		consider("simulated user", user, "Raise it, or lower the user's max_output_tokens.")
	}
	return append(warnings, e.attachmentBudgetWarnings(left)...)
}

// toolCheckWarnings find a misspelt tool, which a check with max = 0 would pass for ever.
func (e *Experiment) toolCheckWarnings() []string {
	if len(e.serverErrors()) > 0 {
		return nil // their tools are not known
	}
	var warnings []string
	tools := slices.Concat(e.Manifest.Catalogues...)
	outside := slices.ContainsFunc(e.Manifest.Variants, func(v trial.Variant) bool { return v.Definition.Command != nil })
	mayBeAgentsOwn := func(name string) bool {
		return outside && !slices.ContainsFunc(tools, func(t loop.Tool) bool { return strings.HasPrefix(name, t.Server+"/") })
	}
	seen := map[string]bool{"": true}
	for _, question := range e.Spec.Questions {
		for _, c := range question.Checks {
			for _, name := range c.Inputs().Tools {
				if bringsTool(&question.Goal, name) || mayBeAgentsOwn(name) {
					continue
				}
				if !seen[name] && !slices.ContainsFunc(tools,
					func(t loop.Tool) bool { return check.NamesTool(name, t.Server, t.Name) }) {
					warnings = append(warnings, fmt.Sprintf("A tool check (%s) names %q, "+
						"and no variant is shown such a tool. `sweep tools` lists them.", question.Place, name))
				}
				seen[name] = true
			}
		}
	}
	return warnings
}

// policyWarnings find a misspelt glob, which would deny nothing.
// One variant that it matches clears it, since the server set may be an axis.
func (e *Experiment) policyWarnings() []string {
	if len(e.serverErrors()) > 0 {
		return nil
	}
	matched := map[string]bool{}
	for v, variant := range e.Manifest.Variants {
		d := &variant.Definition
		unmatched := e.Agents[v][0].Agent.UnmatchedGlobs()
		for _, glob := range slices.Concat(d.AllowTools, d.DenyTools, d.ApproveTools) {
			matched[glob] = matched[glob] || !slices.Contains(unmatched, glob)
		}
	}
	var warnings []string
	for _, glob := range slices.Sorted(maps.Keys(matched)) {
		if !matched[glob] {
			warnings = append(warnings, fmt.Sprintf("%q in the tool policy matches no tool of any variant. "+
				"`sweep tools` lists them.", glob))
		}
	}
	return warnings
}
