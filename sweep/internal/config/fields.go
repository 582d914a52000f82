package config

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/zclconf/go-cty/cty"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/trial/agentfield"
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

// agentFields are those that can be axes.
var agentFields = func() []field {
	var fields []field
	for _, row := range agentfield.Agent {
		if row.IsAxis() {
			fields = append(fields, fieldOf(row))
		}
	}
	return fields
}()

func fieldOf(row agentfield.Field) field {
	if slices.Contains(templateFields, row.Name) {
		return warningOfMarks(fieldOfType(row))
	}
	return fieldOfType(row)
}

// fieldOfType derives the decoding of a field from its type.
func fieldOfType(row agentfield.Field) field {
	switch row.Type {
	case agentfield.Word:
		return plain(row, func(v value) string { return v.word(row.Choices) })
	case agentfield.Switch:
		return plain(row, func(v value) string { return v.switchOrWord(row.Choices) })
	case agentfield.Text:
		return plain(row, value.text)
	case agentfield.Prose:
		return plain(row, value.prompt)
	case agentfield.Paragraphs:
		return paragraphsField(row)
	case agentfield.Flag:
		return plain(row, value.boolean)
	case agentfield.Number:
		return numberField(row)
	case agentfield.Dollars:
		return dollarsField(row)
	case agentfield.Count:
		return countField(row, 0)
	case agentfield.Limit:
		return countField(row, 1)
	case agentfield.OutputCap:
		return outputCapField(row)
	case agentfield.Seed:
		return seedField(row)
	case agentfield.Duration:
		return plain(row, func(v value) loop.Duration { return v.duration(time.Nanosecond) })
	case agentfield.Document:
		return plain(row, value.document)
	case agentfield.ToolGlobs, agentfield.ToolGlobsOrAll:
		return plain(row, value.toolGlobs)
	case agentfield.TextByTool:
		return plain(row, value.toolDescriptions)
	case agentfield.Messages:
		return plain(row, value.history)
	case agentfield.ModelRef:
		return plain(row, func(v value) loop.Model { return orZero(v.model()) })
	case agentfield.ServerRefs:
		return plain(row, value.servers)
	}
	panic("config: no decoding for the type of the agent's field " + row.Name)
}

// pointer returns the way to a row's field, whose Go type must be T.
func pointer[T any](row agentfield.Field) func(*definition) *T {
	if row.Of(&definition{}).Type() != reflect.TypeFor[T]() {
		panic("config: the Go type of the agent's field " + row.Name + " does not fit its row")
	}
	return func(d *definition) *T { return row.Of(d).Addr().Interface().(*T) }
}

func plain[T any](row agentfield.Field, convert func(value) T) field {
	at := pointer[T](row)
	return field{name: row.Name, decode: func(v value) change {
		converted := convert(v)
		return func(d *definition) { *at(d) = converted }
	}}
}

func numberField(row agentfield.Field) field {
	at := pointer[*float64](row)
	f := plain(row, value.number)
	f.get = func(d *definition) *float64 { return *at(d) }
	f.set = func(d *definition, n float64) { *at(d) = &n }
	return f
}

func dollarsField(row agentfield.Field) field {
	at := pointer[float64](row)
	f := plain(row, func(v value) float64 { return orZero(v.positive()) })
	f.get = func(d *definition) *float64 { return new(*at(d)) }
	f.set = func(d *definition, n float64) { *at(d) = n }
	return f
}

func countField(row agentfield.Field, least int) field {
	at := pointer[int](row)
	fallback, _ := strconv.Atoi(row.Default) // 0 if there is none
	f := plain(row, func(v value) int { return orZero(v.count(least)) })
	f.whole = true
	f.get = func(d *definition) *float64 { return new(float64(cmp.Or(*at(d), fallback))) }
	f.set = func(d *definition, n float64) { *at(d) = int(n) }
	return f
}

func outputCapField(row agentfield.Field) field {
	f := countField(row, 1)
	f.decode = plain(row, func(v value) int {
		if v.isNull() {
			return loop.Unlimited
		}
		return orZero(v.count(1))
	}).decode
	return f
}

func seedField(row agentfield.Field) field {
	at := pointer[*int64](row)
	f := plain(row, value.seed)
	f.whole = true
	f.set = func(d *definition, n float64) { *at(d) = new(int64(n)) }
	f.get = func(d *definition) *float64 {
		if *at(d) == nil {
			return nil
		}
		return new(float64(**at(d)))
	}
	return f
}

func paragraphsField(row agentfield.Field) field {
	at := pointer[[]string](row)
	return field{name: row.Name, decode: func(v value) change {
		added := slices.DeleteFunc(v.texts(), func(text string) bool { return strings.TrimSpace(text) == "" })
		return func(d *definition) {
			if len(added) > 0 {
				*at(d) = slices.Concat(*at(d), added)
			}
		}
	}}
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

func (v value) word(choices []string) string {
	if choices == nil {
		return v.text()
	}
	return v.oneOf(choices...)
}

func (v value) switchOrWord(choices []string) string {
	if v.isText() && v.raw() != "true" && v.raw() != "false" {
		return v.oneOf(choices...)
	}
	if v.boolean() {
		return choices[0]
	}
	return ""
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
		encoded := v.json()
		otherwise := func(*definition) {}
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
