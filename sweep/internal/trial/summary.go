package trial

import (
	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/result"
)

// MaxShortAnswer is the size in bytes up to which an answer stands in the log.
const MaxShortAnswer = 128

// A Summary is a trial without its transcript, and without prices.
type Summary struct {
	Finished int64 // Unix time in seconds
	Stop     loop.StopReason
	Error    string
	loop.Consumption
	Warnings    []string
	ShortAnswer string
	LongAnswer  bool // the answer is with the transcript
	// Origin, if not zero, is the place in the log of the trial at higher limits from which this one was derived.
	Origin uint64
}

// A Request is the raw usage of one round trip.
type Request = loop.RequestUse

// A ToolUse counts the calls of one tool.
type ToolUse = loop.ToolUse

// A Grade is one check's verdict.
type Grade struct {
	Check    Key
	Outcome  result.Outcome
	Score    float64
	Error    string
	Requests []Request // the judge's
	Caveat   Caveat
	Copied   bool // from the trial that this one was derived from, so nothing was paid for it
}

// A Caveat is a way in which a verdict, though as documented, may mislead. Its values are stored.
type Caveat uint8

// The caveats.
const (
	// FormatOnly marks a failure where the answer differs from the expected one only in how it is written.
	FormatOnly Caveat = iota + 1
	// CallsUnknown marks a verdict about tool calls, of an agent that did not say which it made.
	CallsUnknown
)
