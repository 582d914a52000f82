package config

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/zclconf/go-cty/cty"

	"github.com/sweep/sweep/loop"
)

type definition = loop.Definition

// A change sets a field of a definition, without writing through what it held.
type change func(*definition)

// A field is an attribute of an agent that is also an axis.
type field struct {
	name   string
	decode func(value) change
	// For fields that take between: how to read and write the number.
	get   func(*definition) *float64
	set   func(*definition, float64)
	whole bool
}

func plain[T any](name string, at func(*definition) *T, convert func(value) T) field {
	return field{name: name, decode: func(v value) change {
		converted := convert(v)
		return func(d *definition) { *at(d) = converted }
	}}
}

func fraction(name string, at func(*definition) **float64) field {
	f := plain(name, at, value.number)
	f.get = func(d *definition) *float64 { return *at(d) }
	f.set = func(d *definition, n float64) { *at(d) = &n }
	return f
}

func counted(name string, least, fallback int, at func(*definition) *int) field {
	f := plain(name, at, func(v value) int { return orZero(v.count(least)) })
	f.whole = true
	f.set = func(d *definition, n float64) { *at(d) = int(n) }
	f.get = func(d *definition) *float64 {
		if *at(d) == 0 {
			return new(float64(fallback))
		}
		return new(float64(*at(d)))
	}
	return f
}

func word(name string, at func(*definition) *string, choices ...string) field {
	return plain(name, at, func(v value) string { return v.oneOf(choices...) })
}

// contractFields are what variants are measured against, so none is an axis.
var contractFields = []string{"input_schema", "output_schema"}

func agentFields() []field {
	type d = definition
	return []field{
		plain("model", func(d *d) *loop.Model { return &d.Model }, func(v value) loop.Model { return orZero(v.model()) }),
		fraction("temperature", func(d *d) **float64 { return &d.Temperature }),
		fraction("top_p", func(d *d) **float64 { return &d.TopP }),
		seedField(),
		plain("reasoning_effort", func(d *d) *string { return &d.ReasoningEffort }, value.text),
		outputCapField(),
		plain("prompt_cache", func(d *d) *string { return &d.PromptCache }, promptCache),
		plain("extra_body", func(d *d) *json.RawMessage { return &d.ExtraBody }, value.document),
		plain("system", func(d *d) *string { return &d.System }, value.prompt),
		{name: "instructions", decode: instructions},
		plain("question_template", func(d *d) *string { return &d.QuestionTemplate }, value.text),
		plain("servers", func(d *d) *[]loop.Server { return &d.Servers }, value.servers),
		plain("allow_tools", func(d *d) *[]string { return &d.AllowTools }, value.toolGlobs),
		plain("deny_tools", func(d *d) *[]string { return &d.DenyTools }, value.toolGlobs),
		plain("approve_tools", func(d *d) *[]string { return &d.ApproveTools }, value.toolGlobs),
		plain("tool_descriptions", func(d *d) *map[string]string { return &d.ToolDescriptions }, value.toolDescriptions),
		word("loop", func(d *d) *string { return &d.Loop }, "sequential", "parallel"),
		counted("tool_retries", 0, 0, func(d *d) *int { return &d.ToolRetries }),
		counted("max_iterations", 1, loop.DefaultMaxIterations, func(d *d) *int { return &d.MaxIterations }),
		counted("max_total_tokens", 1, 0, func(d *d) *int { return &d.MaxTotalTokens }),
		maxCostField(),
		plain("timeout", func(d *d) *loop.Duration { return &d.Timeout }, func(v value) loop.Duration { return v.duration(time.Nanosecond) }),
		plain("stop_when", func(d *d) *string { return &d.StopWhen }, value.text),
		word("context", func(d *d) *string { return &d.Context }, "full", "window", "compact"),
		counted("context_keep", 1, 0, func(d *d) *int { return &d.ContextKeep }),
		counted("context_limit", 1, 0, func(d *d) *int { return &d.ContextLimit }),
		counted("max_tool_result", 1, 0, func(d *d) *int { return &d.MaxToolResult }),
	}
}

func seedField() field {
	f := plain("seed", func(d *definition) **int64 { return &d.Seed }, value.seed)
	f.whole = true
	f.set = func(d *definition, n float64) { d.Seed = new(int64(n)) }
	f.get = func(d *definition) *float64 {
		if d.Seed == nil {
			return nil
		}
		return new(float64(*d.Seed))
	}
	return f
}

func outputCapField() field {
	f := counted("max_output_tokens", 1, loop.DefaultMaxOutputTokens, func(d *definition) *int { return &d.MaxOutputTokens })
	capped := f.decode
	f.decode = func(v value) change {
		if v.isNull() {
			return func(d *definition) { d.MaxOutputTokens = loop.Unlimited }
		}
		return capped(v)
	}
	return f
}

func maxCostField() field {
	f := plain("max_cost", func(d *definition) *float64 { return &d.MaxCost }, func(v value) float64 { return orZero(v.positive()) })
	f.get = func(d *definition) *float64 { return new(d.MaxCost) }
	f.set = func(d *definition, n float64) { d.MaxCost = n }
	return f
}

// prompt warns of a file's name that stands where its text was meant.
func (v value) prompt() string {
	text := v.text()
	if filepath.Ext(text) != "" && !strings.ContainsAny(text, " \n") {
		if info, err := os.Stat(v.b.l.locate(text)); err == nil && info.Mode().IsRegular() {
			v.b.l.warn("%s: the model is sent the name %q; write file(%[2]q) for its text", place(v.at()), text)
		}
	}
	return text
}

func promptCache(v value) string {
	if v.isText() && v.raw() != "true" && v.raw() != "false" {
		return v.oneOf("short", "long")
	}
	if v.boolean() {
		return "short"
	}
	return ""
}

func instructions(v value) change {
	added := slices.DeleteFunc(v.texts(), func(text string) bool { return strings.TrimSpace(text) == "" })
	return func(d *definition) {
		if len(added) > 0 {
			d.Instructions = slices.Concat(d.Instructions, added)
		}
	}
}

func hasParam(d *definition, key string) bool {
	return d.Command != nil && d.Command.Params[key] != nil
}

func setParam(d *definition, key string, encoded json.RawMessage) {
	command := *d.Command
	command.Params = maps.Clone(command.Params)
	command.Params[key] = encoded
	d.Command = &command
}

// paramField varies a key of params for the agents that have it, and for
// the others the field of the same name, if there is one.
func paramField(key string, fallback *field, whole bool) field {
	f := field{name: key, whole: whole}
	f.decode = func(v value) change {
		encoded, otherwise := v.json(), func(*definition) {}
		if fallback != nil {
			otherwise = fallback.decode(v)
		}
		return func(d *definition) {
			if hasParam(d, key) {
				setParam(d, key, encoded)
			} else {
				otherwise(d)
			}
		}
	}
	if fallback != nil && fallback.set == nil {
		return f
	}
	f.set = func(d *definition, n float64) {
		if hasParam(d, key) {
			setParam(d, key, json.RawMessage(decimal(cty.NumberFloatVal(n))))
		} else if fallback != nil {
			fallback.set(d, n)
		}
	}
	f.get = func(d *definition) *float64 {
		var own *float64
		if hasParam(d, key) && json.Unmarshal(d.Command.Params[key], &own) == nil {
			return own
		}
		if fallback != nil {
			return fallback.get(d)
		}
		return nil
	}
	return f
}

func (v value) toolGlobs() []string {
	return convertAll(v.oneOrMore(), func(item value) string {
		glob := item.text()
		item.checkServerOf(glob)
		return glob
	})
}

func (v value) toolDescriptions() map[string]string {
	return convertMap(v, func(e entry) string {
		e.checkServerOf(e.key)
		return e.text()
	})
}

// checkServerOf refuses a misspelt server, since entries for servers that a variant lacks are passed over in silence.
func (v value) checkServerOf(tool string) {
	name, _, qualified := strings.Cut(tool, "/")
	var declared []string
	for _, b := range v.b.l.blocks["server"] {
		declared = append(declared, b.label())
	}
	if qualified && !strings.ContainsAny(name, `*?[{\`) && !slices.Contains(declared, name) {
		v.invalid("No server is named %q. %s", name, suggest(name, declared))
	}
}
