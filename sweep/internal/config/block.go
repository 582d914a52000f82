package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/config/patterns"
)

// A block is read by asking for each attribute and inner block that it may
// have. Its close then reports what nobody asked for.
type block struct {
	l      *loader
	syntax *hclsyntax.Block
	parent *block

	attributes, kinds []string // those asked for
	missing           []string
	failed            bool
	faulty            map[string]bool // by attribute
}

func (l *loader) newBlock(syntax *hclsyntax.Block, parent *block) *block {
	return &block{l: l, syntax: syntax, parent: parent, faulty: map[string]bool{}}
}

func (b *block) label() string { return b.syntax.Labels[0] }

func (b *block) markFailed() {
	for ; b != nil; b = b.parent {
		b.failed = true
	}
}

func (b *block) failAt(at hcl.Range, summary, detail string) {
	b.markFailed()
	b.l.report.add(at, summary, detail)
}

func (b *block) fail(summary, detail string) { b.failAt(b.syntax.TypeRange, summary, detail) }

// rangeOf is where an attribute stands or, if it is absent, the block.
func (b *block) rangeOf(name string) hcl.Range {
	if attribute := b.syntax.Body.Attributes[name]; attribute != nil {
		return attribute.NameRange
	}
	for _, inner := range b.syntax.Body.Blocks {
		if inner.Type == name {
			return inner.TypeRange
		}
	}
	return b.syntax.TypeRange
}

func (b *block) has(name string) bool { return b.syntax.Body.Attributes[name] != nil }

// misspells reports whether something in the block looks meant to be the attribute or inner block of that name.
func (b *block) misspells(name string) bool {
	near := func(given string) bool { return given != name && loop.Nearest(given, []string{name}) != "" }
	return slices.ContainsFunc(slices.Collect(maps.Keys(b.syntax.Body.Attributes)), near) ||
		slices.ContainsFunc(b.syntax.Body.Blocks, func(inner *hclsyntax.Block) bool { return near(inner.Type) })
}

func (b *block) checkLabels(want int) bool {
	switch {
	case len(b.syntax.Labels) == want:
		return true
	case want == 0:
		b.fail("Unexpected label", fmt.Sprintf("This block has no name. Write %s {.", b.syntax.Type))
	default:
		examples := map[string]string{"check": "contains", "dataset": "questions.csv", "targets": "targets.csv"}
		example := cmp.Or(examples[b.syntax.Type], "NAME")
		b.fail("One label is needed", fmt.Sprintf("Write %s %q {.", b.syntax.Type, example))
	}
	return false
}

// attribute allows an attribute, and gives it unevaluated, or nil.
func (b *block) attribute(name string) *hclsyntax.Attribute {
	if !slices.Contains(b.attributes, name) {
		b.attributes = append(b.attributes, name)
	}
	return b.syntax.Body.Attributes[name]
}

// get evaluates an attribute. An absent one reads as null.
func (b *block) get(name string) value {
	v := value{b: b, name: name}
	if attribute := b.attribute(name); attribute != nil {
		v.expr = attribute.Expr
		v = v.evaluated(b.l.contextFor(v.expr))
	}
	return v
}

// need evaluates an attribute that must have a value.
func (b *block) need(name string) value {
	v := b.get(name)
	b.require(name)
	if b.has(name) && v.isNull() {
		v.invalid("%s cannot be null.", name)
	}
	return v
}

func (b *block) require(name string) {
	if b.attribute(name) == nil {
		b.missing = append(b.missing, name)
		b.faulty[name] = true
		b.markFailed()
	}
}

// inner allows blocks of a kind, and gives those with the right number of labels.
func (b *block) inner(kind string, labels int) []*block {
	b.kinds = append(b.kinds, kind)
	var found []*block
	for _, syntax := range b.syntax.Body.Blocks {
		if syntax.Type == kind {
			if inner := b.l.newBlock(syntax, b); inner.checkLabels(labels) {
				found = append(found, inner)
			}
		}
	}
	return found
}

// only gives the one unlabelled block of a kind, or nil.
func (b *block) only(kind string) *block {
	found := b.inner(kind, 0)
	if len(found) == 0 {
		return nil
	}
	for _, extra := range found[1:] {
		extra.fail("Duplicate "+kind, fmt.Sprintf("There is one already at %s. Merge the two.",
			place(found[0].syntax.TypeRange)))
	}
	return found[0]
}

// inOrder gives the attributes as they stand in the file.
func (b *block) inOrder() []*hclsyntax.Attribute {
	return slices.SortedFunc(maps.Values(b.syntax.Body.Attributes), func(x, y *hclsyntax.Attribute) int {
		return cmp.Compare(x.NameRange.Start.Byte, y.NameRange.Start.Byte)
	})
}

// close reports what is unknown and what is missing. A misspelt name is one mistake, not both.
func (b *block) close() {
	meant := map[string]bool{}
	for _, attribute := range b.inOrder() {
		name := attribute.Name
		switch {
		case slices.Contains(b.attributes, name):
		case slices.Contains(b.kinds, name):
			b.failAt(attribute.NameRange, "Block written as an attribute",
				fmt.Sprintf("%s is a block. Write it without =.", name))
		default:
			meant[loop.Nearest(name, b.attributes)] = true
			b.failAt(attribute.NameRange, "Unknown attribute",
				fmt.Sprintf("This %s block takes no %q. %s", b.syntax.Type, name, suggest(name, b.attributes)))
		}
	}
	for _, inner := range b.syntax.Body.Blocks {
		switch kind := inner.Type; {
		case slices.Contains(b.kinds, kind):
		case slices.Contains(b.attributes, kind):
			meant[kind] = true
			b.failAt(inner.TypeRange, "Attribute written as a block",
				fmt.Sprintf("%s is an attribute. Write %[1]s = { ... }.", kind))
		default:
			b.failAt(inner.TypeRange, "Unknown block", fmt.Sprintf("This %s block holds no %q block. %s",
				b.syntax.Type, kind, suggest(kind, b.kinds)))
		}
	}
	for _, name := range b.missing {
		if !meant[name] {
			b.fail("Missing "+name, fmt.Sprintf("This %s block needs %s. Add %[2]s = ... to it.", b.syntax.Type, name))
		}
	}
}

// blame points each problem that a Validate method found at its attribute.
// In a block with other mistakes, only sound attributes are blamed: what
// seems absent or wrong there may be an echo of those mistakes.
func (b *block) blame(err error, ignore ...string) {
	hadFailed := b.failed
	for _, problem := range fieldErrors(err) {
		name := attributeOf(problem)
		if slices.Contains(ignore, name) || hadFailed && (!b.has(name) || b.faulty[name]) {
			continue
		}
		b.failAt(b.rangeOf(name), summaryOf(problem), detailOf(problem))
	}
}

func attributeOf(problem *loop.FieldError) string {
	if end := strings.IndexAny(problem.Field, ". ["); end >= 0 {
		return problem.Field[:end]
	}
	return problem.Field
}

func summaryOf(problem *loop.FieldError) string { return "Invalid " + cmp.Or(problem.Field, "value") }

var predicate = patterns.Lazy(`^(is|are|must|needs|lacks|names|uses|cannot|applies|reaches) `)

// detailOf makes a sentence of a problem, which may leave its field to be its subject.
func detailOf(problem *loop.FieldError) string {
	if predicate().MatchString(problem.Problem) {
		return strings.TrimSuffix(problem.Field+" "+problem.Problem, ".") + "."
	}
	if problem.Field == "stop_when" {
		return trialExprDetail(problem.Problem)
	}
	return sentence(problem.Problem)
}

func fieldErrors(err error) []*loop.FieldError {
	var problems []*loop.FieldError
	for _, leaf := range leaves(err) {
		var problem *loop.FieldError
		if !errors.As(leaf, &problem) {
			problem = &loop.FieldError{Problem: leaf.Error()}
		}
		problems = append(problems, problem)
	}
	return problems
}

// leaves undoes errors.Join.
func leaves(err error) []error {
	if err == nil {
		return nil
	}
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok {
		return []error{err}
	}
	var all []error
	for _, inner := range joined.Unwrap() {
		all = append(all, leaves(inner)...)
	}
	return all
}
