package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/sweep/sweep/sweep/internal/trial"
)

// A Run is the small, changing part of one apply of one experiment. Each commit brings it up to date.
type Run struct {
	Number     uint64    `json:"number"`
	ID         string    `json:"id"`
	Experiment string    `json:"experiment"`
	Generation int       `json:"generation"`
	Started    time.Time `json:"started"`
	// Kind is empty for an apply, or else Pilot, Part, Audit or Explain.
	Kind string `json:"kind,omitempty"`
	// Pruned is set once the run's documents are gone. Its spend still counts.
	Pruned bool `json:"pruned,omitempty"`
	// UpTo is the last entry of the log that the run saw.
	UpTo uint64 `json:"up_to"`
	// FreshFor names the later experiments of its apply, which share the generation that it opened.
	FreshFor []string `json:"fresh_for,omitempty"`
	// Retry is that of its apply, or nil.
	Retry *Retry `json:"retry,omitempty"`
	// Settled says that its apply left nothing to do, which ends the experiment's retries.
	Settled bool `json:"settled,omitempty"`
	// Lost is set, with Pruned, if a repair could not save what a report on it needs.
	Lost bool `json:"lost,omitempty"`
	// SpendLost says that a repair could not save all of its Status.
	SpendLost bool `json:"spend_lost,omitempty"`
	// HeldShare is the experiment's holdout, and HoldoutTest the use that the run made of it, or nil.
	HeldShare   float64            `json:"held_share,omitempty"`
	HoldoutTest *trial.HoldoutTest `json:"holdout_test,omitempty"`
	// Search is how far its search of the matrix has got, or nil.
	Search *trial.SearchState `json:"search,omitempty"`
	Status
}

// A Retry is an apply's order to run some stored trials again.
type Retry struct {
	Expr string `json:"expr"`
	// UpTo is the last entry of the log that it picks from.
	UpTo        uint64   `json:"up_to"`
	Experiments []string `json:"experiments"`
	// Part says which of their trials the apply asked for, if not all.
	Part string `json:"part,omitempty"`
}

// The kinds of run other than an apply.
const (
	Pilot   = "pilot"
	Part    = "part" // an apply of some trials only
	Audit   = "audit"
	Explain = "explain"
)

// HasTrials reports whether the run is one of an experiment's, with a manifest of trials.
func (r *Run) HasTrials() bool { return r.Kind != Audit && r.Kind != Explain }

// A Document is a kind of thing that is stored with a run.
type Document string

// The documents of a run.
const (
	Manifest Document = "manifest"
	Drops    Document = "drops"
	Report   Document = "report"
	Chart    Document = "pareto.png"
	// runCopy is the run's record once more, as it ended. Budgets rest on it, and nothing could make it again.
	runCopy Document = "run"
)

func documentKey(run uint64, kind Document) []byte { return append(numberKey(run), kind...) }

// Runs lists every run, oldest first.
func (s *Store) Runs() ([]Run, error) {
	var runs []Run
	err := s.view(func(tx *bolt.Tx) error {
		return tx.Bucket(runsBucket).ForEach(func(key, sealed []byte) error {
			run, err := decodeRun(key, sealed)
			if err != nil {
				return s.damaged(err)
			}
			runs = append(runs, run)
			return nil
		})
	})
	return runs, err
}

func decodeRun(key, sealed []byte) (run Run, err error) {
	value, err := unseal(key, sealed)
	if err == nil {
		err = errors.Join(json.Unmarshal(value, &run), run.readSpend(value))
	}
	return run, err
}

const runIDLayout = "20060102-150405"

// NewRunID names a run by its time, apart from every stored one.
func NewRunID(started time.Time, runs []Run) string {
	taken := make(map[string]bool, len(runs))
	for _, run := range runs {
		taken[run.ID] = true
	}
	stamp := started.UTC().Format(runIDLayout)
	id := stamp
	for n := 2; taken[id]; n++ {
		id = fmt.Sprintf("%s-%d", stamp, n)
	}
	return id
}

func encodeRun(run *Run) ([]byte, error) {
	value, err := json.Marshal(run)
	if err != nil {
		return nil, err
	}
	return run.addSpend(value)
}

// putRun stores a run as having seen the whole log.
func putRun(tx *bolt.Tx, run *Run) error {
	run.UpTo = tx.Bucket(logBucket).Sequence()
	value, err := encodeRun(run)
	if err != nil {
		return err
	}
	if run.Ended {
		key := documentKey(run.Number, runCopy)
		if err := putSealed(tx.Bucket(documentsBucket), key, slices.Clone(value)); err != nil {
			return err
		}
	}
	return putSealed(tx.Bucket(runsBucket), numberKey(run.Number), value)
}

// Settle marks runs that have ended as Settled.
func (s *Store) Settle(numbers []uint64) error {
	return s.update(func(tx *bolt.Tx) error {
		runs := tx.Bucket(runsBucket)
		for _, number := range numbers {
			key := numberKey(number)
			sealed, err := setFlag(key, runs.Get(key), "settled")
			if err != nil {
				return err
			}
			if err := runs.Put(key, sealed); err != nil {
				return err
			}
		}
		return nil
	})
}

// setFlag sets a field of a run's sealed record, and keeps those that this version does not know.
func setFlag(key, sealed []byte, name string) ([]byte, error) {
	value, err := unseal(key, sealed)
	if err != nil {
		return nil, err
	}
	var run map[string]json.RawMessage
	if err := json.Unmarshal(value, &run); err != nil {
		return nil, err
	}
	run[name] = json.RawMessage("true")
	value, err = json.Marshal(run)
	return seal(key, value), err
}

// Document returns a run's document, or nil if it has none of that kind.
func (s *Store) Document(run uint64, kind Document) ([]byte, error) {
	return s.unpacked(documentsBucket, documentKey(run, kind))
}

// Finding returns the stored result of an audit's target, or a reply about failures, or nil.
func (s *Store) Finding(key trial.Key) ([]byte, error) { return s.unpacked(auditsBucket, key[:]) }

func (s *Store) unpacked(bucket, key []byte) ([]byte, error) {
	data, err := s.get(bucket, key)
	if err != nil || data == nil {
		return nil, err
	}
	if data, err = unpack(data); err != nil {
		return nil, s.damaged(err)
	}
	return data, nil
}

// PutDocument stores a document with a run.
func (s *Store) PutDocument(run uint64, kind Document, data []byte) error {
	packed := pack(data)
	return s.update(func(tx *bolt.Tx) error {
		return putSealed(tx.Bucket(documentsBucket), documentKey(run, kind), packed)
	})
}
