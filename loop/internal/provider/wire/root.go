package wire

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// maxInlined bounds the branches and references merged into a root, which may refer to itself.
const maxInlined = 256

// root makes a schema's top level the plain object that providers demand.
func (a *adapter) root(document json.RawMessage) (Object, error) {
	root, err := ParseObject(document)
	if err != nil {
		return nil, err
	}
	for _, key := range []string{"$ref", "allOf", "anyOf", "oneOf"} {
		if root.Get(key) != nil {
			a.note("merged the root %q into one object", key)
		}
	}
	if root, err = a.flatten(document, root); err != nil {
		return nil, err
	}
	for _, key := range []string{"not", "enum", "const"} {
		if root.Take(key) != nil {
			a.note("removed the root %q", key)
		}
	}
	if kind := root.Get("type"); Text(kind) != "object" {
		if Present(kind) && !hasType(root, "object") {
			return nil, fmt.Errorf("its arguments are of type %s, not an object", kind)
		}
		root.Set("type", String("object"))
		a.note(`set the root "type" to "object"`)
	}
	properties, err := ParseObject(root.Get("properties"))
	if err != nil && (a.Explicit || root.Get("properties") != nil) {
		root.Set("properties", []byte("{}"))
		a.note(`added "properties": {} at the root`)
	}
	for _, p := range properties {
		if plain := strings.ReplaceAll(p.Key, ".", "_"); a.PlainNames && (plain == "" || plain != SafeName(plain)) {
			return nil, fmt.Errorf("the name of its parameter %q is not 1 to 64 letters, digits, _, . and -", p.Key)
		}
	}
	return root, nil
}

// flatten merges a schema's reference and branches into it. The result accepts
// all that the original did; the server still checks the arguments.
func (a *adapter) flatten(document json.RawMessage, schema Object) (Object, error) {
	for _, key := range []string{"$ref", "allOf", "anyOf", "oneOf"} {
		value := schema.Take(key)
		if value == nil {
			continue
		}
		list := Elements(value)
		if key == "$ref" {
			if list = []json.RawMessage{a.resolve(document, Text(value))}; list[0] == nil {
				return nil, fmt.Errorf("its schema refers to %s, which it does not hold", value)
			}
		}
		branches, err := a.branches(document, list)
		if err != nil {
			return nil, err
		}
		if len(branches) == 1 || key == "allOf" {
			mergeAll(&schema, branches)
		} else {
			mergeAny(&schema, branches)
		}
	}
	return schema, nil
}

// branches flattens those of the schemas that can be objects.
func (a *adapter) branches(document json.RawMessage, list []json.RawMessage) ([]Object, error) {
	var branches []Object
	for _, raw := range list {
		if a.inlined++; a.inlined > maxInlined {
			return nil, fmt.Errorf("the root of its schema refers to itself, or has over %d branches", maxInlined)
		}
		branch, err := ParseObject(raw)
		if err != nil || branch.Get("type") != nil && !hasType(branch, "object") {
			continue
		}
		if branch, err = a.flatten(document, branch); err != nil {
			return nil, err
		}
		branches = append(branches, branch)
	}
	if len(branches) == 0 {
		return nil, errors.New("its arguments are not an object")
	}
	return branches, nil
}

func mergeAll(schema *Object, branches []Object) {
	mergeProperties(schema, branches, "allOf")
	for _, branch := range branches {
		require(schema, required(branch))
		for _, m := range branch {
			if schema.Get(m.Key) == nil && (len(branches) == 1 || m.Key == "description") {
				schema.Set(m.Key, m.Value)
			}
		}
	}
}

// mergeAny requires what every branch does, and tells the model the rest in words.
func mergeAny(schema *Object, branches []Object) {
	mergeProperties(schema, branches, "anyOf")
	common := required(branches[0])
	var choices []string
	for _, branch := range branches {
		names := required(branch)
		common = slices.DeleteFunc(common, func(name string) bool { return !slices.Contains(names, name) })
		if choice := "(" + strings.Join(names, ", ") + ")"; !slices.Contains(choices, choice) {
			choices = append(choices, choice)
		}
	}
	require(schema, common)
	if len(choices) > 1 && !slices.Contains(choices, "()") {
		advice := "Give one of these sets of parameters: " + strings.Join(choices, " or ") + "."
		schema.Set("description", String(Paragraphs(Text(schema.Get("description")), advice)))
	}
}

// mergeProperties adds the branches' properties, joining those that differ with a keyword.
func mergeProperties(schema *Object, branches []Object, keyword string) {
	var names []string
	forms := map[string][]json.RawMessage{}
	for _, branch := range append([]Object{*schema}, branches...) {
		properties, _ := ParseObject(branch.Get("properties"))
		for _, p := range properties {
			if forms[p.Key] == nil {
				names = append(names, p.Key)
			}
			if !slices.ContainsFunc(forms[p.Key], func(form json.RawMessage) bool { return string(form) == string(p.Value) }) {
				forms[p.Key] = append(forms[p.Key], p.Value)
			}
		}
	}
	merged := make(Object, len(names))
	for i, name := range names {
		merged[i] = Member{name, forms[name][0]}
		if len(forms[name]) > 1 {
			merged[i].Value = Object{{keyword, Array(forms[name])}}.JSON()
		}
	}
	schema.Set("properties", merged.JSON())
}

func required(schema Object) []string {
	var names []string
	for _, name := range Elements(schema.Get("required")) {
		names = append(names, Text(name))
	}
	return names
}

func require(schema *Object, names []string) {
	var list []json.RawMessage
	seen := map[string]bool{}
	for _, name := range append(required(*schema), names...) {
		if !seen[name] {
			seen[name], list = true, append(list, String(name))
		}
	}
	if list != nil {
		schema.Set("required", Array(list))
	}
}
