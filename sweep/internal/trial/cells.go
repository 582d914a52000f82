package trial

import (
	"maps"
	"slices"
	"strings"

	"github.com/sweep/sweep/loop"
)

// A CellSet is the cells that some variants read of each question.
type CellSet struct {
	Columns []string `json:"columns"`       // as {{row.NAME}}
	Row     bool     `json:"row,omitempty"` // their stop_when reads the row too
}

// Equal reports whether two sets are the same.
func (s CellSet) Equal(t CellSet) bool { return s.Row == t.Row && slices.Equal(s.Columns, t.Columns) }

// KeyFor is the question's share of the identity of a variant's trials.
func (q *Question) KeyFor(v *Variant) Key {
	switch {
	case v.CellSet > 0:
		return q.CellKeys[v.CellSet-1]
	case v.UsesRow:
		return q.RowKey
	}
	return q.Key
}

// PlacesIn gives the place of each question in another manifest, or -1 if that did not ask the same.
func (m *Manifest) PlacesIn(other *Manifest) []int {
	// Questions may differ in their cells alone, so the widest set that both read tells them apart best.
	mine := -1
	for i, set := range m.CellSets {
		if slices.ContainsFunc(other.CellSets, set.Equal) && (mine < 0 || len(set.Columns) > len(m.CellSets[mine].Columns)) {
			mine = i
		}
	}
	type likeness struct {
		key Key
		id  string
	}
	likenessOf := func(of *Manifest, q *Question) likeness {
		switch {
		case mine >= 0:
			return likeness{key: q.CellKeys[slices.IndexFunc(of.CellSets, m.CellSets[mine].Equal)]}
		case len(m.CellSets)+len(other.CellSets) > 0:
			return likeness{q.Key, q.ID}
		}
		return likeness{key: q.Key}
	}
	known := make(map[likeness]int, len(other.Questions))
	for q := range other.Questions {
		known[likenessOf(other, &other.Questions[q])] = q + 1
	}
	places := make([]int, len(m.Questions))
	for q := range m.Questions {
		places[q] = known[likenessOf(m, &m.Questions[q])] - 1
	}
	return places
}

// Turns are a goal's turns for a reader. A question that is made of cells alone has those for its first.
func Turns(goal *loop.Goal) []string {
	if len(goal.Cells) == 0 || len(goal.Turns) == 0 || goal.Turns[0] != "" {
		return goal.Turns
	}
	var lines []string
	for _, column := range slices.Sorted(maps.Keys(goal.Cells)) {
		lines = append(lines, column+": "+goal.Cells[column])
	}
	return append([]string{strings.Join(lines, "\n")}, goal.Turns[1:]...)
}
