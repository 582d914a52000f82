package convert

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sweep/sweep/sweep/internal/config/patterns"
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

var errHoldsKey = errors.New("it holds what looks like a key, which is never copied")

var (
	promptfooKey  = patterns.Lazy(`(?m)^(?:prompts|providers|tests):|"(?:prompts|defaultTest)"\s*:`)
	serversKey    = patterns.Lazy(`(?im)^"?(?:mcp_?)?servers"?\s*:|"mcp_?servers"\s*:`)
	namedFunction = patterns.Lazy(`^(.+\.\w+):([\w.]+)$`)
)
