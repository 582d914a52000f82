package convert

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/sweep/sweep/sweep/internal/fileio"
	"github.com/sweep/sweep/sweep/internal/format"
)

const maxTests = 100_000

var errTooManyTests = fmt.Errorf("with lists of variables expanded, there are over the limit of %s tests; split them",
	format.Count(maxTests))

// A testCase is one of promptfoo's tests with one value for each variable, and so one question.
type testCase struct {
	id        string
	settings  *node // with those of defaultTest
	options   *node
	variables *node
	checks    []check
	// readsPrompt is set if a script looks at context.prompt.
	readsPrompt bool
	// problems are what keep it out of the suite.
	problems []string
}

func (t *testCase) fail(err error) {
	if err == nil {
		return
	}
	if problem := WithoutKeys(err.Error()); !slices.Contains(t.problems, problem) {
		t.problems = append(t.problems, problem)
	}
}

func (c *promptfooConversion) readTests() error {
	defaults, err := c.load(c.config.get("defaultTest"))
	if err == nil {
		defaults, err = c.withVariables(defaults, c.dir)
	}
	if err != nil {
		return err
	}
	listed, err := c.testsOf(c.config.get("tests"))
	if err != nil {
		return err
	}
	fromScenarios, err := c.scenarioTests()
	if err != nil {
		return err
	}
	listed = append(listed, fromScenarios...)
	if len(c.config.get("tests").list()) == 0 && c.config.get("scenarios") == nil {
		listed = []*node{newMap()}
	}
	seen := map[string]int{}
	for i, test := range listed {
		description := format.OneLine(WithoutKeys(test.get("description").String()))
		id := cmp.Or(format.Clip(description, 80), "test-"+strconv.Itoa(i+1))
		expanded, err := c.expand(overlay(defaults, test))
		if err != nil {
			return err
		}
		for _, t := range expanded {
			for t.id = id; seen[t.id] > 0; {
				seen[id]++
				t.id = id + "-" + strconv.Itoa(seen[id])
			}
			seen[t.id] = max(seen[t.id], 1)
			c.tests = append(c.tests, t)
		}
	}
	return nil
}

// overlay puts a test over defaultTest, or over a scenario's settings.
func overlay(base, test *node) *node {
	result := merged(base, test)
	for _, key := range []string{"vars", "options", "metadata"} {
		result.put(key, merged(base.get(key), test.get(key)))
	}
	if !test.get("options").get("disableDefaultAsserts").isTrue() {
		result.put("assert", newList(slices.Concat(base.get("assert").list(), test.get("assert").list())...))
	} else {
		result.put("assert", test.get("assert"))
	}
	return result.put("threshold", cmp.Or(test.get("threshold"), base.get("threshold")))
}

// testsOf reads a list of tests, and of the files that hold them.
func (c *promptfooConversion) testsOf(listed *node) (tests []*node, err error) {
	for _, entry := range listed.list() {
		reference := cmp.Or(entry.get("path"), entry).String()
		if reference == "" {
			test, err := c.withVariables(entry, c.dir)
			if err != nil {
				return nil, err
			}
			tests = append(tests, test)
			continue
		}
		file, _ := splitFunction(reference)
		isRemote := strings.Contains(strings.TrimPrefix(file, fileScheme), "://")
		if isRemote || isJavaScript(file) || hasExtension(file, ".py") {
			shown, _, _ := strings.Cut(reference, "?")
			c.warn("the tests of %s are left out, as a program or a service makes them; save them as CSV or YAML",
				shown)
			continue
		}
		file, sheet, _ := strings.Cut(file, "#")
		files, err := c.glob(file)
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			found, err := c.testsOfFile(file, sheet)
			if err != nil {
				return nil, err
			}
			if tests = append(tests, found...); len(tests) > maxTests {
				return nil, errTooManyTests
			}
		}
	}
	return tests, nil
}

func (c *promptfooConversion) testsOfFile(file, sheet string) ([]*node, error) {
	var listed []*node
	switch {
	case hasExtension(file, ".yaml", ".yml", ".json"):
		tree, err := c.readTree(file)
		if err != nil {
			return nil, err
		}
		listed = tree.list()
	case hasExtension(file, ".jsonl"):
		text, err := c.readFile(file)
		if err != nil {
			return nil, err
		}
		for i, line := range strings.Split(text, "\n") {
			if strings.TrimSpace(line) == "" {
				continue
			}
			test, err := c.parse(line)
			if err != nil {
				return nil, fmt.Errorf("%s, line %d: %w", filepath.Base(file), i+1, err)
			}
			listed = append(listed, test)
		}
	default:
		return c.testsOfTable(file, sheet)
	}
	tests := make([]*node, len(listed))
	for i, test := range listed {
		var err error
		if tests[i], err = c.withVariables(test, filepath.Dir(file)); err != nil {
			return nil, fmt.Errorf("%s: %w", filepath.Base(file), err)
		}
	}
	return tests, nil
}

// withVariables reads the files, relative to dir, that a test names in place of its variables.
func (c *promptfooConversion) withVariables(test *node, dir string) (*node, error) {
	given := test.get("vars")
	switch {
	case test != nil && !test.is(mapNode):
		return nil, errors.New("a test is not a map of vars and assert; look at its indentation")
	case given == nil || given.is(mapNode):
		return test, nil
	}
	variables := newMap()
	for _, reference := range given.list() {
		path := strings.TrimPrefix(reference.String(), fileScheme)
		if path == "" {
			return nil, errors.New("a test's vars is a list; write a map, without dashes")
		}
		path = fileio.Resolve(dir, path)
		files, err := c.glob(filepath.ToSlash(path))
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			loaded, err := c.readTree(file)
			if err != nil {
				return nil, err
			}
			variables = merged(variables, loaded)
		}
	}
	return merged(test).put("vars", variables), nil
}

func (c *promptfooConversion) scenarioTests() (tests []*node, err error) {
	scenarios, err := c.loadAll(c.config.get("scenarios"))
	if err != nil {
		return nil, err
	}
	for _, scenario := range scenarios {
		own, testsErr := c.testsOf(cmp.Or(scenario.get("tests"), newMap()))
		settings, settingsErr := c.loadAll(scenario.get("config"))
		if err := cmp.Or(testsErr, settingsErr); err != nil {
			return nil, err
		}
		if len(tests)+len(settings)*len(own) > maxTests {
			return nil, errTooManyTests
		}
		for _, setting := range settings {
			for _, test := range own {
				if err := c.spend(nodeBytes*len(setting.get("vars").names()), 0); err != nil {
					return nil, err
				}
				both := slices.Concat(setting.get("assert").list(), test.get("assert").list())
				tests = append(tests, overlay(setting, test).put("assert", newList(both...)))
			}
		}
	}
	return tests, nil
}

// loadAll gives the items of a list, with those of the files that it names.
func (c *promptfooConversion) loadAll(listed *node) (items []*node, err error) {
	for _, item := range listed.list() {
		if !strings.HasPrefix(item.String(), fileScheme) {
			items = append(items, item)
			continue
		}
		files, err := c.glob(item.text)
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			loaded, err := c.load(newText(fileScheme + file))
			if err != nil {
				return nil, err
			}
			items = append(items, loaded.list()...)
		}
	}
	return items, nil
}

// nameUnconverted finds the settings that would change what a test asks, or how it is graded.
func (t *testCase) nameUnconverted() {
	for _, key := range t.settings.names() {
		if !slices.Contains(strings.Fields("description vars assert options threshold metadata"), key) &&
			t.settings.get(key) != nil {
			t.fail(fmt.Errorf("a test's %s has no counterpart", key))
		}
	}
	known := strings.Fields(`prefix suffix provider transform postprocess rubricPrompt factuality runSerially
		disableVarExpansion disableDefaultAsserts disableConversationVar`)
	for _, key := range t.options.names() {
		if !slices.Contains(known, key) {
			t.fail(fmt.Errorf("options.%s has no counterpart", key))
		}
	}
}

// tags are a test's metadata, each as name:value.
func (t *testCase) tags() *node {
	tags := newList()
	metadata := t.settings.get("metadata")
	for _, name := range metadata.names() {
		for _, value := range metadata.get(name).list() {
			if value.String() != "" && len(value.text) <= 60 && !namesCredential(name) {
				tags.items = append(tags.items, newText(name+":"+value.text))
			}
		}
	}
	return tags
}
