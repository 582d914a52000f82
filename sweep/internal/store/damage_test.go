package store

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	bolt "go.etcd.io/bbolt"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/trial"
)

func TestAChangedByteIsNeverReadAsData(t *testing.T) {
	s, w := begin(t)
	entry := fullEntry()
	entry.Trial.ShortAnswer = "in the log"
	must(t, w.Append(&entry, Detail{Instance: &loop.Instance{Answer: "in the detail"}}, false))
	must(t, w.TrialCheckpoints(entry.Slot, nil).Save(&loop.Instance{Answer: "in the checkpoint"}))
	must(t, w.PutFinding(trial.Key{1}, []byte("in the finding")))
	must(t, s.PutDocument(1, Report, []byte("in the report")))
	_, err := w.End()
	must(t, err)
	must(t, s.Close())
	whole, err := os.ReadFile(s.path)
	must(t, err)
	for text, read := range map[string]func(*Store) error{
		"in the log":        func(s *Store) error { return s.Entries(0, End, func(*Entry) {}) },
		"in the detail":     func(s *Store) error { _, err := s.Detail(1); return err },
		"the detail":        func(s *Store) error { _, err := s.Answers([]uint64{1}); return err },
		"in the checkpoint": func(s *Store) error { _, err := s.Checkpoint(entry.Slot); return err },
		"in the finding":    func(s *Store) error { _, err := s.Finding(trial.Key{1}); return err },
		"in the report":     func(s *Store) error { _, err := s.Document(1, Report); return err },
		`"done":7`:          func(s *Store) error { _, err := s.Runs(); return err },
	} {
		changed := []byte(text)
		changed[len(changed)-1] ^= 1
		path := filepath.Join(t.TempDir(), "sweep.db")
		must(t, os.WriteFile(path, bytes.ReplaceAll(whole, []byte(text), changed), 0o644))
		if _, err := Open(path); err == nil || !strings.Contains(err.Error(), "checksum") {
			t.Errorf("opening with %s for %s: %v", changed, text, err)
		}
		damaged, err := Peek(path)
		must(t, err)
		if err := read(damaged); err == nil || !strings.Contains(err.Error(), "checksum") {
			t.Errorf("with %s for %s: %v", changed, text, err)
		}
		must(t, damaged.Close())
	}
}

func TestAWriterLeavesAStoreThatTookItsPlaceAlone(t *testing.T) {
	s, w := begin(t)
	must(t, s.scan(func(*bolt.Tx) error { return nil })) // ends the lease
	wantGone := func() {
		t.Helper()
		if err := w.Sync(); err == nil || !strings.Contains(err.Error(), "deleted or replaced") {
			t.Errorf("got %v", err)
		}
	}
	must(t, os.Remove(s.path))
	wantGone()
	must(t, create(s.path))
	wantGone()
	if runs, err := s.Runs(); err != nil || len(runs) != 0 {
		t.Errorf("the new store holds %v, %v", runs, err)
	}
}
