package matrix

import "github.com/sweep/sweep/loop"

// A Variant is one combination of levels, and the definition that it gives.
type Variant struct {
	Name       string   // "axis=label" joined by commas, in axis order
	Labels     []string // one for each axis, in axis order
	Definition loop.Definition
	// Aliases are the other combinations that give the same definition, and so do not run apart.
	Aliases []Alias
}

// An Alias is a combination that resolved to another's definition.
type Alias struct {
	Name   string
	Labels []string
}
