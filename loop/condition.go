package loop

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm"

	"github.com/sweep/sweep/loop/internal/exprlimit"
)

const (
	maxConditionBytes  = 64 << 10
	maxConditionSteps  = 1_000_000 // turns of all, map, filter and their like
	maxConditionText   = 128 << 20
	maxConditionMemory = 10_000_000
)

// A Condition is an expr about an instance: its answer, prompt,
// row, calls, state and measurements. It is safe for concurrent use.
type Condition struct {
	program *vm.Program
	names   map[string]bool
	texts   map[string]bool // its string literals
	columns []string        // of row, which must exist
	// stateParts must exist too.
	stateParts []string
}

// conditionEnv is what an expr can name, apart from the measurements.
type conditionEnv struct {
	Answer string              `expr:"answer"`
	Prompt string              `expr:"prompt"`
	Row    map[string]string   `expr:"row"`
	Tags   []string            `expr:"tags"`
	Calls  []conditionCall     `expr:"calls"`
	Step   func(string) string `expr:"(meter)"`

	// An expr may have variables of these names, so a stateFinder leads it here.
	State        map[string]any `expr:"(state)"`
	InitialState map[string]any `expr:"(initial_state)"`
}

// measuredEnv is conditionEnv with a field for each measurement after its own.
var measuredEnv = func() reflect.Type {
	fields := reflect.VisibleFields(reflect.TypeFor[conditionEnv]())
	for _, m := range measurements {
		field := reflect.StructField{Name: "M" + m.Name, Type: reflect.TypeFor[float64]()}
		field.Tag = reflect.StructTag(fmt.Sprintf("expr:%q", m.Name))
		if m.Unit == UnitCount {
			field.Type = reflect.TypeFor[int]()
		}
		fields = append(fields, field)
	}
	return reflect.StructOf(fields)
}()

// with returns a measuredEnv.
func (e conditionEnv) with(measured []float64) any {
	own := reflect.ValueOf(e)
	env := reflect.New(measuredEnv).Elem()
	for i := range own.NumField() {
		env.Field(i).Set(own.Field(i))
	}
	for i, value := range measured {
		if field := env.Field(own.NumField() + i); field.CanInt() {
			field.SetInt(int64(value))
		} else {
			field.SetFloat(value)
		}
	}
	return env.Interface()
}

type conditionCall struct {
	Tool      string         `expr:"tool"`
	Server    string         `expr:"server"`
	Arguments map[string]any `expr:"arguments"`
	Result    string         `expr:"result"`
	IsError   bool           `expr:"is_error"`
}

var conditions, scores memo[*Condition]

// CompileCondition parses and type-checks an expr that is true or false.
func CompileCondition(source string) (*Condition, error) {
	return compileOnce(&conditions, source, expr.AsBool())
}

// CompileScore parses and type-checks an expr that gives a number, for [Condition.Score].
func CompileScore(source string) (*Condition, error) {
	return compileOnce(&scores, source, expr.AsFloat64())
}

func compileOnce(known *memo[*Condition], source string, gives expr.Option) (*Condition, error) {
	if len(source) > maxConditionBytes {
		return nil, errors.New("the expr is over the limit of 64 KiB")
	}
	return known.get(source, func(source string) (*Condition, error) { return compileCondition(source, gives) })
}

func compileCondition(source string, gives expr.Option) (*Condition, error) {
	tree, err := parser.Parse(source)
	if err != nil {
		return nil, err
	}
	found := &nameFinder{names: map[string]bool{}, texts: map[string]bool{}}
	ast.Walk(&tree.Node, found)
	if found.names["$env"] {
		return nil, errors.New("names that start with $ are not available; name what the expr needs")
	}
	options := []expr.Option{expr.Env(conditionEnv{}.with(nil)), expr.DisableBuiltin("now"), expr.Optimize(false)}
	states := findStates(&tree.Node, found.names)
	if len(states.names) > 0 {
		options = append(options, expr.Patch(states))
	}
	if _, err := expr.Compile(source, append(options, gives)...); err != nil {
		return nil, err
	}
	// The program converts nothing, so that a value of the wrong type can be told from an answer that breaks it.
	program, err := exprlimit.Compile(source, options...)
	if err != nil {
		return nil, err
	}
	if found.guarded {
		found.columns = nil
	}
	return &Condition{
		program: program, names: found.names, texts: found.texts, columns: found.columns, stateParts: states.parts,
	}, nil
}

type nameFinder struct {
	names   map[string]bool
	texts   map[string]bool
	columns []string
	guarded bool // the expr itself allows for a missing column
}

func (f *nameFinder) Visit(node *ast.Node) {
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

// Uses reports whether the expr mentions a name, such as "cost_usd".
func (c *Condition) Uses(name string) bool { return c.names[name] }

// Holds reports whether the expr is true of an instance, at d's prices. It is
// an error for the expr to use a measurement that is unknown, or a column that the row lacks.
func (c *Condition) Holds(d *Definition, in *Instance) (bool, error) {
	value, err := c.evaluate(d, in)
	if err != nil {
		return false, err
	}
	if holds, ok := value.(bool); ok || value == nil {
		return holds, nil
	}
	problem := fmt.Sprintf("the expr gave %v, not true or false", value)
	if _, isNumber := asNumber(value); isNumber {
		return false, errors.New(problem)
	}
	return false, c.attribute(&file.Error{Message: problem, Location: nowhere})
}

// Score returns the number that the expr gives for an instance, with the errors of [Condition.Holds].
func (c *Condition) Score(d *Definition, in *Instance) (float64, error) {
	value, err := c.evaluate(d, in)
	if err != nil {
		return 0, err
	}
	number, ok := asNumber(value)
	if !ok || math.IsNaN(number) || math.IsInf(number, 0) {
		return 0, c.attribute(&file.Error{Message: fmt.Sprintf("it gave %v, not a number", value), Location: nowhere})
	}
	return number, nil
}

// nowhere is the place of a fault in the expr's value, and not in one of its parts.
var nowhere = file.Location{From: -1}

func asNumber(value any) (float64, bool) {
	switch number := value.(type) {
	case int:
		return float64(number), true
	case float64:
		return number, true
	}
	return 0, false
}

func (c *Condition) evaluate(d *Definition, in *Instance) (any, error) {
	used := d.Consumption(in)
	measured, _ := d.Measure(nil, used)
	if name := c.firstUnknown(measured); name != "" {
		if slices.ContainsFunc(used.Requests, func(r RequestUse) bool { return r.Unknown }) {
			return nil, fmt.Errorf("%s is unknown: a reply reported no usage", name)
		}
		return nil, fmt.Errorf("%s is unknown: the model has no price; give it one", name)
	}
	for _, column := range c.columns {
		if _, ok := in.Goal.Row[column]; !ok {
			return nil, fmt.Errorf("the row has no column %q%s",
				column, suggest(column, slices.Sorted(maps.Keys(in.Goal.Row))))
		}
	}
	meter := exprlimit.Meter{MaxSteps: maxConditionSteps, MaxTextBytes: maxConditionText}
	env := conditionEnv{Answer: in.Answer, Prompt: in.Prompt(), Row: in.Goal.Row, Tags: in.Goal.Tags}
	env.Step = meter.Step
	if err := c.addState(&env, d, in); err != nil {
		return nil, err
	}
	if c.names["calls"] {
		env.Calls = c.calls(in.Steps)
	}
	machine := vm.VM{MemoryBudget: maxConditionMemory}
	value, err := machine.Run(c.program, env.with(measured))
	if err != nil && meter.Err == nil {
		err = c.attribute(err)
	}
	return value, err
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
