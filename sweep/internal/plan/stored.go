package plan

import (
	"github.com/sweep/sweep/sweep/internal/store"
	"github.com/sweep/sweep/sweep/internal/trial"
)

// StoredAgents finds the keys under which an earlier version stored trials, so that an upgrade runs none again.
// It reads the store's log when it is first asked, which is seldom. A nil one has no keys.
type StoredAgents struct {
	Store *store.Store

	keys map[trial.Key]bool
	err  error
}

func (s *StoredAgents) has(key trial.Key) bool {
	if s == nil {
		return false
	}
	if s.keys == nil {
		s.keys = map[trial.Key]bool{}
		s.err = s.Store.Entries(0, store.End, func(entry *store.Entry) { s.keys[entry.Slot.Agent] = true })
	}
	return s.keys[key]
}

// failure is why has may have missed a key.
func (s *StoredAgents) failure() error {
	if s == nil {
		return nil
	}
	return s.err
}
