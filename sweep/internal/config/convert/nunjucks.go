package convert

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/sweep/sweep/sweep/internal/config/patterns"
	"github.com/sweep/sweep/sweep/internal/format"
)

// A template is the part of Nunjucks that only puts values into text.
type template []templatePart

// A templatePart is text, or else a variable with its filters.
type templatePart struct {
	text    string
	path    []string // the variable, then keys and positions within it
	filters []filter
}

type filter struct{ name, argument string }

var (
	// promptfoo takes a text with a tag that is left open for plain text.
	openTag     = patterns.Lazy(`(?m)\{%[^%]*$|\{\{[^}]*$|\{#[^#]*$`)
	nunjucksTag = patterns.Lazy(`(?s)\{%\s*raw\s*%\}(.*?)\{%\s*endraw\s*%\}|\{\{(.*?)\}\}|\{%.*?%\}|\{#.*?#\}`)
	firstName   = patterns.Lazy(`^\s*([\pL_][\pL\pN_]*)`)
	pathStep    = patterns.Lazy(`^(?:\.([\pL_][\pL\pN_]*)|\[(\d+)\]|\["([^"\\]*)"\]|\['([^'\\]*)'\])`)
	filterCall  = patterns.Lazy(
		`^\s*\|\s*(?:(upper|lower|trim|dump|safe|join)\b(?:\(\))?|(join|default)\(\s*(?:"([^"\\]*)"|'([^'\\]*)')\s*\))`)
)

func parseTemplate(text string) (template, error) {
	if openTag().MatchString(text) && !strings.Contains(text, "endraw") {
		return template{{text: text}}, nil
	}
	var parts template
	done := 0
	for _, at := range nunjucksTag().FindAllStringSubmatchIndex(text, -1) {
		parts = append(parts, templatePart{text: text[done:at[0]]})
		done = at[1]
		switch tag := text[at[0]:at[1]]; {
		case at[2] >= 0:
			parts = append(parts, templatePart{text: text[at[2]:at[3]]})
		case strings.HasPrefix(tag, "{#"):
		default:
			part, err := parseTag(tag)
			if err != nil {
				return nil, err
			}
			parts = append(parts, part)
		}
	}
	return append(parts, templatePart{text: text[done:]}), nil
}

func parseTag(tag string) (templatePart, error) {
	shown := format.Clip(format.OneLine(tag), 60)
	logic := fmt.Errorf("%s is Nunjucks logic, which sweep does not run", shown)
	rest := tag[2 : len(tag)-2]
	name := firstName().FindStringSubmatch(rest)
	if name == nil || !strings.HasPrefix(tag, "{{") {
		return templatePart{}, logic
	}
	switch name[1] {
	case "env", "_conversation", "__evalId", "__evalStepId", "__repeatIndex", "true", "false":
		return templatePart{}, fmt.Errorf("%s is not a variable of the test, and is filled in as promptfoo runs", shown)
	}
	part := templatePart{path: name[1:]}
	rest = rest[len(name[0]):]
	for step := pathStep().FindStringSubmatch(rest); step != nil; step = pathStep().FindStringSubmatch(rest) {
		part.path = append(part.path, strings.Join(step[1:], ""))
		rest = rest[len(step[0]):]
	}
	for call := filterCall().FindStringSubmatch(rest); call != nil; call = filterCall().FindStringSubmatch(rest) {
		part.filters = append(part.filters, filter{call[1] + call[2], call[3] + call[4]})
		rest = rest[len(call[0]):]
	}
	if strings.TrimSpace(rest) != "" || len(part.path) > 1 && part.path[len(part.path)-1] == "length" {
		return templatePart{}, logic
	}
	return part, nil
}

func (t template) hasVariables() bool {
	for _, part := range t {
		if part.path != nil {
			return true
		}
	}
	return false
}

// lacking gives a variable that the template names and the test does not have, or "".
func (t template) lacking(variables *node) string {
	for _, part := range t {
		if part.path != nil && variables.get(part.path[0]) == nil {
			return part.path[0]
		}
	}
	return ""
}

// render leaves a variable that is missing empty, as Nunjucks does.
func (t template) render(variables *node) (string, error) {
	var out strings.Builder
	for _, part := range t {
		out.WriteString(part.text)
		if part.path == nil {
			continue
		}
		text, err := part.value(variables)
		if err != nil {
			return "", fmt.Errorf("the variable %s %w", strings.Join(part.path, "."), err)
		}
		if out.WriteString(text); out.Len() > maxFileBytes {
			return "", fmt.Errorf("a text with its variables is over the limit of %d MiB", maxFileBytes>>20)
		}
	}
	return out.String(), nil
}

func render(text string, variables *node) (string, error) {
	if !strings.Contains(text, "{") {
		return text, nil
	}
	parsed, err := parseTemplate(text)
	if err != nil {
		return "", err
	}
	return parsed.render(variables)
}

func (p templatePart) value(variables *node) (string, error) {
	value := variables
	for _, step := range p.path {
		if at, err := strconv.Atoi(step); err == nil && value.is(listNode) && at >= 0 && at < len(value.items) {
			value = value.items[at]
		} else if value.is(textNode) {
			return "", errors.New("is a part of a text")
		} else {
			value = value.get(step)
		}
	}
	for _, f := range p.filters {
		var err error
		if value, err = f.apply(value); err != nil {
			return "", err
		}
	}
	return printed(value, ",")
}

func (f filter) apply(value *node) (*node, error) {
	switch {
	case f.name == "default" && value == nil:
		return newText(f.argument), nil
	case f.name == "default", f.name == "safe", value == nil:
		return value, nil
	case f.name == "dump":
		return newText(value.json()), nil
	case f.name == "join" && value.is(listNode):
		text, err := printed(value, f.argument)
		return newText(text), err
	case f.name == "join" || !value.is(textNode):
		return nil, fmt.Errorf("does not suit the filter %s", f.name)
	case f.name == "upper":
		return newText(cases.Upper(language.Und).String(value.text)), nil
	case f.name == "lower":
		return newText(cases.Lower(language.Und).String(value.text)), nil
	}
	return newText(strings.TrimSpace(value.text)), nil
}

// printed is a value as JavaScript turns it into text.
func printed(value *node, between string) (string, error) {
	if value.is(mapNode) {
		return "", errors.New("is a map, which promptfoo prints as [object Object]; add | dump")
	}
	if !value.is(listNode) {
		return value.String(), nil
	}
	texts := make([]string, len(value.items))
	for i, item := range value.items {
		var err error
		if texts[i], err = printed(item, ","); err != nil {
			return "", err
		}
	}
	return strings.Join(texts, between), nil
}
