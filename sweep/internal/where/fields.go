package where

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/expr-lang/expr/types"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/trial/agentfield"
	"github.com/sweep/sweep/sweep/result"
)

// A field is an agent's field as expr sees it. An unset one without a default reads as nil.
type field struct {
	kind types.Type
	read func(d *loop.Definition) any
	// parse recovers the value from a level's label, where labels spell values.
	parse func(label string) (any, error)
}

// agentFields are those that can be axes, and a command agent's params.
var agentFields = func() map[string]field {
	fields := map[string]field{"params": {kind: types.Any, read: params}}
	for _, row := range agentfield.Agent {
		if row.IsAxis() {
			fields[row.Name] = fieldOf(row)
		}
	}
	return fields
}()

// fieldOf derives the reading of a field from its type.
func fieldOf(row agentfield.Field) field {
	type definition = *loop.Definition
	held := func(d definition) any { return row.Of(d).Interface() }
	texts := func(d definition) []string { return held(d).([]string) }
	list := types.Array(types.String)
	switch row.Type {
	case agentfield.Word, agentfield.Switch:
		return field{types.String, orDefault(row, parseWord), parseWord}
	case agentfield.Text:
		return field{kind: types.String, read: orDefault(row, parseWord)}
	case agentfield.Prose:
		return field{kind: types.String, read: held}
	case agentfield.Paragraphs:
		return field{kind: types.String, read: func(d definition) any { return strings.Join(texts(d), "\n\n") }}
	case agentfield.Flag:
		return field{types.Bool, held, parseFlag}
	case agentfield.Number, agentfield.Dollars:
		return field{types.Float64, orDefault(row, parseNumber), parseNumber}
	case agentfield.Count:
		return field{types.Int, held, parseWhole}
	case agentfield.Limit, agentfield.Seed:
		return field{types.Int, orDefault(row, parseWhole), parseWhole}
	case agentfield.OutputCap:
		limit := orDefault(row, parseWhole)
		return field{
			types.Int, func(d definition) any { return nilIf(held(d) == loop.Unlimited, limit(d)) }, parseWhole,
		}
	case agentfield.Duration:
		read := func(d definition) any { return nilIf(row.Of(d).IsZero(), time.Duration(row.Of(d).Int())) }
		return field{types.TypeOf(time.Second), read, parseDuration}
	case agentfield.Document:
		return field{kind: types.Any, read: func(d definition) any { return decodeObject(row.Of(d).Bytes()) }}
	case agentfield.ToolGlobs:
		return field{kind: list, read: func(d definition) any { return items(texts(d)) }}
	case agentfield.ToolGlobsOrAll:
		return field{kind: list, read: func(d definition) any { return nilIf(texts(d) == nil, items(texts(d))) }}
	case agentfield.TextByTool:
		return field{kind: types.Any, read: held}
	case agentfield.Messages:
		return field{kind: types.Any, read: func(d definition) any { return messages(held(d).([]loop.Message)) }}
	case agentfield.ModelRef:
		return field{types.String, func(d definition) any { return held(d).(loop.Model).Name }, parseWord}
	case agentfield.ServerRefs:
		return field{list, func(d definition) any { return serverNames(held(d).([]loop.Server)) }, parseServers}
	}
	panic("where: no reading for the type of the agent's field " + row.Name)
}

// orDefault reads a field that, while it is unset, is its default or nil.
func orDefault(row agentfield.Field, parse func(string) (any, error)) func(*loop.Definition) any {
	var fallback any
	if row.Default != "" {
		fallback, _ = parse(row.Default) // the table's test parses it
	}
	return func(d *loop.Definition) any {
		if row.Of(d).IsZero() {
			return fallback
		}
		return reflect.Indirect(row.Of(d)).Interface()
	}
}

func nilIf(unset bool, value any) any {
	if unset {
		return nil
	}
	return value
}

// value reads the field from the variant's definition or, without one, from its label.
func (f field) value(name string, v Variant) (any, error) {
	if v.Definition != nil {
		return f.read(v.Definition), nil
	}
	label, isAxis := v.Axes[name]
	if !isAxis {
		return nil, fmt.Errorf("these results do not record the field %s; ask about variant or axis.NAME", name)
	}
	if label == "unset" {
		return f.read(&loop.Definition{}), nil
	}
	if f.parse != nil {
		if value, err := f.parse(label); err == nil {
			return value, nil
		}
	}
	return nil, fmt.Errorf("these results record only the label of %s; ask about axis.%[1]s", name)
}

func parseWord(label string) (any, error)     { return label, nil }
func parseFlag(label string) (any, error)     { return strconv.ParseBool(label) }
func parseWhole(label string) (any, error)    { return strconv.Atoi(label) }
func parseNumber(label string) (any, error)   { return strconv.ParseFloat(label, 64) }
func parseDuration(label string) (any, error) { return time.ParseDuration(label) }

func parseServers(label string) (any, error) {
	if label == "none" {
		return []any{}, nil
	}
	return items(strings.Split(label, "+")), nil
}

// items gives a list the type of expr's literals, so that the two compare equal.
func items(texts []string) []any {
	list := make([]any, len(texts))
	for i, text := range texts {
		list[i] = text
	}
	return list
}

func messages(history []loop.Message) []any {
	list := make([]any, len(history))
	for i, message := range history {
		list[i] = map[string]string{"role": message.Role, "content": message.Content}
	}
	return list
}

func serverNames(servers []loop.Server) []any {
	names := make([]any, len(servers))
	for i, server := range servers {
		names[i] = server.Name
	}
	return names
}

func params(d *loop.Definition) any {
	if d.Command == nil {
		return map[string]any{}
	}
	return decodeAll(d.Command.Params)
}

func decodeAll(values map[string]json.RawMessage) map[string]any {
	decoded := make(map[string]any, len(values))
	for name, raw := range values {
		var value any
		if json.Unmarshal(raw, &value) == nil {
			decoded[name] = value
		}
	}
	return decoded
}

func decodeObject(raw json.RawMessage) map[string]any {
	var object map[string]any
	if json.Unmarshal(raw, &object) != nil {
		return map[string]any{}
	}
	return object
}

var statistics = []string{"mean", "low", "high", "p50", "p90", "p99"}

func (m Metric) values() map[string]any {
	values := make(map[string]any, len(statistics))
	for i, n := range []result.Number{m.Mean, m.Low, m.High, m.P50, m.P90, m.P99} {
		values[statistics[i]] = nil
		if n.IsKnown() {
			values[statistics[i]] = n.Float()
		}
	}
	return values
}

// scope gives the values of the names that the expression reads.
func (q *query) scope(r Result, names []string) (map[string]any, error) {
	scope := make(map[string]any, len(names)+2)
	for _, name := range names {
		f, isField := q.fields[name]
		switch {
		case isField:
			value, err := f.value(name, r.Variant)
			if err != nil {
				return nil, err
			}
			scope[name] = value
		case name == "variant":
			scope[name] = r.Name
		case name == "axis":
			scope[name] = r.Axes
		case name == "agent":
			scope[name] = r.Axes[name]
		case name == "var":
			scope[name] = q.vars
		case slices.Contains(q.measurements, name):
			scope[name] = r.Metrics[name].values()
		}
	}
	return scope, nil
}
