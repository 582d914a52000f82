package toolbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"
)

// MaxStateBytes bounds a fixture's state, as JSON.
const MaxStateBytes = 1 << 20

// statefulScope is what the expr of a fixture with a state sees. Other fixtures are left these names for their own use.
type statefulScope struct {
	Args  map[string]any      `expr:"args"`
	Data  any                 `expr:"data"`
	State map[string]any      `expr:"state"`
	Step  func(string) string `expr:"(meter)" json:"-"`

	Set    func(place []any, value any) (any, error) `expr:"(set)" json:"-"`
	Append func(place []any, value any) (any, error) `expr:"(append)" json:"-"`
	Remove func(place []any) (any, error)            `expr:"(remove)" json:"-"`
}

// DecodeState reads a state as exprs see it.
func DecodeState(state json.RawMessage) (map[string]any, error) {
	decoded, err := decodeForExpr(state)
	parts, ok := decoded.(map[string]any)
	if err != nil || !ok {
		return nil, errors.New("the state is not a JSON object")
	}
	return parts, nil
}

// A placeFinder turns set(state.orders[id], value) into a call that is given the place as ["orders", id].
type placeFinder struct {
	parts map[string]any // of the declared state
	err   error
}

// Visit implements [ast.Visitor].
func (f *placeFinder) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.MemberNode:
		f.checkPart(n)
	case *ast.CallNode:
		if callee, ok := n.Callee.(*ast.IdentifierNode); ok {
			f.patchCall(node, callee.Value, n.Arguments)
		}
	}
}

func (f *placeFinder) checkPart(member *ast.MemberNode) {
	part, named := member.Property.(*ast.StringNode)
	if !named || !isState(member.Node) {
		return
	}
	if _, declared := f.parts[part.Value]; !declared {
		f.err = fmt.Errorf("the server's state has no part %q; it has %s",
			part.Value, strings.Join(slices.Sorted(maps.Keys(f.parts)), ", "))
	}
}

func (f *placeFinder) patchCall(node *ast.Node, name string, arguments []ast.Node) {
	examples := map[string]string{
		"set":    `set(state.orders[args.id].status, "cancelled")`,
		"append": `append(state.refunds, args.id)`,
		"remove": `remove(state.orders[args.id])`,
	}
	example, changes := examples[name]
	if !changes {
		return
	}
	var place []ast.Node
	if len(arguments) == 1+strings.Count(example, ",") {
		place = placeOf(arguments[0])
	}
	if len(place) == 0 {
		f.err = fmt.Errorf("%s takes a place that is written from state on, as in %s", name, example)
		return
	}
	ast.Patch(node, &ast.CallNode{
		Callee:    &ast.IdentifierNode{Value: "(" + name + ")"},
		Arguments: append([]ast.Node{&ast.ArrayNode{Nodes: place}}, arguments[1:]...),
	})
}

func isState(node ast.Node) bool {
	name, ok := node.(*ast.IdentifierNode)
	return ok && name.Value == "state"
}

// placeOf lists the keys that lead from state to a node, or gives nil.
func placeOf(node ast.Node) []ast.Node {
	var keys []ast.Node
	for !isState(node) {
		member, ok := node.(*ast.MemberNode)
		if !ok {
			return nil
		}
		keys = append(keys, member.Property)
		node = member.Node
	}
	slices.Reverse(keys)
	return keys
}

// A draft is one call's own copy of the state, which is kept only if the call succeeds.
type draft struct {
	state   map[string]any
	changed bool
	written int // bytes
}

// result is the new state, or nil if it is as it was.
func (d *draft) result() (json.RawMessage, error) {
	if !d.changed {
		return nil, nil
	}
	state, err := json.Marshal(d.state)
	if len(state) > MaxStateBytes {
		return nil, errors.New("the state would pass the limit of 1 MiB")
	}
	return state, err
}

// copyOf keeps the state apart from the server's data, which every trial shares.
func (d *draft) copyOf(value any) (any, error) {
	encoded, err := json.Marshal(value)
	if err != nil {
		return nil, fmt.Errorf("the value cannot be written as JSON: %w", err)
	}
	d.written += len(encoded)
	if d.written > maxExprText {
		return nil, fmt.Errorf("the expr writes over the limit of %d bytes; simplify it", maxExprText)
	}
	return decodeForExpr(encoded)
}

func (d *draft) set(place []any, value any) (any, error) {
	own, err := d.copyOf(value)
	if err != nil {
		return nil, err
	}
	d.changed = true
	return own, d.put(place, own)
}

func (d *draft) append(place []any, value any) (any, error) {
	found, err := d.find(place)
	if err != nil {
		return nil, err
	}
	list, ok := found.([]any)
	if !ok {
		return nil, fmt.Errorf("%s is not a list", describePlace(place))
	}
	own, err := d.copyOf(value)
	if err != nil {
		return nil, err
	}
	d.changed = true
	return own, d.put(place, append(list, own))
}

// remove gives what was at the place.
func (d *draft) remove(place []any) (any, error) {
	removed, err := d.find(place)
	if err != nil {
		return nil, err
	}
	last := len(place) - 1
	if last == 0 {
		return nil, fmt.Errorf("%s is a part of the state, which can be set but not removed", describePlace(place))
	}
	d.changed = true
	holder, _ := d.find(place[:last]) // it holds what was just found
	if table, ok := holder.(map[string]any); ok {
		delete(table, fmt.Sprint(place[last]))
		return removed, nil
	}
	list, _ := holder.([]any)
	at, _ := indexIn(list, place[last])
	return removed, d.put(place[:last], slices.Delete(slices.Clone(list), at, at+1))
}

// put may add a key to a map within the state. All that leads to the place must be there.
func (d *draft) put(place []any, value any) error {
	last := len(place) - 1
	holder, err := d.find(place[:last])
	if err != nil {
		return err
	}
	if _, missing := d.find(place); missing != nil && last == 0 {
		return missing
	}
	switch holder := holder.(type) {
	case map[string]any:
		if place[last] != nil {
			holder[fmt.Sprint(place[last])] = value
			return nil
		}
	case []any:
		if at, ok := indexIn(holder, place[last]); ok {
			holder[at] = value
			return nil
		}
	}
	return errNoPlace(place)
}

func (d *draft) find(place []any) (any, error) {
	var node any = d.state
	for i, key := range place {
		found := false
		switch holder := node.(type) {
		case map[string]any:
			node, found = holder[fmt.Sprint(key)]
		case []any:
			var at int
			if at, found = indexIn(holder, key); found {
				node = holder[at]
			}
		}
		if !found {
			return nil, errNoPlace(place[:i+1])
		}
	}
	return node, nil
}

// indexIn counts a negative index from the end, as expr does.
func indexIn(list []any, key any) (int, bool) {
	at, ok := key.(int)
	if at < 0 {
		at += len(list)
	}
	return at, ok && at >= 0 && at < len(list)
}

func errNoPlace(place []any) error { return fmt.Errorf("there is no %s", describePlace(place)) }

func describePlace(place []any) string {
	var keys []string
	for _, key := range place {
		keys = append(keys, fmt.Sprint(key))
	}
	return strings.Join(keys, ".")
}
