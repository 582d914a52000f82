package config

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/format"
)

func (v value) isList() bool {
	t := v.cty.Type()
	return !v.isCell && v.isSet() && (t.IsListType() || t.IsTupleType() || t.IsSetType())
}

func (v value) isMap() bool {
	t := v.cty.Type()
	return !v.isCell && v.isSet() && (t.IsMapType() || t.IsObjectType()) && v.reference() == nil
}

func (v value) part(element cty.Value) value {
	v.cty = element
	return v
}

// items gives a list's elements: nil for null, and never nil otherwise.
func (v value) items() []value {
	if !v.isList() {
		if v.isSet() {
			v.mistyped("a list, written in [ ]")
		}
		return nil
	}
	literal, _ := v.expr.(*hclsyntax.TupleConsExpr)
	items := make([]value, 0, v.cty.LengthInt())
	for _, element := range v.cty.Elements() {
		item := v.part(element)
		if literal != nil && len(literal.Exprs) == cap(items) {
			item.expr = literal.Exprs[len(items)]
		}
		items = append(items, item)
	}
	return items
}

// oneOrMore is items, but lets one element stand for a list.
func (v value) oneOrMore() []value {
	if v.isSet() && !v.isList() {
		return []value{v}
	}
	return v.items()
}

// convertAll converts elements, of which none may be null.
func convertAll[T any](items []value, convert func(value) T) []T {
	if items == nil {
		return nil
	}
	converted := make([]T, 0, len(items))
	for _, item := range items {
		if item.isNull() {
			item.invalid("A list cannot hold null here. Leave it out, or use compact().")
			continue
		}
		converted = append(converted, convert(item))
	}
	return converted
}

func (v value) texts() []string { return convertAll(v.oneOrMore(), value.text) }

// arguments gives a command. It takes no single text, which would look like a shell's line.
func (v value) arguments(convert func(value) string) []string {
	if v.isText() {
		v.invalid(`A command is a list of the program and its arguments, such as ["python3", "main.py"]. ` +
			`No shell reads it.`)
		return nil
	}
	args := convertAll(v.items(), convert)
	if args != nil && len(args) == 0 {
		v.invalid("A command needs at least the program to run.")
	}
	return args
}

// An entry is one element of a map.
type entry struct {
	key string
	value
}

// entries gives a map's elements: in source order if it is written in place, else sorted.
func (v value) entries() []entry {
	if !v.isMap() {
		if v.isSet() {
			v.mistyped("a map, written in { }")
		}
		return nil
	}
	elements := v.cty.AsValueMap()
	if entries := v.literalEntries(elements); entries != nil {
		return entries
	}
	var entries []entry
	for _, key := range slices.Sorted(maps.Keys(elements)) {
		entries = append(entries, entry{v.public(key), v.part(elements[key])})
	}
	return entries
}

func (v value) literalEntries(elements map[string]cty.Value) []entry {
	literal, ok := v.expr.(*hclsyntax.ObjectConsExpr)
	if !ok || v.row != nil {
		return nil
	}
	var entries []entry
	seen := map[string]bool{}
	for _, item := range literal.Items {
		key, _ := v.b.l.run(item.KeyExpr, v.b.l.contextFor(item.KeyExpr))
		key, err := convert.Convert(key, cty.String)
		if err != nil || key.IsNull() || !key.IsKnown() {
			return nil
		}
		name := key.AsString()
		e := entry{v.public(name), v.part(elements[name])}
		e.expr = item.ValueExpr
		if seen[name] {
			e.invalid("The key %q stands twice in this map. Remove or rename one.", e.key)
			continue
		}
		seen[name] = true
		entries = append(entries, e)
	}
	return entries
}

// convertMap converts the elements of a map that are not null. It gives nil if there are none.
func convertMap[T any](v value, convert func(entry) T) map[string]T {
	var converted map[string]T
	for _, e := range v.entries() {
		if e.isNull() {
			continue
		}
		if converted == nil {
			converted = map[string]T{}
		}
		converted[e.key] = convert(e)
	}
	return converted
}

// record reads a map with fixed keys. The function that it returns gives null for an absent one.
func (v value) record(required []string, optional ...string) func(key string) value {
	keys := slices.Concat(required, optional)
	fields := map[string]value{}
	meant := map[string]bool{}
	for _, e := range v.entries() {
		fields[e.key] = e.value
		if !slices.Contains(keys, e.key) {
			meant[loop.Nearest(e.key, keys)] = true
			e.invalid("%s has no %q. %s", v.name, e.key, suggest(e.key, keys))
		}
	}
	for _, key := range required {
		if v.isMap() && !fields[key].isSet() && !meant[key] {
			v.invalid("%s needs %s. Add %[2]s = ... to it.", v.name, key)
		}
	}
	return func(key string) value {
		if field, ok := fields[key]; ok {
			return field
		}
		return v.part(cty.NilVal)
	}
}

// json encodes any value, with keys sorted.
func (v value) json() json.RawMessage {
	if v.isCell {
		return quote(v.cell)
	}
	if !v.isSet() {
		return json.RawMessage("null")
	}
	encoded := appendJSON(nil, v.cty)
	switch {
	case v.public(string(encoded)) == "":
	case !json.Valid(encoded):
		v.invalid("%s holds something that JSON cannot. between stands only as a whole axis.", v.name)
	default:
		return encoded
	}
	return json.RawMessage("null")
}

// document gives a JSON object that is written as a map or, to keep its keys' order, as JSON text.
func (v value) document() json.RawMessage {
	switch {
	case !v.isSet() || v.row != nil && v.isText() && strings.TrimSpace(v.raw()) == "":
		return nil
	case v.isMap():
		return v.json()
	case v.isText() && strings.HasPrefix(strings.TrimSpace(v.raw()), "{"):
		var compact bytes.Buffer
		if err := json.Compact(&compact, []byte(v.text())); err != nil {
			v.invalid("The text is not valid JSON: %v.", err)
			return nil
		}
		return compact.Bytes()
	}
	v.mistyped("a map, or the JSON text of one")
	return nil
}

func appendJSON(out []byte, v cty.Value) []byte {
	t := v.Type()
	if target := (value{cty: v}).reference(); target != nil {
		return append(out, quote(target.name)...)
	}
	switch {
	case v.IsNull():
		return append(out, "null"...)
	case t.IsCapsuleType():
		return append(out, t.FriendlyName()...) // not JSON, which callers refuse
	case t == cty.String:
		return append(out, quote(v.AsString())...)
	case t == cty.Number:
		return append(out, decimal(v)...)
	case t == cty.Bool:
		return fmt.Append(out, v.True())
	}
	keyed := t.IsMapType() || t.IsObjectType()
	brackets := "[]"
	if keyed {
		brackets = "{}"
	}
	out = append(out, brackets[0])
	start := len(out)
	for key, element := range v.Elements() {
		if len(out) > start {
			out = append(out, ',')
		}
		if keyed {
			out = append(append(out, quote(key.AsString())...), ':')
		}
		out = appendJSON(out, element)
	}
	return append(out, brackets[1])
}

func quote(text string) json.RawMessage { return json.RawMessage(format.JSONString(text)) }
