package budget

import (
	"errors"
	"testing"
	"testing/synctest"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/execute/runner"
)

func TestAClaimWaitsForThoseInFlightAndTheOldestGoesFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(10)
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
	b := New(10)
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
	b := New(10)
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
