package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/gofrs/flock"
	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

const (
	// lease is how long a process keeps the file before it lets others in.
	lease = 150 * time.Millisecond
	// readPatience bounds a reader's wait for a process that is stuck with the file.
	// The owner waits until it is stopped, since it holds paid work.
	readPatience = time.Minute
	// noticeAfter is how long a wait for the file goes unmentioned.
	noticeAfter = 2 * time.Second
	// turnPatience lets the others go on if a process is suspended while it waits its turn.
	turnPatience = 2 * time.Second
)

// view runs a small read. It keeps the lease for the next, until the pages that such reads have mapped add up.
func (s *Store) view(read func(*bolt.Tx) error) error {
	if s.absent {
		return nil
	}
	const readsInALease = 64
	return s.leased(s.views.Add(1)%readsInALease == 0, func(db *bolt.DB) error { return db.View(read) })
}

// scan runs a large read and ends the lease, which also unmaps the pages that it touched.
func (s *Store) scan(read func(*bolt.Tx) error) error {
	if s.absent {
		return nil
	}
	return s.leased(true, func(db *bolt.DB) error { return db.View(read) })
}

// update writes records. The first such write also migrates a store of an older format.
func (s *Store) update(write func(*bolt.Tx) error) error {
	return s.commit(func(tx *bolt.Tx) error {
		if err := migrate(tx); err != nil {
			return err
		}
		return write(tx)
	})
}

// Migrate is an update that writes no record.
func (s *Store) Migrate() error { return s.update(func(*bolt.Tx) error { return nil }) }

func (s *Store) commit(write func(*bolt.Tx) error) error {
	return s.leased(false, func(db *bolt.DB) error {
		replaced := false
		err := db.Update(func(tx *bolt.Tx) error {
			replaced = s.holder != "" && string(tx.Bucket(metaBucket).Get(holderKey)) != s.holder
			if replaced {
				return s.gone()
			}
			return write(tx)
		})
		if err != nil && !replaced {
			return unwritable(s.path, err)
		}
		return err
	})
}

func (s *Store) leased(thenRelease bool, use func(*bolt.DB) error) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// bbolt panics, or faults in its memory map, on pages that are damaged.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = s.damaged(fmt.Errorf("%v", cause))
		}
		if thenRelease {
			err = errors.Join(err, s.release())
		}
	}()
	if s.db == nil {
		if err := s.acquire(); err != nil {
			return err
		}
	}
	return use(s.db)
}

// acquire waits for the file. Once ctx has ended it still waits for a moment, so that a run can store its end.
func (s *Store) acquire() error {
	told := false
	for waited := noticeAfter; ; waited += noticeAfter {
		err := s.tryAcquire()
		if !errors.Is(err, bolterrors.ErrTimeout) {
			s.gaveUp = false
			if told && err == nil {
				s.notify("The store is free again.")
			}
			return err
		}
		switch {
		case s.ctx.Err() != nil:
			s.gaveUp = true
			return fmt.Errorf("the store %s is held by %s: %w", s.path, holderOf(s.path), s.ctx.Err())
		case s.owner == nil && s.notify == nil && waited >= readPatience:
			return fmt.Errorf("%s has held the store %s for over %s\n"+
				"If it is suspended, resume or end it", holderOf(s.path), s.path, readPatience)
		case !told && s.notify != nil:
			told = true
			s.notify(fmt.Sprintf("Waiting for the store %s, which is held by %s. Resume or end that process to go on. "+
				"Stopping now loses only the work in flight.", s.path, holderOf(s.path)))
		}
	}
}

func (s *Store) tryAcquire() error {
	defer s.takeTurn()()
	options := bolt.Options{
		ReadOnly: s.owner == nil, FreelistType: bolt.FreelistMapType, NoStatistics: true, OpenFile: openExisting,
		Timeout: noticeAfter,
	}
	if s.gaveUp {
		options.Timeout = time.Millisecond
	}
	db, err := bolt.Open(s.path, 0o644, &options)
	var denied *fs.PathError
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return err
	case errors.Is(err, fs.ErrNotExist):
		return s.gone()
	case errors.As(err, &denied) && options.ReadOnly:
		return fmt.Errorf("cannot read the store: %w", err)
	case errors.As(err, &denied):
		return unwritable(s.path, err)
	case err != nil:
		return s.damaged(err)
	}
	if runtime.GOOS != "windows" {
		db.AllocSize = 4 << 20
	}
	s.db = db
	s.expiry = time.AfterFunc(lease, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.db == db {
			_ = s.release() // every commit was synced already
		}
	})
	return nil
}

// openExisting keeps bbolt from making a new store if the file is deleted between leases.
func openExisting(path string, flag int, mode os.FileMode) (*os.File, error) {
	return os.OpenFile(path, flag&^os.O_CREATE, mode)
}

// takeTurn holds a second lock while waiting for the file. Whoever has just
// released the file queues behind it, so no process starves.
func (s *Store) takeTurn() (done func()) {
	flag := os.O_RDONLY // a reader leaves no file behind, and may be in a read-only folder
	if s.owner != nil {
		flag |= os.O_CREATE
	}
	turn := flock.New(s.path+".turn", flock.SetFlag(flag), flock.SetPermissions(0o644))
	ctx, cancel := context.WithTimeout(s.ctx, turnPatience)
	defer cancel()
	// It is for fairness alone, so a failure holds nothing up.
	mine, err := turn.TryLock()
	if !mine && err == nil && !s.turnStuck {
		mine, _ = turn.TryLockContext(ctx, 2*time.Millisecond)
	}
	s.turnStuck = !mine && err == nil
	return func() { _ = turn.Close() }
}

func (s *Store) release() error {
	if s.db == nil {
		return nil
	}
	s.expiry.Stop()
	db := s.db
	s.db = nil
	return db.Close()
}
