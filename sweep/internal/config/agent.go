package config

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/config/spec"
	"github.com/sweep/sweep/sweep/internal/trial/agentfield"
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
	for _, row := range agentfield.Agent {
		if row.Type != agentfield.Program && b.attribute(row.Name) != nil {
			fieldOf(row).decode(b.get(row.Name))(d)
		}
	}
	d.Command = decodeCommand(b)
	b.close()
	l.agents[b.label()] = a
	l.project.Agents = append(l.project.Agents, spec.Agent{Name: b.label(), Definition: d.Normalize()})
}

func decodeCommand(b *block) *loop.Command {
	command := &loop.Command{
		Args: b.get("command").connectionArguments(), Env: b.get("env").connectionMap(),
		URL: b.get("url").connection(""), Headers: b.get("headers").connectionMap(),
		Watch: b.get("watch").texts(), Version: b.get("version").text(),
		IO: b.get("io").oneOf("json", "text"), Metered: b.get("metered").boolean(),
		Models: convertMap(b.get("models"), func(e entry) loop.Model { return e.roleModel() }),
	}
	for _, e := range b.get("params").entries() {
		if command.Params == nil {
			command.Params = map[string]json.RawMessage{}
		}
		command.Params[e.key] = e.json()
	}
	if command.Args != nil || command.URL != "" {
		return command
	}
	if b.has("url") && !b.faulty["url"] && !b.get("url").isNull() {
		b.get("url").invalid(`It is empty. Write the address like "https://agent.example.com/ask".`)
	}
	if b.faulty["command"] || b.misspells("command") || b.faulty["url"] || b.misspells("url") {
		return nil
	}
	for _, name := range []string{"env", "headers", "watch", "version", "params", "io", "metered", "models"} {
		if b.has(name) {
			b.failAt(b.rangeOf(name), "Invalid "+name,
				fmt.Sprintf("Only an agent with a command or a url takes %s. Add one of those, or remove it.", name))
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
