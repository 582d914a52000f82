package spec

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/matrix"
	"github.com/sweep/sweep/sweep/internal/format"
)

// Select returns the experiment of a name, or all if the name is empty.
func (p *Project) Select(name string) ([]*Experiment, error) {
	var (
		selected []*Experiment
		names    []string
	)
	for i := range p.Experiments {
		experiment := &p.Experiments[i]
		names = append(names, experiment.Name)
		if name == "" || experiment.Name == name {
			selected = append(selected, experiment)
		}
	}
	switch {
	case len(names) == 0:
		return nil, errors.New("the files declare no experiment\nAdd an experiment block, or run `sweep init` for an example")
	case len(selected) == 0:
		return nil, format.NoSuch("experiment", name, names)
	}
	return selected, nil
}

// Definition looks for a name among the agents, and then among the variants of one experiment, or of all.
func (p *Project) Definition(experiment, name string) (*loop.Definition, error) {
	var (
		names, holders []string
		found          *loop.Definition
	)
	for _, agent := range p.Agents {
		if agent.Name == name {
			return &agent.Definition, nil
		}
		names = append(names, agent.Name)
	}
	isName := func(alias matrix.Alias) bool { return alias.Name == name }
	for _, e := range p.Experiments {
		if experiment != "" && e.Name != experiment {
			continue
		}
		for _, variant := range e.Variants {
			if len(e.Axes) > 0 {
				names = append(names, variant.Name)
			}
			if variant.Name == name || slices.ContainsFunc(variant.Aliases, isName) {
				holders = append(holders, e.Name)
				found = &variant.Definition
			}
		}
	}
	switch {
	case len(holders) > 1:
		return nil, fmt.Errorf("several experiments (%s) have a variant %s; name one with --experiment",
			strings.Join(holders, ", "), name)
	case len(names) == 0:
		return nil, errors.New("the files declare no agent; add an agent block")
	case found == nil:
		return nil, format.NoSuch("agent or variant", name, names)
	}
	return found, nil
}

// Server returns the server of a name, which may be written as a reference.
func (p *Project) Server(name string) (loop.Server, error) {
	var names []string
	for _, server := range p.Servers {
		if server.Name == strings.TrimPrefix(name, "server.") {
			return server, nil
		}
		names = append(names, server.Name)
	}
	return loop.Server{}, format.NoSuch("server", name, names)
}

// ErrSeveralAgents means that an agent had to be named, and was not.
var ErrSeveralAgents = errors.New("there are several agents")

// AgentOr returns a name that is given, or else that of the only agent.
func (p *Project) AgentOr(name string) (string, error) {
	if name != "" || len(p.Agents) == 0 {
		return name, nil
	}
	var names []string
	for _, agent := range p.Agents {
		names = append(names, agent.Name)
	}
	if len(names) > 1 {
		return "", fmt.Errorf("%w; name one of them, or a variant, with --variant:\n  %s",
			ErrSeveralAgents, strings.Join(names, "\n  "))
	}
	return names[0], nil
}
