package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/sweep/sweep/sweep/internal/store/pages"
	"github.com/sweep/sweep/sweep/internal/trial"
)

// A salvage is the records of a damaged file that match their checksums. Damage can lead to the wrong
// page or to none, so it takes them from every page, and tells their bucket by their shape.
type salvage struct {
	inspection
	file    io.ReaderAt
	records map[string]map[string]saved // by bucket and key
	runs    map[uint64]savedRun
	// unsound are the keys of the records that were found damaged, by bucket.
	unsound      map[string][]string
	pagesDamaged bool
	// isCutOff says that the end of the file is gone, perhaps with all that knew how long the log was.
	isCutOff bool
}

// A saved is where a sealed value is.
type saved struct {
	offset int64
	size   int
	value  []byte // in place of the file's
	// needsDetail is set for an entry of the log that is of no use without its detail.
	needsDetail bool
	isTrial     bool
}

func (s *salvage) gather(layout *pages.File) {
	s.depth = everything
	s.records = map[string]map[string]saved{}
	s.runs = map[uint64]savedRun{}
	s.unsound = map[string][]string{}
	s.walk(layout, func(r pages.Record) {
		known := slices.ContainsFunc(allBuckets, func(name []byte) bool { return string(name) == r.Bucket })
		if !known && r.Value != nil { // a later version's bucket, or one whose name is damaged
			s.keep(r.Bucket, r.Key, saved{offset: r.Offset, size: len(r.Value)})
		} else if known {
			s.take(r)
		}
	})
	s.pagesDamaged = len(layout.Problems) > 0
	s.isCutOff = layout.IsCutShort()
	if len(s.allProblems()) == 0 {
		return
	}
	if s.missingBuckets() > 0 {
		s.retakeUnknownBuckets()
	}
	layout.Strays(s.take)
}

// retakeUnknownBuckets is for when they may be ours, under a damaged name.
func (s *salvage) retakeUnknownBuckets() {
	for _, bucket := range s.buckets {
		if recordNames[bucket.Name] != "" {
			continue
		}
		records := s.records[bucket.Name]
		delete(s.records, bucket.Name)
		for key, record := range records {
			value, _ := s.read(record) // one that cannot be read fails its checksum
			s.take(pages.Record{Key: []byte(key), Value: value, Offset: record.offset, Live: true})
		}
	}
}

func (s *salvage) take(r pages.Record) {
	found := saved{offset: r.Offset, size: len(r.Value)}
	key := r.Key
	value, err := unseal(key, r.Value)
	if err != nil {
		if r.Bucket == "" {
			return
		}
		if key, value = mend(r.Key, r.Value); !isBookkeeping(key, value) {
			s.unsound[r.Bucket] = append(s.unsound[r.Bucket], string(r.Key))
			return
		}
		found.value = seal(key, value)
	}
	switch bucket := bucketOf(key, value); string(bucket) {
	case string(runsBucket):
		s.takeRun(key, value, r.Live)
	case string(documentsBucket):
		if Document(key[numberSize:]) == runCopy {
			s.takeRun(key[:numberSize], value, true)
		}
		s.keep(string(bucket), key, found)
	case string(logBucket):
		var entry Entry
		if (&decoder{words: map[string]string{}}).entry(value, &entry) == nil {
			found.needsDetail = entry.Retry == ""
			found.isTrial = entry.GradesOf == 0
			s.keep(string(bucket), key, found)
		}
	case string(detailsBucket):
		s.keep(string(bucket), key, found)
	case string(checkpointBucket), string(auditsBucket):
		// These are rewritten, so an old copy may belong to another attempt.
		if r.Bucket != "" || r.Live && !s.isWhole(bucket) {
			s.keep(string(bucket), key, found)
		}
	}
}

// keep prefers what it was given first, since strays come last.
func (s *salvage) keep(bucket string, key []byte, record saved) {
	if s.records[bucket] == nil {
		s.records[bucket] = map[string]saved{}
	}
	if _, have := s.records[bucket][string(key)]; !have {
		s.records[bucket][string(key)] = record
	}
}

func (s *salvage) has(bucket []byte, key string) bool {
	_, ok := s.records[string(bucket)][key]
	return ok
}

func (s *salvage) isWhole(bucket []byte) bool {
	return slices.ContainsFunc(s.buckets, func(b pages.Bucket) bool { return b.Name == string(bucket) && !b.Damaged })
}

func (s *salvage) read(record saved) ([]byte, error) {
	if record.value != nil {
		return record.value, nil
	}
	value := make([]byte, record.size)
	_, err := s.file.ReadAt(value, record.offset)
	return value, err
}

// unsealed returns a record's value, or nil.
func (s *salvage) unsealed(bucket, key []byte) []byte {
	sealed, err := s.read(s.records[string(bucket)][string(key)])
	value, unsound := unseal(key, sealed)
	if errors.Join(err, unsound) != nil {
		return nil
	}
	return value
}

const changeSize = 4 // of the number that follows the key of a checkpoint

// bucketOf tells a record's bucket by its shape, or returns nil.
func bucketOf(key, value []byte) []byte {
	switch size := len(key); {
	case size == numberSize && isDetail(value):
		return detailsBucket
	case size == numberSize && bytes.HasPrefix(value, []byte(`{"`)):
		return runsBucket
	case size == numberSize:
		return logBucket
	case size == slotSize, size == slotSize+changeSize:
		return checkpointBucket
	case size > numberSize && isDocumentKey(key):
		return documentsBucket
	case size == len(trial.Key{}), size == len(trial.Key{})+changeSize:
		return auditsBucket
	}
	return nil
}

func isDetail(value []byte) bool {
	_, body, err := splitDetail(value)
	const zstdMagic = "\x28\xb5\x2f\xfd"
	return err == nil && (bytes.HasPrefix(body, []byte{plain, '{'}) ||
		bytes.HasPrefix(body, append([]byte{compressed}, zstdMagic...)))
}

// isDocumentKey looks for a small number and then a name, which a hash is not.
func isDocumentKey(key []byte) bool {
	return binary.BigEndian.Uint32(key) == 0 &&
		!bytes.ContainsFunc(key[numberSize:], func(r rune) bool { return r <= ' ' || r > '~' })
}

// isBookkeeping picks out the records that are worth a guess at their damaged bit, since
// no money brings them back. A trial is evidence, so it is run again instead.
func isBookkeeping(key, value []byte) bool {
	switch string(bucketOf(key, value)) {
	case string(runsBucket), string(documentsBucket):
		return true
	case string(logBucket):
		var entry Entry
		return (&decoder{words: map[string]string{}}).entry(value, &entry) == nil && entry.Retry != ""
	}
	return false
}

// dropIncomplete leaves out the entries and details that have lost each other, and what follows a lost checkpoint.
func (s *salvage) dropIncomplete() (trials, grades int) {
	count := func(isTrial bool) {
		if isTrial {
			trials++
		} else {
			grades++
		}
	}
	log := s.records[string(logBucket)]
	details := s.records[string(detailsBucket)]
	for key := range details {
		if !s.has(logBucket, key) {
			detail, _ := decodeDetail(s.unsealed(detailsBucket, []byte(key))) // it is only being counted
			count(detail.Instance != nil)
			delete(details, key)
		}
	}
	for key, entry := range log {
		if entry.needsDetail && !s.has(detailsBucket, key) {
			count(entry.isTrial)
			delete(log, key)
		}
	}
	s.dropLooseChanges(checkpointBucket, slotSize)
	s.dropLooseChanges(auditsBucket, len(trial.Key{}))
	return trials, grades
}

func (s *salvage) dropLooseChanges(bucket []byte, keySize int) {
	for _, key := range s.keysOf(string(bucket)) {
		if len(key) == keySize {
			continue
		}
		before := key[:keySize]
		if number := binary.BigEndian.Uint32([]byte(key[keySize:])); number > 1 {
			before = string(changeKey([]byte(before), int(number-1)))
		}
		if !s.has(bucket, before) {
			delete(s.records[string(bucket)], key)
		}
	}
}
