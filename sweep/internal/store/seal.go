package store

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math/bits"
	"slices"

	bolt "go.etcd.io/bbolt"
)

// bbolt checks only its first two pages, so a damaged value would read as another number.
// Outside the meta bucket, each value therefore ends in a checksum of its key and itself.

var errChecksum = errors.New("a record does not match its checksum")

func checksum(key, value []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE(key), crc32.IEEETable, value)
}

// seal may use the spare capacity of value.
func seal(key, value []byte) []byte {
	return binary.BigEndian.AppendUint32(value, checksum(key, value))
}

func unseal(key, sealed []byte) ([]byte, error) {
	end := len(sealed) - crc32.Size
	if end < 0 || binary.BigEndian.Uint32(sealed[end:]) != checksum(key, sealed[:end]) {
		return nil, errChecksum
	}
	return slices.Clip(sealed[:end]), nil
}

// mend returns the key and the value that would match their checksum if one bit were flipped back, or nils.
// A CRC is linear, so the difference between two checksums depends only on how far that bit is from the end.
func mend(key, sealed []byte) (mendedKey, value []byte) {
	end := len(sealed) - crc32.Size
	if end < 0 || key == nil {
		return nil, nil
	}
	data := slices.Concat(key, sealed[:end])
	difference := crc32.ChecksumIEEE(data) ^ binary.BigEndian.Uint32(sealed[end:])
	if bits.OnesCount32(difference) == 1 { // the bit is in the checksum
		return data[:len(key)], data[len(key):]
	}
	effect := uint32(1)
	for bit := 8*len(data) - 1; bit >= 0; bit-- {
		effect = effect>>1 ^ crc32.IEEE*(effect&1)
		if effect == difference {
			data[bit/8] ^= 1 << (bit % 8)
			return data[:len(key)], data[len(key):]
		}
	}
	return nil, nil
}

func putSealed(bucket *bolt.Bucket, key, value []byte) error {
	return bucket.Put(key, seal(key, value))
}

// getSealed returns nil for a key that is absent.
func (s *Store) getSealed(bucket *bolt.Bucket, key []byte) ([]byte, error) {
	sealed := bucket.Get(key)
	if sealed == nil {
		return nil, nil
	}
	value, err := unseal(key, sealed)
	if err != nil {
		return nil, s.damaged(err)
	}
	return value, nil
}
