package store

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"time"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/result"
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

func (s Slot) key() []byte {
	key := binary.BigEndian.AppendUint32(make([]byte, 0, slotSize), uint32(s.Generation))
	key = append(append(key, s.Agent[:]...), s.Question[:]...)
	return binary.BigEndian.AppendUint32(key, uint32(s.Repetition))
}

const slotSize = 4 + 2*len(Key{}) + 4

func slotOf(key []byte) Slot {
	return Slot{
		Generation: int(binary.BigEndian.Uint32(key)),
		Agent:      Key(key[4:20]),
		Question:   Key(key[20:36]),
		Repetition: int(binary.BigEndian.Uint32(key[36:])),
	}
}

// An Entry of the log is a trial with the grades that it got at once, or later grades alone.
// A later trial in the same slot takes the place of an earlier one.
type Entry struct {
	Sequence uint64
	Slot     Slot
	// GradesOf is the sequence of the trial that is graded, or 0 if the entry is itself a trial.
	GradesOf uint64
	Trial    Summary
	Grades   []Grade
}

// MaxShortAnswer is the size in bytes up to which an answer stands in the log.
const MaxShortAnswer = 128

// A Summary is a trial without its transcript, and without prices.
type Summary struct {
	Finished    int64 // Unix time in seconds
	Stop        loop.StopReason
	Error       string
	Elapsed     time.Duration
	Wait        time.Duration
	Iterations  int
	Requests    []Request
	Tools       []ToolUse
	Warnings    []string
	ShortAnswer string
	LongAnswer  bool // the answer is in the Detail
}

// A Request is the raw usage of one round trip.
type Request struct {
	Usage   loop.Usage
	Unknown bool
}

// A ToolUse counts the calls of one tool.
type ToolUse struct {
	// Server is a place in the definition's Servers, counted from 1, since
	// their names may change. It is 0 for a tool of none of them.
	Server   int
	Tool     string
	Calls    int
	Attempts int
	Errors   int
}

// A Grade is one check's verdict.
type Grade struct {
	Check    Key
	Outcome  result.Outcome
	Score    float64
	Error    string
	Requests []Request // the judge's
}
