package loop

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm"
)

const (
	maxConditionBytes  = 64 << 10
	maxConditionSteps  = 1_000_000 // turns of all, map, filter and their like
	maxConditionMemory = 10_000_000
)

// A Condition is a true-or-false expr about an instance: its answer, prompt,
// row, calls and measurements. It is safe for concurrent use.
type Condition struct {
	program *vm.Program
	names   map[string]bool
	texts   map[string]bool // its string literals
	columns []string        // of row, which must exist
}

type conditionEnv struct {
	measurements
	Answer string               `expr:"answer"`
	Prompt string               `expr:"prompt"`
	Row    map[string]string    `expr:"row"`
	Calls  []conditionCall      `expr:"calls"`
	Step   func() (bool, error) `expr:"$step"`
}

type conditionCall struct {
	Tool      string         `expr:"tool"`
	Server    string         `expr:"server"`
	Arguments map[string]any `expr:"arguments"`
	Result    string         `expr:"result"`
	IsError   bool           `expr:"is_error"`
}

var conditions memo[*Condition]

// CompileCondition parses and type-checks an expr.
func CompileCondition(source string) (*Condition, error) {
	if len(source) > maxConditionBytes {
		return nil, errors.New("the expr is over the limit of 64 KiB")
	}
	return conditions.get(source, compileCondition)
}

func compileCondition(source string) (*Condition, error) {
	tree, err := parser.Parse(source)
	if err != nil {
		return nil, err
	}
	found := &nameFinder{names: map[string]bool{}, texts: map[string]bool{}}
	ast.Walk(&tree.Node, found)
	if found.names["$env"] || found.names["$step"] {
		return nil, errors.New("names that start with $ are not available; name what the expr needs")
	}
	// Checked as written first, so that errors speak of the user's expr alone.
	options := []expr.Option{expr.Env(conditionEnv{}), expr.AsBool(), expr.DisableBuiltin("now"), expr.Optimize(false)}
	if _, err := expr.Compile(source, options...); err != nil {
		return nil, err
	}
	program, err := expr.Compile(source, append(options, expr.Patch(stepCounter{}))...)
	if err != nil {
		return nil, err
	}
	if found.guarded {
		found.columns = nil
	}
	return &Condition{program, found.names, found.texts, found.columns}, nil
}

type nameFinder struct {
	names   map[string]bool
	texts   map[string]bool
	columns []string
	guarded bool // the expr itself allows for a missing column
}

func (f *nameFinder) Visit(node *ast.Node) {
	isRow := func(n ast.Node) bool {
		name, ok := n.(*ast.IdentifierNode)
		return ok && name.Value == "row"
	}
	switch n := (*node).(type) {
	case *ast.IdentifierNode:
		f.names[n.Value] = true
	case *ast.StringNode:
		f.texts[n.Value] = true
	case *ast.MemberNode:
		if column, ok := n.Property.(*ast.StringNode); ok && isRow(n.Node) && !n.Optional {
			f.columns = append(f.columns, column.Value)
		}
	case *ast.BinaryNode:
		f.guarded = f.guarded || n.Operator == "in" && isRow(n.Right)
	}
}

// stepCounter has every predicate call $step, since expr bounds memory but not nested loops.
type stepCounter struct{}

func (stepCounter) Visit(node *ast.Node) {
	if predicate, ok := (*node).(*ast.PredicateNode); ok {
		step := &ast.CallNode{Callee: &ast.IdentifierNode{Value: "$step"}}
		predicate.Node = &ast.SequenceNode{Nodes: []ast.Node{step, predicate.Node}}
	}
}

// Uses reports whether the expr mentions a name, such as "cost_usd".
func (c *Condition) Uses(name string) bool { return c.names[name] }

// Holds reports whether the expr is true of an instance, at d's prices. It is
// an error for the expr to use a measurement that is unknown, or a column that the row lacks.
func (c *Condition) Holds(d *Definition, in *Instance) (bool, error) {
	measured := measure(d, in)
	for _, name := range measured.unknown() {
		if c.names[name] {
			return false, fmt.Errorf("%s is unknown: %s", name, measured.whyUnknown())
		}
	}
	for _, column := range c.columns {
		if _, ok := in.Goal.Row[column]; !ok {
			return false, fmt.Errorf("the row has no column %q%s", column, suggest(column, slices.Sorted(maps.Keys(in.Goal.Row))))
		}
	}
	steps := 0
	env := conditionEnv{measurements: measured.values, Answer: in.Answer, Row: in.Goal.Row}
	env.Step = func() (bool, error) {
		if steps++; steps > maxConditionSteps {
			return false, fmt.Errorf("the expr loops more than %d times", maxConditionSteps)
		}
		return true, nil
	}
	if len(in.Goal.Turns) > 0 {
		env.Prompt = in.Goal.Turns[0]
	}
	if c.names["calls"] {
		env.Calls = c.calls(in.Steps)
	}
	machine := vm.VM{MemoryBudget: maxConditionMemory}
	value, err := machine.Run(c.program, env)
	if err != nil {
		return false, err
	}
	holds, ok := value.(bool)
	if !ok {
		return false, fmt.Errorf("the expr gave %v, not true or false", value)
	}
	return holds, nil
}

// calls spells each tool as the expr does: by its own name, or as server/tool, like policies and reports.
func (c *Condition) calls(steps []Step) []conditionCall {
	var calls []conditionCall
	for _, step := range steps {
		if call := step.Call; call != nil {
			arguments := map[string]any{}
			_ = json.Unmarshal(call.Arguments, &arguments) // a malformed call has none
			tool := call.Tool
			if qualified := call.Server + "/" + tool; c.texts[qualified] && !c.texts[tool] {
				tool = qualified
			}
			calls = append(calls, conditionCall{tool, call.Server, arguments, call.Result, call.IsError})
		}
	}
	return calls
}
