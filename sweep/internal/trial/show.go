package trial

import (
	"errors"
	"fmt"
	"slices"

	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/result"
)

// A Pick narrows a set's trials. An empty field takes any.
type Pick struct {
	Variant, Question string
	Repetition        int
}

// Show returns the first picked trial that did not pass, or else the first.
// A trial that has answered is there to be shown even before it is graded.
func (s *Set) Show(pick Pick) (result.Transcript, error) {
	shown := result.Transcript{Format: result.Format, Simulated: s.Simulated}
	if held := s.Held(); held != nil && s.Transcripts != nil && slices.Contains(held.Questions, pick.Question) {
		return held.Show(pick)
	}
	cells, err := s.Picked(pick)
	if err != nil {
		return shown, err
	}
	shown.Matches = len(cells)
	chosen := cells[max(0, slices.IndexFunc(cells, func(c Cell) bool { return s.Trials[c].Outcome != result.Pass }))]
	own := &s.Trials[chosen]
	for q, tally := range s.Variant(own.Variant).Tallies {
		if s.Questions[q] != own.Question && tally.Failed+tally.Errors > 0 {
			shown.AlsoFailed = append(shown.AlsoFailed, s.Questions[q])
		}
	}
	shown.Record, err = s.Record(chosen)
	return shown, err
}

// Picked lists the picked trials, whose transcripts are wanted. There is at least one.
func (s *Set) Picked(pick Pick) ([]Cell, error) {
	if s.Transcripts == nil {
		return nil, errors.New("this file of trials has no transcripts\n" +
			"Give the experiment files, or a file from `sweep export --format jsonl`")
	}
	pick, err := s.resolve(pick)
	if err != nil {
		return nil, err
	}
	var cells []Cell
	for i := range s.Trials {
		t := &s.Trials[i]
		if series := s.Variant(t.Variant); series != nil && !series.Imported && pick.takes(t) {
			cells = append(cells, Cell(i))
		}
	}
	switch {
	case cells == nil && s.Run == "":
		return nil, errors.New("the file has no such trial")
	case cells == nil:
		return nil, fmt.Errorf("run %s has no such trial yet\n`sweep apply` runs what is missing", s.Run)
	}
	return cells, nil
}

// resolve checks a pick, and replaces an alias with its variant's name.
func (s *Set) resolve(p Pick) (Pick, error) {
	if p.Variant != "" {
		v, err := s.FindVariant(p.Variant)
		if err != nil {
			return p, err
		}
		p.Variant = s.Variants[v].Name
	}
	if p.Question != "" && !slices.Contains(s.Questions, p.Question) {
		return p, format.NoSuch("question", p.Question, s.Questions)
	}
	if p.Repetition > s.Repetitions {
		return p, fmt.Errorf("there is no repetition %d; the run has %d", p.Repetition, s.Repetitions)
	}
	return p, nil
}

func (p Pick) takes(t *result.Trial) bool {
	return (p.Variant == "" || p.Variant == t.Variant) && (p.Question == "" || p.Question == t.Question) &&
		(p.Repetition == 0 || p.Repetition == t.Repetition)
}
