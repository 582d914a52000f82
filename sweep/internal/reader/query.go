package reader

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/sweep/sweep/sweep/internal/analysis"
	"github.com/sweep/sweep/sweep/result"
)

// A Query asks something else of results than their experiment did. An empty field changes nothing.
type Query struct {
	Baseline, Where         string
	Scope                   result.Scope
	Margin, Within, AtLeast *float64
	Volume                  int
}

// Ask sets a query on a subject's input.
func (s *Subject) Ask(q Query) {
	in := &s.Input
	in.Baseline, in.Scope, in.Where, in.Volume = cmp.Or(q.Baseline, in.Baseline), cmp.Or(q.Scope, in.Scope), q.Where, q.Volume
	if q.Baseline != "" {
		in.Variants = slices.Clone(in.Variants)
		for i := range in.Variants {
			in.Variants[i].Against = ""
		}
	}
	if q.Within != nil || q.AtLeast != nil {
		var goal result.Goal
		if in.Goal != nil {
			goal = *in.Goal
		}
		goal.Within, goal.AtLeast = q.Within, q.AtLeast
		if in.Goal != nil && !reflect.DeepEqual(goal, *in.Goal) {
			in.Reopened = true
		} else if in.Goal == nil && slices.ContainsFunc(in.Variants, func(v analysis.Variant) bool { return v.Dropped != nil }) {
			in.Warnings = append(in.Warnings, "These trials were raced. If that was for another goal, a variant that was dropped might win under this one.")
		}
		in.Goal = &goal
	}
	in.Reopened = in.Reopened || q.Where != ""
	if q.Margin != nil {
		in.Gates = withMargin(slices.Clone(in.Gates), q.Margin)
	}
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

// Report analyses a subject.
func (s *Subject) Report() (result.Experiment, error) {
	if s.Run == nil {
		return analysis.Report(s.Input)
	}
	return s.Run.Report(s.Input)
}

// Report asks a query of every subject. Experiments come in the order of Subjects.
func (s *Source) Report(q Query) (result.Report, error) {
	report := result.Report{Format: result.Format}
	for _, subject := range s.Subjects {
		subject.Ask(q)
		experiment, err := subject.Report()
		if err != nil {
			return report, err
		}
		report.Experiments = append(report.Experiments, experiment)
	}
	return report, nil
}

// VariantNames lists a subject's variants.
func (s *Subject) VariantNames() []string {
	var names []string
	for _, variant := range s.Input.Variants {
		names = append(names, variant.Name)
	}
	return names
}
