package store

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"os"

	bolt "go.etcd.io/bbolt"
)

// A Retention says what survives [Store.Compact].
type Retention struct {
	Run  func(Run) bool  // a run that does not keeps only its status, which budgets count
	Slot func(Slot) bool // for trials, their grades and their checkpoints
}

// Compact writes what is retained to a new file, which then takes the store's
// place: a crash or a full disk leaves the old one whole. The store must be owned.
func (s *Store) Compact(keep Retention) error {
	draft := s.path + ".new"
	_ = os.Remove(draft)
	defer os.Remove(draft)
	err := s.scan(func(old *bolt.Tx) error {
		db, err := bolt.Open(draft, 0o644, &bolt.Options{NoSync: true})
		if err != nil {
			return unwritable(s.path, err)
		}
		db.AllocSize = 64 << 10
		if err := errors.Join(copyRetained(old, db, keep), db.Sync(), db.Close()); err != nil {
			return unwritable(s.path, err)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if err := os.Rename(draft, s.path); err != nil {
		return unwritable(s.path, err)
	}
	return nil
}

// copyRetained keeps sequence numbers as they are, since runs and grades point at them.
func copyRetained(old *bolt.Tx, db *bolt.DB, keep Retention) error {
	log, keptRuns := old.Bucket(logBucket), map[uint64]bool{}
	keptEntry := func(entry []byte) bool { return len(entry) >= slotSize && keep.Slot(slotOf(entry)) }
	for _, name := range allBuckets { // runs come before their documents
		err := copyBucket(old.Bucket(name), db, name, func(key, value []byte) ([]byte, error) {
			kept := true
			switch string(name) {
			case string(runsBucket):
				run, err := decodeRun(key, value)
				if err != nil {
					return nil, err
				}
				run.Pruned = run.Pruned || !keep.Run(run)
				keptRuns[run.Number] = !run.Pruned
				value, err = json.Marshal(run)
				return seal(key, value), err
			case string(documentsBucket):
				// Reports are small, and are the history.
				kept = keptRuns[binary.BigEndian.Uint64(key)] || Document(key[8:]) == Report
			case string(logBucket), string(detailsBucket):
				kept = keptEntry(log.Get(key))
			case string(checkpointBucket):
				kept = keep.Slot(slotOf(key))
			}
			if !kept {
				return nil, nil
			}
			return value, nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// copyBucket stores what filter returns for each value, unless that is nil, a chunk to a commit.
func copyBucket(from *bolt.Bucket, db *bolt.DB, name []byte, filter func(key, value []byte) ([]byte, error)) error {
	cursor := from.Cursor()
	key, value := cursor.First()
	for {
		err := db.Update(func(tx *bolt.Tx) error {
			to, err := tx.CreateBucketIfNotExists(name)
			if err != nil {
				return err
			}
			to.FillPercent = 1
			for size := 0; key != nil && size < chunkBytes; key, value = cursor.Next() {
				kept, err := filter(key, value)
				if err == nil && kept != nil {
					err = to.Put(key, kept)
				}
				if err != nil {
					return err
				}
				size += len(kept)
			}
			return to.SetSequence(from.Sequence())
		})
		if err != nil || key == nil {
			return err
		}
	}
}
