package store

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/gofrs/flock"
	bolt "go.etcd.io/bbolt"

	"github.com/sweep/sweep/sweep/result"
)

// Repair writes a damaged store's sound records to a new file, which takes its place once the
// damaged one has another name. It leaves a sound store alone. confirm, if set, sees what would be lost.
func Repair(path string, confirm func(result.Repair) error) (repair result.Repair, err error) {
	path = followLinks(path)
	repair = result.Repair{Format: result.Format, Problems: []string{}, LostRuns: []string{}, UncountedRuns: []string{}}
	if _, err := os.Stat(path); err != nil {
		return repair, fmt.Errorf("there is no store to repair: %w", err)
	}
	owner := flock.New(path + ".lock")
	if err := lockOwner(owner, path); err != nil {
		return repair, err
	}
	defer func() { err = errors.Join(err, owner.Close()) }()
	file, layout, err := openPages(path)
	if err != nil {
		return repair, fmt.Errorf("cannot read the store: %w", err)
	}
	defer file.Close()

	s := &salvage{file: file}
	s.gather(layout)
	switch store := (&Store{path: path}); {
	case s.isNewer():
		return repair, s.newerFormat(path)
	case s.isForeign():
		return repair, store.notAStore(errForeign)
	case layout.Err != nil:
		return repair, fmt.Errorf("cannot read the store: %w\nCopy what can be read to a sound disk first", layout.Err)
	case s.missingBuckets() == len(allBuckets) && len(s.records)+len(s.runs) == 0:
		return repair, store.notAStore(errors.New("it holds no record of a store"))
	}
	if err := s.assess(&repair); err != nil || len(repair.Problems) == 0 {
		return repair, err
	}
	if confirm != nil {
		if err := confirm(repair); err != nil {
			return repair, err
		}
	}
	aside := freeName(path + ".damaged-" + time.Now().UTC().Format(runIDLayout))
	if err := s.replace(file, aside); err != nil {
		return repair, unwritable(path, err)
	}
	repair.DamagedFile = aside
	return repair, nil
}

// assess settles which records stay, and counts those that do not.
func (s *salvage) assess(repair *result.Repair) error {
	repair.Problems = append(repair.Problems, slices.Compact(s.allProblems())...)
	repair.LostTrials, repair.LostGrades = s.dropIncomplete()
	// Pruning leaves gaps in the log too, so they are only a sign.
	accounted := len(s.records[string(logBucket)]) + repair.LostTrials + repair.LostGrades
	repair.MayHaveLostMore = s.isCutOff || s.pagesDamaged && uint64(accounted) < s.lastSequence()
	if len(repair.Problems) == 0 && repair.LostTrials+repair.LostGrades > 0 {
		repair.Problems = append(repair.Problems, "a summary or a transcript is missing")
	}
	for _, bucket := range [][]byte{documentsBucket, checkpointBucket, auditsBucket} {
		for _, key := range s.unsound[string(bucket)] {
			if !s.has(bucket, key) {
				repair.LostOther++
			}
		}
	}
	for _, entry := range s.records[string(logBucket)] {
		if entry.isTrial {
			repair.Trials++
		}
	}
	return s.settleRuns(repair)
}

// lastSequence is that of the last entry which any run has seen, lost or not.
func (s *salvage) lastSequence() uint64 {
	last := s.lastOf(logBucket)
	for _, run := range s.runs {
		last = max(last, run.UpTo)
	}
	return last
}

func freeName(name string) string {
	free := name
	for n := 2; ; n++ {
		if _, err := os.Lstat(free); err != nil {
			return free
		}
		free = fmt.Sprintf("%s-%d", name, n)
	}
}

func (s *salvage) replace(file *os.File, aside string) error {
	path := file.Name()
	draft := path + ".new"
	defer os.Remove(draft)
	if err := writeDraft(draft, path, s.writeTo); err != nil {
		return err
	}
	_ = file.Close() // Windows renames no open file
	// With a link there is a store at every moment. Not every file system has them.
	if err := os.Link(path, aside); err != nil {
		if err := os.Rename(path, aside); err != nil {
			return err
		}
	}
	return os.Rename(draft, path)
}

func (s *salvage) keysOf(bucket string) []string { return slices.Sorted(maps.Keys(s.records[bucket])) }

func (s *salvage) writeTo(db *bolt.DB) error {
	if err := db.Update(initialize); err != nil {
		return err
	}
	sequences := map[string]uint64{
		string(runsBucket): max(s.lastOf(runsBucket), s.lastOf(documentsBucket)),
		string(logBucket):  s.lastSequence(),
	}
	for _, bucket := range s.buckets {
		if recordNames[bucket.Name] == "" && s.records[bucket.Name] != nil {
			sequences[bucket.Name] = bucket.Sequence
		}
	}
	names := slices.Concat(slices.Collect(maps.Keys(s.records)), slices.Collect(maps.Keys(sequences)))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		keys := s.keysOf(name)
		err := fillBucket(db, []byte(name), sequences[name], func() (key, value []byte, err error) {
			if len(keys) == 0 {
				return nil, nil, nil
			}
			key = []byte(keys[0])
			keys = keys[1:]
			value, err = s.read(s.records[name][string(key)])
			return key, value, err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
