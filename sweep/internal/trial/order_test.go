package trial_test

import (
	"testing"

	"github.com/sweep/sweep/sweep/internal/trial"
)

func TestOrderIsInterleavedAndSeeded(t *testing.T) {
	m := &trial.Manifest{
		Variants: make([]trial.Variant, 3), Questions: make([]trial.Question, 20), Repetitions: 2, Seed: 1,
	}
	cells := m.Interleaved()
	seen, firsts, shuffled := map[trial.Cell]bool{}, map[int]int{}, false
	for i, c := range cells {
		v, q, r := m.Split(c)
		_, groupQ, _ := m.Split(cells[i-i%3])
		if seen[c] || q != groupQ || r != i/60 || c != m.Interleaved()[i] {
			t.Fatalf("place %d has variant %d, question %d, repetition %d", i, v, q, r)
		}
		if seen[c], shuffled = true, shuffled || q != i/3%20; i%3 == 0 {
			firsts[v]++
		}
	}
	if len(seen) != 120 || !shuffled || min(firsts[0], firsts[1], firsts[2]) != 13 {
		t.Errorf("%d cells, shuffled %v, went first %v", len(seen), shuffled, firsts)
	}
}
