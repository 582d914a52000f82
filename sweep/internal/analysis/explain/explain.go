// Package explain divides a variant's failures by their likely cause, with no model.
//
// Each trial shows some signs, such as an error from one tool. A sign becomes a group if it tells failures from
// passes. Causes are tried before symptoms, and a failure joins the first group whose sign it shows.
package explain

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// Limits bound the work on one subject.
type Limits struct {
	// Trials is about how many failures are examined, and how many passes. Questions are taken whole.
	Trials int
	// Transcripts is how many are read to describe a group.
	Transcripts int
}

// Thorough are the limits for someone who has asked.
var Thorough = Limits{Trials: 5000, Transcripts: 20}

// A Subject is one variant, or several that are taken together.
type Subject struct {
	Name     string
	Variants []*trial.Series
}

// Alone is the subject that is one variant.
func Alone(variant *trial.Series) Subject {
	return Subject{Name: variant.Name, Variants: []*trial.Series{variant}}
}

// Find returns the variant of a name, or else all those whose names have each of its parts, as in "model=small".
func Find(set *trial.Set, name string) (Subject, error) {
	v, err := set.FindVariant(name)
	if err == nil {
		return Alone(&set.Variants[v]), nil
	}
	subject := Subject{Name: name}
	for v := range set.Variants {
		variant := &set.Variants[v]
		byAlias := slices.ContainsFunc(variant.Aliases, func(a trial.Alias) bool { return trial.NamesVariant(name, a.Name) })
		if !variant.Reference && (byAlias || trial.NamesVariant(name, variant.Name)) {
			subject.Variants = append(subject.Variants, variant)
		}
	}
	switch len(subject.Variants) {
	case 0:
		return subject, err
	case 1:
		return Alone(subject.Variants[0]), nil
	}
	return subject, nil
}

// Worst lists the variants that have failures or errors, from the lowest pass rate. Of a search, it lists finalists.
func Worst(set *trial.Set) []Subject {
	var subjects []Subject
	for v := range set.Variants {
		passedOver := set.Search != nil && set.Variants[v].Dropped != nil
		if total := set.Variants[v].Total; total.Failed+total.Errors > 0 && !passedOver {
			subjects = append(subjects, Alone(&set.Variants[v]))
		}
	}
	slices.SortStableFunc(subjects, func(a, b Subject) int {
		return cmp.Compare(a.Variants[0].Total.PassRate(), b.Variants[0].Total.PassRate())
	})
	return subjects
}

// tally counts the subject's trials of one question.
func (s Subject) tally(question int) (passed, failed int) {
	for _, variant := range s.Variants {
		passed += int(variant.Tallies[question].Passed)
		failed += int(variant.Tallies[question].Failed)
	}
	return passed, failed
}

// A Grouping is a subject's failures by cause.
type Grouping struct {
	Failures result.Failures
	// Cells lists the trials of each of Failures.Groups, and then the unexplained ones, if there are any.
	Cells [][]trial.Cell
}

// An Explainer explains the subjects of one set. It is not safe for concurrent use.
type Explainer struct {
	set    *trial.Set
	limits Limits
	order  []int          // of questions; a sample is the first few
	habits map[int]*habit // by question, of all variants
}

// New returns an explainer, which reads nothing until it is asked.
func New(set *trial.Set, limits Limits) *Explainer {
	return &Explainer{set: set, limits: limits, habits: map[int]*habit{}}
}

// Group divides a subject's failures.
func (e *Explainer) Group(subject Subject) (Grouping, error) {
	s, err := e.examine(subject)
	if err != nil {
		return Grouping{}, err
	}
	groups, err := s.divide(nil)
	if err != nil {
		return Grouping{}, err
	}
	return s.describe(groups)
}

// Explain groups each subject's failures. Two are compared, if compare is set.
func Explain(set *trial.Set, subjects []Subject, compare bool) (result.Explanation, error) {
	e := New(set, Thorough)
	explanation := result.Explanation{
		Format: result.Format, Experiment: set.Name, Run: set.Run, Simulated: set.Simulated,
		Variants: []result.Failures{}, Notes: []string{}, Warnings: append([]string{}, set.Warnings...),
	}
	if compare && len(subjects) == 2 {
		if err := e.compare(subjects[0], subjects[1], &explanation); err != nil {
			return explanation, err
		}
	} else {
		for _, subject := range subjects {
			grouping, err := e.Group(subject)
			if err != nil {
				return explanation, err
			}
			explanation.Variants = append(explanation.Variants, grouping.Failures)
		}
	}
	if slices.ContainsFunc(explanation.Variants, func(f result.Failures) bool { return f.Examined < f.Failed }) {
		explanation.Notes = append(explanation.Notes, fmt.Sprintf(
			"Where a variant has over %s failures, its groups are of a random sample of its questions.",
			format.Count(Thorough.Trials)))
	}
	if set.FailedChecks == nil && len(subjects) > 0 {
		explanation.Notes = append(explanation.Notes,
			"A file of trials says less than a stored run, so fewer causes can be found.")
	}
	return explanation, nil
}
