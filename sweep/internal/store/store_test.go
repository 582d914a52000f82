package store

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	bolt "go.etcd.io/bbolt"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/trial"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func begin(t testing.TB) (*Store, *Writer) {
	t.Helper()
	s, err := Own(t.Context(), filepath.Join(t.TempDir(), "sweep.db"), "a test", nil)
	must(t, err)
	t.Cleanup(func() { _ = s.Close() })
	w, err := s.Begin(Run{ID: "one", Experiment: "e"}, []byte("{}"), func() Status { return Status{Done: 7} })
	must(t, err)
	return s, w
}

func fullEntry() Entry {
	return Entry{
		Slot: trial.Slot{Generation: 2, Agent: trial.Key{1}, Question: trial.Key{2}, Repetition: 3},
		Trial: trial.Summary{
			Finished: 4, Stop: loop.StopAnswered, Error: "e", Warnings: []string{"w"}, ShortAnswer: "a", LongAnswer: true,
			Consumption: loop.Consumption{
				Elapsed: 5, Wait: 6, Iterations: 7,
				Requests: []trial.Request{{Usage: loop.Usage{Input: 1, CacheRead: 2, CacheWrite: 3, CacheWriteLong: 4, Output: 5, Reasoning: 6}}, {Unknown: true}},
				Tools:    []trial.ToolUse{{Server: 1, Tool: "t", Calls: 2, Attempts: 3, Errors: 4}},
			},
		},
		Grades: []trial.Grade{{Check: trial.Key{3}, Outcome: "pass", Score: 0.25, Error: "g", Requests: []trial.Request{{Usage: loop.Usage{Input: 9}}}}},
	}
}

func TestWhatIsWrittenIsReadBack(t *testing.T) {
	s, w := begin(t)
	entry := fullEntry()
	detail := Detail{Instance: &loop.Instance{Answer: strings.Repeat("long ", 999), Detail: strings.Repeat("x", 5000)}, Reasons: map[trial.Key]string{{3}: "why"}}
	must(t, w.TrialCheckpoints(entry.Slot, nil).Save(detail.Instance))
	if slots, _ := s.Checkpoints(); len(slots) != 1 || slots[0] != entry.Slot {
		t.Errorf("checkpoints: %v", slots)
	}
	must(t, w.Append(&entry, detail, true))
	run, err := w.End()
	must(t, err)
	must(t, s.Close())

	s, err = Open(s.path)
	must(t, err)
	defer s.Close()
	seen := 0
	must(t, s.Entries(0, End, func(got *Entry) {
		seen++
		if diff := cmp.Diff(entry, *got); diff != "" {
			t.Error(diff)
		}
	}))
	got, err := s.Detail(entry.Sequence)
	must(t, err)
	if diff := cmp.Diff(detail, got, cmpopts.IgnoreTypes(loop.State{})); diff != "" {
		t.Error(diff)
	}
	runs, _ := s.Runs()
	slots, _ := s.Checkpoints()
	if seen != 1 || len(slots) != 0 || len(runs) != 1 || !cmp.Equal(runs[0], run) || !run.Ended || run.UpTo != 1 || run.Done != 7 {
		t.Errorf("%d entries, checkpoints %v, runs %+v", seen, slots, runs)
	}
}

func TestReadersSeeAGrowingPrefixDuringWrites(t *testing.T) {
	s, w := begin(t)
	stop := make(chan struct{})
	var writers sync.WaitGroup
	for range 4 {
		writers.Go(func() {
			for {
				select {
				case <-stop:
					return
				default:
					if err := w.Append(new(fullEntry()), Detail{}, false); err != nil {
						t.Error(err)
					}
				}
			}
		})
	}
	reader, err := Open(s.path)
	must(t, err)
	defer reader.Close()
	var last uint64
	for growths := 0; growths < 3; {
		before := last
		must(t, reader.Entries(last, End, func(e *Entry) {
			if last++; e.Sequence != last {
				t.Fatalf("entry %d follows %d", e.Sequence, last-1)
			}
		}))
		if last > before {
			growths++
		}
	}
	if !reader.Busy() {
		t.Error("the store is owned, and does not say so")
	}
	close(stop)
	writers.Wait()
	_, err = w.End()
	must(t, err)
}

func TestOneOwnerAtATime(t *testing.T) {
	s, _ := begin(t)
	if _, err := Own(t.Context(), s.path, "another", nil); err == nil || !strings.Contains(err.Error(), "in use by a test (process ") {
		t.Fatalf("got %v", err)
	}
	must(t, s.Close())
	again, err := Own(t.Context(), s.path, "another", nil)
	must(t, err)
	must(t, again.Close())
}

func TestOpeningToReadCreatesNothing(t *testing.T) {
	dir := t.TempDir()
	s, err := Open(filepath.Join(dir, "sub", "sweep.db"))
	must(t, err)
	runs, err := s.Runs()
	must(t, err)
	if files, _ := os.ReadDir(dir); len(runs) != 0 || len(files) != 0 || s.Busy() {
		t.Errorf("runs %v, files %v", runs, files)
	}
}

func boltFile(t *testing.T, start []byte, change func(*bolt.Tx) error) []byte {
	path := filepath.Join(t.TempDir(), "other.db")
	must(t, os.WriteFile(path, start, 0o644))
	db, err := bolt.Open(path, 0o644, nil)
	must(t, err)
	must(t, db.Update(change))
	must(t, db.Close())
	data, err := os.ReadFile(path)
	must(t, err)
	return data
}

func TestABadFileIsRefusedAndLeftAlone(t *testing.T) {
	s, w := begin(t)
	for range 20 {
		must(t, w.Append(new(fullEntry()), Detail{Instance: &loop.Instance{Answer: strings.Repeat("x", 20_000)}}, false))
	}
	must(t, s.Close())
	whole, err := os.ReadFile(s.path)
	must(t, err)
	const damaged = "is not a whole sweep store"
	for name, test := range map[string]struct {
		data []byte
		want string
	}{
		"empty":     {nil, damaged},
		"100 bytes": {whole[:100], damaged},
		"one page":  {whole[:4096], damaged},
		"two pages": {whole[:8192], damaged},
		"a third":   {whole[:len(whole)/3], damaged},
		"text":      {bytes.Repeat([]byte("not a store\n"), 5000), damaged},
		"foreign": {boltFile(t, nil, func(tx *bolt.Tx) error {
			_, err := tx.CreateBucket([]byte("theirs"))
			return err
		}), "another program's"},
		"newer": {boltFile(t, whole, func(tx *bolt.Tx) error { return tx.Bucket(metaBucket).Put(formatKey, []byte("99")) }), "Upgrade sweep"},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "sweep.db")
			must(t, os.WriteFile(path, test.data, 0o644))
			_, readErr := Open(path)
			_, ownErr := Own(t.Context(), path, "a test", nil)
			for _, err := range []error{readErr, ownErr} {
				if err == nil || !strings.Contains(err.Error(), test.want) {
					t.Errorf("got %v, want %q", err, test.want)
				}
			}
			if after, _ := os.ReadFile(path); !bytes.Equal(after, test.data) {
				t.Error("the file was changed")
			}
		})
	}
}

func FuzzEntry(f *testing.F) {
	f.Add(encodeEntry(new(fullEntry())))
	f.Add(encodeEntry(&Entry{GradesOf: 3}))
	f.Fuzz(func(t *testing.T, data []byte) {
		d := decoder{words: map[string]string{}}
		var first, second Entry
		if d.entry(data, &first) != nil {
			return
		}
		encoded := encodeEntry(&first)
		must(t, d.entry(encoded, &second))
		if !bytes.Equal(encoded, encodeEntry(&second)) {
			t.Errorf("%+v does not survive encoding", first)
		}
	})
}

func TestAnAttachmentsPathIsNotStored(t *testing.T) {
	instance := &loop.Instance{Goal: loop.Goal{Attachments: []loop.Attachment{{Name: "a.png", Path: "/home/a.png"}}}}
	data, err := encodeDetail(Detail{Instance: instance}, compressKeptFrom)
	must(t, err)
	detail, err := decodeDetail(data)
	must(t, err)
	if diff := cmp.Diff([]loop.Attachment{{Name: "a.png"}}, detail.Instance.Goal.Attachments); diff != "" {
		t.Error(diff)
	}
	if instance.Goal.Attachments[0].Path == "" {
		t.Error("the running instance has lost its path")
	}
}
