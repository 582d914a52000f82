package spec

import "github.com/sweep/sweep/loop"

// Optimize says how to search for better wording.
type Optimize struct {
	// Proposer has the model and its settings, and no prompt.
	Proposer loop.Definition
	// Rewrite names fields, or single descriptions, in order of name.
	Rewrite       []string
	MaxCandidates int
	// MaxCharacters is 0 where each text's own length decides.
	MaxCharacters int
	// Diff is the patch to the files that gives one of the experiment's variants the wording of a definition.
	Diff func(variant int, after *loop.Definition) string
}
