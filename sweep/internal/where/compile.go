package where

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/types"

	"github.com/sweep/sweep/loop"
)

const maxSourceBytes = 16 << 10

type query struct {
	root         *clause
	reads        reads
	fields       map[string]field
	measurements []string
	vars         map[string]any
	mayBeUnknown []string     // plain names
	excess       atomic.Int64 // steps beyond the usual, over all its askings
}

// reads are the names that an expression mentions, bare and after "baseline.".
type reads struct{ own, baseline []string }

func compile(source string, names Names, aboutResults bool) (*query, error) {
	q := &query{fields: agentFields, vars: decodeAll(names.Vars)}
	if aboutResults {
		q.measurements = measurementNames()
	}
	return q, q.compile(source, q.types(names.Axes))
}

func (q *query) compile(source string, known types.Map) error {
	if strings.TrimSpace(source) == "" {
		return errors.New("the expression is empty; write a condition, or remove it")
	}
	if len(source) > maxSourceBytes {
		return fmt.Errorf("the expression is longer than the limit of %d bytes", maxSourceBytes)
	}
	tree, err := parser.Parse(source)
	if err != nil {
		return explain(err)
	}
	if q.reads, err = checkNames(tree, known); err != nil {
		return err
	}
	program, err := expr.Compile(source, expr.Env(known), expr.Optimize(false))
	if err != nil {
		return explain(err)
	}
	if kind := program.Node().Type().Kind(); kind != reflect.Bool && kind != reflect.Interface {
		return errors.New("the expression must be true or false; compare the value with something")
	}
	q.root, err = q.split(tree.Node, tree.Source)
	return err
}

func (q *query) types(axes []string) types.Map {
	labels := types.Map{}
	metric := types.Map{}
	known := types.Map{"variant": types.String, "axis": labels}
	for _, axis := range axes {
		labels[axis] = types.String
	}
	if slices.Contains(axes, "agent") {
		known["agent"] = types.String
	}
	for name, f := range q.fields {
		known[name] = f.kind
	}
	for _, statistic := range statistics {
		metric[statistic] = types.Float64
	}
	for _, name := range q.measurements {
		known[name] = metric
	}
	if q.measurements != nil {
		known["baseline"] = maps.Clone(known)
	}
	known["var"] = q.varTypes()
	return known
}

func (q *query) varTypes() types.Map {
	vars := types.Map{}
	for name, value := range q.vars {
		switch value.(type) {
		case string, float64, bool:
			vars[name] = types.TypeOf(value)
		default:
			vars[name] = types.Any
		}
	}
	return vars
}

type visitor func(node *ast.Node)

func (v visitor) Visit(node *ast.Node) { v(node) }

// checkNames refuses unknown names with a suggestion, which expr's checker does not give.
func checkNames(tree *parser.Tree, known types.Map) (reads, error) {
	var paths [][]string
	declared := map[string]bool{}
	inner := map[ast.Node]bool{}
	ast.Walk(&tree.Node, visitor(func(node *ast.Node) {
		switch n := (*node).(type) {
		case *ast.VariableDeclaratorNode:
			declared[n.Name] = true
		case *ast.MemberNode:
			inner[n.Node] = pathOf(n) != nil
		case *ast.BuiltinNode:
			if n.Name == "now" {
				paths = append(paths, []string{n.Name})
			}
		}
	}))
	ast.Walk(&tree.Node, visitor(func(node *ast.Node) {
		if path := pathOf(*node); path != nil && !inner[*node] && !declared[path[0]] {
			paths = append(paths, path)
		}
	}))
	var r reads
	for _, path := range paths {
		if err := checkPath(path, known); err != nil {
			return r, err
		}
		r.own = append(r.own, path[0])
		if path[0] == "baseline" {
			r.baseline = append(r.baseline, path[1])
		}
	}
	return r, nil
}

// pathOf spells a chain such as baseline.cost_usd.mean, and is nil for any other node.
func pathOf(node ast.Node) []string {
	switch n := node.(type) {
	case *ast.IdentifierNode:
		return []string{n.Value}
	case *ast.MemberNode:
		if property, ok := n.Property.(*ast.StringNode); ok {
			if path := pathOf(n.Node); path != nil {
				return append(path, property.Value)
			}
		}
	}
	return nil
}

func checkPath(path []string, known types.Map) error {
	for i, name := range path {
		kind, ok := known[name]
		if !ok {
			return fmt.Errorf("unknown name %s; %s", strings.Join(path[:i+1], "."), hint(path[:i], name, known))
		}
		if known, ok = kind.(types.Map); !ok {
			return nil
		}
	}
	whole := strings.Join(path, ".")
	if slices.Contains(measurementNames(), path[len(path)-1]) {
		return fmt.Errorf("%s is not one number; write %[1]s.mean, or .low, .high, .p50, .p90 or .p99", whole)
	}
	return fmt.Errorf("%s is a group of names; write %[1]s.NAME", whole)
}

func hint(parents []string, name string, known types.Map) string {
	names := slices.Sorted(maps.Keys(known))
	labels, _ := known["axis"].(types.Map)
	prefix := strings.Join(append(slices.Clone(parents), ""), ".")
	switch near := loop.Nearest(name, names); {
	case labels[name] != nil:
		return fmt.Sprintf("did you mean %saxis.%s?", prefix, name)
	case labels != nil && name == "name":
		return fmt.Sprintf("did you mean %svariant?", prefix)
	case len(parents) == 0 && name == "null":
		return "did you mean nil?"
	case known["row"] != nil && near == "":
		return fmt.Sprintf("a column is written row.%s, and text goes in quotes", name)
	case len(parents) == 0 && (name == "baseline" || slices.Contains(measurementNames(), name)):
		return "this expression picks variants, so it cannot ask about their results"
	case near != "":
		return fmt.Sprintf("did you mean %s%s?", prefix, near)
	case labels != nil:
		return "text goes in quotes, as in model == 'small'; docs/expr.md lists the names"
	case len(names) == 0:
		return "there are none"
	}
	return "there are " + strings.Join(names, ", ")
}

// explain keeps expr's message on one line, without its copy of the source.
func explain(err error) error {
	var located *file.Error
	if !errors.As(err, &located) {
		return err
	}
	message := fmt.Sprintf("%s (column %d)", located.Message, located.Column+1)
	switch {
	case strings.Contains(message, "time.Duration"):
		message += "; write a length of time as duration('30s')"
	case strings.Contains(message, "mismatched types string"):
		message += "; labels and names are text, so quote what they are compared with"
	case strings.Contains(message, "memory budget"):
		message += "; the expression is beyond the limit on what it may build, so simplify it"
	case strings.Contains(message, `Operator("=")`):
		message += "; compare with =="
	}
	return errors.New(message)
}
