package store

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"slices"

	bolt "go.etcd.io/bbolt"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/trial"
)

// An instance's first checkpoint is stored whole, under its key. Each later one holds only what is new,
// under that key followed by a number from 1. Format 1 has whole ones alone.

func changeKey(key []byte, number int) []byte {
	return binary.BigEndian.AppendUint32(slices.Clip(key), uint32(number))
}

// Checkpoints stores those of one instance. It is not safe for concurrent use.
type Checkpoints struct {
	writer      *Writer
	bucket, key []byte
	encode      func(*loop.Instance) ([]byte, error)

	journal loop.Journal
	changes int // since the last whole checkpoint
}

// TrialCheckpoints are those of the trial in a slot. servers are as in [Detail].
func (w *Writer) TrialCheckpoints(slot trial.Slot, servers []string) *Checkpoints {
	encode := func(instance *loop.Instance) ([]byte, error) {
		return encodeDetail(Detail{Instance: instance, Servers: servers}, compressCheckpointFrom)
	}
	return &Checkpoints{writer: w, bucket: checkpointBucket, key: slotKey(slot), encode: encode}
}

// TestCheckpoints are those of an audit's test. [Store.Test] reads the latest, whether or not the test has ended.
func (w *Writer) TestCheckpoints(key trial.Key) *Checkpoints {
	encode := func(instance *loop.Instance) ([]byte, error) {
		data, err := json.Marshal(instance)
		return pack(data), err
	}
	return &Checkpoints{writer: w, bucket: auditsBucket, key: key[:], encode: encode}
}

// Save returns once the instance is on disk.
func (c *Checkpoints) Save(instance *loop.Instance) error {
	change, err := c.journal.Next(instance)
	switch {
	case err != nil:
	case change == nil:
		err = c.saveWhole(instance)
	default:
		c.changes++
		err = c.writer.put(c.bucket, changeKey(c.key, c.changes), packFrom(compressCheckpointFrom, nil, change))
	}
	if err != nil {
		c.journal = loop.Journal{} // so that no later change rests on this one
	}
	return err
}

func (c *Checkpoints) saveWhole(instance *loop.Instance) error {
	data, err := c.encode(instance)
	if err != nil {
		return err
	}
	c.changes = 0
	return c.writer.commit(&write{change: func(tx *bolt.Tx) error {
		bucket := tx.Bucket(c.bucket)
		if err := deleteCheckpoints(bucket, c.key); err != nil {
			return err
		}
		return putSealed(bucket, c.key, data)
	}})
}

func deleteCheckpoints(bucket *bolt.Bucket, key []byte) error {
	var keys [][]byte // a cursor skips keys if it deletes as it goes
	cursor := bucket.Cursor()
	for found, _ := cursor.Seek(key); bytes.HasPrefix(found, key); found, _ = cursor.Next() {
		keys = append(keys, found)
	}
	for _, found := range keys {
		if err := bucket.Delete(found); err != nil {
			return err
		}
	}
	return nil
}

// Checkpoints lists the slots that hold an unfinished trial.
func (s *Store) Checkpoints() ([]trial.Slot, error) {
	var slots []trial.Slot
	err := s.scan(func(tx *bolt.Tx) error {
		return tx.Bucket(checkpointBucket).ForEach(func(key, _ []byte) error {
			if len(key) == slotSize {
				slots = append(slots, slotOf(key))
			}
			return nil
		})
	})
	return slots, err
}

// Checkpoint returns the unfinished trial that [Store.Checkpoints] lists in a slot.
func (s *Store) Checkpoint(slot trial.Slot) (Detail, error) {
	whole, changes, err := s.readCheckpoints(checkpointBucket, slotKey(slot))
	if err != nil {
		return Detail{}, err
	}
	detail, err := decodeDetail(whole)
	if err == nil {
		err = applyChanges(detail.Instance, changes)
	}
	if err != nil {
		return Detail{}, s.damaged(err)
	}
	return detail, nil
}

// Test returns an audit's test as far as it has got, or nil.
func (s *Store) Test(key trial.Key) (*loop.Instance, error) {
	whole, changes, err := s.readCheckpoints(auditsBucket, key[:])
	if err != nil || whole == nil {
		return nil, err
	}
	instance := &loop.Instance{}
	if err = unpackJSON(whole, instance); err == nil {
		err = applyChanges(instance, changes)
	}
	if err != nil {
		return nil, s.damaged(err)
	}
	return instance, nil
}

var errCheckpointMissing = errors.New("part of a checkpoint is missing")

func (s *Store) readCheckpoints(name, key []byte) (whole []byte, changes [][]byte, err error) {
	err = s.view(func(tx *bolt.Tx) error {
		cursor := tx.Bucket(name).Cursor()
		for found, sealed := cursor.Seek(key); bytes.HasPrefix(found, key); found, sealed = cursor.Next() {
			value, err := unseal(found, sealed)
			switch {
			case err != nil:
				return s.damaged(err)
			case len(found) == len(key):
				whole = bytes.Clone(value)
			case bytes.Equal(found, changeKey(key, len(changes)+1)):
				changes = append(changes, bytes.Clone(value))
			default:
				return s.damaged(errCheckpointMissing)
			}
		}
		return nil
	})
	return whole, changes, err
}

func applyChanges(instance *loop.Instance, changes [][]byte) error {
	if instance == nil {
		return errCheckpointMissing
	}
	for _, packed := range changes {
		change, err := unpack(packed)
		if err != nil {
			return err
		}
		if err := instance.Apply(change); err != nil {
			return err
		}
	}
	return nil
}
