package store

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	bolt "go.etcd.io/bbolt"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/trial"
)

// converse has a simulated model answer so many turns of 4 KB that do not compress away. It returns the last checkpoint.
func converse(t *testing.T, turns int, save func(*loop.Instance) error) (last string) {
	host := loop.NewHost(loop.HostOptions{})
	defer host.Close()
	agent, err := host.Prepare(t.Context(), loop.Definition{Model: loop.Model{Provider: "simulated"},
		Context: "window"}, nil)
	must(t, err)
	random := rand.NewChaCha8([32]byte{})
	in := &loop.Instance{}
	for range turns {
		text := make([]byte, 2000)
		_, _ = random.Read(text)
		in.Goal.Turns = append(in.Goal.Turns, fmt.Sprintf("%x", text))
	}
	must(t, agent.Run(t.Context(), in, loop.RunOptions{Checkpoint: func(in *loop.Instance) error {
		last = asJSON(t, in)
		return save(in)
	}}))
	return last
}

func asJSON(t *testing.T, in *loop.Instance) string {
	data, err := json.Marshal(in)
	must(t, err)
	return string(data)
}

func (s *Store) records(t *testing.T, bucket []byte) map[string]string {
	records := map[string]string{}
	must(t, s.view(func(tx *bolt.Tx) error {
		return tx.Bucket(bucket).ForEach(func(key, value []byte) error {
			records[string(key)] = string(value)
			return nil
		})
	}))
	return records
}

func TestTwiceTheTurnsWriteTwiceTheBytes(t *testing.T) {
	written := func(turns int) (size int) {
		s, w := begin(t)
		checkpoints := w.TrialCheckpoints(trial.Slot{}, nil)
		var before map[string]string
		converse(t, turns, func(in *loop.Instance) error {
			must(t, checkpoints.Save(in))
			after := s.records(t, checkpointBucket)
			for key, value := range after {
				if before[key] != value {
					size += len(value)
				}
			}
			before = after
			return nil
		})
		return size
	}
	if short, long := written(20), written(40); short < 20*2000 || float64(long) > 2.3*float64(short) {
		t.Errorf("20 turns wrote %d bytes, and 40 wrote %d", short, long)
	}
}

func TestCheckpointsAreReadBackReplacedAndCleared(t *testing.T) {
	s, w := begin(t)
	entry := fullEntry()
	neighbour := entry.Slot
	neighbour.Repetition++
	converse(t, 3, w.TrialCheckpoints(neighbour, nil).Save)
	for _, turns := range []int{9, 4} { // the second begins again, and must leave nothing of the first
		want := converse(t, turns, w.TrialCheckpoints(entry.Slot, []string{"s"}).Save)
		detail, err := s.Checkpoint(entry.Slot)
		must(t, err)
		if asJSON(t, detail.Instance) != want || detail.Servers[0] != "s" {
			t.Errorf("a trial of %d turns is read back otherwise", turns)
		}
		want = converse(t, turns, w.TestCheckpoints(trial.Key{1}).Save)
		test, err := s.Test(trial.Key{1})
		must(t, err)
		if asJSON(t, test) != want {
			t.Errorf("a test of %d turns is read back otherwise", turns)
		}
	}
	must(t, s.update(func(tx *bolt.Tx) error {
		return tx.Bucket(checkpointBucket).Delete(changeKey(slotKey(entry.Slot),
			1))
	}))
	if _, err := s.Checkpoint(entry.Slot); err == nil || !strings.Contains(err.Error(),
		"part of a checkpoint is missing") {
		t.Errorf("with a change gone: %v", err)
	}
	must(t, w.Append(&entry, Detail{}, true))
	slots, err := s.Checkpoints()
	must(t, err)
	if left := len(s.records(t, checkpointBucket)); len(slots) != 1 || slots[0] != neighbour || left != 2 {
		t.Errorf("%d records are left, in slots %v", left, slots)
	}
}
