package config

import (
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/sweep/sweep/sweep/internal/check"
	"github.com/sweep/sweep/sweep/internal/patterns"
	"github.com/sweep/sweep/sweep/internal/spec"
	"github.com/sweep/sweep/sweep/result"
)

var checkKinds = []string{"exact", "contains", "regex", "number", "json_schema", "tool", "expr", "judge", "command"}

// A checkForm is a check block.
type checkForm struct {
	form[spec.Check]
	b    *block
	t    *table
	main string // the attribute at which a problem is shown
	expr binding
}

func (s *suite) decodeChecks(b *block, t *table) []*checkForm {
	var forms []*checkForm
	for _, inner := range b.inner("check", 1) {
		if !slices.Contains(checkKinds, inner.label()) {
			inner.fail("Unknown check", fmt.Sprintf("There is no check %q. %s", inner.label(), suggest(inner.label(), checkKinds)))
			continue
		}
		f := &checkForm{b: inner, t: t}
		f.base.Kind = inner.label()
		f.optional("name", func(c *spec.Check, v value) { c.Name = v.text() })
		f.optional("negate", func(c *spec.Check, v value) { c.Negate = v.boolean() })
		f.decodeKind(s)
		if inner.close(); !inner.failed && len(f.rest) == 0 {
			f.validate(f.base, inner.failAt)
		}
		forms = append(forms, f)
	}
	return forms
}

func (f *checkForm) optional(name string, set func(*spec.Check, value)) { f.read(f.t, f.b, name, set) }

func (f *checkForm) required(name string, set func(*spec.Check, value)) binding {
	f.main = name
	f.b.require(name)
	return f.read(f.t, f.b, name, set)
}

func (f *checkForm) decodeKind(s *suite) {
	switch f.base.Kind {
	case "exact", "contains":
		f.required("value", func(c *spec.Check, v value) { c.Value = expectedText(v) })
		f.optional("case_sensitive", func(c *spec.Check, v value) { c.CaseSensitive = v.boolean() })
	case "regex":
		f.required("pattern", func(c *spec.Check, v value) { c.Pattern = v.text() })
	case "number":
		f.required("value", func(c *spec.Check, v value) { c.Value = expectedNumber(v) })
		f.optional("tolerance", func(c *spec.Check, v value) { c.Tolerance = orZero(v.amount()) })
	case "json_schema":
		f.required("schema", func(c *spec.Check, v value) { c.Schema = v.document() })
	case "expr":
		f.expr = f.required("expr", func(c *spec.Check, v value) { c.Expr = v.text() })
		if f.expr.perRow != nil {
			f.expr.invalid(`A dataset's text is never evaluated, so it cannot be put into an expr. Read it there, as in expr = "answer == row.answer".`)
		}
	case "command":
		f.required("command", func(c *spec.Check, v value) { c.Command = &spec.CommandCheck{Args: v.arguments(value.text)} })
	case "tool":
		f.decodeTool()
	case "judge":
		f.decodeJudge(s)
	}
}

// edit gives a copy to change, since rows share the original.
func edit[T any](shared **T) *T {
	*shared = new(orZero(*shared))
	return *shared
}

func (f *checkForm) decodeTool() {
	// Here name is the tool's, which then also serves as the check's.
	f.required("name", func(c *spec.Check, v value) { edit(&c.Tool).Name, c.Name = v.text(), "" })
	f.optional("arguments", func(c *spec.Check, v value) { edit(&c.Tool).Arguments = v.document() })
	f.optional("min", func(c *spec.Check, v value) { edit(&c.Tool).Min = v.count(0) })
	f.optional("max", func(c *spec.Check, v value) { edit(&c.Tool).Max = v.count(0) })
	f.optional("after", func(c *spec.Check, v value) { edit(&c.Tool).After = v.text() })
}

func (f *checkForm) decodeJudge(s *suite) {
	f.base.Judge, f.main = &spec.JudgeCheck{Model: s.judge}, "rubric"
	f.optional("rubric", func(c *spec.Check, v value) { edit(&c.Judge).Rubric = v.text() })
	f.optional("reference", func(c *spec.Check, v value) { edit(&c.Judge).Reference = v.text() })
	f.optional("model", func(c *spec.Check, v value) { edit(&c.Judge).Model = v.model() })
	f.optional("votes", func(c *spec.Check, v value) {
		if votes := orZero(v.count(1)); votes > 1 {
			edit(&c.Judge).Votes = votes
		}
	})
	f.optional("show_tool_calls", func(c *spec.Check, v value) { edit(&c.Judge).ShowToolCalls = v.boolean() })
	switch {
	case s.judge != nil || f.b.has("model") || f.b.misspells("model"):
	case s.judgeIsMistaken:
		f.b.markFailed()
	default:
		f.b.markFailed()
		s.b.fail("Missing judge", "A judge check needs a model. Add judge = model.NAME to the suite, or model = model.NAME to the check.")
	}
}

func (f *checkForm) validate(c spec.Check, fail func(at hcl.Range, summary, detail string)) {
	if err := check.Validate(c); err != nil {
		fail(f.b.rangeOf(f.main), "Invalid "+c.Kind+" check", trialExprDetail(err.Error()))
	}
}

var unknownName = patterns.Lazy(`unknown name (\w+)`)

// trialExprDetail drops expr's copy of the source, and adds a suggestion.
func trialExprDetail(problem string) string {
	problem, _, _ = strings.Cut(problem, "\n |")
	match := unknownName().FindStringSubmatch(problem)
	if match == nil || strings.Contains(problem, "did you mean") {
		return sentence(problem)
	}
	return sentence(problem) + " " + suggest(match[1], append([]string{"answer", "prompt", "row", "calls"}, result.MeasurementNames()[1:]...))
}

// expectedText keeps a number as it is written: 1.50 is not 1.5 to a check of text.
func expectedText(v value) string {
	if _, literal := v.expr.(*hclsyntax.LiteralValueExpr); literal && v.is(cty.Number) {
		return v.b.l.source(v.at())
	}
	return v.text()
}

// expectedNumber gives a plain decimal, with every digit of a whole number.
func expectedNumber(v value) string {
	number := v.number()
	switch {
	case number == nil:
		return ""
	case !v.isText():
		return decimal(v.cty)
	}
	if whole, ok := new(big.Int).SetString(strings.TrimSpace(v.raw()), 10); ok {
		return whole.String()
	}
	return strconv.FormatFloat(*number, 'f', -1, 64)
}
