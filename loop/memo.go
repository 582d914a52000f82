package loop

import (
	"context"
	"sync"
)

// A memo remembers what was compiled from a text, since a matrix repeats a few texts many times.
type memo[T any] struct {
	mu      sync.Mutex
	entries map[string]func() (T, error)
}

func (m *memo[T]) get(key string, compile func(key string) (T, error)) (T, error) {
	const maxEntries = 1024
	m.mu.Lock()
	entry := m.entries[key]
	if entry == nil {
		if m.entries == nil || len(m.entries) >= maxEntries {
			m.entries = map[string]func() (T, error){}
		}
		entry = sync.OnceValues(func() (T, error) { return compile(key) })
		m.entries[key] = entry
	}
	m.mu.Unlock()
	return entry()
}

// A onceByKey does each slow thing once and remembers how it went, unless its caller gave up.
type onceByKey[T any] struct {
	mu      sync.Mutex
	entries map[string]*onceEntry[T]
}

type onceEntry[T any] struct {
	turn  chan struct{} // a lock that can be given up on
	done  bool
	value T
	err   error
}

func (s *onceByKey[T]) get(ctx context.Context, key string, build func() (T, error)) (T, error) {
	s.mu.Lock()
	entry := s.entries[key]
	if entry == nil {
		if s.entries == nil {
			s.entries = map[string]*onceEntry[T]{}
		}
		entry = &onceEntry[T]{turn: make(chan struct{}, 1)}
		s.entries[key] = entry
	}
	s.mu.Unlock()

	var zero T
	select {
	case entry.turn <- struct{}{}:
		defer func() { <-entry.turn }()
	case <-ctx.Done():
		return zero, ctx.Err()
	}
	if !entry.done {
		value, err := build()
		if err != nil && ctx.Err() != nil {
			return zero, ctx.Err()
		}
		entry.done, entry.value, entry.err = true, value, err
	}
	return entry.value, entry.err
}
