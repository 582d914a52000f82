package renew

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// A source numbers its credentials from 1. Each takes a second to get.
type source struct {
	life    time.Duration
	fetches int
	err     error
}

func (s *source) fetch(ctx context.Context, _ int) (int, time.Time, error) {
	select {
	case <-time.After(time.Second):
	case <-ctx.Done():
		return 0, time.Time{}, ctx.Err()
	}
	s.fetches++
	return s.fetches, time.Now().Add(s.life), s.err
}

func manyGet(t *testing.T, want int, get func() (int, error)) {
	t.Helper()
	var group sync.WaitGroup
	for range 50 {
		group.Go(func() {
			if got, err := get(); got != want || err != nil {
				t.Errorf("got %d and %v, want %d", got, err, want)
			}
		})
	}
	group.Wait()
}

func TestManyUsersRenewOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cache := New((&source{life: time.Hour}).fetch)
		get := func() (int, error) { return cache.Get(t.Context()) }
		manyGet(t, 1, get)
		time.Sleep(58 * time.Minute)
		manyGet(t, 1, get)
		time.Sleep(90 * time.Second) // it is about to expire
		manyGet(t, 2, get)
		manyGet(t, 3, func() (int, error) { return cache.Replace(t.Context(), 2) })
		manyGet(t, 3, func() (int, error) { return cache.Replace(t.Context(), 2) })
	})
}

func TestACredentialServesUntilItExpiresIfItsSourceIsAway(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &source{life: time.Hour}
		cache := New(s.fetch)
		get := func() (int, error) { return cache.Get(t.Context()) }
		manyGet(t, 1, get)
		s.err = errors.New("away")
		time.Sleep(time.Hour - 30*time.Second)
		manyGet(t, 1, get)
		time.Sleep(time.Minute)
		if _, err := get(); !errors.Is(err, s.err) {
			t.Errorf("an expired credential came with %v", err)
		}
		s.err = nil
		time.Sleep(rest)
		manyGet(t, 4, get)
	})
}

func TestOnlyStopCutsAFetchShort(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ended, cancel := context.WithCancel(t.Context())
		cancel()
		for stop, want := range map[bool]int{false: 1, true: 0} {
			s := &source{life: time.Hour}
			cache := New(s.fetch)
			if _, err := cache.Get(ended); !errors.Is(err, context.Canceled) {
				t.Errorf("a caller that gave up got %v", err)
			}
			if stop {
				cache.Stop()
			}
			time.Sleep(time.Minute)
			synctest.Wait()
			if s.fetches != want {
				t.Errorf("stop %v: %d fetches ended, want %d", stop, s.fetches, want)
			}
		}
	})
}
