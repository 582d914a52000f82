package labelfile

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/sweep/sweep/sweep/internal/trial"
)

// A Draw asks for trials to judge.
type Draw struct {
	Variants []*trial.Series
	// Count is how many verdicts each variant should have, with those that the file has already.
	Count int
	Seed  int
}

// A ticket is a trial's place in the draw.
type ticket struct {
	cell  trial.Cell
	rank  uint64
	round int // how many verdicts its variant will have before it
}

// Draw returns the trials still to judge. Each has a rank that depends on the seed and its names alone, so a larger
// count extends a smaller one. Variants take turns in a shuffled order: a place in the list gives none away,
// and any first part of the list is a fair draw too.
func (f *File) Draw(set *trial.Set, draw Draw) []trial.Cell {
	var drawn []ticket
	for _, variant := range draw.Variants {
		var open []ticket
		judged := 0
		for _, cell := range variant.Cells() {
			t := &set.Trials[cell]
			switch mark := f.current[cell].mark; {
			case mark.isVerdict():
				judged++
			case mark == Blank && trial.IsGraded(t):
				rank := hashOf(fmt.Appendf(nil, "%d %q %q %d", draw.Seed, t.Variant, t.Question, t.Repetition))
				open = append(open, ticket{cell: cell, rank: rank})
			}
		}
		slices.SortFunc(open, func(a, b ticket) int { return cmp.Compare(a.rank, b.rank) })
		for i, next := range open[:min(max(draw.Count-judged, 0), len(open))] {
			next.round = judged + i
			next.rank = hashOf(fmt.Append(nil, next.rank)) // a variant's ranks rise at a pace of their own
			drawn = append(drawn, next)
		}
	}
	slices.SortFunc(drawn, func(a, b ticket) int { return cmp.Or(a.round-b.round, cmp.Compare(a.rank, b.rank)) })
	cells := make([]trial.Cell, len(drawn))
	for i := range drawn {
		cells[i] = drawn[i].cell
	}
	return cells
}

func hashOf(data []byte) uint64 {
	sum := sha256.Sum256(data)
	return binary.BigEndian.Uint64(sum[:])
}

// HasRow reports whether the file has a row, even a blank one, for a trial as it is now.
func (f *File) HasRow(cell trial.Cell) bool {
	_, ok := f.current[cell]
	return ok
}
