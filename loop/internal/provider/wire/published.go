package wire

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// FromPublished makes a JSON Schema of a function's parameters as benchmarks publish them: with the
// names that Python, Java or Gemini have for types, or as a bare map from names to parameters.
func FromPublished(parameters json.RawMessage) (json.RawMessage, error) {
	if !Present(parameters) {
		return json.RawMessage(`{"type":"object","properties":{}}`), nil
	}
	parameters, err := compact(parameters)
	if err != nil || parameters[0] != '{' {
		return nil, errors.New("are not a JSON Schema; write a map with type and properties")
	}
	if depth(parameters) > maxDepth {
		return nil, fmt.Errorf("are nested more than %d deep", maxDepth)
	}
	root, _ := ParseObject(parameters)
	if root = slices.DeleteFunc(root, isUnset); !isSchema(root) {
		for _, parameter := range root {
			if first := parameter.Value[0]; first != '{' && first != '"' {
				return nil, fmt.Errorf(`give %q neither a type, such as "string", nor a schema`, parameter.Key)
			}
		}
		parameters = objectOf(root)
	}
	return renameTypes(parameters)
}

// isUnset finds the nulls with which Parquet fills in the keys that only other rows have.
func isUnset(m Member) bool { return string(m.Value) == "null" }

// isSchema tells a schema from a map of parameters, of which one may be named "type" or "properties".
func isSchema(root Object) bool {
	kind, _ := schemaType(Text(root.Get("type")))
	properties, err := ParseObject(root.Get("properties"))
	hasProperties := err == nil && Text(properties.Get("type")) == ""
	return kind == "object" || hasProperties || slices.ContainsFunc(root, func(m Member) bool {
		return slices.Contains([]string{"$ref", "$schema", "anyOf", "oneOf", "allOf"}, m.Key)
	})
}

// objectOf takes each parameter as a schema or as the name of a type. "int?" and "int, optional" are not required.
func objectOf(parameters Object) json.RawMessage {
	var required []json.RawMessage
	for i, parameter := range parameters {
		schema, err := ParseObject(parameter.Value)
		if err != nil {
			schema = Object{{"type", parameter.Value}}
		}
		kind := Text(schema.Get("type"))
		optional := strings.HasSuffix(kind, "?") || strings.Contains(strings.ToLower(kind), "optional") ||
			schema.Get("default") != nil || string(schema.Get("required")) == "false"
		if !optional {
			required = append(required, String(parameter.Key))
		}
		parameters[i].Value = schema.JSON()
	}
	root := Object{{"type", String("object")}, {"properties", parameters.JSON()}}
	if required != nil {
		root.Set("required", Array(required))
	}
	return root.JSON()
}

func renameTypes(raw json.RawMessage) (json.RawMessage, error) {
	schema, err := ParseObject(raw)
	if err != nil {
		return raw, nil //nolint:nilerr // true and false are schemas too
	}
	schema = slices.DeleteFunc(schema, func(m Member) bool { return isUnset(m) && m.Key != "default" && m.Key != "const" })
	var errs []error
	rename := func(inner json.RawMessage) json.RawMessage {
		renamed, err := renameTypes(inner)
		errs = append(errs, err)
		return renamed
	}
	for i, m := range schema {
		named, notMap := ParseObject(m.Value)
		switch {
		case slices.Contains([]string{"properties", "$defs", "definitions"}, m.Key) && notMap == nil:
			named = slices.DeleteFunc(named, isUnset)
			for j := range named {
				named[j].Value = rename(named[j].Value)
			}
			schema[i].Value = named.JSON()
		case !slices.Contains([]string{"items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf"}, m.Key):
		case m.Value[0] == '[':
			list := Elements(m.Value)
			for j := range list {
				list[j] = rename(list[j])
			}
			schema[i].Value = Array(list)
		default:
			schema[i].Value = rename(m.Value)
		}
	}
	if written := schema.Get("type"); written != nil && written[0] == '"' {
		switch kind, known := schemaType(Text(written)); {
		case !known:
			errs = append(errs, fmt.Errorf(`have the unknown type %s; use one of JSON Schema's, or "any"`, written))
		case kind == "":
			schema.Take("type")
		default:
			schema.Set("type", String(kind))
		}
	}
	return schema.JSON(), errors.Join(errs...)
}

// schemaType is empty for a type that takes any value.
func schemaType(written string) (kind string, known bool) {
	name := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(written)), "optional[")
	if end := strings.IndexAny(name, "[]<(,?"); end >= 0 {
		if strings.HasPrefix(name[end:], "[]") {
			return "array", true
		}
		name = strings.TrimSpace(name[:end])
	}
	switch name {
	case "object", "dict", "map", "hashmap", "hashtable":
		return "object", true
	case "array", "list", "tuple", "set", "arraylist", "queue", "stack":
		return "array", true
	case "string", "str", "char":
		return "string", true
	case "integer", "int", "long", "short", "byte", "bigint":
		return "integer", true
	case "number", "float", "double":
		return "number", true
	case "boolean", "bool":
		return "boolean", true
	case "null", "none":
		return "null", true
	case "any", "union", "callable", "":
		return "", true
	}
	return "", false
}
