package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/sweep/sweep/loop"
)

type variable struct {
	value     cty.Value
	sensitive bool
}

func (l *loader) decodeVariables() {
	l.scope.vars = map[string]variable{}
	for _, name := range slices.Sorted(maps.Keys(l.options.Vars)) {
		if !l.isDeclared("var", name) {
			l.report.add(hcl.Range{}, "Unknown variable",
				fmt.Sprintf("--var sets %q, but no variable block declares it. %s", name,
					suggest(name, l.namesUnder("var"))))
		}
	}
	values := map[string]cty.Value{}
	l.each("variable", func(b *block) {
		l.scope.vars[b.label()] = l.decodeVariable(b)
		values[b.label()] = l.scope.vars[b.label()].value
	})
	l.scope.root.Variables["var"] = cty.ObjectVal(values)
	l.each("variable", func(b *block) {
		for _, rule := range b.inner("validation", 0) {
			l.checkVariable(rule)
		}
		b.close()
		if b.failed {
			values[b.label()] = cty.DynamicVal
		}
	})
	l.scope.root.Variables["var"] = cty.ObjectVal(values)
}

func (l *loader) decodeVariable(b *block) variable {
	description := b.get("description").text()
	fallback := b.get("default")
	v := variable{value: cty.DynamicVal, sensitive: b.get("sensitive").boolean()}
	want, defaults := variableType(b)
	text, source := l.given(b.label())
	hide := func(text string) {
		if v.sensitive || loop.NamesCredential(b.label()) && isCredential(text) {
			l.secrets.hide(text)
		}
	}
	hide(text)
	if fallback.isText() {
		hide(fallback.raw())
	}
	result := fallback.cty
	at := b.rangeOf("default")
	err := error(nil)
	switch {
	case b.failed:
		return v
	case source != "":
		result, err = l.parseVariable(text, want, fallback)
		at = b.syntax.TypeRange
	case !b.has("default"):
		if !b.misspells("default") {
			b.fail("Variable without a value", strings.TrimSpace(fmt.Sprintf(
				"Pass --var %s=VALUE, set SWEEP_VAR_%[1]s, or give it a default. %s", b.label(), description)))
		}
		return v
	}
	if err == nil {
		if defaults != nil && !result.IsNull() {
			result = defaults.Apply(result)
		}
		result, err = convert.Convert(result, want)
	}
	if err == nil {
		_, err = weigh(result)
	}
	if err != nil {
		b.failAt(at, "Invalid value for a variable",
			sentence(fmt.Sprintf("%s does not fit var.%s: %v", cmp.Or(source, "the default"), b.label(), err)))
		return v
	}
	v.value = result
	return v
}

func variableType(b *block) (cty.Type, *typeexpr.Defaults) {
	attribute := b.attribute("type")
	if attribute == nil {
		return cty.DynamicPseudoType, nil
	}
	want, defaults, diagnostics := typeexpr.TypeConstraintWithDefaults(attribute.Expr)
	if diagnostics.HasErrors() {
		b.failAt(attribute.NameRange, "Invalid type", diagnostics[0].Detail+" Types include string, number, bool, "+
			"list(string) and map(number).")
	}
	return want, defaults
}

// given returns a variable's text from outside the files, and where it is from, if anywhere.
func (l *loader) given(name string) (text, source string) {
	if text, ok := l.options.Vars[name]; ok {
		return text, "the value from --var"
	}
	if text, ok := l.secrets.variable(VarPrefix + name); ok {
		return text, "the value from SWEEP_VAR_" + name
	}
	return "", ""
}

// parseVariable reads text as the variable's type or, if it declares none, as its default's.
func (l *loader) parseVariable(text string, want cty.Type, fallback value) (cty.Value, error) {
	if target := fallback.reference(); target != nil {
		name := strings.TrimPrefix(text, target.kind+".")
		if !l.isDeclared(target.kind, name) {
			return cty.NilVal, fmt.Errorf("there is no %s.%s. %s", target.kind, name,
				suggest(name, l.namesUnder(target.kind)))
		}
		return l.scope.root.Variables[target.kind].GetAttr(name), nil
	}
	if want == cty.DynamicPseudoType {
		want = cty.String
		if fallback.isSet() {
			want = fallback.cty.Type()
		}
	}
	switch {
	case want != cty.String && text == "null":
		return cty.NullVal(cty.DynamicPseudoType), nil
	case want.IsPrimitiveType():
		return convert.Convert(cty.StringVal(text), want)
	}
	if checkSource(hclsyntax.LexExpression, "", text) != nil {
		return cty.NilVal, errors.New("it is too deeply nested")
	}
	if expr, diagnostics := hclsyntax.ParseExpression([]byte(text), "", hcl.InitialPos); !diagnostics.HasErrors() {
		l.instrument(expr)
		if result, diagnostics := l.run(expr, l.scope.root); !diagnostics.HasErrors() && result.CanIterateElements() {
			return result, nil
		}
	}
	return cty.NilVal, errors.New(`write a list or a map as in a file, such as ["a", "b"] or { a = 1 }`)
}

func (l *loader) checkVariable(rule *block) {
	holds := rule.need("condition")
	message := rule.need("error_message").text()
	rule.close()
	if holds.isSet() && !holds.boolean() && !rule.failed {
		rule.failAt(holds.at(), "Invalid value for a variable", message)
	}
}

// publicVars are the variables that expr may read. They are stored with each
// run, so those that hold a secret or a credential are left out.
func (l *loader) publicVars() map[string]json.RawMessage {
	vars := map[string]json.RawMessage{}
	redact := l.secrets.redactor()
	for name, v := range l.scope.vars {
		if !v.value.IsWhollyKnown() {
			vars[name] = json.RawMessage("null")
			continue
		}
		encoded := appendJSON(nil, v.value)
		if text := string(encoded); !v.sensitive && (v.value.Type() == cty.Number ||
			redact(text) == text) && json.Valid(encoded) {
			vars[name] = encoded
		}
	}
	return vars
}

// VarPrefix starts the name of an environment variable that sets a variable.
const VarPrefix = "SWEEP_VAR_"

// AsEnviron sets variables by way of the environment, where one that the files do not declare is no mistake.
func AsEnviron(vars map[string]string) []string {
	var environ []string
	for name, value := range vars {
		environ = append(environ, VarPrefix+name+"="+value)
	}
	return environ
}
