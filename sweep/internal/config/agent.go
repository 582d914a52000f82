package config

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/spec"
)

type agent struct {
	b          *block
	definition definition
	// An agent need not be whole or valid where a matrix varies it: its variants must be.
	varied  []string // the fields that axes set
	covered bool     // its variants have been validated
	// inDoubt is set when a faulty experiment may have meant to vary anything.
	inDoubt bool
}

func (l *loader) decodeAgent(b *block) {
	a := &agent{b: b}
	d := &a.definition
	for _, f := range agentFields() {
		if v := b.get(f.name); b.has(f.name) {
			f.decode(v)(d)
		}
	}
	d.InputSchema, d.OutputSchema = b.get("input_schema").document(), b.get("output_schema").document()
	d.Command = decodeCommand(b)
	b.close()
	l.agents[b.label()] = a
	l.project.Agents = append(l.project.Agents, spec.Agent{Name: b.label(), Definition: d.Normalize()})
}

func decodeCommand(b *block) *loop.Command {
	command := &loop.Command{
		Args: b.get("command").connectionArguments(), Env: b.get("env").connectionMap(),
		Watch: b.get("watch").texts(), Version: b.get("version").text(),
	}
	for _, e := range b.get("params").entries() {
		if command.Params == nil {
			command.Params = map[string]json.RawMessage{}
		}
		command.Params[e.key] = e.json()
	}
	if command.Args != nil {
		return command
	}
	for _, name := range []string{"env", "watch", "version", "params"} {
		if b.has(name) && !b.faulty["command"] && !b.misspells("command") {
			b.failAt(b.rangeOf(name), "Invalid "+name, fmt.Sprintf("Only an agent with a command takes %s. Add command = [...], or remove it.", name))
		}
	}
	return nil
}

// agent gives the agent that v refers to, or nil.
func (v value) agent() *agent {
	a := v.b.l.agents[v.refersTo("agent")]
	if a != nil && a.b.failed {
		v.spoil()
	}
	return a
}

// checkAgents validates the agents whose variants were not.
func (l *loader) checkAgents() {
	doubt := slices.ContainsFunc(l.blocks["experiment"], func(b *block) bool { return b.faulty["agent"] })
	for _, b := range l.blocks["agent"] {
		a := l.agents[b.label()]
		if a.covered {
			continue
		}
		b.failed = b.failed || a.inDoubt || doubt
		b.blame(a.definition.Normalize().Validate(), a.varied...)
	}
}
