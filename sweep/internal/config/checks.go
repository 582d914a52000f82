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
	"github.com/sweep/sweep/sweep/internal/config/patterns"
	"github.com/sweep/sweep/sweep/result"
)

// A checkForm is a check block.
type checkForm struct {
	form[check.Check]
	b    *block
	kind *check.Kind
	// exprs are where its exprs stand, by their source.
	exprs map[string]value
}

// checkValues converts each type of attribute that a kind of check may declare.
var checkValues = map[check.Type]func(value) check.Value{
	check.Text:          func(v value) check.Value { return check.Value{Text: v.text()} },
	check.ExpectedText:  func(v value) check.Value { return check.Value{Text: expectedText(v)} },
	check.Decimal:       func(v value) check.Value { return check.Value{Text: expectedNumber(v)} },
	check.Expr:          func(v value) check.Value { return check.Value{Text: v.text()} },
	check.Bool:          func(v value) check.Value { return check.Value{Bool: v.boolean()} },
	check.Amount:        func(v value) check.Value { return check.Value{Number: v.amount()} },
	check.Share:         func(v value) check.Value { return check.Value{Number: v.share()} },
	check.Range:         func(v value) check.Value { return check.Value{Range: numberRange(v)} },
	check.Globs:         func(v value) check.Value { return check.Value{List: v.texts()} },
	check.Count:         func(v value) check.Value { return check.Value{Count: v.count(0)} },
	check.PositiveCount: func(v value) check.Value { return check.Value{Count: v.count(1)} },
	check.Document:      func(v value) check.Value { return check.Value{Document: v.document()} },
	check.Arguments:     func(v value) check.Value { return check.Value{List: v.arguments(value.text)} },
	check.Model:         func(v value) check.Value { return check.Value{Model: v.model()} },
}

func (s *suite) decodeChecks(b *block, t *dataFile) []*checkForm {
	var forms []*checkForm
	for _, inner := range b.inner("check", 1) {
		name := inner.label()
		if kind := check.KindNamed(name); kind != nil {
			forms = append(forms, s.decodeCheck(inner, t, kind))
		} else {
			inner.fail("Unknown check", fmt.Sprintf("There is no check %q. %s", name, suggest(name, check.KindNames())))
		}
	}
	return forms
}

func (s *suite) decodeCheck(b *block, t *dataFile, kind *check.Kind) *checkForm {
	f := &checkForm{b: b, kind: kind, exprs: map[string]value{}}
	f.base.Kind = kind.Name
	if kind.Attribute("name") == nil {
		f.read(t, b, "name", func(c *check.Check, v value) { c.Name = v.text() })
	} else {
		b.attribute("name") // messages list it first, for every kind
	}
	f.read(t, b, "negate", func(c *check.Check, v value) { c.Negate = v.boolean() })
	f.read(t, b, "turn", func(c *check.Check, v value) { c.Turn = turnOfCheck(v, kind) })
	f.read(t, b, "weight", func(c *check.Check, v value) { c.Weight = v.amount() })
	f.read(t, b, "required", func(c *check.Check, v value) {
		blank := v.isCell && strings.TrimSpace(v.cell) == ""
		c.Optional = v.isSet() && !blank && !v.boolean()
	})
	for _, attribute := range kind.Attributes {
		s.decodeCheckAttribute(f, t, attribute)
	}
	b.close()
	if !b.failed && len(f.rest) == 0 {
		f.validate(f.base, b.failAt)
	}
	return f
}

func (s *suite) decodeCheckAttribute(f *checkForm, t *dataFile, attribute *check.Attribute) {
	if attribute.Required {
		f.b.require(attribute.Name)
	}
	if attribute.Type == check.Model {
		attribute.Set(&f.base, check.Value{Model: s.judge})
		s.requireJudge(f.b, attribute.Name)
	}
	bound := f.read(t, f.b, attribute.Name, func(c *check.Check, v value) {
		converted := checkValues[attribute.Type](v)
		attribute.Set(c, converted)
		if attribute.Type == check.Expr && converted.Text != "" {
			f.exprs[converted.Text] = v
		}
	})
	if attribute.Type == check.Expr && bound.perRow != nil {
		bound.invalid(`A dataset's text is never evaluated, so it cannot be put into an expr. ` +
			`Read it there, as in expr = "answer == row.answer".`)
	}
}

// requireJudge fails a check that names no model, in a suite that names none either.
func (s *suite) requireJudge(b *block, attribute string) {
	if s.judge != nil || b.has(attribute) || b.misspells(attribute) {
		return
	}
	b.markFailed()
	if !s.judgeIsMistaken {
		s.b.fail("Missing judge", fmt.Sprintf("A %s check needs a model. "+
			"Add judge = model.NAME to the suite, or %s = model.NAME to the check.", b.label(), attribute))
	}
}

func (f *checkForm) validate(c check.Check, fail func(at hcl.Range, summary, detail string)) {
	if err := c.Validate(); err != nil {
		fail(f.b.rangeOf(f.kind.Attributes[0].Name), "Invalid "+c.Kind+" check", trialExprDetail(err.Error()))
	} else if err := c.ValidateTurn(); err != nil {
		fail(f.b.rangeOf("turn"), "Invalid turn", sentence(err.Error()))
	}
}

// takesNumber reports whether an attribute of a block is a check's number, which a cell may write in a local style.
func takesNumber(b *hclsyntax.Block, name string) bool {
	if b.Type != "check" || len(b.Labels) != 1 || check.KindNamed(b.Labels[0]) == nil {
		return false
	}
	if name == "weight" {
		return true
	}
	attribute := check.KindNamed(b.Labels[0]).Attribute(name)
	return attribute != nil && slices.Contains([]check.Type{check.Decimal, check.Amount, check.Share}, attribute.Type)
}

var unknownName = patterns.Lazy(`unknown name (\w+)`)

// trialExprDetail drops expr's copy of the source, and adds a suggestion.
func trialExprDetail(problem string) string {
	problem, _, _ = strings.Cut(problem, "\n |")
	match := unknownName().FindStringSubmatch(problem)
	if match == nil || strings.Contains(problem, "did you mean") {
		return sentence(problem)
	}
	return sentence(problem) + " " + suggest(match[1], append([]string{"answer", "prompt", "row", "tags", "calls", "state"},
		result.MeasurementNames()[1:]...))
}

// columnsGivenTo finds the columns that checks are handed beside the trial: all of them, for a command.
func (t *dataFile) columnsGivenTo(checks []*checkForm) map[string]int {
	isCommand := func(f *checkForm) bool { return f.kind.Stage == check.InWorkdirs }
	if t.Table == nil || !slices.ContainsFunc(checks, isCommand) {
		return nil
	}
	columns := map[string]int{}
	for index, name := range t.Columns {
		columns[name] = index
	}
	return columns
}

func numberRange(v value) []float64 {
	var ends []float64
	items := v.items()
	for _, item := range items {
		if number := item.number(); number != nil {
			ends = append(ends, *number)
		}
	}
	if items != nil && (len(items) != 2 || len(ends) != 2 || ends[0] >= ends[1]) {
		v.invalid("This must be the lowest mark and the highest, such as [1, 10].")
		return nil
	}
	return ends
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
