package analysis

import (
	"reflect"
	"slices"

	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// A Query asks something else of a set than its experiment did. An empty field changes nothing.
type Query struct {
	Baseline string
	Where    string // keeps only the variants of which it is true
	Scope    result.Scope
	// Margin sets a gate on the pass rate. Within and AtLeast set the goal.
	Margin, Within, AtLeast *float64
	Volume                  int // projects the cost of this many questions
}

// rules are an experiment's own, as a query has changed them.
type rules struct {
	goal   *result.Goal
	gates  []result.Gate
	where  string
	volume int
	// reopened says that the goal, the prices or the field are not those
	// that a race was run for, so what it dropped may win.
	reopened bool
	warnings []string
}

func (q Query) over(set *trial.Set) rules {
	r := rules{goal: set.Goal, gates: set.Gates, where: q.Where, volume: max(q.Volume, 0)}
	r.reopened = set.Reopened || q.Where != ""
	if q.Margin != nil {
		r.gates = withMargin(slices.Clone(set.Gates), q.Margin)
	}
	if q.Within == nil && q.AtLeast == nil {
		return r
	}
	r.goal = &result.Goal{}
	if set.Goal != nil {
		*r.goal = *set.Goal
	}
	r.goal.Within = q.Within
	r.goal.AtLeast = q.AtLeast
	switch {
	case set.Goal != nil:
		r.reopened = r.reopened || !reflect.DeepEqual(r.goal, set.Goal)
	case set.Search == nil && slices.ContainsFunc(set.Variants, func(v trial.Series) bool { return v.Dropped != nil }):
		r.warnings = append(r.warnings,
			"These trials were raced. If that was for another goal, a variant that was dropped might win under this one.")
	}
	return r
}

// withMargin changes the gates that have a margin, or adds one if none has.
func withMargin(gates []result.Gate, margin *float64) []result.Gate {
	changed := false
	for i := range gates {
		if gates[i].Margin != nil {
			gates[i].Margin, changed = margin, true
		}
	}
	if changed {
		return gates
	}
	return append(gates, result.Gate{Name: "margin", Margin: margin})
}
