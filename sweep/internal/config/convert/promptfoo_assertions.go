package convert

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sweep/sweep/sweep/internal/config/patterns"
)

// An assertion is one of promptfoo's, with the test's variables filled in.
type assertion struct {
	kind      string // without not-
	negated   bool
	name      string
	value     *node
	threshold *node // a number, or nil
	weight    float64
	source    *node
	// transforms change the answer first. Each is code, or a map of file and function.
	transforms []*node
	members    []*assertion // of an assert-set
}

// contextField matches what promptfoo gives a script, and a command check may not have.
var contextField = patterns.Lazy(
	`\bcontext\s*(?:\??\.(?:get\(\s*)?|\[)\s*['"]?(prompt|provider|providerResponse|logProbs|trace|metadata)\b`)

// readAssertions reads all that it can, and fails the test for each of the others.
func (c *promptfooConversion) readAssertions(t *testCase, listed *node, nested bool) (read []*assertion) {
	sources, err := c.loadAll(listed)
	t.fail(err)
	for _, source := range sources {
		written := source.get("type").String()
		a := &assertion{source: source, weight: 1}
		a.kind, a.negated = strings.CutPrefix(written, "not-")
		if a.kind == "assert-set" && !nested && !a.negated {
			a.members = c.readAssertions(t, source.get("assert"), true)
		}
		if err := c.readAssertion(t, a); err != nil {
			t.fail(fmt.Errorf("the assertion %s: %w", cmp.Or(written, "without a type"), err))
			continue
		}
		a.name = cmp.Or(a.name, written)
		read = append(read, a)
	}
	return read
}

func (c *promptfooConversion) readAssertion(t *testCase, a *assertion) (err error) {
	if !slices.Contains(scriptKinds, a.kind) && !slices.Contains(judgeKinds, a.kind) {
		return errors.New("it has no counterpart")
	}
	known := strings.Fields(`type value threshold weight metric provider transform config assert rubricPrompt
		description reason`)
	for _, key := range a.source.names() {
		if !slices.Contains(known, key) {
			return fmt.Errorf("its %s has no counterpart", key)
		}
	}
	if a.name, err = render(a.source.get("metric").String(), t.variables); err != nil {
		return err
	}
	if a.threshold, err = amount(a.source, "threshold"); err != nil {
		return err
	}
	weight, err := amount(a.source, "weight")
	if err != nil {
		return err
	}
	if weight != nil {
		a.weight, _ = weight.number()
	}
	if holdsCredential(a.source.get("config")) {
		return errHoldsKey
	}
	ofTest := cmp.Or(t.options.get("transform"), t.options.get("postprocess"))
	for _, code := range []*node{ofTest, a.source.get("transform")} {
		if code == nil || a.kind == "assert-set" {
			continue
		}
		transform, err := c.script(t, code.String())
		if err != nil {
			return fmt.Errorf("its transform: %w", err)
		}
		a.transforms = append(a.transforms, transform)
	}
	if a.value, err = c.assertionValue(t, a); err != nil {
		return err
	}
	return a.tidy()
}

// amount gives a setting that is a number from 0 up, or nil if it is not there.
func amount(settings *node, key string) (*node, error) {
	given := settings.get(key)
	if given == nil {
		return nil, nil
	}
	value, ok := given.number()
	if !ok || value < 0 {
		return nil, fmt.Errorf("its %s is not a number from 0 up", key)
	}
	return newNumber(value), nil
}

func (c *promptfooConversion) assertionValue(t *testCase, a *assertion) (*node, error) {
	fill := func(value *node) (*node, error) {
		if !value.is(textNode) {
			return value, nil
		}
		if strings.HasPrefix(value.text, fileScheme) {
			loaded, err := c.load(value)
			if loaded.is(textNode) {
				loaded = newText(strings.TrimSpace(loaded.text))
			}
			return loaded, err
		}
		text, err := render(value.text, t.variables)
		return newText(text), err
	}
	value := a.source.get("value")
	isScript := a.kind == "javascript" || a.kind == "python"
	switch {
	case strings.HasPrefix(value.String(), "package:"):
		return nil, errors.New("its value comes from a package")
	case isScript && strings.HasPrefix(value.String(), fileScheme):
		return c.script(t, value.text)
	case isScript:
		code, err := render(value.String(), t.variables)
		if err != nil {
			return nil, err
		}
		if strings.HasPrefix(code, fileScheme) {
			return nil, errors.New("its file is named by a variable")
		}
		return c.script(t, code)
	case value.is(listNode):
		return value.withParts(fill)
	}
	return fill(value)
}

// script gives code as it is, or the file that holds it, relative to the experiment.
func (c *promptfooConversion) script(t *testCase, code string) (*node, error) {
	result := newText(code)
	if strings.HasPrefix(code, fileScheme) {
		file, function := splitFunction(code)
		if !isJavaScript(file) && !hasExtension(file, ".py") {
			return nil, fmt.Errorf("%s is neither JavaScript nor Python", file)
		}
		path, err := filepath.Rel(c.target, c.locate(file))
		if err != nil {
			path = c.locate(file)
		}
		if code, err = c.readFile(file); err != nil {
			return nil, err
		}
		result = newMap().put("file", newText(filepath.ToSlash(path))).put("function", newText(function))
	}
	if strings.TrimSpace(code) == "" {
		return nil, errors.New("it has no code")
	}
	for _, match := range contextField().FindAllStringSubmatch(code, -1) {
		if match[1] != "prompt" {
			return nil, fmt.Errorf("it reads context.%s, which only promptfoo has", match[1])
		}
		t.readsPrompt = true
	}
	return result, nil
}

// tidy brings a value to the one form that its kind is graded in, or says why promptfoo could not grade it.
func (a *assertion) tidy() (err error) {
	switch a.kind {
	case "contains-any", "contains-all", "icontains-any", "icontains-all":
		items := a.value.list()
		if a.value.is(textNode) {
			items, err = splitValues(a.value.text)
		}
		a.value = newList(items...)
		if err == nil && (len(items) == 0 || slices.ContainsFunc(items, func(n *node) bool { return !n.isScalar() })) {
			err = errors.New("its value is not a list of texts")
		}
	case "contains", "icontains", "starts-with", "regex", "levenshtein":
		if a.value.String() == "" {
			err = errors.New("its value is empty, or is not a text")
		}
	case "equals":
		if a.value == nil {
			err = errors.New("it has no value")
		}
	case "word-count":
		if _, isNumber := cmp.Or(a.value.get("min"), a.value.get("max"), a.value).number(); !isNumber {
			err = errors.New("its value is neither a number nor has min or max")
		}
	case "cost", "latency":
		if a.threshold == nil {
			err = errors.New("it has no threshold")
		}
	case "is-json", "contains-json":
		if a.value.is(textNode) && strings.TrimSpace(a.value.text) == "" {
			a.value = nil
		}
		if a.kind == "contains-json" && (a.value != nil || a.negated) {
			err = errors.New("with a schema or with not-, it has no counterpart; is-json has")
		}
	case "assert-set":
		if len(a.source.get("assert").list()) == 0 || a.negated {
			err = errors.New("it is empty or negated")
		}
		if err == nil && a.members == nil {
			err = errors.New("none of its own assertions is converted")
		}
	}
	return err
}
