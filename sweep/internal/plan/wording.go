package plan

import (
	"strings"

	"github.com/sweep/sweep/sweep/internal/config/spec"
	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/internal/trial"
)

const (
	wordingRoom  = 2_000_000 // bytes of a manifest
	rubricLength = 8000
)

// addWording keeps the prompts and rubrics of as many questions as fit, for people to read. No identity rests on them.
func addWording(m *trial.Manifest, questions []spec.Question) {
	room := wordingRoom
	places := map[string]int{"": 0}
	place := func(text string) int {
		if _, seen := places[text]; !seen {
			m.Texts = append(m.Texts, format.Clip(text, rubricLength))
			places[text] = len(m.Texts)
			room -= len(m.Texts[len(m.Texts)-1])
		}
		return places[text]
	}
	preamble := sharedPreamble(questions)
	for q := 0; q < len(questions) && room > 0; q++ {
		prompt := promptOf(&questions[q])
		if preamble != "" {
			prompt = "…" + prompt[len(preamble):]
		}
		if prompt == "" && len(m.CellSets) > 0 {
			goal := questions[q].Goal
			goal.Cells = pickCells(goal.Cells, m.CellSets[0].Columns)
			prompt = strings.ReplaceAll(strings.Join(trial.Turns(&goal), "\n"), "\n", " / ")
		}
		if note := trial.AttachmentNote(questions[q].Goal.Attachments); note != "" {
			prompt = note + " " + prompt
		}
		m.Questions[q].Prompt = format.Clip(prompt, trial.PromptLength)
		room -= len(m.Questions[q].Prompt) + len(`"prompt":"",`)
		for i, c := range questions[q].Checks {
			if c.Judge != nil {
				m.Questions[q].Checks[i].Rubric = place(c.Judge.Rubric)
				m.Questions[q].Checks[i].Reference = place(c.Judge.Reference)
			}
		}
	}
}

func promptOf(question *spec.Question) string { return strings.Join(question.Wording(), " / ") }

// sharedPreamble returns the words that start every prompt, if they are so many that prompts would look alike.
func sharedPreamble(questions []spec.Question) string {
	const long = 60
	if len(questions) < 2 {
		return ""
	}
	shared := promptOf(&questions[0])
	for q := 1; q < len(questions) && len(shared) >= long; q++ {
		for prompt := promptOf(&questions[q]); !strings.HasPrefix(prompt, shared); {
			shared = shared[:max(strings.LastIndexAny(shared, " \n"), 0)]
		}
	}
	if shared == promptOf(&questions[0]) || len(shared) < long {
		return ""
	}
	return shared
}
