package where

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/compiler"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm"

	"github.com/sweep/sweep/loop"
)

const (
	maxSteps     = 100_000
	maxTextBytes = 1 << 20
	// An expression is asked of up to millions of rows, so steps beyond the usual also have a limit in all.
	usualSteps     = 100
	maxExcessSteps = 2_000_000

	// No expression can spell this name.
	needName = "(need)"
)

// A clause is an expression's logic. It is evaluated here, since expr knows
// only two truth values; what lies between the connectives is left to expr.
type clause struct {
	operator string // "and", "or", "not", "if", or "" for a program
	operands []*clause
	program  *vm.Program
	paths    [][]string // the names that the program reads
}

func connective(node ast.Node) (string, []ast.Node) {
	switch n := node.(type) {
	case *ast.BinaryNode:
		switch n.Operator {
		case "&&", "and":
			return "and", []ast.Node{n.Left, n.Right}
		case "||", "or":
			return "or", []ast.Node{n.Left, n.Right}
		}
	case *ast.UnaryNode:
		if n.Operator == "!" || n.Operator == "not" {
			return "not", []ast.Node{n.Node}
		}
	case *ast.ConditionalNode:
		return "if", []ast.Node{n.Cond, n.Exp1, n.Exp2}
	}
	return "", nil
}

func (q *query) split(node ast.Node, source file.Source) (*clause, error) {
	operator, operands := connective(node)
	c := &clause{operator: operator}
	for _, operand := range operands {
		inner, err := q.split(operand, source)
		if err != nil {
			return nil, err
		}
		c.operands = append(c.operands, inner)
	}
	if operator != "" {
		return c, nil
	}
	ast.Walk(&node, visitor(func(n *ast.Node) {
		if path := pathOf(*n); path != nil {
			c.paths = append(c.paths, path)
		}
	}))
	q.stopAtNulls(&node)
	loop.MeterExpr(&node)
	var err error
	c.program, err = compiler.Compile(&parser.Tree{Node: node, Source: source}, nil)
	return c, err
}

// stopAtNulls makes a program stop at a null that it does not ask for.
func (q *query) stopAtNulls(root *ast.Node) {
	asked := map[ast.Node]bool{}
	ast.Walk(root, visitor(func(node *ast.Node) {
		if n, ok := (*node).(*ast.BinaryNode); ok {
			_, leftNil := n.Left.(*ast.NilNode)
			_, rightNil := n.Right.(*ast.NilNode)
			asked[n.Left] = rightNil || n.Operator == "??"
			asked[n.Right] = leftNil
		}
	}))
	need := func(node *ast.Node) {
		*node = &ast.CallNode{Callee: &ast.IdentifierNode{Value: needName}, Arguments: []ast.Node{*node}}
	}
	ast.Walk(root, visitor(func(node *ast.Node) {
		switch n := (*node).(type) {
		case *ast.IdentifierNode:
			if !asked[n] && slices.Contains(q.mayBeUnknown, n.Value) {
				need(node)
			}
		case *ast.MemberNode:
			property, ok := n.Property.(*ast.StringNode)
			if ok && !asked[n] && slices.Contains(statistics, property.Value) {
				need(node)
			}
		case *ast.BinaryNode:
			if n.Operator == "/" { // 0/0 is unknown
				need(node)
			}
		}
	}))
}

// An evaluation is one asking of a query.
type evaluation struct {
	scope   map[string]any
	meter   loop.ExprMeter
	metNull bool
}

func (q *query) ask(variant, baseline Result) (Truth, error) {
	scope, err := q.scope(variant, q.reads.own)
	if err != nil {
		return Unknown, err
	}
	if q.reads.baseline != nil {
		if scope["baseline"], err = q.scope(baseline, q.reads.baseline); err != nil {
			return Unknown, err
		}
	}
	return q.answer(scope)
}

func (q *query) answer(scope map[string]any) (Truth, error) {
	if q.excess.Load() > maxExcessSteps {
		return Unknown, fmt.Errorf(
			"the expression is beyond the limit of %d steps over all that it is asked about; simplify it",
			maxExcessSteps)
	}
	e := &evaluation{scope: scope}
	scope[needName] = e.need
	e.meter.Start(scope, maxSteps, maxTextBytes)
	truth, err := e.truth(q.root)
	if q.measurements == nil { // a race asks about the same results again and again
		steps, _ := e.meter.Steps()
		q.excess.Add(int64(max(steps-usualSteps, 0)))
	}
	return truth, err
}

func (e *evaluation) need(values ...any) (any, error) {
	if number, ok := values[0].(float64); values[0] == nil || ok && math.IsNaN(number) {
		e.metNull = true
		return nil, errors.New("null")
	}
	return values[0], nil
}

func (e *evaluation) truth(c *clause) (Truth, error) {
	if c.program != nil {
		return e.run(c)
	}
	first, err := e.truth(c.operands[0])
	if err != nil {
		return Unknown, err
	}
	switch c.operator {
	case "not":
		return [...]Truth{Unknown: Unknown, False: True, True: False}[first], nil
	case "and":
		return e.join(first, c.operands[1], False)
	case "or":
		return e.join(first, c.operands[1], True)
	}
	switch first {
	case True:
		return e.truth(c.operands[1])
	case False:
		return e.truth(c.operands[2])
	}
	return Unknown, nil
}

// join gives "and" or "or", which one operand settles by being decisive.
func (e *evaluation) join(first Truth, rest *clause, decisive Truth) (Truth, error) {
	if first == decisive {
		return first, nil
	}
	second, err := e.truth(rest)
	if first == Unknown && second != decisive {
		return Unknown, err
	}
	return second, err
}

func (e *evaluation) run(c *clause) (Truth, error) {
	e.metNull = false
	value, err := expr.Run(c.program, e.scope)
	_, overLimit := e.meter.Steps()
	switch {
	case overLimit != nil:
		return Unknown, overLimit
	case e.metNull:
		return Unknown, nil
	case value == true:
		return True, nil
	case value == false:
		return False, nil
	case slices.ContainsFunc(c.paths, e.isUnset):
		return False, nil
	case err != nil:
		return Unknown, explain(err)
	}
	return Unknown, fmt.Errorf("the expression gave %v, not true or false", value)
}

// isUnset reports whether a path leads to a field, parameter or variable without a value.
func (e *evaluation) isUnset(path []string) bool {
	if _, ok := e.scope[path[0]]; !ok {
		return false
	}
	var value any = e.scope
	for _, name := range path {
		object, ok := value.(map[string]any)
		if !ok {
			return false
		}
		value = object[name]
	}
	return value == nil
}
