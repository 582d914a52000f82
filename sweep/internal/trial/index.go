package trial

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/result"
)

// MaxPlanned bounds variants × questions × repetitions, which a sparse file can make far larger than itself.
// It has room for the largest experiment, and as much again to compare it against.
const MaxPlanned = 4_000_000

// NewSet indexes the trials of a draft by their names. Where the draft leaves out
// its variants, questions, repetitions or axes, they are worked out from the trials.
func NewSet(draft Set) (*Set, error) { return newSet(draft, nil) }

// A place is where a trial belongs. A question of -1 leaves it out.
type place struct{ variant, question int32 }

// newSet takes the first trials to be the cells of a manifest, if there is one, and looks up only the rest by name.
func newSet(draft Set, m *Manifest) (*Set, error) {
	s := &draft
	s.Planned = len(s.Questions) > 0
	if err := s.nameVariants(); err != nil {
		return nil, err
	}
	places, err := s.locate(m)
	if err != nil {
		return nil, err
	}
	if err := s.checkSize(max(s.Repetitions, 1)); err != nil {
		return nil, err
	}
	s.sort(places)
	most := 0
	for v := range s.Variants {
		if err := s.tally(&s.Variants[v]); err != nil {
			return nil, err
		}
		most = max(most, s.Variants[v].Repetitions)
	}
	s.Repetitions = cmp.Or(s.Repetitions, most)
	s.labelVariants()
	return s, s.checkSize(most)
}

func (s *Set) nameVariants() error {
	s.Variants = slices.Clone(s.Variants)
	s.byName = map[string]int{}
	for v := range s.Variants {
		variant := &s.Variants[v]
		if _, taken := s.byName[variant.Name]; taken {
			return fmt.Errorf("two variants are named %q: rename one", variant.Name)
		}
		s.byName[variant.Name] = v
		variant.Imported = variant.Reference && variant.Definition == nil && s.Planned
	}
	if len(s.Variants) == 0 {
		for _, t := range s.All() {
			if _, known := s.byName[t.Variant]; !known {
				s.byName[t.Variant] = len(s.Variants)
				s.Variants = append(s.Variants, Series{Name: t.Variant})
			}
		}
	}
	if len(s.Variants) == 0 {
		return errors.New("there are no trials to report: run `sweep apply` first")
	}
	for v := range s.Variants {
		for _, alias := range s.Variants[v].Aliases {
			if _, taken := s.byName[alias.Name]; !taken {
				s.byName[alias.Name] = v
			}
		}
	}
	return nil
}

func (s *Set) locate(m *Manifest) ([]place, error) {
	numbers := make(map[string]int32, len(s.Questions))
	for q, id := range s.Questions {
		if _, seen := numbers[id]; seen {
			return nil, fmt.Errorf("two questions have the id %q: rename one", id)
		}
		numbers[id] = int32(q)
	}
	places := slices.Repeat([]place{{question: -1}}, len(s.Trials))
	outside := 0
	for cell, t := range s.All() {
		if m != nil && int(cell) < m.Cells() {
			v, q, _ := m.Split(cell)
			places[cell] = place{int32(v), int32(q)}
			continue
		}
		v, known := s.byName[t.Variant]
		if !known {
			return nil, fmt.Errorf("a trial is of variant %q, which is not in the experiment", t.Variant)
		}
		q, asked := numbers[t.Question]
		if !asked && !s.Planned {
			q, asked = int32(len(s.Questions)), true
			numbers[t.Question] = q
			s.Questions = append(s.Questions, t.Question)
		}
		if planned := s.plannedRepetitions(&s.Variants[v]); !asked || planned > 0 && t.Repetition > planned {
			outside++
			continue
		}
		places[cell] = place{int32(v), q}
	}
	if outside > 0 {
		s.Warnings = append(slices.Clip(s.Warnings), fmt.Sprintf(
			"Left out: %s of questions or repetitions that the experiment does not have.", format.Plural(outside, "trial")))
	}
	return places, nil
}

// plannedRepetitions is the number that the experiment asks of a variant, or 0 if only its trials can tell.
func (s *Set) plannedRepetitions(variant *Series) int {
	if variant.Imported {
		return 0
	}
	return s.Repetitions
}

func (s *Set) checkSize(repetitions int) error {
	if float64(len(s.Variants))*float64(len(s.Questions))*float64(repetitions) <= MaxPlanned {
		return nil
	}
	return fmt.Errorf("%s by %s by %s is more than the %d trials that a report can cover: split the experiment",
		format.Plural(len(s.Variants), "variant"), format.Plural(len(s.Questions), "question"),
		format.Plural(repetitions, "repetition"), MaxPlanned)
}

// sort orders the trials by variant and question, by counting, without moving them.
func (s *Set) sort(places []place) {
	for v := range s.Variants {
		s.Variants[v].start = make([]int32, len(s.Questions)+2)
	}
	for _, p := range places {
		if p.question >= 0 {
			s.Variants[p.variant].start[p.question+2]++
		}
	}
	for v := range s.Variants {
		variant := &s.Variants[v]
		for q := 1; q < len(variant.start); q++ {
			variant.start[q] += variant.start[q-1]
		}
		variant.cells = make([]Cell, variant.start[len(variant.start)-1])
	}
	for i, p := range places {
		if p.question >= 0 {
			variant := &s.Variants[p.variant]
			variant.cells[variant.start[p.question+1]] = Cell(i)
			variant.start[p.question+1]++
		}
	}
}

// tally orders each question's trials and counts their outcomes.
func (s *Set) tally(variant *Series) error {
	variant.Tallies = make([]Tally, len(s.Questions))
	variant.Total = Tally{}
	variant.Repetitions = max(s.plannedRepetitions(variant), 1)
	for q := range variant.Tallies {
		cells := variant.Of(q)
		if err := s.arrange(cells); err != nil {
			return err
		}
		tally := &variant.Tallies[q]
		for _, cell := range cells {
			switch s.Trials[cell].Outcome {
			case result.Pass:
				tally.Passed++
			case result.Fail:
				tally.Failed++
			default:
				tally.Errors++
			}
		}
		variant.Total.add(*tally)
		variant.Repetitions = max(variant.Repetitions, len(cells))
	}
	return nil
}

// arrange sorts one question's trials by repetition, with the errors last.
func (s *Set) arrange(cells []Cell) error {
	slices.SortStableFunc(cells, func(a, b Cell) int { return cmp.Compare(s.Trials[a].Repetition, s.Trials[b].Repetition) })
	for i := 1; i < len(cells); i++ {
		if this := &s.Trials[cells[i]]; this.Repetition > 0 && this.Repetition == s.Trials[cells[i-1]].Repetition {
			return fmt.Errorf("variant %q has repetition %d of question %q twice: number its repetitions apart",
				this.Variant, this.Repetition, this.Question)
		}
	}
	rank := func(cell Cell) int {
		if IsGraded(&s.Trials[cell]) {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(cells, func(a, b Cell) int { return rank(a) - rank(b) })
	return nil
}

// IsGraded reports whether a trial passed or failed.
func IsGraded(t *result.Trial) bool { return t.Outcome == result.Pass || t.Outcome == result.Fail }
