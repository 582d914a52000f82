package where

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/expr-lang/expr/types"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/result"
)

// A field is an agent's field as expr sees it. An unset one without a default reads as nil.
type field struct {
	kind types.Type
	read func(d *loop.Definition) any
	// parse recovers the value from a level's label, where labels spell values.
	parse func(label string) (any, error)
}

func agentFields() map[string]field {
	type def = *loop.Definition
	number := func(read func(def) any) field { return field{types.Float64, read, parseNumber} }
	whole := func(read func(def) any) field { return field{types.Int, read, parseWhole} }
	word := func(read func(def) any) field { return field{types.String, read, parseWord} }
	text := func(read func(def) any) field { return field{kind: types.String, read: read} }
	list := func(read func(def) any) field { return field{kind: types.Array(types.String), read: read} }
	object := func(read func(def) any) field { return field{kind: types.Any, read: read} }
	return map[string]field{
		"model":             word(func(d def) any { return d.Model.Name }),
		"temperature":       number(func(d def) any { return pointee(d.Temperature) }),
		"top_p":             number(func(d def) any { return pointee(d.TopP) }),
		"seed":              whole(func(d def) any { return pointee(d.Seed) }),
		"reasoning_effort":  word(func(d def) any { return or(d.ReasoningEffort, nil) }),
		"max_output_tokens": whole(outputCap),
		"prompt_cache":      word(func(d def) any { return or(d.PromptCache, nil) }),
		"extra_body":        object(func(d def) any { return decodeObject(d.ExtraBody) }),
		"system":            text(func(d def) any { return d.System }),
		"instructions":      text(func(d def) any { return strings.Join(d.Instructions, "\n\n") }),
		"question_template": text(func(d def) any { return or(d.QuestionTemplate, "{{prompt}}") }),
		"servers":           {types.Array(types.String), serverNames, parseServers},
		"allow_tools":       list(allowedTools),
		"deny_tools":        list(func(d def) any { return items(d.DenyTools) }),
		"approve_tools":     list(func(d def) any { return items(d.ApproveTools) }),
		"tool_descriptions": object(func(d def) any { return d.ToolDescriptions }),
		"loop":              word(func(d def) any { return or(d.Loop, "sequential") }),
		"tool_retries":      whole(func(d def) any { return d.ToolRetries }),
		"max_iterations":    whole(func(d def) any { return or(d.MaxIterations, loop.DefaultMaxIterations) }),
		"max_total_tokens":  whole(func(d def) any { return or(d.MaxTotalTokens, nil) }),
		"max_cost":          number(func(d def) any { return or(d.MaxCost, nil) }),
		"timeout":           {types.TypeOf(time.Second), func(d def) any { return or(time.Duration(d.Timeout), nil) }, parseDuration},
		"stop_when":         text(func(d def) any { return or(d.StopWhen, nil) }),
		"context":           word(func(d def) any { return or(d.Context, "full") }),
		"context_keep":      whole(func(d def) any { return or(d.ContextKeep, nil) }),
		"context_limit":     whole(func(d def) any { return or(d.ContextLimit, nil) }),
		"max_tool_result":   whole(func(d def) any { return or(d.MaxToolResult, nil) }),
		"params":            object(params),
	}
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
func parseWhole(label string) (any, error)    { return strconv.Atoi(label) }
func parseNumber(label string) (any, error)   { return strconv.ParseFloat(label, 64) }
func parseDuration(label string) (any, error) { return time.ParseDuration(label) }

func parseServers(label string) (any, error) {
	if label == "none" {
		return []any{}, nil
	}
	return items(strings.Split(label, "+")), nil
}

func pointee[T any](p *T) any {
	if p == nil {
		return nil
	}
	return *p
}

func or[T comparable](value T, fallback any) any {
	var zero T
	if value == zero {
		return fallback
	}
	return value
}

// items gives a list the type of expr's literals, so that the two compare equal.
func items(texts []string) []any {
	list := make([]any, len(texts))
	for i, text := range texts {
		list[i] = text
	}
	return list
}

func outputCap(d *loop.Definition) any {
	if d.MaxOutputTokens == loop.Unlimited {
		return nil
	}
	return or(d.MaxOutputTokens, loop.DefaultMaxOutputTokens)
}

func allowedTools(d *loop.Definition) any {
	if d.AllowTools == nil {
		return nil
	}
	return items(d.AllowTools)
}

func serverNames(d *loop.Definition) any {
	names := make([]any, len(d.Servers))
	for i, server := range d.Servers {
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
