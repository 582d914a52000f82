package store

import (
	"encoding/binary"

	"github.com/sweep/sweep/sweep/internal/trial"
)

func slotKey(s trial.Slot) []byte {
	key := binary.BigEndian.AppendUint32(make([]byte, 0, slotSize), uint32(s.Generation))
	key = append(append(key, s.Agent[:]...), s.Question[:]...)
	return binary.BigEndian.AppendUint32(key, uint32(s.Repetition))
}

const slotSize = 4 + 2*len(trial.Key{}) + 4

func slotOf(key []byte) trial.Slot {
	return trial.Slot{
		Generation: int(binary.BigEndian.Uint32(key)),
		Agent:      trial.Key(key[4:20]),
		Question:   trial.Key(key[20:36]),
		Repetition: int(binary.BigEndian.Uint32(key[36:])),
	}
}

// An Entry of the log is a trial with the grades that it got at once, or later grades alone.
// A later trial in the same slot takes the place of an earlier one.
type Entry struct {
	Sequence uint64
	Slot     trial.Slot
	// GradesOf is the sequence of the trial that is graded, or 0 if the entry is itself a trial.
	GradesOf uint64
	Trial    trial.Summary
	Grades   []trial.Grade
	// Retry is set, in an entry with no grades and no detail, to the expr that withdraws the trial GradesOf.
	Retry string
}
