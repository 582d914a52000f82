package plan

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/check"
	"github.com/sweep/sweep/sweep/internal/config/spec"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

func judgedQuestions(n int, prompt string) (*trial.Manifest, []spec.Question) {
	m := &trial.Manifest{Repetitions: 1, Variants: []trial.Variant{{Name: "a"}}}
	var questions []spec.Question
	for q := range n {
		judge := &check.JudgeCheck{Rubric: "Is kind.", Reference: fmt.Sprint("Day ", q)}
		questions = append(questions, spec.Question{
			Goal: loop.Goal{Turns: []string{fmt.Sprintf(prompt, q)}}, Checks: []check.Check{{Judge: judge}},
		})
		m.Questions = append(m.Questions, trial.Question{ID: fmt.Sprint(q), Checks: []trial.Check{{Label: "judge"}}})
	}
	return m, questions
}

func TestAManifestKeepsWhatTellsQuestionsApart(t *testing.T) {
	for prompt, want := range map[string]string{
		"Where is order %d?": "Where is order 1?",
		strings.Repeat("Answer with care. ", 40) + "\nA%d is where?": "…\nA1 is where?",
	} {
		m, questions := judgedQuestions(2, prompt)
		addWording(m, questions)
		set, err := m.Set(make([]result.Trial, m.Cells()))
		if err != nil {
			t.Fatal(err)
		}
		rubrics := []trial.Rubric{{Check: "judge", Rubric: "Is kind.", Reference: "Day 1"}}
		if set.Prompts[1] != want || !slices.Equal(set.Rubrics[1], rubrics) || len(m.Texts) != 3 {
			t.Errorf("got %q and %q, from %q", set.Prompts, set.Rubrics, m.Texts)
		}
	}
}

func TestWordingAddsLittleToALargeManifest(t *testing.T) {
	m, questions := judgedQuestions(20_000, "%d"+strings.Repeat(" and more", 40))
	size := func() int {
		data, err := json.Marshal(m)
		if err != nil {
			t.Fatal(err)
		}
		return len(data)
	}
	before := size()
	addWording(m, questions)
	if added := size() - before; added < wordingRoom || added > wordingRoom*3/2 {
		t.Errorf("it added %d bytes", added)
	}
}
