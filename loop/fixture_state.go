package loop

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"

	"github.com/sweep/sweep/loop/internal/toolbox"
)

// An instance has one state, which all its fixtures with a State share. It lies in the instance and not
// in a server, so that it is checkpointed with the call that changed it, and no two instances can share it.

func (s *Server) keepsState() bool { return len(s.State) > 0 }

// stateParts splits a state into its top-level parts. It gives nil for anything but an object.
func stateParts(state json.RawMessage) map[string]json.RawMessage {
	var parts map[string]json.RawMessage
	if json.Unmarshal(state, &parts) != nil {
		return nil
	}
	return parts
}

func (p *problems) state(state json.RawMessage) {
	switch {
	case len(state) == 0:
	case len(state) > toolbox.MaxStateBytes:
		p.add("state", "is over the limit of 1 MiB; put what never changes in the server's data")
	case len(stateParts(state)) == 0:
		p.add("state", "must be an object that names each of its parts, such as { orders = {}, refunds = [] }")
	}
}

// validateSharedState refuses two starting values for one part.
func (d *Definition) validateSharedState(p *problems) {
	for i := range d.Servers {
		later := &d.Servers[i]
		if !later.keepsState() {
			continue
		}
		parts := stateParts(later.State)
		for _, earlier := range d.Servers[:i] {
			others := stateParts(earlier.State)
			for _, name := range slices.Sorted(maps.Keys(others)) {
				if parts[name] != nil && compactJSON(parts[name]) != compactJSON(others[name]) {
					p.add("servers", "%q and %q share the trial's state, and start state.%s differently; "+
						"give both one value, or rename it in one", earlier.Name, later.Name, name)
				}
			}
		}
	}
}

// startingState is the servers' parts, with the goal's in their place. It is nil if there are none.
func (d *Definition) startingState(g *Goal) json.RawMessage {
	if len(g.FixtureState) == 0 && !slices.ContainsFunc(d.Servers, func(s Server) bool { return s.keepsState() }) {
		return nil
	}
	parts := map[string]json.RawMessage{}
	for i := range d.Servers {
		maps.Copy(parts, stateParts(d.Servers[i].State))
	}
	maps.Copy(parts, stateParts(g.FixtureState))
	state, _ := json.Marshal(parts) // they were decoded as JSON
	return state
}

func (c *toolCall) usesState() bool {
	return c.known && !c.route.isGoals() && c.definition.Servers[c.route.server].keepsState()
}

// A stateFinder leads an expr's state and initial_state to their places in a conditionEnv.
type stateFinder struct {
	names []string // those of the two that the expr uses, and does not declare
	parts []string // that it reads by name
}

// findStates also takes a name that is the expr's own variable out of those that it uses.
func findStates(root *ast.Node, used map[string]bool) *stateFinder {
	f := &stateFinder{}
	for _, name := range []string{"state", "initial_state"} {
		declares := func(node ast.Node) bool {
			declarator, ok := node.(*ast.VariableDeclaratorNode)
			return ok && declarator.Name == name
		}
		if used[name] && ast.Find(*root, declares) == nil {
			f.names = append(f.names, name)
		} else {
			delete(used, name)
		}
	}
	return f
}

// Visit implements [ast.Visitor]. It meets a name before the member that is taken of it.
func (f *stateFinder) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.IdentifierNode:
		if slices.Contains(f.names, n.Value) {
			ast.Patch(node, &ast.IdentifierNode{Value: "(" + n.Value + ")"})
		}
	case *ast.MemberNode:
		holder, isName := n.Node.(*ast.IdentifierNode)
		part, isText := n.Property.(*ast.StringNode)
		if isName && isText && strings.HasSuffix(holder.Value, "state)") && !slices.Contains(f.parts, part.Value) {
			f.parts = append(f.parts, part.Value)
		}
	}
}

// addState gives an expr the states that it names.
func (c *Condition) addState(env *conditionEnv, d *Definition, in *Instance) error {
	if !c.Uses("state") && !c.Uses("initial_state") {
		return nil
	}
	if len(in.FixtureState) == 0 {
		return errors.New("there is no state; give the agent a server that has one")
	}
	var endErr, startErr error
	env.State, endErr = toolbox.DecodeState(in.FixtureState)
	env.InitialState, startErr = toolbox.DecodeState(d.startingState(&in.Goal))
	for _, part := range c.stateParts {
		if _, ok := env.State[part]; !ok {
			return fmt.Errorf("the state has no part %q%s", part, suggest(part, slices.Sorted(maps.Keys(env.State))))
		}
	}
	return cmp.Or(endErr, startErr)
}
