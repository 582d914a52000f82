package config

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/sweep/sweep/loop"
)

// A value is an evaluated attribute, or a part of one. Its methods convert it.
// They give the zero value for null, and also after reporting a mistake.
type value struct {
	b    *block
	name string               // the attribute's
	expr hclsyntax.Expression // the narrowest that is known to give it; nil if absent
	cty  cty.Value            // unknown if its evaluation failed

	// A dataset's text is held apart, since cty would normalise its Unicode.
	cell   string
	isCell bool
	row    *row // the dataset's row that it was evaluated for, if any
}

func (v value) evaluated(ctx *hcl.EvalContext) value {
	v.cty = cty.DynamicVal
	if ctx != nil {
		result, diagnostics := v.b.l.run(v.expr, ctx)
		for i, d := range diagnostics {
			// A loop repeats its mistake for each element.
			if !slices.ContainsFunc(diagnostics[:i],
				func(earlier *hcl.Diagnostic) bool { return earlier.Summary == d.Summary }) {
				v.failAt(*cmp.Or(d.Subject, new(v.at())), d.Summary, strings.Replace(d.Detail, "?.", "?", 1))
			}
		}
		if !diagnostics.HasErrors() && result.IsWhollyKnown() {
			v.cty = result
			return v
		}
	}
	if !v.b.l.report.failed() {
		v.invalid("The value of %s cannot be worked out. Check it for null.", v.name)
	}
	v.spoil()
	return v
}

func (v value) at() hcl.Range {
	if v.expr == nil {
		return v.b.syntax.TypeRange
	}
	return v.expr.Range()
}

// spoil fails a value without a word, because of a mistake reported elsewhere.
func (v value) spoil() {
	v.b.faulty[v.name] = true
	v.b.markFailed()
	if v.row != nil {
		v.row.failed = true
	}
}

func (v value) failAt(at hcl.Range, summary, detail string) {
	v.spoil()
	if v.row != nil {
		v.row.report(at, summary, detail)
	} else {
		v.b.l.report.add(at, summary, detail)
	}
}

func (v value) invalid(format string, args ...any) {
	v.failAt(v.at(), "Invalid "+v.name, fmt.Sprintf(format, args...))
}

func (v value) mistyped(want string) { v.invalid("This must be %s, but it is %s.", want, v.describe()) }

func (v value) describe() string {
	if target := v.reference(); target != nil {
		return target.kind + "." + target.name
	}
	switch {
	case v.isNull():
		return "null"
	case v.isText() && holdsSecret(v.raw()):
		return "a secret"
	case v.isText():
		return fmt.Sprintf("the text %q", shorten(v.masked(), maxLabelRunes))
	case v.is(cty.Number):
		return "the number " + decimal(v.cty)
	case v.is(cty.Bool):
		return strconv.FormatBool(v.cty.True())
	case v.is(intervalType):
		return "a range from between, which stands only as a whole axis"
	case v.isList():
		return "a list"
	}
	return "a map"
}

// masked hides credentials before the text is cut short, after which they could not be recognised.
func (v value) masked() string {
	text := shorten(v.b.l.secrets.redactor()(v.raw()), maxDetailShown)
	return replaceCredentials(v.name, text, func(string) string { return mask })
}

func (v value) isNull() bool { return !v.isCell && v.cty.IsNull() }

// isSet reports whether there is a value to convert: neither null nor failed.
func (v value) isSet() bool { return v.isCell || !v.cty.IsNull() && v.cty.IsKnown() }

func (v value) is(t cty.Type) bool { return !v.isCell && v.isSet() && v.cty.Type().Equals(t) }

func (v value) isText() bool { return v.isCell || v.is(cty.String) }

func (v value) raw() string {
	if v.isCell {
		return v.cell
	}
	return v.cty.AsString()
}

func decimal(number cty.Value) string {
	f := number.AsBigFloat()
	if f.IsInt() {
		return f.Text('f', 0)
	}
	nearest, _ := f.Float64()
	return strconv.FormatFloat(nearest, 'f', -1, 64)
}

// textWithSecrets is for the few attributes in which a secret may stand.
func (v value) textWithSecrets() string {
	switch {
	case !v.isSet():
	case v.isText():
		return v.raw()
	case v.is(cty.Number):
		return decimal(v.cty)
	case v.is(cty.Bool):
		return strconv.FormatBool(v.cty.True())
	default:
		v.mistyped("text")
	}
	return ""
}

func (v value) text() string { return v.public(v.textWithSecrets()) }

func (v value) public(text string) string {
	if !holdsSecret(text) {
		return text
	}
	v.failAt(v.at(), "Secret not allowed here",
		fmt.Sprintf("%s would be stored, shown or sent to a model. A secret can stand only in a model's api_key, "+
			"base_url and headers, a server's command, setup, env, url, headers and oauth, an agent's command and env, "+
			"and a question's credentials.", v.name))
	return ""
}

func (v value) oneOf(choices ...string) string {
	if !v.isSet() {
		return ""
	}
	text := v.text()
	if !slices.Contains(choices, text) && !v.b.faulty[v.name] {
		v.invalid("%s cannot be %q. %s", v.name, text, suggest(text, choices))
		return ""
	}
	return text
}

func (v value) boolean() bool {
	switch {
	case !v.isSet():
		return false
	case v.is(cty.Bool):
		return v.cty.True()
	case v.isText():
		switch word := strings.ToLower(strings.TrimSpace(v.raw())); {
		case word == "true" || word == "yes" || word == "1":
			return true
		case word == "false" || word == "no" || word == "0" || word == "" && v.row != nil:
			return false
		}
	}
	v.mistyped("true or false")
	return false
}

// number gives a finite number, or nil. An empty cell is null.
func (v value) number() *float64 {
	number := math.NaN()
	err := error(nil)
	switch {
	case !v.isSet():
		return nil
	case v.is(cty.Number):
		number, _ = v.cty.AsBigFloat().Float64()
	case v.isText() && v.row != nil && !holdsSecret(v.raw()):
		if strings.TrimSpace(v.raw()) == "" {
			return nil
		}
		if number, err = v.row.data.number(v); err != nil {
			v.invalid("%s", sentence(err.Error()))
			return nil
		}
	case v.isText():
		number, err = strconv.ParseFloat(strings.TrimSpace(v.raw()), 64)
	}
	if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
		v.mistyped("a number")
		return nil
	}
	return &number
}

// numberWhere gives a number of which ok holds, or nil.
func (v value) numberWhere(want string, ok func(float64) bool) *float64 {
	number := v.number()
	if number != nil && !ok(*number) {
		v.mistyped(want)
		return nil
	}
	return number
}

func (v value) amount() *float64 {
	return v.numberWhere("0 or more", func(n float64) bool { return n >= 0 })
}

func (v value) positive() *float64 {
	return v.numberWhere("above 0", func(n float64) bool { return n > 0 })
}

func (v value) share() *float64 {
	return v.numberWhere("from 0 to 1 (0.05 is 5 points)", func(n float64) bool { return n >= 0 && n <= 1 })
}

// count gives a whole number of at least least, or nil.
func (v value) count(least int) *int {
	number := v.number()
	if number == nil {
		return nil
	}
	if *number != math.Trunc(*number) || *number < float64(least) || *number > math.MaxInt32 {
		v.mistyped(fmt.Sprintf("a whole number from %d to %d", least, math.MaxInt32))
		return nil
	}
	return new(int(*number))
}

// seed keeps all 64 bits, which a float would not.
func (v value) seed() *int64 {
	if !v.isSet() {
		return nil
	}
	if v.is(cty.Number) {
		if seed, accuracy := v.cty.AsBigFloat().Int64(); accuracy == big.Exact {
			return &seed
		}
	} else if v.isText() {
		if seed, err := strconv.ParseInt(v.raw(), 10, 64); err == nil {
			return &seed
		}
	}
	v.mistyped("a whole number")
	return nil
}

func (v value) duration(least time.Duration) loop.Duration {
	if !v.isSet() {
		return 0
	}
	if v.isText() {
		if d, err := time.ParseDuration(v.raw()); err == nil && d >= least {
			return loop.Duration(d)
		}
	}
	v.mistyped(`a length of time, such as "30s" or "2m"`)
	return 0
}

func orZero[T any](p *T) T {
	if p == nil {
		var zero T
		return zero
	}
	return *p
}
