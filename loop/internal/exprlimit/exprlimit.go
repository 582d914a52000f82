// Package exprlimit bounds the work of an expr. The library counts the items
// that an expr builds, but neither its nested loops nor the length of its texts.
package exprlimit

import (
	"fmt"
	"slices"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/vm"
)

// Name is where an instrumented expr finds [Meter.Step] in its environment. No expr can spell it.
const Name = "(meter)"

// growing are the built-in functions whose text can be much longer than their arguments.
var growing = []string{"join", "repeat", "replace", "string", "toBase64", "toJSON"}

// A Meter counts the steps of one run of an expr.
type Meter struct {
	MaxSteps     int
	MaxTextBytes int
	Steps        int
	Err          error // set once a limit is passed
}

// Step counts one step, which built text. It stops the run by a panic, which expr returns as an error.
func (m *Meter) Step(text string) string {
	m.Steps++
	if m.Steps > m.MaxSteps {
		m.Err = fmt.Errorf("the expr loops more than the limit of %d times; simplify it", m.MaxSteps)
	} else if len(text) > m.MaxTextBytes {
		m.Err = fmt.Errorf("the expr builds a text over the limit of %d bytes; simplify it", m.MaxTextBytes)
	}
	if m.Err != nil {
		panic(m.Err)
	}
	return text
}

// Compile compiles an instrumented expr. Its environment must hold [Name].
func Compile(source string, options ...expr.Option) (*vm.Program, error) {
	// Checked as written first, so that errors speak of the user's expr alone.
	if _, err := expr.Compile(source, options...); err != nil {
		return nil, err
	}
	return expr.Compile(source, append(slices.Clip(options), expr.Patch(patcher{}))...)
}

// Instrument makes each turn of a loop, and each function that builds text, take a step.
func Instrument(root *ast.Node) { ast.Walk(root, patcher{}) }

type patcher struct{}

func (patcher) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.PredicateNode:
		n.Node = &ast.SequenceNode{Nodes: []ast.Node{step(&ast.StringNode{}), n.Node}}
	case *ast.BuiltinNode:
		if slices.Contains(growing, n.Name) {
			ast.Patch(node, step(n))
		}
	}
}

func step(text ast.Node) ast.Node {
	return &ast.CallNode{Callee: &ast.IdentifierNode{Value: Name}, Arguments: []ast.Node{text}}
}
