package convert

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/sweep/sweep/sweep/internal/config/patterns"
	"github.com/sweep/sweep/sweep/internal/fileio"
	"github.com/sweep/sweep/sweep/internal/format"
)

const fileScheme = "file://"

// A promptfooConversion writes a promptfoo configuration as an experiment. It follows promptfoo 0.126.
type promptfooConversion struct {
	*Experiment
	treeReader
	config  *node
	dir     string // the configuration's, absolute
	target  string // the experiment's, absolute
	getenv  func(string) string
	secrets secretExtractor
	texts   map[string]string // files that have been read
	warned  map[string]bool

	models    document
	providers []*provider
	judges    map[string]string // models' labels, by their settings
	labels    names             // of models
	prompts   []*prompt
	columns   columns
	tests     []*testCase
}

var promptfooNames = []string{"promptfooconfig.yaml", "promptfooconfig.yml", "promptfooconfig.json"}

// promptfooFile returns the promptfoo configuration that a path is or holds, or "".
func promptfooFile(path string, isFolder bool) string {
	if isFolder {
		for _, name := range promptfooNames {
			if _, err := os.Stat(filepath.Join(path, name)); err == nil {
				return filepath.Join(path, name)
			}
		}
		return ""
	}
	if hasExtension(path, ".csv", ".xlsx") || strings.HasPrefix(filepath.Base(path), "promptfooconfig") {
		return path
	}
	text, _ := readText(path) // the reader of servers reports it
	if !serversKey().MatchString(text) && (hasExtension(path, ".yaml", ".yml") || promptfooKey().MatchString(text)) {
		return path
	}
	return ""
}

func hasExtension(path string, extensions ...string) bool {
	return slices.Contains(extensions, strings.ToLower(filepath.Ext(path)))
}

func isJavaScript(path string) bool {
	return hasExtension(path, ".js", ".cjs", ".mjs", ".ts", ".cts", ".mts")
}

func fromPromptfoo(path, target string, getenv func(string) string) (*Experiment, error) {
	c := &promptfooConversion{
		Experiment: &Experiment{Files: map[string][]byte{}},
		getenv:     getenv,
		texts:      map[string]string{},
		warned:     map[string]bool{},
		judges:     map[string]string{},
		labels:     names{},
	}
	var dirErr, targetErr error
	c.dir, dirErr = filepath.Abs(filepath.Dir(path))
	c.target, targetErr = filepath.Abs(target)
	if err := cmp.Or(dirErr, targetErr, c.readConfig(filepath.Base(path))); err != nil {
		return nil, err
	}
	c.nameOtherSettings()
	for _, step := range []func() error{c.readProviders, c.readTests, c.readPrompts} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	d := &document{}
	if err := c.write(d); err != nil {
		return nil, err
	}
	return c.finish(d, c.secrets.variables), nil
}

// warn says each thing once, and never repeats a key.
func (c *promptfooConversion) warn(format string, args ...any) {
	if warning := WithoutKeys(fmt.Sprintf(format, args...)); !c.warned[warning] {
		c.warned[warning] = true
		c.Warnings = append(c.Warnings, warning)
	}
}

func (c *promptfooConversion) readConfig(name string) error {
	if isJavaScript(name) {
		return fmt.Errorf("%s is a program, which sweep does not run; give the configuration as YAML or JSON", name)
	}
	if hasExtension(name, ".csv", ".xlsx") {
		c.config = newMap().put("tests", newText(name))
		return nil
	}
	config, err := c.readTree(name)
	if err != nil {
		return err
	}
	if config.is(listNode) && cmp.Or(config.items...).get("vars") != nil {
		config = newMap().put("tests", config)
	}
	if cmp.Or(config.get("prompts"), config.get("tests"), config.get("providers"), config.get("targets")) == nil {
		return fmt.Errorf("%s has no prompts, providers or tests, so it is not a promptfoo configuration", name)
	}
	c.config = config
	return nil
}

func (c *promptfooConversion) nameOtherSettings() {
	// These are converted, or say nothing of what is asked or how it is graded.
	known := strings.Fields(`prompts providers targets tests defaultTest scenarios evaluateOptions env description
		$schema tags metadata outputPath sharing writeLatestResults assertionTemplates definitions extensions`)
	for _, key := range c.config.names() {
		if !slices.Contains(known, key) {
			c.warn("%s is not converted", key)
		}
	}
	if c.config.get("extensions") != nil {
		c.warn("extensions is not converted, so any test, assertion or change that its hooks make is missing")
	}
	for _, key := range c.config.get("evaluateOptions").names() {
		if !slices.Contains([]string{"repeat", "maxConcurrency", "showProgressBar", "cache"}, key) {
			c.warn("evaluateOptions.%s is not converted", key)
		}
	}
	if env := c.config.get("env").names(); len(env) > 0 {
		c.warn("env is not copied, apart from a provider's address; export what is still needed of %s",
			format.List(env, len(env), "and"))
	}
}

// locate takes a path or a file:// reference, relative to the configuration.
func (c *promptfooConversion) locate(reference string) string {
	return fileio.Resolve(c.dir, strings.TrimPrefix(reference, fileScheme))
}

// glob gives the files that a reference names, in order. There is at least one.
func (c *promptfooConversion) glob(reference string) ([]string, error) {
	if info, err := os.Stat(c.locate(reference)); err == nil && !info.IsDir() {
		return []string{c.locate(reference)}, nil
	}
	base, pattern := doublestar.SplitPattern(strings.TrimPrefix(reference, fileScheme))
	found, _ := doublestar.Glob(os.DirFS(c.locate(base)), pattern,
		doublestar.WithFilesOnly(), doublestar.WithNoFollow())
	if len(found) == 0 {
		return nil, fmt.Errorf("no file matches %s, beside the configuration", reference)
	}
	slices.Sort(found)
	for i, name := range found {
		found[i] = filepath.Join(c.locate(base), name)
	}
	return found, nil
}

func (c *promptfooConversion) readFile(reference string) (string, error) {
	path := c.locate(reference)
	if text, read := c.texts[path]; read {
		return text, nil
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s is not a plain file", reference)
	}
	text, err := readText(path)
	if errors.Is(err, os.ErrNotExist) {
		return "", fmt.Errorf("%s does not exist, beside the configuration", reference)
	}
	if err == nil {
		c.texts[path] = text
		err = c.spend(len(text), 0)
	}
	return text, err
}

// readTree reads a YAML or JSON file, with each $ref replaced.
func (c *promptfooConversion) readTree(reference string) (*node, error) {
	root, err := c.readUnresolved(reference)
	if err != nil {
		return nil, err
	}
	resolved, err := c.resolve(root, root, 0)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", filepath.Base(reference), err)
	}
	return resolved, nil
}

func (c *promptfooConversion) readUnresolved(reference string) (*node, error) {
	text, err := c.readFile(reference)
	if err != nil {
		return nil, err
	}
	root, err := c.parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", filepath.Base(reference), err)
	}
	return root, nil
}

// resolve replaces each $ref that leads somewhere. One that does not belongs to a JSON Schema, and stays.
func (c *promptfooConversion) resolve(n, root *node, depth int) (*node, error) {
	if err := c.spend(len(n.String()), depth); err != nil {
		return nil, err
	}
	if n.get("$schema") != nil && n.get("type") != nil || n.get("$defs") != nil {
		return n, nil
	}
	inParts := func(part *node) (*node, error) { return c.resolve(part, root, depth+1) }
	file, pointer, _ := strings.Cut(n.get("$ref").String(), "#")
	if file+pointer == "" || strings.Contains(strings.TrimPrefix(file, fileScheme), "://") {
		return n.withParts(inParts)
	}
	source := root
	if file != "" {
		var err error
		if source, err = c.readUnresolved(file); err != nil {
			return nil, err
		}
	}
	found := pointedAt(source, pointer)
	if found == nil {
		return n, nil
	}
	found, err := c.resolve(found, source, depth+1)
	if err != nil || !found.is(mapNode) {
		return found, err
	}
	beside := newMap()
	for _, key := range n.names() {
		if key != "$ref" {
			beside.put(key, n.get(key))
		}
	}
	beside, err = beside.withParts(inParts)
	return merged(found, beside), err
}

func pointedAt(n *node, pointer string) *node {
	for _, step := range strings.Split(pointer, "/")[1:] {
		if at, err := strconv.Atoi(step); err == nil && n.is(listNode) && at >= 0 && at < len(n.items) {
			n = n.items[at]
		} else {
			n = n.get(strings.NewReplacer("~1", "/", "~0", "~").Replace(step))
		}
	}
	return n
}

// load gives what a file:// reference holds: a YAML or JSON file's value, or any other's text. Other values stay.
func (c *promptfooConversion) load(n *node) (*node, error) {
	reference := n.String()
	switch file, _ := splitFunction(reference); {
	case !strings.HasPrefix(reference, fileScheme):
		return n, nil
	case isJavaScript(file) || hasExtension(file, ".py", ".rb"):
		return nil, fmt.Errorf("%s is a program, which the conversion does not run", reference)
	case hasExtension(file, ".json", ".yaml", ".yml"):
		return c.readTree(reference)
	}
	text, err := c.readFile(reference)
	return newText(text), err
}

// splitFunction parts a reference such as file://grade.py:check.
func splitFunction(reference string) (file, function string) {
	if match := namedFunction().FindStringSubmatch(reference); match != nil {
		return match[1], match[2]
	}
	return reference, ""
}

var errHoldsKey = errors.New("it holds what looks like a key, which is never copied")

var (
	promptfooKey  = patterns.Lazy(`(?m)^(?:prompts|providers|tests):|"(?:prompts|defaultTest)"\s*:`)
	serversKey    = patterns.Lazy(`(?im)^"?(?:mcp_?)?servers"?\s*:|"mcp_?servers"\s*:`)
	namedFunction = patterns.Lazy(`^(.+\.\w+):([\w.]+)$`)
)
