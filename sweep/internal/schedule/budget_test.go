package schedule

import (
	"errors"
	"testing"
	"testing/synctest"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/runner"
	"github.com/sweep/sweep/sweep/internal/runs"
)

func TestAClaimWaitsForThoseInFlightAndTheOldestGoesFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := NewBudget(10)
		settle, _ := b.Reserve(t.Context(), nil, 0, 8)
		granted, refused := make(chan int, 2), make(chan int, 2)
		for _, rank := range []int{9, 3} {
			go func() {
				settle, err := b.Reserve(t.Context(), nil, rank, 8)
				if errors.Is(err, runner.ErrOutOfBudget) {
					refused <- rank
					return
				}
				granted <- rank
				settle(5)
			}()
			synctest.Wait()
		}
		if len(granted)+len(refused) > 0 {
			t.Fatal("a claim was answered while another might still leave room")
		}
		settle(1)
		if first, second := <-granted, <-refused; first != 3 || second != 9 || b.Spent() != 6 || !b.Exhausted() {
			t.Errorf("granted %d, refused %d, spent %v", first, second, b.Spent())
		}
	})
}

func TestAPausedClaimHoldsNothing(t *testing.T) {
	b := NewBudget(10)
	settle, _ := b.Reserve(t.Context(), nil, 0, 8)
	paused := make(chan struct{})
	close(paused)
	if _, err := b.Reserve(t.Context(), paused, 1, 8); !errors.Is(err, loop.ErrPaused) {
		t.Fatalf("got %v", err)
	}
	if settle(2); b.Charged() != 2 || b.Exhausted() {
		t.Errorf("charged %v, exhausted %v", b.Charged(), b.Exhausted())
	}
}

func TestABillAboveItsWorstCaseRaisesLaterReservations(t *testing.T) {
	b := NewBudget(10)
	for {
		settle, err := b.Reserve(t.Context(), nil, 0, 1)
		if err != nil {
			break
		}
		settle(4)
	}
	if b.Spent() != 8 {
		t.Errorf("spent %v of 10 at 4 a request", b.Spent())
	}
}

func TestOrderIsInterleavedAndSeeded(t *testing.T) {
	m := &runs.Manifest{Variants: make([]runs.Variant, 3), Questions: make([]runs.Question, 20), Repetitions: 2, Seed: 1}
	cells := interleaved(m)
	seen, firsts, shuffled := map[runs.Cell]bool{}, map[int]int{}, false
	for i, c := range cells {
		v, q, r := m.Split(c)
		_, groupQ, _ := m.Split(cells[i-i%3])
		if seen[c] || q != groupQ || r != i/60 || c != interleaved(m)[i] {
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
