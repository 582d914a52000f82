package config

import (
	"path"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/sweep/sweep/matrix"
)

// levelsOf gives an axis's values with their labels.
func levelsOf(v value) []entry {
	if v.isMap() {
		return v.entries()
	}
	if !v.isList() {
		if v.isSet() || v.isNull() {
			v.invalid("An axis is a list of levels, or a map from labels to levels. " +
				"Put the value in [ ], or set it in the agent.")
		}
		return nil
	}
	var levels []entry
	for _, item := range v.items() {
		label, ok := labelOf(item)
		if !ok && !v.b.faulty[v.name] {
			item.invalid("This level cannot label itself: a label is one line of at most %d characters, "+
				"without , or =. "+
				"Label the levels with a map, as in %s = { a = ..., b = ... }.", maxLabelRunes, v.name)
		}
		levels = append(levels, entry{label, item})
	}
	return levels
}

func labelOf(v value) (string, bool) {
	if target := v.reference(); target != nil {
		return target.name, true
	}
	if stem := fileStem(v); stem != "" {
		return stem, true
	}
	_, literal := v.expr.(*hclsyntax.LiteralValueExpr)
	switch {
	case v.isNull():
		return matrix.Unset, true
	case v.is(cty.Number) && literal:
		return v.b.l.source(v.at()), true
	case v.isList() && v.cty.LengthInt() > 0:
		var parts []string
		for _, item := range v.items() {
			part, ok := labelOf(item)
			parts = append(parts, part)
			if !ok {
				return "", false
			}
		}
		return strings.Join(parts, "+"), true
	case v.isList(), v.isText() && v.raw() == "":
		return "none", true
	case v.isText(), v.is(cty.Number), v.is(cty.Bool):
		text := v.text()
		return text, utf8.RuneCountInString(text) <= maxLabelRunes && !strings.ContainsAny(text, ",=") &&
			!strings.ContainsFunc(text, unicode.IsControl)
	}
	return "", false
}

// fileStem labels file("prompts/v1.md") as v1.
func fileStem(v value) string {
	call, ok := v.expr.(*hclsyntax.FunctionCallExpr)
	if !ok || call.Name != "file" || !v.isText() || call.ExpandFinal {
		return ""
	}
	name, _ := v.b.l.run(call.Args[0], v.b.l.contextFor(call.Args[0]))
	base := path.Base(strings.ReplaceAll(v.part(name).text(), `\`, "/"))
	return strings.TrimSuffix(base, path.Ext(base))
}
