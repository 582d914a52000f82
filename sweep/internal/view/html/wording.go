package html

import (
	"fmt"

	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/internal/trial"
)

// wording has what the grid's first rows ask, and what their judges go by.
type wording struct {
	Prompts []string `json:"prompts"`
	// Rubrics has, for each row's judges, indexes into Texts: the check's label, its rubric and its reference.
	Rubrics [][][3]int `json:"rubrics"`
	Texts   []string   `json:"texts"`
}

// mostPromptsRead bounds the transcripts that are read for prompts that the set lacks.
const mostPromptsRead = 200

// newWording is given the question of each row.
func newWording(set *trial.Set, questions []int, room int) (wording, error) {
	w := wording{Prompts: []string{}, Rubrics: [][][3]int{}, Texts: []string{}}
	indexes := map[string]int{}
	intern := func(text string) int {
		if _, seen := indexes[text]; !seen {
			indexes[text] = len(w.Texts)
			w.Texts = append(w.Texts, text)
			room -= encodedSize(text)
		}
		return indexes[text]
	}
	for row, q := range questions {
		if room < 0 {
			break
		}
		var prompt string
		if q < len(set.Prompts) {
			prompt = set.Prompts[q]
		}
		if prompt == "" && row < mostPromptsRead {
			var err error
			if prompt, err = storedPrompt(set, q); err != nil {
				return w, fmt.Errorf("loading transcripts: %w", err)
			}
		}
		var rubrics [][3]int
		if q < len(set.Rubrics) {
			for _, r := range set.Rubrics[q] {
				rubrics = append(rubrics, [3]int{intern(r.Check), intern(r.Rubric), intern(r.Reference)})
			}
		}
		w.Prompts = append(w.Prompts, prompt)
		w.Rubrics = append(w.Rubrics, rubrics)
		room -= encodedSize(prompt) + encodedSize(rubrics) + len(",,")
	}
	return w, nil
}

// storedPrompt reads a question's prompt from one of its trials, for a run whose manifest does not have it.
func storedPrompt(set *trial.Set, question int) (string, error) {
	for v := range set.Variants {
		cells := set.Variants[v].Of(question)
		if len(cells) == 0 || set.Variants[v].Imported {
			continue
		}
		record, err := set.Record(cells[0])
		if record == nil {
			return "", err
		}
		return format.Clip(record.Prompt, trial.PromptLength), nil
	}
	return "", nil
}
