// Package analysis turns trials into a report: estimates, comparisons, the goal and the gates.
package analysis

import (
	"encoding/json"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/matrix"
	"github.com/sweep/sweep/sweep/result"
)

// Input is one experiment's trials, from a store or a file, and what to ask of them.
type Input struct {
	Name      string
	Run       string
	Simulated bool
	Axes      []result.Axis
	Variants  []Variant
	// Questions and Repetitions say which trials should exist. For a file they
	// are left empty, and are worked out from the trials.
	Questions   []string
	Repetitions int
	// Trials hold at most one for each variant, question and repetition, in any order.
	Trials []result.Trial
	// History holds earlier trials of like variants, under any names. Only [Outlook] reads it.
	History []result.Trial

	Baseline string // empty for the first variant
	Scope    result.Scope
	Goal     *result.Goal
	Gates    []result.Gate
	Vars     map[string]json.RawMessage
	Where    string // keeps only the variants of which it is true
	Volume   int    // projects the cost of this many questions
	Warnings []string
	// Reopened says that the goal, the prices or the field are not those that a race was run for, so what it dropped may win.
	Reopened bool
}

// A Variant is what is known of one apart from its trials.
type Variant struct {
	Name       string
	Labels     []string // one for each of Input.Axes
	Aliases    []matrix.Alias
	Definition *loop.Definition // nil for a file's variants
	// ToolTokens estimates what each tool shown adds to every request, by "server/tool".
	ToolTokens map[string]int
	Dropped    *result.Drop
	// Against names the variant that this one is compared and gated against, in place of the baseline.
	Against string
	// Reference marks such a counterpart. It is not gated, and cannot win.
	Reference bool
	// Twin, if not zero, is the same for variants that are one agent at one price, and so share their trials.
	Twin int
}
