package toolbox

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/vm"

	"github.com/sweep/sweep/loop/internal/exprlimit"
)

const (
	maxExprSteps = 100_000_000 // far beyond any lookup: it only ends an expr that would never finish
	maxExprText  = 128 << 20
)

// exprScope is what a fixture's expr sees. expr works on untyped values.
type exprScope struct {
	Args map[string]any      `expr:"args"`
	Data any                 `expr:"data"`
	Step func(string) string `expr:"(meter)" json:"-"`
}

// A declaredFailure is the message of a call to fail.
type declaredFailure string

func (f declaredFailure) Error() string { return string(f) }

func fail(args ...any) (any, error) { return nil, declaredFailure(fmt.Sprint(args[0])) }

func compileExpr(source string, state map[string]any) (*vm.Program, error) {
	if strings.TrimSpace(source) == "" {
		return nil, errors.New("the expr is empty; write the tool's result in terms of args and data")
	}
	places := &placeFinder{parts: state}
	options := []expr.Option{expr.Env(exprScope{})}
	hint := "an expr sees args and data, and can call fail(message); state, set, append and remove need " +
		"a state on the server"
	if state != nil {
		options = []expr.Option{expr.Env(statefulScope{}), expr.Patch(places)}
		hint = "an expr sees args, data and state, and can call fail, set, append and remove"
	}
	program, err := exprlimit.Compile(source, append(options,
		expr.Function("fail", fail, new(func(string) any)),
		// A fixture gives the same result every time: there is no clock, and maps have an order.
		expr.DisableBuiltin("now"),
		inKeyOrder("keys", func(key, _ any) any { return key }),
		inKeyOrder("values", func(_, value any) any { return value }),
		inKeyOrder("toPairs", func(key, value any) any { return []any{key, value} }),
	)...)
	if places.err != nil {
		return nil, places.err
	}
	if err != nil {
		return nil, fmt.Errorf("%w\n%s", err, hint)
	}
	return program, nil
}

func inKeyOrder(name string, pick func(key, value any) any) expr.Option {
	return expr.Function(name, func(args ...any) (any, error) {
		table := reflect.ValueOf(args[0])
		if table.Kind() != reflect.Map {
			return nil, fmt.Errorf("%s takes a map, not %T", name, args[0])
		}
		keys := table.MapKeys()
		slices.SortFunc(keys, func(a, b reflect.Value) int { return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
		picked := make([]any, len(keys))
		for i, key := range keys {
			picked[i] = pick(key.Interface(), table.MapIndex(key).Interface())
		}
		return picked, nil
	}, new(func(any) []any))
}

func runExpr[Scope exprScope | statefulScope](program *vm.Program, scope Scope) (string, error) {
	value, err := expr.Run(program, scope)
	if failure, ok := errors.AsType[declaredFailure](err); ok {
		return "", failure
	}
	if located, ok := errors.AsType[*file.Error](err); ok {
		return "", errors.New(located.Message) // the model is not shown the source
	}
	if err != nil {
		return "", err
	}
	if text, ok := value.(string); ok {
		return text, nil
	}
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return "", fmt.Errorf("the result cannot be written as JSON: %w", err)
	}
	return strings.TrimSuffix(out.String(), "\n"), nil
}

// decodeForExpr reads JSON with whole numbers as ints, which expr needs for % and for indexes.
func decodeForExpr(raw json.RawMessage) (any, error) {
	if len(raw) == 0 {
		return nil, nil
	}
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		return nil, err
	}
	return withNumbers(value), nil
}

func withNumbers(node any) any {
	switch node := node.(type) {
	case map[string]any:
		for key, child := range node {
			node[key] = withNumbers(child)
		}
	case []any:
		for i, child := range node {
			node[i] = withNumbers(child)
		}
	case json.Number:
		if whole, err := strconv.Atoi(node.String()); err == nil {
			return whole
		}
		if number, err := node.Float64(); err == nil {
			return number
		}
	}
	return node
}
