package loop

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
)

const promptMark = "{{prompt}}"

// marks finds {{prompt}}, {{row.NAME}} and {{row["NAME"]}}.
var marks = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\{\{(?:prompt|\s*row(?:\.([^{}\n]*[^{}\s])|\[["']([^{}\n]+)["']\])\s*)\}\}`)
})

// columnOf is empty for {{prompt}}.
func columnOf(mark string) string {
	groups := marks().FindStringSubmatch(mark)
	return cmp.Or(groups[1], groups[2])
}

func appendColumns(columns []string, text string) []string {
	if !strings.Contains(text, "{{") || !strings.Contains(text, "row") {
		return columns
	}
	for _, mark := range marks().FindAllString(text, -1) {
		if mark != promptMark {
			columns = append(columns, columnOf(mark))
		}
	}
	return columns
}

// Columns lists in order the names that the definition's prompts and history give as {{row.NAME}}.
// A goal has their values in Cells.
func (d *Definition) Columns() []string {
	columns := appendColumns(appendColumns(nil, d.System), d.QuestionTemplate)
	for _, text := range d.Instructions {
		columns = appendColumns(columns, text)
	}
	for _, message := range d.History {
		columns = appendColumns(columns, message.Content)
	}
	slices.Sort(columns)
	return slices.Compact(columns)
}

// fill replaces a text's marks in one pass, so that nothing in a cell or a prompt is taken for a mark.
func fill(text, prompt string, cells map[string]string) string {
	if cells == nil {
		return strings.ReplaceAll(text, promptMark, prompt)
	}
	return marks().ReplaceAllStringFunc(text, func(mark string) string {
		if mark == promptMark {
			return prompt
		}
		if cell, ok := cells[columnOf(mark)]; ok {
			return cell
		}
		return mark
	})
}

// withCells fills in all but the question's template, which waits for the prompt.
func (d Definition) withCells(cells map[string]string) Definition {
	d.System = fill(d.System, promptMark, cells)
	d.Instructions = slices.Clone(d.Instructions)
	for i, text := range d.Instructions {
		d.Instructions[i] = fill(text, promptMark, cells)
	}
	d.History = slices.Clone(d.History)
	for i, message := range d.History {
		d.History[i].Content = fill(message.Content, promptMark, cells)
	}
	return d
}

// question returns the message of a turn as the model is sent it.
func (d *Definition) question(g *Goal, message string, turn int) string {
	if turn > 0 || d.QuestionTemplate == "" {
		return message
	}
	return fill(d.QuestionTemplate, message, g.Cells)
}

func (d *Definition) templateLacksPrompt() bool {
	return d.QuestionTemplate != "" && !strings.Contains(d.QuestionTemplate, promptMark)
}

func (d *Definition) validateTemplate(p *problems) {
	if d.templateLacksPrompt() && appendColumns(nil, d.QuestionTemplate) == nil {
		p.add("question_template", "lacks %s or a {{row.NAME}}, so the model would never see the question", promptMark)
	}
}

// checkCells lets a goal with no cells at all leave the marks as text, unless they are all that it would be asked.
func (d *Definition) checkCells(g *Goal) error {
	if g.Cells == nil && !d.templateLacksPrompt() {
		return nil
	}
	for _, column := range d.Columns() {
		if _, ok := g.Cells[column]; !ok {
			return &FieldError{"cells", fmt.Sprintf("the goal has no cell for {{row.%s}}%s",
				column, suggest(column, slices.Sorted(maps.Keys(g.Cells))))}
		}
	}
	return nil
}
