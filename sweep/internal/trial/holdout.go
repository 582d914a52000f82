package trial

import (
	"cmp"
	"slices"

	"github.com/sweep/sweep/sweep/result"
)

// A HoldoutPlan says which of a manifest's questions nothing is chosen on.
type HoldoutPlan struct {
	// Questions counts them. They are the manifest's last.
	Questions int `json:"questions"`
	// Chosen, if set, names the variant to test, in place of the goal's own choice.
	Chosen string `json:"chosen,omitempty"`
	// Seen says that an earlier run of the experiment did not hold them all out.
	Seen bool `json:"seen,omitempty"`
}

// Choosing counts the questions that are not held out. They come first.
func (m *Manifest) Choosing() int {
	if m.Holdout == nil {
		return len(m.Questions)
	}
	return len(m.Questions) - m.Holdout.Questions
}

// IsHeld reports whether a cell's question is held out.
func (m *Manifest) IsHeld(c Cell) bool {
	_, q, _ := m.Split(c)
	return q >= m.Choosing()
}

// A HoldoutTest is one use of a holdout. It is stored before its first trial runs.
type HoldoutTest struct {
	Chosen string `json:"chosen"`
	// Against is empty if the baseline itself was chosen.
	Against string `json:"against,omitempty"`
	// Use is its number among the different tests that these questions have served, from 1.
	Use int `json:"use"`
	// Key is the same for two tests only if one repeats the other.
	Key Key `json:"key"`
	// Sample holds some of its questions, by which a later test knows that it shares them.
	Sample []Key `json:"sample"`
}

// A Holdout is what a set leaves out.
type Holdout struct {
	Questions int
	Units     int // its groups, and its questions that are in none
	Chosen    string
	Seen      bool
	// Test and Set are nil until a choice is tested. Set has only the variants of that test.
	Test *HoldoutTest
	Set  *Set
}

// HoldOut returns the manifest's set without the trials of held questions. test may be nil.
func (m *Manifest) HoldOut(whole *Set, test *HoldoutTest) (*Set, error) {
	if m.Holdout == nil {
		return whole, nil
	}
	held := map[string]bool{}
	for _, question := range m.Questions[m.Choosing():] {
		held[question.ID] = true
	}
	set, err := whole.HoldOut(held, test)
	if err != nil {
		return nil, err
	}
	set.Holdout.Chosen = m.Holdout.Chosen
	set.Holdout.Seen = m.Holdout.Seen
	return set, nil
}

// HoldOut returns a set that knows some questions only through its Holdout, so that nothing which reads
// it can go by them. Its other trials keep their cells. test may be nil.
func (s *Set) HoldOut(held map[string]bool, test *HoldoutTest) (*Set, error) {
	choosing := s.onQuestions(func(id string) bool { return !held[id] })
	aside := s.onQuestions(func(id string) bool { return held[id] })
	holdout := &Holdout{Questions: len(aside.Questions), Units: len(aside.Units()), Test: test}
	choosing.Holdout = holdout
	choosing.Trials = slices.Clone(s.Trials)
	aside.Trials = nil
	aside.Derived = map[Cell]bool{}
	aside.RetriedBy = map[Cell][]string{}
	aside.Shares = Shares{}
	aside.SpendWithoutTrial = Share{}
	var cells []Cell
	for cell := range s.Trials {
		t := &s.Trials[cell]
		if !held[t.Question] {
			continue
		}
		choosing.Trials[cell] = result.Trial{}
		if test.takes(t.Variant) {
			if s.Derived[Cell(cell)] {
				aside.Derived[Cell(len(aside.Trials))] = true
			}
			if exprs := s.RetriedBy[Cell(cell)]; exprs != nil {
				aside.RetriedBy[Cell(len(aside.Trials))] = exprs
			}
			if share, found := s.Shares[Cell(cell)]; found {
				aside.Shares[Cell(len(aside.Trials))] = share
			}
			aside.Trials = append(aside.Trials, *t)
			cells = append(cells, Cell(cell))
		} else if t.Outcome != "" { // an earlier test ran it
			choosing.SpendWithoutTrial.Add(s.Shares.Of(Cell(cell), t))
		}
	}
	if !s.Planned {
		choosing.Questions = nil
		choosing.Repetitions = 0
	}
	set, err := NewSet(choosing)
	if err != nil || test == nil {
		return set, err
	}
	aside.keepOnly(test)
	aside.Transcripts = heldTranscripts{set, cells}
	holdout.Set, err = NewSet(aside)
	return set, err
}

func (t *HoldoutTest) takes(variant string) bool {
	return t != nil && (variant == t.Chosen || variant == t.Against)
}

// onQuestions returns a draft that has some of the set's questions, and still all its trials.
func (s *Set) onQuestions(keep func(id string) bool) Set {
	draft := *s
	draft.Questions = kept(s.Questions, s.Questions, keep)
	draft.Groups = kept(s.Groups, s.Questions, keep)
	draft.Tags = kept(s.Tags, s.Questions, keep)
	draft.Prompts = kept(s.Prompts, s.Questions, keep)
	draft.Rubrics = kept(s.Rubrics, s.Questions, keep)
	return draft
}

func kept[T any](byQuestion []T, ids []string, keep func(id string) bool) (values []T) {
	for q, value := range byQuestion {
		if keep(ids[q]) {
			values = append(values, value)
		}
	}
	return values
}

// keepOnly leaves a draft a test's variants, and none of the rules by which one was chosen.
func (s *Set) keepOnly(test *HoldoutTest) {
	s.Variants = slices.DeleteFunc(slices.Clone(s.Variants), func(v Series) bool { return !test.takes(v.Name) })
	for v := range s.Variants {
		s.Variants[v].Dropped = nil
		s.Variants[v].Against = ""
	}
	s.Baseline = cmp.Or(test.Against, test.Chosen)
	s.Goal = nil
	s.Search = nil
	s.Optimized = false
	s.Optimization = nil
	s.Warnings = nil
	s.Grades = nil
	s.FailedChecks = nil
	s.Labelled = Labelled{}
}

// heldTranscripts finds held trials' transcripts among those of the set that they were taken from.
type heldTranscripts struct {
	owner *Set
	cells []Cell // in the owner
}

func (h heldTranscripts) Record(cell Cell) (*result.Record, error) {
	return h.owner.Record(h.cells[cell])
}

func (h heldTranscripts) Answers(cells []Cell) ([]string, error) {
	if h.owner.Transcripts == nil {
		return make([]string, len(cells)), nil
	}
	own := make([]Cell, len(cells))
	for i, cell := range cells {
		own[i] = h.cells[cell]
	}
	return h.owner.Transcripts.Answers(own)
}

// Held returns the trials of the holdout's test, or nil.
func (s *Set) Held() *Set {
	if s.Holdout == nil {
		return nil
	}
	return s.Holdout.Set
}
