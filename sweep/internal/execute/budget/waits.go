package budget

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sweep/sweep/sweep/internal/format"
)

const longestCause = 80

// waits holds the models and servers that a run is waiting for.
type waits struct {
	mu     sync.Mutex
	byPeer map[string]*wait
}

type wait struct {
	waiters int
	since   time.Time
	cause   string
}

// note is [Account.Waiting].
func (w *waits) note(peer, cause string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.byPeer == nil {
		w.byPeer = map[string]*wait{}
	}
	if w.byPeer[peer] == nil {
		w.byPeer[peer] = &wait{since: time.Now()}
	}
	found := w.byPeer[peer]
	if cause == "" {
		found.waiters--
	} else {
		found.waiters++
		found.cause = cause
	}
	if found.waiters <= 0 {
		delete(w.byPeer, peer)
	}
}

// describe returns "" if nothing is waited for.
func (w *waits) describe() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	var parts []string
	for _, peer := range slices.Sorted(maps.Keys(w.byPeer)) {
		found := w.byPeer[peer]
		waited := max(time.Since(found.since).Round(time.Second), time.Second)
		cause := format.Clip(format.OneLine(found.cause), longestCause)
		parts = append(parts, fmt.Sprintf("%s, away %s (%s)", peer, format.Duration(waited), cause))
	}
	return strings.Join(parts, " and ")
}
