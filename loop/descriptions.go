package loop

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/sweep/sweep/loop/internal/provider/wire"
)

// describe applies tool_descriptions to the tools of one server. A key is "server/tool" or "server/tool/parameter",
// with a further "/field" for each level within. A tool's own name may hold slashes, so the longest name wins.
func describe(server string, tools []Tool, descriptions map[string]string, p *problems) []Tool {
	tools = slices.Clone(tools)
	for _, key := range slices.Sorted(maps.Keys(descriptions)) {
		target, isOurs := strings.CutPrefix(key, server+"/")
		if !isOurs {
			continue
		}
		tool := toolAt(tools, target)
		switch {
		case tool == nil:
			p.add("tool_descriptions", "server %q has no tool %q%s", server, target, suggest(target, toolNames(tools)))
		case tool.Name == target:
			tool.Description = descriptions[key]
		default:
			schema, err := describeParameter(tool.InputSchema, target[len(tool.Name)+1:], descriptions[key])
			if err != nil {
				p.add("tool_descriptions", "the tool %q %v", server+"/"+tool.Name, err)
				continue
			}
			tool.InputSchema = schema
		}
	}
	return tools
}

func toolNames(tools []Tool) []string {
	var names []string
	for _, tool := range tools {
		names = append(names, tool.Name)
	}
	return names
}

func toolAt(tools []Tool, target string) *Tool {
	var found *Tool
	for i, tool := range tools {
		if strings.HasPrefix(target+"/", tool.Name+"/") && (found == nil || len(tool.Name) > len(found.Name)) {
			found = &tools[i]
		}
	}
	return found
}

// describeParameter changes one description, and leaves the rest of the schema in its order.
func describeParameter(schema json.RawMessage, path, description string) (json.RawMessage, error) {
	var at []string
	for path != "" {
		var properties wire.Object
		at, properties = propertiesOf(schema, at)
		name, rest, _ := strings.Cut(path, "/")
		if properties.Get(path) != nil {
			name = path
			rest = ""
		}
		if properties.Get(name) == nil {
			var names []string
			for _, property := range properties {
				names = append(names, property.Key)
			}
			return nil, fmt.Errorf("has no parameter %q%s", name, suggest(name, names))
		}
		at = append(at, name)
		path = rest
	}
	return withValueAt(schema, append(at, "description"), wire.String(description)), nil
}

// propertiesOf finds the fields of the schema at a place: its own, or those of its items, of the definition that it
// refers to, or of its first choice that has some.
func propertiesOf(root json.RawMessage, from []string) (at []string, properties wire.Object) {
	const mostPlaces = 100 // references may go round in a circle
	places := [][]string{from}
	for i := 0; i < min(len(places), mostPlaces); i++ {
		within := func(steps ...string) []string { return slices.Concat(places[i], steps) }
		schema, _ := wire.ParseObject(valueAt(root, places[i])) // a schema that is true says nothing
		if properties, _ = wire.ParseObject(schema.Get("properties")); len(properties) > 0 {
			return within("properties"), properties
		}
		if schema.Get("items") != nil {
			places = append(places, within("items"))
		}
		if target, isLocal := strings.CutPrefix(wire.Text(schema.Get("$ref")), "#"); isLocal {
			places = append(places, strings.Split(target, "/")[1:])
		}
		for _, key := range []string{"anyOf", "oneOf", "allOf"} {
			for n := range wire.Elements(schema.Get(key)) {
				places = append(places, within(key, strconv.Itoa(n)))
			}
		}
	}
	return nil, nil
}

// valueAt follows keys and indexes. It is nil if they lead nowhere.
func valueAt(value json.RawMessage, steps []string) json.RawMessage {
	for _, step := range steps {
		if list, n := elementAt(value, step); list != nil {
			value = list[n]
			continue
		}
		object, _ := wire.ParseObject(value)
		value = object.Get(step)
	}
	return value
}

func withValueAt(value json.RawMessage, steps []string, replacement json.RawMessage) json.RawMessage {
	if len(steps) == 0 {
		return replacement
	}
	if list, n := elementAt(value, steps[0]); list != nil {
		list[n] = withValueAt(list[n], steps[1:], replacement)
		return wire.Array(list)
	}
	object, _ := wire.ParseObject(value)
	object.Set(steps[0], withValueAt(object.Get(steps[0]), steps[1:], replacement))
	return object.JSON()
}

// elementAt gives a nil list unless the value is a list and the step one of its indexes.
func elementAt(value json.RawMessage, step string) (list []json.RawMessage, n int) {
	n, err := strconv.Atoi(step)
	if list = wire.Elements(value); err != nil || n < 0 || n >= len(list) {
		return nil, 0
	}
	return list, n
}
