package config

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/sweep/sweep/loop"
)

// A scope is what expressions can refer to.
type scope struct {
	declared  map[string]hcl.Range // by "kind.name"
	root      *hcl.EvalContext
	locals    map[string]*local
	pending   []string // the locals being evaluated, outermost first
	vars      map[string]variable
	meter     meter
	templates int // being rendered, one within another
}

type local struct {
	b     *block
	value *cty.Value // nil until it is evaluated
}

// A reference is what model.small evaluates to. It holds only a name, so
// locals can hold references without blocks needing an order.
type reference struct{ kind, name string }

var (
	referableKinds = []string{"model", "server", "agent", "suite"}
	referenceType  = cty.Object(map[string]cty.Type{
		"name": cty.String, "block": cty.Capsule("block", reflect.TypeFor[reference]()),
	})
)

func (v value) reference() *reference {
	if !v.is(referenceType) || v.cty.GetAttr("block").IsNull() {
		return nil
	}
	target, _ := v.cty.GetAttr("block").EncapsulatedValue().(*reference)
	return target
}

// refersTo gives the name of the block of a kind that v refers to, or "".
func (v value) refersTo(kind string) string {
	target := v.reference()
	switch {
	case target != nil && target.kind == kind:
		return target.name
	case v.isText() && slices.Contains(v.b.l.namesUnder(kind), v.raw()):
		v.invalid("This must be a block, not its name. Write %s.%s without quotes, or %[1]s[NAME] to look one up.",
			kind, v.raw())
	case v.isSet():
		v.mistyped(fmt.Sprintf("one of the %s blocks, written %[1]s.NAME", kind))
	}
	return ""
}

func (l *loader) openScope() {
	l.scope.root = &hcl.EvalContext{Functions: l.functions(), Variables: map[string]cty.Value{}}
	for _, kind := range referableKinds {
		references := map[string]cty.Value{}
		for _, b := range l.blocks[kind] {
			references[b.label()] = cty.ObjectVal(map[string]cty.Value{
				"name":  cty.StringVal(b.label()),
				"block": cty.CapsuleVal(referenceType.AttributeType("block"), &reference{kind, b.label()}),
			})
		}
		l.scope.root.Variables[kind] = cty.ObjectVal(references)
	}
	l.decodeVariables()
	l.scope.locals = map[string]*local{}
	l.each("locals", l.declareLocals)
	for _, name := range slices.Sorted(maps.Keys(l.scope.locals)) {
		l.local(name)
	}
}

func (l *loader) declareLocals(b *block) {
	for _, inner := range b.syntax.Body.Blocks {
		b.failAt(inner.TypeRange, "Attribute written as a block",
			fmt.Sprintf("Locals are attributes. Write %s = { ... }.", inner.Type))
	}
	for _, attribute := range b.inOrder() {
		if first := l.scope.locals[attribute.Name]; first != nil {
			b.failAt(attribute.NameRange, "Duplicate local",
				fmt.Sprintf("%q is already declared at %s. Rename or remove one.", attribute.Name,
					place(first.b.rangeOf(attribute.Name))))
			continue
		}
		l.scope.locals[attribute.Name] = &local{b: b}
	}
}

// local evaluates a local the first time that it is needed.
func (l *loader) local(name string) cty.Value {
	s := &l.scope
	entry := l.scope.locals[name]
	if entry.value != nil {
		return *entry.value
	}
	if start := slices.Index(s.pending, name); start >= 0 {
		cycle := "local." + strings.Join(append(slices.Clone(s.pending[start:]), name), " needs local.")
		entry.b.failAt(entry.b.rangeOf(name), "Locals form a cycle",
			cycle+". Give one of them a value that does not depend on the others.")
		return cty.DynamicVal
	}
	if len(s.pending) > maxOperators {
		entry.b.failAt(entry.b.rangeOf(name), "Beyond a limit",
			fmt.Sprintf("More than %d locals depend on one another in a chain.", maxOperators))
		entry.value = &cty.DynamicVal
		return cty.DynamicVal
	}
	s.pending = append(s.pending, name)
	v := value{b: entry.b, name: name, expr: entry.b.syntax.Body.Attributes[name].Expr}
	entry.value = new(v.evaluated(l.contextFor(v.expr)).cty)
	s.pending = s.pending[:len(s.pending)-1]
	return *entry.value
}

// contextFor gives what an expression needs, apart from the names that the
// caller supplies. It is nil, with the mistake reported, if a name is unknown.
func (l *loader) contextFor(expr hclsyntax.Expression, supplied ...string) *hcl.EvalContext {
	locals := map[string]cty.Value{}
	sound := true
	for _, traversal := range expr.Variables() {
		root := traversal.RootName()
		name, named := stepName(traversal)
		switch {
		case slices.Contains(supplied, root):
		case !l.checkTraversal(traversal):
			sound = false
		case root == "local" && named:
			locals[name] = l.local(name)
		case root == "local":
			for _, name := range l.namesUnder(root) {
				locals[name] = l.local(name)
			}
		}
	}
	if !sound {
		return nil
	}
	ctx := l.scope.root.NewChild()
	ctx.Variables = map[string]cty.Value{"local": cty.ObjectVal(locals)}
	return ctx
}

// stepName gives NAME, of root.NAME or root["NAME"].
func stepName(traversal hcl.Traversal) (string, bool) {
	if len(traversal) > 1 {
		switch step := traversal[1].(type) {
		case hcl.TraverseAttr:
			return step.Name, true
		case hcl.TraverseIndex:
			if step.Key.Type() == cty.String {
				return step.Key.AsString(), true
			}
		}
	}
	return "", false
}

func (l *loader) checkTraversal(traversal hcl.Traversal) bool {
	root := traversal.RootName()
	at := traversal.SourceRange()
	roots := append([]string{"var", "local"}, referableKinds...)
	name, named := stepName(traversal)
	switch {
	case !slices.Contains(roots, root):
		l.report.add(at, "Unknown name", l.hintForRoot(root, roots))
	case root == "local" && l.scope.locals == nil, root == "var" && l.scope.root.Variables[root].IsNull():
		l.report.add(at, "Not allowed in a variable",
			"A variable block cannot use locals, nor can its default use variables. Work the value out in a local.")
	case named && !l.isDeclared(root, name):
		detail := fmt.Sprintf("There is no %s.%s.", root, name)
		if len(l.report.diagnostics) < maxMistakesShown { // each suggestion looks at every name
			detail += " " + suggest(name, l.namesUnder(root))
		}
		if l.hasUnreadSiblings {
			detail += " If it is in another file, name the folder, so that all are read."
		}
		l.report.add(at, "Unknown "+kindOf(root), detail)
	default:
		return true
	}
	return false
}

func kindOf(root string) string {
	if root == "var" {
		return "variable"
	}
	return root
}

func (l *loader) isDeclared(root, name string) bool {
	_, declared := l.scope.declared[kindOf(root)+"."+name]
	return declared || root == "local" && l.scope.locals[name] != nil
}

func (l *loader) namesUnder(root string) []string {
	if root == "local" {
		return slices.Sorted(maps.Keys(l.scope.locals))
	}
	var names []string
	for _, b := range l.blocks[kindOf(root)] {
		names = append(names, b.label())
	}
	return names
}

func (l *loader) hintForRoot(name string, roots []string) string {
	if name == "row" {
		return "row stands only in a dataset or targets block, or inside the quotes of an expr."
	}
	for _, root := range roots {
		if l.isDeclared(root, name) {
			return fmt.Sprintf("Did you mean %s.%s?", root, name)
		}
	}
	if near := loop.Nearest(name, append(roots, "true", "false", "null")); near != "" {
		return fmt.Sprintf("Did you mean %q?", near)
	}
	return fmt.Sprintf("Nothing is named %q. Text goes in double quotes, and within it $${ stands for a plain ${.",
		name)
}

// run evaluates one attribute's expression, within the limits.
func (l *loader) run(expr hclsyntax.Expression, ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	if l.totals.bytes.sum > maxLoadedBytes {
		return cty.DynamicVal, nil // reported where the limit was passed
	}
	l.scope.meter = meter{}
	result, diagnostics := expr.Value(ctx)
	if err := l.scope.meter.exhausted(); err != nil && (!diagnostics.HasErrors() ||
		diagnostics[0].Summary == "Beyond a limit") {
		return cty.DynamicVal, hcl.Diagnostics{tooCostly(expr.Range(), err)}
	}
	size, err := weigh(result)
	if err != nil && !diagnostics.HasErrors() {
		return cty.DynamicVal, hcl.Diagnostics{tooCostly(expr.Range(), err)}
	}
	if !l.admitBytes(size, expr.Range()) {
		return cty.DynamicVal, nil
	}
	return result, diagnostics[:min(len(diagnostics), maxMistakesShown)]
}
