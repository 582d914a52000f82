package archive

import (
	"fmt"
	"slices"

	"github.com/sweep/sweep/sweep/internal/trial"
)

// noteModelKeys takes in which of a metered agent's models a trial asked.
func (g *Grid) noteModelKeys(variant int, requests []trial.Request) {
	if !g.Variants[variant].Definition.IsMetered() {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	for i := range requests {
		g.askedKeys[requests[i].ModelKey] = true
	}
}

// unaskedModelWarnings name the keys of models that no request has named. As axes, they vary nothing.
func (g *Grid) unaskedModelWarnings() []string {
	if len(g.askedKeys) == 0 {
		return nil
	}
	var warnings []string
	for v := range g.Variants {
		for _, key := range trial.ModelKeys(&g.Variants[v].Definition) {
			warning := fmt.Sprintf("No request named the model %q, so that key of models has had no effect. "+
				"It must be the name that the program asks for.", key)
			if !g.askedKeys[key] && !slices.Contains(warnings, warning) {
				warnings = append(warnings, warning)
			}
		}
	}
	return warnings
}
