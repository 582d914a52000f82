package loop

// State is the part of an [Instance] that only this package reads.
type State struct{}
