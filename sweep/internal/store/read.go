package store

import (
	"bytes"
	"encoding/binary"
	"math"

	bolt "go.etcd.io/bbolt"
)

// Reads copy a bounded chunk and let go of the file before the caller sees it,
// so a slow consumer, such as a pager, never holds up an apply.
const (
	chunkBytes = 4 << 20
	// Each random read maps some 64 KB around its page.
	chunkReads = 512
)

// End is the sequence beyond every entry.
const End = math.MaxUint64

// Entries visits the log from after one sequence up to another, in order.
// The entry and its slices are reused between visits.
func (s *Store) Entries(after, upTo uint64, visit func(*Entry)) error {
	var (
		entry Entry
		chunk []byte
		ends  []int
		d     = decoder{words: map[string]string{}}
	)
	for after < upTo {
		chunk, ends = chunk[:0], ends[:0]
		err := s.scan(func(tx *bolt.Tx) error {
			cursor := tx.Bucket(logBucket).Cursor()
			key, sealed := cursor.Seek(numberKey(after + 1))
			for ; key != nil && len(chunk) < chunkBytes; key, sealed = cursor.Next() {
				value, err := unseal(key, sealed)
				if err != nil {
					return s.damaged(err)
				}
				if binary.BigEndian.Uint64(key) > upTo {
					break
				}
				chunk = append(append(chunk, key[:8]...), value...)
				ends = append(ends, len(chunk))
			}
			return nil
		})
		if err != nil {
			return err
		}
		start := 0
		for _, end := range ends {
			entry.Sequence = binary.BigEndian.Uint64(chunk[start:])
			if err := d.entry(chunk[start+8:end], &entry); err != nil {
				return s.damaged(err)
			}
			visit(&entry)
			start = end
			after = entry.Sequence
		}
		if len(chunk) < chunkBytes {
			break
		}
	}
	return nil
}

// Detail returns the detail of one entry.
func (s *Store) Detail(sequence uint64) (Detail, error) {
	data, err := s.get(detailsBucket, numberKey(sequence))
	if err != nil {
		return Detail{}, err
	}
	detail, err := decodeDetail(data)
	if err != nil {
		return Detail{}, s.damaged(err)
	}
	return detail, nil
}

func (s *Store) get(bucket, key []byte) (data []byte, err error) {
	err = s.view(func(tx *bolt.Tx) error {
		value, err := s.getSealed(tx.Bucket(bucket), key)
		data = bytes.Clone(value)
		return err
	})
	return data, err
}

// Answers returns the answers of a first few of the trials: at least one, and as many as make a chunk.
func (s *Store) Answers(sequences []uint64) ([]string, error) {
	var answers []string
	err := s.scan(func(tx *bolt.Tx) error {
		details := tx.Bucket(detailsBucket)
		size := 0
		for _, sequence := range sequences[:min(len(sequences), chunkReads)] {
			detail, err := s.getSealed(details, numberKey(sequence))
			if err != nil {
				return err
			}
			answer, _, err := splitDetail(detail)
			if err != nil {
				return s.damaged(err)
			}
			answers = append(answers, string(answer))
			size += len(detail)
			if size > chunkBytes {
				break
			}
		}
		return nil
	})
	return answers, err
}
