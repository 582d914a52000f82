package store

import (
	"cmp"
	"runtime"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/sweep/sweep/sweep/internal/trial"
)

// A Writer records one run. Its methods are safe for concurrent use, and
// return once their write is on disk; one goroutine commits whatever is queued.
type Writer struct {
	store  *Store
	run    Run
	status func() Status
	queue  chan *write
	ended  chan struct{}
	// failure is the first commit's that failed.
	failure error
}

type write struct {
	entry           *Entry
	summary, detail []byte
	change          func(*bolt.Tx) error
	done            chan error
}

const (
	queueLength = 4096
	// A commit costs much the same whatever it holds. After one that held a large batch, the next waits for more.
	largeBatch = 10
	batchDelay = 2 * time.Millisecond
)

// Begin stores a new run with its manifest. status is asked at each commit.
func (s *Store) Begin(run Run, manifest []byte, status func() Status) (*Writer, error) {
	packed := pack(manifest)
	run.Status = status()
	err := s.update(func(tx *bolt.Tx) (err error) {
		if run.Number, err = tx.Bucket(runsBucket).NextSequence(); err != nil {
			return err
		}
		if err := putSealed(tx.Bucket(documentsBucket), documentKey(run.Number, Manifest), packed); err != nil {
			return err
		}
		return putRun(tx, &run)
	})
	if err != nil {
		return nil, err
	}
	w := &Writer{
		store: s, run: run, status: status,
		queue: make(chan *write, queueLength), ended: make(chan struct{}),
	}
	go w.commitQueued()
	return w, nil
}

// Number is the run's number in the store.
func (w *Writer) Number() uint64 { return w.run.Number }

// Append adds an entry to the log and sets its Sequence. With clearCheckpoint,
// the unfinished trial in its slot goes in the same commit.
func (w *Writer) Append(entry *Entry, detail Detail, clearCheckpoint bool) error {
	data, err := encodeDetail(detail, compressKeptFrom)
	if err != nil {
		return err
	}
	next := &write{entry: entry, summary: encodeEntry(entry), detail: data}
	if clearCheckpoint {
		next.change = func(tx *bolt.Tx) error {
			return deleteCheckpoints(tx.Bucket(checkpointBucket), slotKey(entry.Slot))
		}
	}
	return w.commit(next)
}

// PutFinding stores the result of an audit's target, or a reply about failures.
func (w *Writer) PutFinding(key trial.Key, data []byte) error {
	return w.put(auditsBucket, key[:], pack(data))
}

func (w *Writer) put(bucket, key, value []byte) error {
	return w.commit(&write{change: func(tx *bolt.Tx) error { return putSealed(tx.Bucket(bucket), key, value) }})
}

// NoteHoldoutTest stores with the run that it uses its holdout.
func (w *Writer) NoteHoldoutTest(test *trial.HoldoutTest) error {
	return w.commit(&write{change: func(*bolt.Tx) error {
		w.run.HoldoutTest = test
		return nil
	}})
}

// NoteSearch stores with the run how far its search has got.
func (w *Writer) NoteSearch(state trial.SearchState) error {
	return w.commit(&write{change: func(*bolt.Tx) error {
		w.run.Search = &state
		return nil
	}})
}

// Sync returns once the run's present status is on disk.
func (w *Writer) Sync() error { return w.commit(&write{}) }

// End stores the run's last status and returns the run. No other call may be under way or follow.
// It fails if any of the run's writes did, so that no failure hides behind an interruption.
func (w *Writer) End() (Run, error) {
	close(w.queue)
	<-w.ended
	w.run.Status = w.status()
	w.run.Ended = true
	err := w.store.update(func(tx *bolt.Tx) error { return putRun(tx, &w.run) })
	return w.run, cmp.Or(w.failure, err)
}

func (w *Writer) commit(next *write) error {
	next.done = make(chan error, 1)
	w.queue <- next
	return <-next.done
}

func (w *Writer) commitQueued() {
	defer close(w.ended)
	var batch []*write
	for first := range w.queue {
		if len(batch) >= largeBatch {
			time.Sleep(batchDelay)
		}
		batch = w.gather(append(batch[:0], first))
		err := w.store.update(func(tx *bolt.Tx) error { return w.apply(tx, batch) })
		w.failure = cmp.Or(w.failure, err)
		for _, next := range batch {
			next.done <- err
		}
		clear(batch)
	}
}

// gather lets the trials that are about to finish join a commit.
func (w *Writer) gather(batch []*write) []*write {
	for len(batch) < queueLength {
		if len(w.queue) == 0 {
			runtime.Gosched()
		}
		if len(w.queue) == 0 {
			break
		}
		batch = append(batch, <-w.queue)
	}
	return batch
}

func (w *Writer) apply(tx *bolt.Tx, batch []*write) error {
	log := tx.Bucket(logBucket)
	details := tx.Bucket(detailsBucket)
	log.FillPercent, details.FillPercent = 1, 1 // nothing is ever inserted between keys
	for _, next := range batch {
		if next.entry != nil {
			if err := appendEntry(log, details, next); err != nil {
				return err
			}
		}
		if next.change != nil {
			if err := next.change(tx); err != nil {
				return err
			}
		}
	}
	w.run.Status = w.status()
	return putRun(tx, &w.run)
}

func appendEntry(log, details *bolt.Bucket, next *write) (err error) {
	if next.entry.Sequence, err = log.NextSequence(); err != nil {
		return err
	}
	key := numberKey(next.entry.Sequence)
	if err := putSealed(log, key, next.summary); err != nil {
		return err
	}
	return putSealed(details, key, next.detail)
}

// Withdraw adds entries that each have a Retry, all or none, and deletes the checkpoints in their slots.
func (s *Store) Withdraw(entries []Entry) error {
	return s.update(func(tx *bolt.Tx) error {
		log := tx.Bucket(logBucket)
		log.FillPercent = 1
		for i := range entries {
			sequence, err := log.NextSequence()
			if err != nil {
				return err
			}
			if err := putSealed(log, numberKey(sequence), encodeEntry(&entries[i])); err != nil {
				return err
			}
			if err := deleteCheckpoints(tx.Bucket(checkpointBucket), slotKey(entries[i].Slot)); err != nil {
				return err
			}
		}
		return nil
	})
}
