package config

import (
	"maps"
	"slices"

	"github.com/sweep/sweep/loop"
)

// roleModel reads the model that answers one key of a metered agent's models.
func (v value) roleModel() loop.Model {
	if v.isNull() {
		v.mistyped("a model")
	}
	return orZero(v.model())
}

func hasRole(d *definition, role string) bool {
	if d.Command == nil {
		return false
	}
	_, has := d.Command.Models[role]
	return has
}

// roles lists the keys of models, over all the experiment's agents.
func (e *experiment) roles() []string {
	var roles []string
	for _, a := range e.agents {
		if a.definition.Command != nil {
			roles = slices.AppendSeq(roles, maps.Keys(a.definition.Command.Models))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(roles)))
}

// roleField varies a key of models for the agents that have it.
func roleField(role string) field {
	return field{name: role, decode: func(v value) change {
		model := v.roleModel()
		return func(d *definition) {
			if hasRole(d, role) {
				d.Command = new(*d.Command)
				d.Command.Models = maps.Clone(d.Command.Models)
				d.Command.Models[role] = model
			}
		}
	}}
}
