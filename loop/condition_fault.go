package loop

import (
	"errors"
	"fmt"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
)

// ErrAnswerBreaksExpr is wrapped by the error of a [Condition] that failed on something
// which the agent gave, such as an answer that is not JSON or a call that was never made.
var ErrAnswerBreaksExpr = errors.New("the answer breaks the expr")

// attribute marks an error of the expr's run as the agent's, unless any answer would have met it.
func (c *Condition) attribute(err error) error {
	failure, ok := errors.AsType[*file.Error](err)
	if !ok || strings.Contains(failure.Message, "memory budget") {
		return err
	}
	tree, _ := parser.Parse(c.program.Source().String()) // it has compiled
	failed := ast.Find(tree.Node, func(node ast.Node) bool { return node.Location() == failure.Location })
	if !readsAgent(tree.Node) || failed != nil && isAuthorsFault(failed, failure.Message) {
		return err
	}
	return fmt.Errorf("%w: %s", ErrAnswerBreaksExpr, failure.Message)
}

func isAuthorsFault(failed ast.Node, message string) bool {
	operation, ok := failed.(*ast.BinaryNode)
	switch {
	case !ok:
		return !readsAgent(failed)
	case strings.Contains(message, "parsing regexp"):
		return !readsAgent(operation.Right)
	}
	// A cell is text, so it needs int or float to be compared with a number.
	mixed := strings.Contains(message, "string") && strings.Contains(message, "invalid operation") &&
		(strings.Contains(message, "float64") || strings.Contains(message, " int"))
	return !readsAgent(failed) || mixed && (isCell(operation.Left) || isCell(operation.Right))
}

func isCell(node ast.Node) bool {
	member, ok := node.(*ast.MemberNode)
	return ok && isRow(member.Node)
}

func isRow(node ast.Node) bool {
	name, ok := node.(*ast.IdentifierNode)
	return ok && name.Value == "row"
}

// readsAgent reports whether a part of an expr may depend on more than the question.
func readsAgent(part ast.Node) bool {
	return ast.Find(part, func(node ast.Node) bool {
		switch n := node.(type) {
		case *ast.IdentifierNode:
			return n.Value != "row" && n.Value != "prompt" && n.Value != "initial_state"
		case *ast.PointerNode:
			return true
		}
		return false
	}) != nil
}
