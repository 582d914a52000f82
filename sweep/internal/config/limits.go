package config

import (
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/sweep/sweep/sweep/internal/check"
)

// The limits that docs/language.md states.
const (
	maxSourceBytes = 4 << 20  // of an experiment file, a template or .env
	maxFileBytes   = 16 << 20 // of a file read by file()
	maxNameBytes   = 100
	maxLabelRunes  = 60 // of a string that labels itself
	maxNesting     = 100
	maxOperators   = 1000   // in one expression
	maxStrays      = 10_000 // invalid characters and unopened brackets, before parsing is given up
	maxRange       = 10_000
	maxSubsetItems = 13
	maxTemplates   = 8 // within one another

	maxValueBytes = 64 << 20 // of one value, each element counting as elementBytes
	elementBytes  = 64
	maxSteps      = 100_000           // calls and turns of for loops, for one attribute
	maxWorkBytes  = 4 * maxValueBytes // of all the values that those steps give
)

type lexer func(source []byte, name string, start hcl.Pos) (hclsyntax.Tokens, hcl.Diagnostics)

// checkSource applies [checkNesting] to ever longer starts of a text. HCL lexes all that it is
// given, at hundreds of bytes a token, so this keeps the cost of a refusal to what comes before it.
func checkSource(lex lexer, name, text string) *hcl.Diagnostic {
	for size := 32 << 10; ; size *= 2 {
		if 2*size > len(text) {
			tokens, _ := lex([]byte(text), name, hcl.InitialPos)
			return checkNesting(tokens)
		}
		tokens, _ := lex([]byte(text[:size]), name, hcl.InitialPos)
		if strings.Contains(text[size-1:], "*/") {
			tokens = beforeOpenComment(tokens)
		}
		if d := checkNesting(tokens); d != nil {
			return d
		}
	}
}

// beforeOpenComment drops a /* comment that has lost its end, and so was lexed as code.
func beforeOpenComment(tokens hclsyntax.Tokens) hclsyntax.Tokens {
	for i := 1; i < len(tokens); i++ {
		if tokens[i-1].Type == hclsyntax.TokenSlash && tokens[i].Type == hclsyntax.TokenStar {
			return tokens[:i-1]
		}
	}
	return tokens
}

// checkNesting refuses what would overflow the stack of HCL's recursive parser.
func checkNesting(tokens hclsyntax.Tokens) *hcl.Diagnostic {
	operators := []int{0}
	var strays []hcl.Range // of tokens that no valid text has
	for _, token := range tokens {
		top := len(operators) - 1
		switch token.Type {
		case hclsyntax.TokenOParen, hclsyntax.TokenOBrack, hclsyntax.TokenTemplateControl:
			operators[top]++
			operators = append(operators, 0)
		case hclsyntax.TokenOBrace, hclsyntax.TokenTemplateInterp, hclsyntax.TokenOQuote, hclsyntax.TokenOHeredoc:
			operators = append(operators, 0)
		case hclsyntax.TokenCParen, hclsyntax.TokenCBrack, hclsyntax.TokenCBrace,
			hclsyntax.TokenTemplateSeqEnd, hclsyntax.TokenCQuote, hclsyntax.TokenCHeredoc:
			if top == 0 {
				strays = append(strays, token.Range)
			}
			operators = operators[:max(top, 1)]
		case hclsyntax.TokenInvalid:
			strays = append(strays, token.Range)
		case hclsyntax.TokenComma, hclsyntax.TokenEqual:
			operators[top] = 0
		case hclsyntax.TokenNumberLit:
			if _, exponent, _ := strings.Cut(strings.ToLower(string(token.Bytes)), "e"); len(exponent) > len("-308") {
				return tooCostly(token.Range, errNumber)
			}
		case hclsyntax.TokenIdent, hclsyntax.TokenNewline, hclsyntax.TokenComment,
			hclsyntax.TokenQuotedLit, hclsyntax.TokenStringLit, hclsyntax.TokenColon,
			hclsyntax.TokenBadUTF8, hclsyntax.TokenQuotedNewline:
		default:
			operators[top]++
		}
		if len(strays) > maxStrays {
			return &hcl.Diagnostic{
				Severity: hcl.DiagError, Subject: &strays[0], Summary: "Not HCL",
				Detail: "From here on, thousands of characters are out of place. " +
					"Look for an open quote, or another kind of file.",
			}
		}
		if len(operators) > maxNesting || operators[len(operators)-1] > maxOperators {
			return &hcl.Diagnostic{
				Severity: hcl.DiagError, Subject: &token.Range, Summary: "Too deeply nested",
				Detail: fmt.Sprintf("The limits are %d levels of brackets and %d operators in one expression. "+
					"Split it into locals.", maxNesting, maxOperators),
			}
		}
	}
	return nil
}

// pattern gives the text of a regular expression.
func (v value) pattern() string {
	text := v.text()
	if err := check.BoundPattern(text); err != nil {
		v.invalid("%s", sentence(err.Error()))
		return ""
	}
	return text
}

// weigh estimates a value's size in bytes, and refuses one that is beyond a limit.
func weigh(v cty.Value) (int, error) {
	size := 0
	err := addWeight(v, 0, &size)
	return size, err
}

func addWeight(v cty.Value, depth int, size *int) error {
	*size += elementBytes
	switch {
	case depth > maxNesting:
		return fmt.Errorf("the value is nested deeper than the limit of %d levels", maxNesting)
	case !v.IsKnown() || v.IsNull():
	case v.Type() == cty.String:
		*size += len(v.AsString())
	case v.Type() == cty.Number:
		// Spelling out a number such as 1e999999999 would take hours.
		if exponent := v.AsBigFloat().MantExp(nil); exponent > 1024 || exponent < -1074 || v.AsBigFloat().IsInf() {
			return errNumber
		}
	case v.CanIterateElements():
		for _, element := range v.Elements() {
			if err := addWeight(element, depth+1, size); err != nil {
				return err
			}
		}
	}
	if *size > maxValueBytes {
		return errTooLarge
	}
	return nil
}

var errNumber = errors.New("the number is beyond the limit of 1e308, or too close to zero")

var errTooLarge = fmt.Errorf("the value is larger than the limit of %d MiB or a million elements", maxValueBytes>>20)

// A meter bounds the work that goes into one attribute.
type meter struct{ steps, bytes int }

func (m *meter) spent() bool { return m.steps > maxSteps || m.bytes > maxWorkBytes }

func (m *meter) exhausted() error {
	if m.spent() {
		return fmt.Errorf("the expression takes more than the limit of %d steps or %d MiB", maxSteps, maxWorkBytes>>20)
	}
	return nil
}

func (m *meter) charge(v cty.Value) error {
	size, err := weigh(v)
	m.steps++
	m.bytes += size
	if err != nil {
		return err
	}
	return m.exhausted()
}

// A metered expression charges the meter each time that it is evaluated. It
// embeds a node of HCL's because no other type can be one.
type metered struct {
	*hclsyntax.ParenthesesExpr
	meter *meter
}

func (m metered) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	if m.meter.spent() {
		return cty.DynamicVal, nil // reported once, by whoever asked for the whole
	}
	v, diagnostics := m.Expression.Value(ctx)
	if diagnostics.HasErrors() {
		m.meter.steps += maxSteps / 1000
	}
	if err := m.meter.charge(v); err != nil {
		return cty.DynamicVal, append(diagnostics, tooCostly(m.Range(), err))
	}
	return v, diagnostics
}

func tooCostly(at hcl.Range, err error) *hcl.Diagnostic {
	return &hcl.Diagnostic{
		Severity: hcl.DiagError, Subject: &at, Summary: "Beyond a limit", Detail: sentence(err.Error()),
	}
}

// instrument meters loops and templates, and keeps secrets from being compared.
func (l *loader) instrument(root hclsyntax.Node) {
	var expressions []*hclsyntax.Expression
	_ = hclsyntax.VisitAll(root, func(node hclsyntax.Node) hcl.Diagnostics {
		switch n := node.(type) {
		case *hclsyntax.ForExpr:
			expressions = append(expressions, &n.CollExpr, &n.ValExpr, &n.KeyExpr, &n.CondExpr)
		case *hclsyntax.TemplateExpr:
			for i, part := range n.Parts {
				if literal, ok := part.(*hclsyntax.LiteralValueExpr); !ok || literal.Val.Type() != cty.String {
					expressions = append(expressions, &n.Parts[i])
				}
			}
		case *hclsyntax.BinaryOpExpr:
			if n.Op == hclsyntax.OpEqual || n.Op == hclsyntax.OpNotEqual {
				n.Op = &hclsyntax.Operation{Impl: withoutSecrets(n.Op.Impl), Type: cty.Bool}
			}
		}
		return nil
	})
	for _, e := range expressions {
		if *e != nil {
			*e = metered{&hclsyntax.ParenthesesExpr{Expression: *e, SrcRange: (*e).Range()}, &l.scope.meter}
		}
	}
}

// guard gives a function that checks the arguments of f before it, and its result after.
func guard(
	f function.Function, before func([]cty.Value) error, after func([]cty.Value, cty.Value) error,
) function.Function {
	return function.New(&function.Spec{
		Params: f.Params(), VarParam: f.VarParam(),
		Type: function.StaticReturnType(cty.DynamicPseudoType),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			if err := before(args); err != nil {
				return cty.NilVal, err
			}
			result, err := f.Call(args)
			var panicked function.PanicError
			if errors.As(err, &panicked) {
				err = errors.New("it has no result for these arguments")
			}
			if err == nil && after != nil {
				err = after(args, result)
			}
			return result, err
		},
	})
}
