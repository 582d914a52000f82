package trial

import (
	"fmt"
	"slices"

	"github.com/sweep/sweep/sweep/internal/format"
)

// A Side is one variant of one run.
type Side struct {
	Manifest *Manifest
	Set      *Set
	Variant  *Series
	Name     string // what to call it beside the other
}

// Pair makes a set of two variants from different runs, on the questions that were the same in both.
// Its rules are those of b's run.
func Pair(a, b Side) (*Set, error) {
	draft := Set{
		Name: b.Set.Name, Simulated: a.Set.Simulated || b.Set.Simulated,
		Scope: b.Set.Scope, Quality: b.Set.Quality, ScoredCheck: b.Set.ScoredCheck,
		Labelled: Labelled{Passes: map[Cell]bool{}},
	}
	if check := b.Set.Quality.Check(); check != "" && check != a.Set.ScoredCheck {
		return nil, fmt.Errorf("the two runs have different qualities; name one with --quality, such as --quality %s",
			b.Set.Quality)
	}
	earlier := b.Manifest.PlacesIn(a.Manifest)
	regraded := 0
	sameCheck := func(x, y Check) bool { return x.Key == y.Key }
	for q, question := range b.Manifest.Questions[:b.Manifest.Choosing()] {
		other := earlier[q]
		if other < 0 || other >= a.Manifest.Choosing() {
			continue
		}
		if !slices.EqualFunc(question.Checks, a.Manifest.Questions[other].Checks, sameCheck) {
			regraded++
		}
		draft.Questions = append(draft.Questions, question.ID)
		if len(b.Set.Groups) > 0 {
			draft.Groups = append(draft.Groups, question.Group)
		}
		a.addTo(&draft, other, question.ID)
		b.addTo(&draft, q, question.ID)
	}
	if len(draft.Questions) == 0 {
		return nil, fmt.Errorf("runs %s and %s have no question in common; compare two runs of one suite", a.Set.Run, b.Set.Run)
	}
	for _, side := range []Side{a, b} {
		draft.Variants = append(draft.Variants, Series{
			Name: side.Name, Definition: side.Variant.Definition, Dropped: side.Variant.Dropped,
		})
		for _, warning := range side.Set.Labelled.Warnings {
			draft.Labelled.Warnings = append(draft.Labelled.Warnings, "For "+side.Name+": "+warning)
		}
		if side.Set.Search != nil {
			draft.Search = &Searched{Finished: true}
		}
		if side.Set.StopEarly {
			draft.Warnings = append(draft.Warnings,
				"Run "+side.Set.Run+" could stop early, which this comparison does not allow for.")
		}
	}
	if left := len(a.Set.Questions) + len(b.Set.Questions) - 2*len(draft.Questions); left > 0 {
		draft.Warnings = append(draft.Warnings,
			"Left out: "+format.Plural(left, "question")+" that only one of the runs asked.")
	}
	if regraded > 0 {
		draft.Warnings = append(draft.Warnings, "The runs graded "+format.Plural(regraded, "question")+
			" by different checks, so a difference there may be the checks' and not the agent's.")
	}
	return NewSet(draft)
}

func (s Side) addTo(draft *Set, question int, id string) {
	for _, cell := range s.Variant.Of(question) {
		t := s.Set.Trials[cell]
		t.Variant = s.Name
		t.Question = id
		if passed, ok := s.Set.Labelled.Passes[cell]; ok {
			draft.Labelled.Passes[Cell(len(draft.Trials))] = passed
		}
		draft.Trials = append(draft.Trials, t)
	}
}
