// Package store keeps runs, trials and grades in one bbolt file.
//
// Trials and grades form a log that only grows, in key order, with
// transcripts apart from it. bbolt lets one process hold the file, so every
// process takes it in short leases: readers work during an apply.
package store

import (
	"context"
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

// Format is the version of the layout that this program writes. Every record of format 1 is also
// one of format 2, which adds tagged fields and checkpoints that hold only what is new.
const Format = 2

var (
	metaBucket       = []byte("meta")
	runsBucket       = []byte("runs")        // number → Run
	documentsBucket  = []byte("documents")   // run number and kind → compressed document
	logBucket        = []byte("log")         // sequence → Entry
	detailsBucket    = []byte("details")     // sequence → Detail
	checkpointBucket = []byte("checkpoints") // Slot → Detail; Slot and number → change
	auditsBucket     = []byte("audits")      // Key → compressed document; Key and number → change

	allBuckets = [][]byte{
		metaBucket, runsBucket, documentsBucket, logBucket, detailsBucket, checkpointBucket, auditsBucket,
	}

	formatKey = []byte("sweep-format")
	// formatCheckKey has the same number, sealed. Format 1 lacks it.
	formatCheckKey = []byte("sweep-format-check")
	holderKey      = []byte("holder")
)

// A Store is safe for concurrent use.
type Store struct {
	path   string
	absent bool         // there is no file, so the store reads as empty
	owner  *flock.Flock // held by the one process that may write
	holder string       // what the owner wrote in the file, by which it knows the file again

	ctx    context.Context
	notify func(text string)

	mu     sync.Mutex
	db     *bolt.DB // nil between leases
	expiry *time.Timer
	views  atomic.Int64
	// turnStuck and gaveUp remember a wait that was in vain, so that the next is short.
	turnStuck, gaveUp bool
}

// Open opens a store to read. One that does not exist is empty, and is not created.
func Open(path string) (*Store, error) { return OpenContext(context.Background(), path) }

// OpenContext is [Open] for a store that stops waiting for other processes once ctx ends.
func OpenContext(ctx context.Context, path string) (*Store, error) {
	s := &Store{path: followLinks(path), ctx: ctx}
	if s.Busy() { // its owner has checked it, and would have to wait for another check
		return s, s.open(metaPages)
	}
	return s, s.open(allButTranscripts)
}

// Peek is [Open] without the check of the file's pages, for a look that is repeated and that no figure rests on.
func Peek(path string) (*Store, error) {
	s := &Store{path: followLinks(path), ctx: context.Background()}
	return s, s.open(metaPages)
}

func (s *Store) open(d depth) error {
	if _, err := os.Stat(s.path); errors.Is(err, fs.ErrNotExist) {
		s.absent = true
		return nil
	}
	return s.verify(d)
}

// File is where the store is, behind any symbolic link.
func (s *Store) File() string { return s.path }

// Own opens a store to write, creating it if need be. It refuses at once if another process owns it.
// purpose is what others are told meanwhile. If a reader does not let go of the file, the owner tells
// notify, which may be nil, and waits until ctx ends.
func Own(ctx context.Context, path, purpose string, notify func(text string)) (*Store, error) {
	path = followLinks(path)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, unwritable(path, err)
	}
	owner := flock.New(path + ".lock")
	if err := lockOwner(owner, path); err != nil {
		return nil, err
	}
	s := &Store{path: path, ctx: ctx, notify: notify}
	err := s.open(allButTranscripts)
	if err == nil && s.absent {
		s.absent = false
		err = create(path)
	}
	if err != nil {
		return nil, errors.Join(err, owner.Close())
	}
	s.owner = owner
	holder := fmt.Sprintf("%s (process %d, since %s)", purpose, os.Getpid(), time.Now().Format(time.DateTime))
	// This leaves the format as it is, since the user may yet decline to go ahead.
	err = s.commit(func(tx *bolt.Tx) error { return tx.Bucket(metaBucket).Put(holderKey, []byte(holder)) })
	if err != nil {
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
	ctx, cancel := context.WithTimeout(context.Background(), noticeAfter)
	defer cancel()
	if s, err := OpenContext(ctx, path); err == nil {
		_ = s.scan(func(tx *bolt.Tx) error { // the name is a courtesy
			if name := tx.Bucket(metaBucket).Get(holderKey); name != nil {
				holder = string(name)
			}
			return nil
		})
	}
	return fmt.Errorf("the store %s is in use by %s\n"+
		"Wait for it to end, or name another store with --db", path, holder)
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
	return migrate(tx)
}

// migrate brings the store to this format, within the transaction of a write. No record needs to change.
func migrate(tx *bolt.Tx) error {
	meta := tx.Bucket(metaBucket)
	current := strconv.Itoa(Format)
	if string(meta.Get(formatKey)) == current {
		return nil
	}
	if err := putSealed(meta, formatCheckKey, []byte(current)); err != nil {
		return err
	}
	return meta.Put(formatKey, []byte(current))
}

func (s *Store) gone() error {
	return fmt.Errorf("the store %s was deleted or replaced while in use\n"+
		"If it was moved, put it back, and the same command carries on. Otherwise its trials must run again", s.path)
}

func unwritable(path string, cause error) error {
	return fmt.Errorf("cannot write the store %s: %w\n"+
		"What it held is safe. Free some space or allow writing there, or name another store with --db", path, cause)
}

const numberSize = 8

func numberKey(n uint64) []byte { return binary.BigEndian.AppendUint64(make([]byte, 0, numberSize), n) }
