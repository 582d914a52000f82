package trial

import "math/rand/v2"

// Interleaved lists a grid's cells, held questions aside, repetition by repetition, with questions
// shuffled and all variants on one before the next. Drift at a provider then
// hits all variants alike, and a run cut short is still a fair comparison.
// Each variant takes its turn to go first, and so to pay for a shared cache.
func (m *Manifest) Interleaved() []Cell {
	random := rand.New(rand.NewPCG(m.Seed, 0))
	cells := make([]Cell, 0, m.Cells())
	first := 0
	for r := range m.Repetitions {
		for _, q := range random.Perm(m.Choosing()) {
			for i := range m.Variants {
				cells = append(cells, m.Cell((first+i)%len(m.Variants), q, r))
			}
			first++
		}
	}
	return cells
}
