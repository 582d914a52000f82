package trial

// PromptLength is how many characters of a question's prompt are kept to show it by.
const PromptLength = 240

// A Rubric is what one judge goes by.
type Rubric struct{ Check, Rubric, Reference string }

// wording returns each question's prompt and rubrics, as far as the manifest has them.
func (m *Manifest) wording() (prompts []string, rubrics [][]Rubric) {
	text := func(place int) string {
		if place < 1 || place > len(m.Texts) {
			return ""
		}
		return m.Texts[place-1]
	}
	for _, question := range m.Questions {
		if question.Prompt == "" {
			break
		}
		var own []Rubric
		for _, c := range question.Checks {
			if c.Rubric+c.Reference > 0 {
				own = append(own, Rubric{c.Label, text(c.Rubric), text(c.Reference)})
			}
		}
		prompts = append(prompts, question.Prompt)
		rubrics = append(rubrics, own)
	}
	return prompts, rubrics
}
