package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/config/spec"
	"github.com/sweep/sweep/sweep/internal/trial"
)

const (
	optimizeHoldout   = 0.4
	defaultCandidates = 60
	maxCandidates     = 300
	// maxRoots bounds the variants beside a search, all of which it weighs at every step.
	maxRoots = 100
)

// decodeOptimize follows the budget and the holdout.
func (e *experiment) decodeOptimize(b *block) {
	if b == nil {
		return
	}
	proposer := b.need("proposer")
	most := b.get("max_candidates")
	o := &spec.Optimize{
		Proposer: loop.Definition{
			Model: orZero(proposer.model()), Temperature: b.get("temperature").amount(),
			ReasoningEffort: b.get("reasoning_effort").text(),
			MaxOutputTokens: orZero(b.get("max_output_tokens").count(1)),
		},
		Rewrite:       e.decodeRewrite(b.get("rewrite")),
		MaxCandidates: cmp.Or(orZero(most.count(1)), defaultCandidates),
		MaxCharacters: orZero(b.get("max_characters").count(1)),
		Diff:          e.diff,
	}
	for _, f := range agentFields {
		if f.name == "extra_body" && b.has(f.name) {
			f.decode(b.get(f.name))(&o.Proposer)
		}
	}
	if o.MaxCandidates > maxCandidates {
		most.invalid("The limit is %d.", maxCandidates)
	}
	b.close()
	if !b.failed {
		b.blame(o.Proposer.Validate())
	}
	if !b.failed && o.Proposer.Model.Price == nil {
		proposer.invalid("The budget covers the proposer, and model %q has no price. "+
			"Give it one, such as price = { input = 1, output = 5 }, or 0 for a free one.", o.Proposer.Model.Name)
	}
	e.Optimize = o
	e.checkOptimized(b)
}

func (e *experiment) decodeRewrite(v value) []string {
	// A system prompt would take the place of such a program's own, which the proposer cannot read.
	keepsOwnPrompt := func(a *agent) bool {
		return a.definition.IsMetered() && a.definition.System == ""
	}
	switch {
	case v.isSet():
	case slices.ContainsFunc(e.agents, keepsOwnPrompt):
		return []string{trial.InstructionsField}
	default:
		return []string{trial.SystemField}
	}
	names := convertAll(v.oneOrMore(), func(item value) string {
		if name := item.text(); strings.HasPrefix(name, trial.ToolsField+".") {
			return name // the plan knows the tools
		}
		return item.oneOf(trial.SystemField, trial.InstructionsField, trial.TemplateField, trial.ToolsField)
	})
	if len(names) == 0 {
		v.invalid(`Name what may be rewritten, as in ["system", "tool_descriptions"].`)
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// checkOptimized refuses the settings that a search cannot go with.
func (e *experiment) checkOptimized(b *block) {
	refuse := func(attribute, detail string) {
		e.b.failAt(e.b.rangeOf(attribute), "Invalid "+attribute, detail)
	}
	if !e.b.has("budget") {
		b.fail("Missing budget", "A search goes on while it has money. Add budget = ... to the experiment, in dollars.")
	}
	if e.Search {
		b.fail("Two searches",
			`optimize races the matrix's variants itself. Remove design = "search", or search the matrix first.`)
	}
	if e.StopEarly {
		refuse("stop_early", "A search decides for itself when it has seen enough. Remove stop_early.")
	}
	switch {
	case !e.b.has("holdout"):
		e.Holdout = optimizeHoldout
	case e.Holdout == 0 && !e.b.faulty["holdout"]:
		refuse("holdout", "Only questions that the search never saw can tell a gain from luck. "+
			"Hold some out, or remove holdout for the default of 0.4.")
	}
	if len(e.Variants) > maxRoots {
		refuse("matrix", fmt.Sprintf("It has %d variants, and the limit beside optimize is %d. "+
			`Narrow it first, as with design = "search" in an experiment of its own.`, len(e.Variants), maxRoots))
	}
}
