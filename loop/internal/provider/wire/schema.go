package wire

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/sweep/sweep/loop/internal/provider"
)

// Limits on a tool's schema. The depth also bounds a call's arguments.
const (
	maxSchema = 1 << 20
	maxDepth  = 128
)

// A Dialect is what one provider asks of tools. All of them want a plain object at the root.
type Dialect struct {
	Name       string
	MaxTools   int  // 0 for no limit
	Explicit   bool // the root needs properties, and every array items
	PlainNames bool // parameters are named with at most 64 of A-Z a-z 0-9 _ . -
}

// Tools adapts the tools to a dialect, and refuses those that cannot be.
func (b *Builder) Tools(d Dialect) []provider.Tool {
	tools := slices.Clone(b.Settings.Tools)
	if d.MaxTools > 0 && len(tools) > d.MaxTools {
		b.Refuse("tools", "%s takes at most %d tools, and the agent has %d; narrow them with allow_tools", d.Name, d.MaxTools, len(tools))
	}
	seen := map[string]bool{"": true}
	for i := range tools {
		tool := &tools[i]
		a := adapter{Dialect: d, changes: slices.Clone(tool.Changes)}
		schema, err := a.adapt(tool.Schema)
		if seen[tool.Name] || tool.Name != SafeName(tool.Name) {
			err = errors.New("its name is repeated, or is not 1 to 64 letters, digits, _ and -")
		}
		if err != nil {
			b.Refuse("tools", "%s cannot take the tool %q: %v; mend it in the server, or leave it out with deny_tools", d.Name, tool.Name, err)
			schema = json.RawMessage("{}")
		}
		seen[tool.Name], tool.Schema, tool.Changes = true, schema, a.changes
	}
	return tools
}

// Declare returns a tool's name and description, and its schema under the given key.
func Declare(tool provider.Tool, schemaKey string) Object {
	declaration := Object{{"name", String(tool.Name)}}
	if tool.Description != "" {
		declaration.Set("description", String(tool.Description))
	}
	declaration.Set(schemaKey, tool.Schema)
	return declaration
}

// An adapter changes one schema as little as it can.
type adapter struct {
	Dialect
	changes []string
	edits   int
	refs    []string
	inlined int
	parsed  map[string]map[string]json.RawMessage // by the path that references take
}

func (a *adapter) note(format string, args ...any) {
	a.edits++
	a.changes = append(a.changes, fmt.Sprintf(format, args...))
}

func (a *adapter) adapt(raw json.RawMessage) (json.RawMessage, error) {
	if !Present(raw) || string(raw) == "true" {
		raw = json.RawMessage("{}")
	}
	raw, err := compact(raw)
	switch {
	case err != nil || raw[0] != '{':
		return nil, errors.New("its schema is not a JSON object")
	case len(raw) > maxSchema:
		return nil, errors.New("its schema is over 1 MiB")
	case depth(raw) > maxDepth:
		return nil, fmt.Errorf("its schema is nested more than %d deep", maxDepth)
	}
	root, err := a.root(raw)
	if err != nil {
		return nil, err
	}
	if a.edits > 0 {
		raw = root.JSON()
	}
	raw = a.walk(raw, "#")
	a.parsed = nil
	for _, ref := range a.refs {
		if a.resolve(raw, ref) == nil && !declares(raw, ref) {
			return nil, fmt.Errorf("its schema refers to %q, which it does not hold", ref)
		}
	}
	return raw, nil
}

// walk mends a schema and those within it. It goes only where schemas are, so
// that a parameter or a default named like a keyword is left alone.
func (a *adapter) walk(raw json.RawMessage, path string) json.RawMessage {
	schema, err := ParseObject(raw)
	if err != nil {
		return raw
	}
	before := a.edits
	a.mend(&schema, path)
	for i, m := range schema {
		at := path + "/" + m.Key
		switch m.Key {
		case "$ref":
			a.refs = append(a.refs, Text(m.Value))
		case "items", "additionalProperties", "not", "if", "then", "else", "contains", "propertyNames":
			schema[i].Value = a.walk(m.Value, at)
		case "anyOf", "oneOf", "allOf", "prefixItems":
			if list := Elements(m.Value); list != nil {
				for j := range list {
					list[j] = a.walk(list[j], at+"/"+strconv.Itoa(j))
				}
				schema[i].Value = Array(list)
			}
		case "properties", "patternProperties", "dependentSchemas", "$defs", "definitions":
			if named, err := ParseObject(m.Value); err == nil {
				for j := range named {
					named[j].Value = a.walk(named[j].Value, at+"/"+named[j].Key)
				}
				schema[i].Value = named.JSON()
			}
		}
	}
	if a.edits == before {
		return raw
	}
	return schema.JSON()
}

// mend brings one schema's keywords to JSON Schema 2020-12, which the providers check against.
func (a *adapter) mend(schema *Object, path string) {
	for _, key := range []string{"required", "properties", "description", "items", "enum"} {
		value := schema.Get(key)
		if string(value) == "null" || key == "required" && value != nil && value[0] != '[' {
			schema.Take(key)
			a.note("removed %q: %s at %s", key, value, path)
		}
	}
	if items := schema.Get("items"); items != nil && items[0] == '[' {
		schema.Set("prefixItems", schema.Take("items"))
		if rest := schema.Take("additionalItems"); rest != nil {
			schema.Set("items", rest)
		}
		a.note(`moved the list in "items" to "prefixItems" at %s`, path)
	}
	for _, keys := range [][2]string{{"exclusiveMinimum", "minimum"}, {"exclusiveMaximum", "maximum"}} {
		if flag := string(schema.Get(keys[0])); flag == "true" || flag == "false" {
			schema.Take(keys[0])
			if flag == "true" && schema.Get(keys[1]) != nil {
				schema.Set(keys[0], schema.Take(keys[1]))
			}
			a.note("rewrote the true or false %q at %s", keys[0], path)
		}
	}
	if a.Explicit && hasType(*schema, "array") && schema.Get("items") == nil {
		schema.Set("items", []byte("{}"))
		a.note(`added "items": {} at %s`, path)
	}
}

func hasType(schema Object, name string) bool {
	return strings.Contains(string(schema.Get("type")), `"`+name+`"`)
}

// resolve follows a JSON pointer within a document, or returns nil.
func (a *adapter) resolve(document json.RawMessage, ref string) json.RawMessage {
	if unescaped, err := url.PathUnescape(ref); err == nil {
		ref = unescaped
	}
	steps := strings.Split(ref, "/")
	if steps[0] != "#" {
		return nil
	}
	if a.parsed == nil {
		a.parsed = map[string]map[string]json.RawMessage{}
	}
	path := "#"
	for _, step := range steps[1:] {
		children, ok := a.parsed[path]
		if !ok {
			if json.Unmarshal(document, &children) != nil {
				children = map[string]json.RawMessage{}
				for i, element := range Elements(document) {
					children[strconv.Itoa(i)] = element
				}
			}
			a.parsed[path] = children
		}
		path += "/" + step
		if document = children[strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~")]; document == nil {
			return nil
		}
	}
	return document
}

// declares reports whether a compact schema holds the $id or $anchor that ref names.
func declares(schema json.RawMessage, ref string) bool {
	id, anchor, _ := strings.Cut(ref, "#")
	text := string(schema)
	return strings.Contains(text, `"$id":`+string(String(cmp.Or(id, ref)))) || strings.Contains(text, `"$anchor":`+string(String(anchor)))
}

// depth is how deeply valid JSON nests.
func depth(raw []byte) int {
	level, deepest, quoted := 0, 0, false
	for i := 0; i < len(raw); i++ {
		switch c := raw[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '{' || c == '[':
			level++
			deepest = max(deepest, level)
		case c == '}' || c == ']':
			level--
		}
	}
	return deepest
}
