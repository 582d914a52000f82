// Package trial says what a trial is: its identity, its summary, and the set that it belongs to.
package trial

import (
	"encoding/hex"
	"errors"
)

// A Key is an identity: a hash of whatever can change a result.
type Key [16]byte

// MarshalText implements [encoding.TextMarshaler].
func (k Key) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, k[:]), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (k *Key) UnmarshalText(text []byte) error {
	if len(text) != 2*len(k) {
		return errors.New("a key has 32 hex digits")
	}
	_, err := hex.Decode(k[:], text)
	return err
}

func (k Key) String() string { return hex.EncodeToString(k[:]) }

// A Slot is the identity of a trial, within a generation.
type Slot struct {
	Generation int
	Agent      Key
	Question   Key
	Repetition int // from 1
}
