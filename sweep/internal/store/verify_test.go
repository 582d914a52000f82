package store

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	bolt "go.etcd.io/bbolt"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/store/pages"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

func TestWhateverBoltWritesIsFoundSound(t *testing.T) {
	s, _ := begin(t)
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 60 {
		must(t, s.update(func(tx *bolt.Tx) error {
			bucket := tx.Bucket([][]byte{checkpointBucket, detailsBucket}[round%2])
			for range random.IntN(400) {
				key := numberKey(random.Uint64N(600))
				if random.IntN(60) < round {
					must(t, bucket.Delete(key))
				} else {
					must(t, putSealed(bucket, key, make([]byte, random.IntN(1<<random.IntN(15)))))
				}
			}
			return nil
		}))
		must(t, s.verify(allButTranscripts))
		must(t, s.verify(everything))
	}
}

func TestAFreelistThatClaimsOtherPagesHidesNoRecords(t *testing.T) {
	s, w := begin(t)
	for range 30 {
		must(t, w.Append(new(fullEntry()), Detail{Instance: &loop.Instance{Answer: strings.Repeat("x", 900)}}, false))
	}
	size := os.Getpagesize()
	const freelistAt, pagesAt, transactionAt, overflowAt, countAt = 48, 56, 64, 12, 10
	var data []byte
	var list, later uint64
	// Each commit moves the list. It has to lie before more pages than are free, so that it comes to claim one in use.
	for commits, free := 0, uint64(0); later <= free; commits++ {
		if commits == 100 {
			t.Fatal("the list never moved to an early page")
		}
		must(t, w.Sync())
		var err error
		data, err = os.ReadFile(s.path)
		must(t, err)
		word := func(offset int) uint64 { return binary.NativeEndian.Uint64(data[offset:]) }
		meta := 0
		if word(size+transactionAt) > word(transactionAt) {
			meta = size
		}
		list = word(meta + freelistAt)
		later = word(meta+pagesAt) - list - 1
		free = uint64(binary.NativeEndian.Uint16(data[int(list)*size+countAt:]))
		if later <= free {
			must(t, w.PutFinding(trial.Key{byte(commits)}, randomBytes(commits, 8*size)))
		}
	}
	must(t, s.Close())
	binary.NativeEndian.PutUint32(data[int(list)*size+overflowAt:], uint32(later))
	must(t, os.WriteFile(s.path, data, 0o644))
	if repair, err := Repair(s.path, nil); err != nil || repair.DamagedFile == "" || repair.Trials != 30 {
		t.Errorf("got %+v, %v", repair, err)
	}
}

// randomBytes do not compress, and so take as many pages as they fill.
func randomBytes(seed, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(seed)}).Read(data)
	return data
}

// A bucket's root is a bare page number, so one bit can point it at any page, or into the middle of a transcript.
func TestABucketThatPointsAtAnyOtherPageHidesNoRecords(t *testing.T) {
	s, w := begin(t)
	for i := range 12 {
		must(t, w.Append(new(fullEntry()), Detail{Instance: &loop.Instance{Answer: strings.Repeat("x", 700*i)}}, false))
	}
	must(t, s.Close())
	whole, err := os.ReadFile(s.path)
	must(t, err)
	for _, bucket := range []string{"audits", "meta"} {
		for page := byte(1); int(page)*os.Getpagesize() < len(whole) && page < 64; page++ {
			data := bytes.ReplaceAll(whole, []byte(bucket+"\x00"), append([]byte(bucket), page))
			found := &salvage{file: bytes.NewReader(data)}
			found.gather(pages.Open(bytes.NewReader(data), int64(len(data))))
			var repair result.Repair
			must(t, found.assess(&repair))
			if len(repair.Problems) == 0 || repair.Trials != 12 || len(repair.UncountedRuns) > 0 {
				t.Errorf("%s at page %d: %+v", bucket, page, repair)
			}
		}
	}
}

func TestMendFindsAnyOneBit(t *testing.T) {
	record := append([]byte("key"), seal([]byte("key"), []byte("some value"))...)
	for bit := range 8 * len(record) {
		flipped := bytes.Clone(record)
		flipped[bit/8] ^= 1 << (bit % 8)
		if key, value := mend(flipped[:3], flipped[3:]); string(key) != "key" || string(value) != "some value" {
			t.Errorf("bit %d: %q, %q", bit, key, value)
		}
	}
	if key, _ := mend([]byte("KEY"), record[3:]); key != nil {
		t.Error("three flipped bits were taken for one")
	}
}

// tar reads the file from its start to its end, while commits go on.
func TestACopyMadeDuringWritesIsWholeOrSaidToBeDamaged(t *testing.T) {
	s, w := begin(t)
	write := func(entries int) []byte {
		for range entries {
			must(t, w.Append(new(fullEntry()), Detail{Instance: &loop.Instance{Answer: strings.Repeat("x", 900)}}, false))
		}
		data, err := os.ReadFile(s.path)
		must(t, err)
		return data
	}
	refused := 0
	for round := range 6 {
		before := 12*round + 10
		start := write(10)
		torn := write(2)
		copy(torn, start[:(2+round%3)*os.Getpagesize()])
		path := filepath.Join(t.TempDir(), "sweep.db")
		must(t, os.WriteFile(path, torn, 0o644))
		if _, err := Open(path); err != nil {
			refused++
			if !strings.Contains(err.Error(), "sweep backup") || strings.Contains(err.Error(), "another program") {
				t.Errorf("got %v", err)
			}
		}
		repair, err := Repair(path, nil)
		must(t, err)
		if repair.Trials < before {
			t.Errorf("of %d trials: %+v", before, repair)
		}
	}
	if refused == 0 {
		t.Error("no copy was torn")
	}
}

func TestARepairOfHalfAFileDoesNotClaimToHaveCountedTheLoss(t *testing.T) {
	s, w := begin(t)
	for range 40 {
		must(t, w.Append(new(fullEntry()), Detail{Instance: &loop.Instance{Answer: strings.Repeat("x", 3000)}}, false))
	}
	must(t, s.Close())
	must(t, os.Truncate(s.path, 100_000))
	repair, err := Repair(s.path, nil)
	must(t, err)
	if repair.Trials == 0 || repair.Trials == 40 || repair.Trials+repair.LostTrials < 40 && !repair.MayHaveLostMore {
		t.Errorf("got %+v", repair)
	}
}

func TestRepairLeavesAloneWhatIsNotOurs(t *testing.T) {
	s, _ := begin(t)
	must(t, s.Close())
	whole, err := os.ReadFile(s.path)
	must(t, err)
	for want, data := range map[string][]byte{
		"no record": bytes.Repeat([]byte("not a store\n"), 5000),
		"another program's": boltFile(t, nil, func(tx *bolt.Tx) error {
			_, err := tx.CreateBucket([]byte("theirs"))
			return err
		}),
		"Upgrade sweep": boltFile(t, whole, func(tx *bolt.Tx) error {
			meta := tx.Bucket(metaBucket)
			return errors.Join(meta.Put(formatKey, []byte("3")), putSealed(meta, formatCheckKey, []byte("3")))
		}),
	} {
		must(t, os.WriteFile(s.path, data, 0o644))
		if _, err := Repair(s.path, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		if after, _ := os.ReadFile(s.path); !bytes.Equal(after, data) {
			t.Errorf("%s: the file was changed", want)
		}
	}
}

func TestARunWhoseRecordIsGoneKeepsItsGenerationAndSaysSo(t *testing.T) {
	s, err := Own(t.Context(), filepath.Join(t.TempDir(), "sweep.db"), "a test", nil)
	must(t, err)
	manifest := []byte(`{"experiment":"e","generation":4}`)
	_, err = s.Begin(Run{ID: "killed", Experiment: "e", Generation: 4}, manifest, func() Status { return Status{} })
	must(t, errors.Join(err, s.Close()))
	data, err := os.ReadFile(s.path)
	must(t, err)
	must(t, os.WriteFile(s.path, bytes.ReplaceAll(data, []byte("killed"), []byte("XXXXXX")), 0o644))
	repair, err := Repair(s.path, nil)
	must(t, err)
	s, err = Open(s.path)
	must(t, err)
	defer s.Close()
	runs, err := s.Runs()
	must(t, err)
	if len(repair.UncountedRuns) != 1 || len(runs) != 1 || runs[0].Generation != 4 || !runs[0].SpendLost {
		t.Errorf("%+v leaves %+v", repair, runs)
	}
}

func TestAnOwnerWaitsOutAReaderUntilItIsStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "sweep.db")
		must(t, create(path))
		hold := func() *bolt.DB {
			db, err := bolt.Open(path, 0, &bolt.Options{ReadOnly: true})
			must(t, err)
			return db
		}
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		reader := hold()
		onWait := func() { must(t, reader.Close()) }
		s, err := Own(ctx, path, "a test", func(text string) {
			if strings.HasPrefix(text, "Waiting for the store") {
				onWait()
			}
		})
		must(t, err)
		defer s.Close()
		must(t, s.scan(func(*bolt.Tx) error { return nil })) // ends the lease
		defer hold().Close()
		onWait = stop
		if err := s.PutDocument(1, Report, nil); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	})
}

// Each four bytes of damage are a page, a place in it, and the bits to flip there. Most of the file is empty, so the
// fuzzer would seldom hit anything if it were given the file itself.
func FuzzDamagedPages(f *testing.F) {
	s, w := begin(f)
	const trials = 12
	for i := range trials {
		must(f, w.Append(new(fullEntry()), Detail{Instance: &loop.Instance{Answer: strings.Repeat("x", 700*i)}}, false))
	}
	must(f, s.Close())
	whole, err := os.ReadFile(s.path)
	must(f, err)
	size := os.Getpagesize()
	for page := range byte(min(len(whole)/size, 32)) {
		f.Add([]byte{page, 0, 10, 1})
		f.Add([]byte{page, 0, 20, 0x80, page + 1, 0, 8, 3})
	}
	f.Fuzz(func(t *testing.T, damage []byte) {
		data := bytes.Clone(whole)
		for ; len(damage) >= 4; damage = damage[4:] {
			place := int(damage[0])*size + int(binary.BigEndian.Uint16(damage[1:]))%size
			data[place%len(data)] ^= damage[3]
		}
		found := &salvage{file: bytes.NewReader(data)}
		found.gather(pages.Open(bytes.NewReader(data), int64(len(data))))
		var repair result.Repair
		must(t, found.assess(&repair))
		if repair.Trials > trials || repair.Trials < trials && len(repair.Problems) == 0 {
			t.Errorf("of %d trials, a repair would say %+v", trials, repair)
		}
	})
}
