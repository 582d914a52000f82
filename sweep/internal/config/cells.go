package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/config/patterns"
	"github.com/sweep/sweep/sweep/internal/config/spec"
)

// templateFields are the agent's fields in which {{row.NAME}} stands for a cell.
var templateFields = []string{"system", "instructions", "question_template", "history"}

// only is a definition with nothing but one of the templateFields.
func only(field string, d *definition) *definition {
	switch field {
	case "system":
		return &definition{System: d.System}
	case "instructions":
		return &definition{Instructions: d.Instructions}
	case "history":
		return &definition{History: d.History}
	}
	return &definition{QuestionTemplate: d.QuestionTemplate}
}

var wordMark = patterns.Lazy(`\{\{\s*([\pL_][\pL\pN_.-]*)\s*\}\}`)

// warningOfMarks makes one of the templateFields warn of each {{word}} that will not be replaced.
func warningOfMarks(f field) field {
	decode := f.decode
	f.decode = func(v value) change {
		apply := decode(v)
		var d definition
		apply(&d)
		texts := append([]string{d.System, d.QuestionTemplate}, d.Instructions...)
		for _, message := range d.History {
			texts = append(texts, message.Content)
		}
		for _, text := range texts {
			v.warnOfMarks(text, f.name)
		}
		return apply
	}
	return f
}

func (v value) warnOfMarks(text, field string) {
	const mostWarnings = 5
	if !strings.Contains(text, "{{") {
		return
	}
	warned := 0
	for _, found := range wordMark().FindAllStringSubmatch(text, -1) {
		mark := found[0]
		word := found[1]
		fix := fmt.Sprintf("for the question's cell, write {{row.%s}}", word)
		switch {
		case warned == mostWarnings:
			return
		case strings.HasPrefix(word, "row."), mark == "{{prompt}}" && field == "question_template":
			continue
		case word == "prompt":
			fix = "the question replaces only {{prompt}}, with no spaces, in question_template"
		}
		v.b.l.warn("%s: %s in %s is sent as it stands; %s", place(v.at()), mark, field, fix)
		warned++
	}
}

// noteColumns finds the columns that the variants' templates use, and where each is first named.
func (e *experiment) noteColumns(into map[string]value) {
	for _, v := range e.Variants {
		if !slices.ContainsFunc(v.Definition.Columns(), func(column string) bool { return into[column].b == nil }) {
			continue
		}
		for _, field := range templateFields {
			for _, column := range only(field, &v.Definition).Columns() {
				if into[column].b == nil {
					at := &hclsyntax.LiteralValueExpr{SrcRange: e.setterOf(field, v)}
					into[column] = value{b: e.b, name: field, expr: at}
				}
			}
		}
	}
}

// templateColumns finds the columns that templates use. If there are any it gives the others too, since
// the templates of another revision may be run beside these.
func (s *suite) templateColumns(t *dataFile) map[string]int {
	if len(s.columns) == 0 || t.Table == nil {
		return nil
	}
	columns := map[string]int{}
	for index, name := range t.Columns {
		columns[name] = index
	}
	for _, name := range slices.Sorted(maps.Keys(s.columns)) {
		index, found := t.column(name, s.columns[name], s.columns[name].at())
		if !found {
			t.b.markFailed()
		}
		columns[name] = index
	}
	return columns
}

// giveRow gives a question block's own row to the templates, exprs and commands that read it.
func (s *suite) giveRow(q *spec.Question, b *block, row map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(s.columns)) {
		if _, ok := row[name]; !ok && !b.faulty["row"] {
			b.failAt(b.rangeOf("row"), "Missing cell", fmt.Sprintf("%s (%s) uses {{row.%s}}, which this question "+
				"lacks. Give it row = { %[3]s = ... }.", s.columns[name].name, place(s.columns[name].at()), name))
		}
	}
	if len(s.columns) > 0 {
		q.Goal.Cells = row
	}
	q.Goal.Row = row
	q.Row = row
}

// checkTemplates finds the variants that would not be asked a question.
func (e *experiment) checkTemplates() {
	if len(e.Questions) == 0 || e.Questions[0].Goal.Cells == nil {
		return
	}
	seen := map[string]bool{}
	for _, v := range e.Variants {
		template := v.Definition.QuestionTemplate
		if seen[template] {
			continue
		}
		seen[template] = true
		at := e.setterOf("question_template", v)
		if template == "" || strings.Contains(template, "{{prompt}}") {
			if i := slices.IndexFunc(e.Questions, hasNoPrompt); i >= 0 {
				e.b.failAt(at, "Missing prompt", fmt.Sprintf("The question at %s has no prompt, and variant %s of %q "+
					"needs one. Add prompt = ... to it, or use a question_template made of {{row.NAME}} alone.",
					e.Questions[i].Place, v.Name, e.Name))
			}
			continue
		}
		if i := slices.IndexFunc(e.Questions, userOpens); i >= 0 {
			e.b.failAt(at, "Invalid question_template", fmt.Sprintf("It lacks {{prompt}}, so the model would not be "+
				"sent the first words of the simulated user at %s.", e.Questions[i].Place))
		}
		columns := v.Definition.Columns()
		losesPrompt := func(q spec.Question) bool { return !hasNoPrompt(q) && !promptIsCell(&q.Goal, columns) }
		if i := slices.IndexFunc(e.Questions, losesPrompt); i >= 0 {
			e.b.l.warn("%s: question_template lacks {{prompt}}, so the model is not sent the prompt of %s",
				place(at), e.Questions[i].Place)
		}
	}
}

func hasNoPrompt(q spec.Question) bool { return len(q.Goal.Turns) > 0 && q.Goal.Turns[0] == "" }

func promptIsCell(goal *loop.Goal, columns []string) bool {
	return len(goal.Turns) == 0 ||
		slices.ContainsFunc(columns, func(column string) bool { return goal.Cells[column] == goal.Turns[0] })
}

// cellText spells a value as a dataset's cell would.
func (e entry) cellText() string {
	if e.isList() || e.isMap() {
		return string(e.json())
	}
	return e.text()
}

func firstLacking(row map[string]string, columns []string) (column string, lacks bool) {
	for _, column := range columns {
		if _, ok := row[column]; !ok {
			return column, true
		}
	}
	return "", false
}
