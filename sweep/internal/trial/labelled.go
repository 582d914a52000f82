package trial

// Labelled holds people's verdicts on some of a set's passes and failures.
type Labelled struct {
	Passes map[Cell]bool
	// Unbound are those of them whose rows do not say which run's answer was judged.
	Unbound []Cell
	// Warnings are about their file, such as rows that were set aside.
	Warnings []string
}

// DropUnbound is for an earlier run, of whose answers such labels say nothing.
func (l *Labelled) DropUnbound() {
	for _, cell := range l.Unbound {
		delete(l.Passes, cell)
	}
	l.Unbound = nil
}
