// Package store keeps runs, trials and grades in one bbolt file.
//
// Trials and grades form a log that only grows, in key order, with
// transcripts apart from it. bbolt lets one process hold the file, so every
// process takes it in short leases: readers work during an apply.
package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	bolt "go.etcd.io/bbolt"
)

// Format is the version of the layout that this program writes.
const Format = 1

var (
	metaBucket       = []byte("meta")
	runsBucket       = []byte("runs")        // number → Run
	documentsBucket  = []byte("documents")   // run number and kind → compressed document
	logBucket        = []byte("log")         // sequence → Entry
	detailsBucket    = []byte("details")     // sequence → Detail
	checkpointBucket = []byte("checkpoints") // Slot → Detail
	auditsBucket     = []byte("audits")      // Key → compressed document

	allBuckets = [][]byte{metaBucket, runsBucket, documentsBucket, logBucket, detailsBucket, checkpointBucket, auditsBucket}

	formatKey = []byte("sweep-format")
	holderKey = []byte("holder")
)

// A Store is safe for concurrent use.
type Store struct {
	path   string
	absent bool         // there is no file, so the store reads as empty
	owner  *flock.Flock // held by the one process that may write
	holder string       // what the owner wrote in the file, by which it knows the file again

	mu     sync.Mutex
	db     *bolt.DB // nil between leases
	expiry *time.Timer
	views  atomic.Int64
}

// Open opens a store to read. One that does not exist is empty, and is not created.
func Open(path string) (*Store, error) {
	s := &Store{path: path}
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		s.absent = true
		return s, nil
	}
	return s, s.verify()
}

// Own opens a store to write, creating it if need be. It refuses at once if
// another process owns it. purpose is what others are told meanwhile.
func Own(path, purpose string) (*Store, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, unwritable(path, err)
	}
	owner := flock.New(path + ".lock")
	if err := lockOwner(owner, path); err != nil {
		return nil, err
	}
	s, err := Open(path)
	if err == nil && s.absent {
		s.absent, err = false, create(path)
	}
	if err != nil {
		return nil, errors.Join(err, owner.Close())
	}
	s.owner = owner
	holder := fmt.Sprintf("%s (process %d, since %s)", purpose, os.Getpid(), time.Now().Format(time.DateTime))
	if err := s.update(func(tx *bolt.Tx) error { return tx.Bucket(metaBucket).Put(holderKey, []byte(holder)) }); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.holder = holder
	return s, nil
}

func lockOwner(owner *flock.Flock, path string) error {
	// A reader that asks whether the store is Busy holds the lock for a moment.
	for range 10 {
		locked, err := owner.TryLock()
		if err != nil {
			return unwritable(path, err)
		}
		if locked {
			return nil
		}
		time.Sleep(20 * time.Millisecond)
	}
	holder := "another sweep"
	if s, err := Open(path); err == nil {
		_ = s.scan(func(tx *bolt.Tx) error { // the name is a courtesy
			if name := tx.Bucket(metaBucket).Get(holderKey); name != nil {
				holder = string(name)
			}
			return nil
		})
	}
	return fmt.Errorf("the store %s is in use by %s\nWait for it to end, or name another store with --db", path, holder)
}

// Busy reports whether some process owns the store now.
func (s *Store) Busy() bool {
	probe := flock.New(s.path+".lock", flock.SetFlag(os.O_RDONLY))
	free, err := probe.TryRLock()
	_ = probe.Close()
	return err == nil && !free
}

// Close ends any lease and gives up ownership.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.release()
	if s.owner != nil {
		err = errors.Join(err, s.owner.Close())
		s.owner = nil
	}
	return err
}

// create builds the file aside, so that a crash cannot leave half a store.
func create(path string) error {
	draft := path + ".new"
	_ = os.Remove(draft)
	db, err := bolt.Open(draft, 0o644, nil)
	if err == nil {
		err = errors.Join(db.Update(initialize), db.Close())
	}
	if err == nil {
		err = os.Rename(draft, path)
	}
	if err != nil {
		_ = os.Remove(draft)
		return unwritable(path, err)
	}
	return nil
}

func initialize(tx *bolt.Tx) error {
	for _, name := range allBuckets {
		if _, err := tx.CreateBucket(name); err != nil {
			return err
		}
	}
	return tx.Bucket(metaBucket).Put(formatKey, []byte(strconv.Itoa(Format)))
}

// verify runs before the file is opened to write: bbolt would crash on a
// truncated file, and silently start afresh on an empty one.
func (s *Store) verify() error {
	if info, err := os.Stat(s.path); err == nil && (info.IsDir() || info.Size() == 0) {
		return s.damaged(errors.New("it is empty, or a folder"))
	}
	return s.scan(func(tx *bolt.Tx) error {
		if info, err := os.Stat(s.path); err == nil && info.Size() < tx.Size() {
			return s.damaged(fmt.Errorf("it is cut short: %d of %d bytes", info.Size(), tx.Size()))
		}
		meta := tx.Bucket(metaBucket)
		if meta == nil {
			return s.damaged(errors.New("it is another program's database"))
		}
		format, err := strconv.Atoi(string(meta.Get(formatKey)))
		switch {
		case err != nil:
			return s.damaged(errors.New("it is another program's database"))
		case format > Format:
			return fmt.Errorf("the store %s has format %d, and this sweep reads up to %d\nUpgrade sweep; the store is untouched", s.path, format, Format)
		}
		return nil
	})
}

func (s *Store) damaged(cause error) error {
	return fmt.Errorf("%s is not a whole sweep store: %w\nIt is untouched. Restore it from a copy, move it away, or name another with --db", s.path, cause)
}

func (s *Store) gone() error {
	return fmt.Errorf("the store %s was deleted or replaced while in use\nIf it was moved, put it back, and the same command carries on. Otherwise its trials must run again", s.path)
}

func unwritable(path string, cause error) error {
	return fmt.Errorf("cannot write the store %s: %w\nWhat it held is safe. Free some space or allow writing there, or name another store with --db", path, cause)
}

func numberKey(n uint64) []byte { return binary.BigEndian.AppendUint64(make([]byte, 0, 8), n) }
