package reader

import (
	"errors"
	"fmt"
	"slices"

	"github.com/sweep/sweep/sweep/internal/runs"
	"github.com/sweep/sweep/sweep/result"
)

// A Pick narrows a run's trials. An empty field takes any.
type Pick struct {
	Variant, Question string
	Repetition        int
}

// Record returns the first picked trial that did not pass, or else the first, and how many were picked.
func (s *Subject) Record(pick Pick) (record *result.Record, picked int, err error) {
	run := s.Run
	if run == nil {
		return nil, 0, errors.New("a file of trials is read without its transcripts\nGive the path of the experiment files")
	}
	if err := s.checkPick(&pick); err != nil {
		return nil, 0, err
	}
	chosen := runs.Cell(-1)
	for c := range runs.Cell(run.Cells()) {
		trial := run.Trial(c)
		if run.State(c) == runs.Missing || pick.Variant != "" && trial.Variant != pick.Variant ||
			pick.Question != "" && trial.Question != pick.Question || pick.Repetition != 0 && trial.Repetition != pick.Repetition {
			continue
		}
		if picked++; chosen < 0 || run.Trial(chosen).Outcome == result.Pass && trial.Outcome != result.Pass {
			chosen = c
		}
	}
	if picked == 0 {
		return nil, 0, fmt.Errorf("run %s has no such trial yet\n`sweep apply` runs what is missing", run.Header.ID)
	}
	record, err = run.Record(chosen)
	return record, picked, err
}

func (s *Subject) checkPick(pick *Pick) error {
	for _, variant := range s.Run.Variants {
		if slices.ContainsFunc(variant.Aliases, func(alias runs.Alias) bool { return alias.Name == pick.Variant }) {
			pick.Variant = variant.Name
		}
	}
	switch names := s.VariantNames(); {
	case pick.Variant != "" && !slices.Contains(names, pick.Variant):
		return Unknown("variant", pick.Variant, names)
	case pick.Question != "" && !slices.Contains(s.Input.Questions, pick.Question):
		return Unknown("question", pick.Question, s.Input.Questions)
	case pick.Repetition > s.Input.Repetitions:
		return fmt.Errorf("there is no repetition %d; the run has %d", pick.Repetition, s.Input.Repetitions)
	}
	return nil
}
