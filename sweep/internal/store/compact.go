package store

import (
	"encoding/binary"
	"errors"
	"os"

	bolt "go.etcd.io/bbolt"

	"github.com/sweep/sweep/sweep/internal/trial"
)

// A Retention says what survives [Store.Compact].
type Retention struct {
	Run  func(Run) bool        // a run that does not keeps only its status, which budgets count
	Slot func(trial.Slot) bool // for trials, their grades and their checkpoints
}

// Compact writes what is retained to a new file, which then takes the store's
// place: a crash or a full disk leaves the old one whole. The store must be owned.
func (s *Store) Compact(keep Retention) error {
	draft := s.path + ".new"
	defer os.Remove(draft)
	err := s.scan(func(old *bolt.Tx) error {
		if err := writeDraft(draft, s.path, func(db *bolt.DB) error { return copyRetained(old, db, keep) }); err != nil {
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

// writeDraft makes a file that is to take a store's place, with that store's permissions.
func writeDraft(draft, path string, fill func(*bolt.DB) error) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	_ = os.Remove(draft)
	db, err := bolt.Open(draft, 0o600, &bolt.Options{NoSync: true})
	if err != nil {
		return err
	}
	db.AllocSize = 64 << 10
	return errors.Join(fill(db), db.Sync(), db.Close(), os.Chmod(draft, info.Mode().Perm()))
}

// copyRetained keeps sequence numbers as they are, since runs and grades point at them.
// It also keeps the buckets and fields that it does not know, which a later version may have written.
func copyRetained(old *bolt.Tx, db *bolt.DB, keep Retention) error {
	pruned := map[uint64]bool{}
	idle := map[uint64]bool{} // runs that saw no trial beyond those of the run before
	seen := map[string]uint64{}
	err := old.Bucket(runsBucket).ForEach(func(key, sealed []byte) error {
		run, err := decodeRun(key, sealed)
		pruned[run.Number] = run.Pruned || !keep.Run(run)
		idle[run.Number] = run.ToDo == 0 && run.UpTo == seen[run.Experiment]
		seen[run.Experiment] = run.UpTo
		return err
	})
	if err != nil {
		return err
	}
	log := old.Bucket(logBucket)
	err = old.ForEach(func(name []byte, bucket *bolt.Bucket) error {
		return copyBucket(bucket, db, name, func(key, value []byte) ([]byte, error) {
			kept := true
			switch string(name) {
			case string(runsBucket):
				if pruned[binary.BigEndian.Uint64(key)] {
					return setFlag(key, value, "pruned")
				}
			case string(documentsBucket):
				run := binary.BigEndian.Uint64(key)
				kind := Document(key[numberSize:])
				if pruned[run] && kind == runCopy && !idle[run] {
					return setFlag(key, value, "pruned")
				}
				// Reports are small, and are the history.
				kept = !pruned[run] || kind == Report && !idle[run]
			case string(logBucket), string(detailsBucket):
				entry := log.Get(key)
				kept = len(entry) >= slotSize && keep.Slot(slotOf(entry))
			case string(checkpointBucket):
				kept = keep.Slot(slotOf(key))
			}
			if !kept {
				return nil, nil
			}
			return value, nil
		})
	})
	if err != nil {
		return err
	}
	return db.Update(migrate)
}

// copyBucket stores what filter returns for each value, unless that is nil.
func copyBucket(from *bolt.Bucket, db *bolt.DB, name []byte, filter func(key, value []byte) ([]byte, error)) error {
	cursor := from.Cursor()
	move := cursor.First
	return fillBucket(db, name, from.Sequence(), func() (key, value []byte, err error) {
		key, value = move()
		move = cursor.Next
		if key != nil {
			value, err = filter(key, value)
		}
		return key, value, err
	})
}

// fillBucket stores what next returns, a chunk to a commit, until the key is nil. It skips a nil value.
func fillBucket(db *bolt.DB, name []byte, sequence uint64, next func() (key, value []byte, err error)) error {
	for more := true; more; {
		err := db.Update(func(tx *bolt.Tx) error {
			to, err := tx.CreateBucketIfNotExists(name)
			if err != nil {
				return err
			}
			to.FillPercent = 1
			for size := 0; more && size < chunkBytes; {
				key, value, err := next()
				if err == nil && value != nil {
					err = to.Put(key, value)
				}
				if err != nil {
					return err
				}
				more = key != nil
				size += len(value)
			}
			return to.SetSequence(sequence)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
