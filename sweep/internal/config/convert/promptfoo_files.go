package convert

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/sweep/sweep/sweep/internal/fileio"
)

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
