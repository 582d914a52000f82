package search

import (
	"strconv"

	"github.com/sweep/sweep/sweep/internal/trial"
)

// A space says which variants are alike.
type space struct {
	variants int
	axes     []term // those that vary
}

// A term sorts the variants into classes, such as by their level of one axis.
type term struct {
	classOf []int32
	classes int
}

func newTerm[Label comparable](variants int, labelOf func(variant int) Label) term {
	t := term{classOf: make([]int32, variants)}
	classes := map[Label]int32{}
	for v := range t.classOf {
		label := labelOf(v)
		class, known := classes[label]
		if !known {
			class = int32(len(classes))
			classes[label] = class
		}
		t.classOf[v] = class
	}
	t.classes = len(classes)
	return t
}

func newSpace(set *trial.Set) *space {
	s := &space{variants: len(set.Variants)}
	for axis := range set.Axes {
		levels := newTerm(s.variants, func(v int) string {
			if labels := set.Variants[v].Labels; axis < len(labels) {
				return labels[axis]
			}
			return "=" + strconv.Itoa(v) // like no other
		})
		if levels.classes > 1 && levels.classes < s.variants {
			s.axes = append(s.axes, levels)
		}
	}
	return s
}

// pairs sorts the variants by each two axes.
func (s *space) pairs() (terms []term) {
	for i, first := range s.axes {
		for _, second := range s.axes[:i] {
			terms = append(terms, newTerm(s.variants, func(v int) [2]int32 {
				return [2]int32{first.classOf[v], second.classOf[v]}
			}))
		}
	}
	return terms
}

// agreement counts the axes on which two variants have the same level.
func (s *space) agreement(a, b int) (axes int) {
	for _, axis := range s.axes {
		if axis.classOf[a] == axis.classOf[b] {
			axes++
		}
	}
	return axes
}

// needsSurrogate reports whether so many trials are too few to try every candidate to any purpose.
// Elsewhere halving does as well, and assumes less.
func (s *space) needsSurrogate(trials float64, candidates int) bool {
	const manyVariants = 300
	perVariant := float64(firstDepth) / tryAllShare
	if candidates > manyVariants {
		perVariant = 30
	}
	return len(s.axes) >= 2 && candidates > 2*afterExplored && trials < perVariant*float64(candidates)
}
