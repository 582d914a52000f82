package convert

import (
	"errors"
	"fmt"
	"strings"

	"github.com/sweep/sweep/sweep/internal/format"
)

// expand gives a test for each combination of its variables' values. A list of texts, or a glob, has several.
func (c *promptfooConversion) expand(test *node) ([]*testCase, error) {
	variables := test.get("vars")
	combinations := []*node{merged(variables)}
	for _, name := range variables.names() {
		value := variables.get(name)
		var choices []*node
		switch {
		case test.get("options").get("disableVarExpansion").isTrue():
		case value.is(listNode) && len(value.items) > 0 && value.items[0].is(textNode):
			choices = value.items
		case strings.HasPrefix(value.String(), fileScheme):
			files, _ := c.glob(value.text) // a file that is missing is reported when it is read
			for _, file := range files {
				choices = append(choices, newText(fileScheme+file))
			}
		}
		if choices == nil {
			continue
		}
		if len(c.tests)+len(combinations)*len(choices) > maxTests {
			return nil, errTooManyTests
		}
		var wider []*node
		for _, combination := range combinations {
			if err := c.spend(nodeBytes*len(choices)*len(variables.keys), 0); err != nil {
				return nil, err
			}
			for _, choice := range choices {
				wider = append(wider, merged(combination).put(name, choice))
			}
		}
		combinations = wider
	}
	tests := make([]*testCase, len(combinations))
	for i, combination := range combinations {
		tests[i] = &testCase{settings: test, options: test.get("options"), variables: combination}
		c.fillVariables(tests[i])
		tests[i].nameUnconverted()
	}
	return tests, c.spend(nodeBytes*len(variables.names()), 0)
}

// fillVariables reads the files that variables name, and puts variables into each other.
func (c *promptfooConversion) fillVariables(t *testCase) {
	for _, name := range t.variables.names() {
		value := t.variables.get(name)
		if !value.is(textNode) {
			continue
		}
		text, err := c.variableText(value.text)
		if err != nil {
			t.fail(fmt.Errorf("the variable %s: %w", name, err))
		}
		t.variables.put(name, newText(strings.TrimSuffix(text, "\n")))
	}
	const rounds = 5 // as in promptfoo
	for range rounds {
		for _, name := range t.variables.names() {
			if text := t.variables.get(name).String(); strings.Contains(text, "{") {
				c.fillVariable(t, name, text)
			}
		}
	}
}

func (c *promptfooConversion) fillVariable(t *testCase, name, text string) {
	parsed, err := parseTemplate(text)
	if err == nil && parsed.lacking(t.variables) == "" {
		if text, err = parsed.render(t.variables); err == nil {
			err = c.spend(max(0, len(text)-len(t.variables.get(name).text)), 0)
			t.variables.put(name, newText(text))
		}
	}
	if err != nil {
		t.fail(fmt.Errorf("the variable %s: %w", name, err))
		t.variables.put(name, newText(format.Clip(text, 1000)))
	}
}

func (c *promptfooConversion) variableText(text string) (string, error) {
	switch {
	case strings.HasPrefix(text, "package:"):
		return "", errors.New("it comes from a package, which the conversion does not run")
	case !strings.HasPrefix(text, fileScheme):
		return text, nil
	case hasExtension(text, strings.Fields(".pdf .png .jpg .jpeg .gif .webp .bmp .svg .mp3 .wav .m4a .mp4 .webm")...):
		return "", errors.New("it is a document or media; give it to the question in attachments")
	case hasExtension(text, ".json"):
		text, err := c.readFile(text)
		return strings.TrimSpace(text), err
	}
	loaded, err := c.load(newText(text))
	if hasExtension(text, ".yaml", ".yml") {
		return loaded.json(), err
	}
	return strings.TrimSpace(loaded.String()), err
}
