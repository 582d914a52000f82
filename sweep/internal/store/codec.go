package store

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"math"
	"time"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// Entries are binary because reports read millions of them. This file has the fixed part of an entry,
// which never changes. New fields go in its tail: see fields.go.

type encoder []byte

func (e *encoder) number(n int64) { *e = binary.AppendVarint(*e, n) }

func (e *encoder) float(f float64) { *e = binary.BigEndian.AppendUint64(*e, math.Float64bits(f)) }

func (e *encoder) optionalFloat(f *float64) {
	e.flag(f != nil)
	if f != nil {
		e.float(*f)
	}
}

func (e *encoder) ints(values ...int) {
	for _, n := range values {
		e.number(int64(n))
	}
}

func (e *encoder) flag(set bool) {
	if set {
		e.ints(1)
	} else {
		e.ints(0)
	}
}

func (e *encoder) text(s string) {
	e.ints(len(s))
	*e = append(*e, s...)
}

// extras are rare, and so kept as JSON.
func (e *encoder) extras(extras *loop.Extras) {
	if extras != nil {
		text, _ := json.Marshal(extras) // counts always encode
		e.text(string(text))
	}
}

func (e *encoder) requests(requests []trial.Request) {
	e.ints(len(requests))
	for _, r := range requests {
		e.flag(r.Unknown)
		u := r.Usage
		e.ints(u.Input, u.CacheRead, u.CacheWrite, u.CacheWriteLong, u.Output, u.Reasoning)
	}
}

func (e *encoder) summary(t *trial.Summary) {
	e.number(t.Finished)
	e.text(string(t.Stop))
	e.text(t.Error)
	e.number(int64(t.Elapsed))
	e.number(int64(t.Wait))
	e.ints(t.Iterations)
	e.requests(t.Requests)
	e.ints(len(t.Tools))
	for _, use := range t.Tools {
		e.text(use.Tool)
		e.ints(use.Server, use.Calls, use.Attempts, use.Errors)
	}
	e.ints(len(t.Warnings))
	for _, warning := range t.Warnings {
		e.text(warning)
	}
	e.text(t.ShortAnswer)
	e.flag(t.LongAnswer)
}

func encodeEntry(entry *Entry) []byte {
	e := append(make(encoder, 0, 192), slotKey(entry.Slot)...)
	e.number(int64(entry.GradesOf))
	if entry.GradesOf == 0 {
		e.summary(&entry.Trial)
	}
	e.ints(len(entry.Grades))
	for _, grade := range entry.Grades {
		e = append(e, grade.Check[:]...)
		e.text(string(grade.Outcome))
		e.float(grade.Score)
		e.text(grade.Error)
		e.requests(grade.Requests)
	}
	entryFields.write(&e, entry)
	return e
}

var errGarbled = errors.New("an entry of its log is garbled")

// A decoder reads zeros once it has failed, so that callers check once.
type decoder struct {
	rest   []byte
	failed bool
	words  map[string]string // texts that recur, kept once
}

func (d *decoder) fail() {
	d.failed = true
	d.rest = nil
}

func (d *decoder) number() int64 {
	n, size := binary.Varint(d.rest)
	if size <= 0 {
		d.fail()
		return 0
	}
	d.rest = d.rest[size:]
	return n
}

func (d *decoder) int() int { return int(d.number()) }

func (d *decoder) flag() bool { return d.int() != 0 }

func (d *decoder) float() float64 { return math.Float64frombits(binary.BigEndian.Uint64(d.bytes(8))) }

func (d *decoder) optionalFloat() *float64 {
	if !d.flag() {
		return nil
	}
	return new(d.float())
}

// length reads a count of things that take at least a byte each.
func (d *decoder) length() int {
	n := d.int()
	if n < 0 || n > len(d.rest) {
		d.fail()
		return 0
	}
	return n
}

func (d *decoder) bytes(n int) []byte {
	if n > len(d.rest) {
		d.fail()
		return make([]byte, n)
	}
	taken := d.rest[:n]
	d.rest = d.rest[n:]
	return taken
}

func (d *decoder) word() string {
	const maxWords = 1 << 14
	raw := d.bytes(d.length())
	if len(raw) == 0 {
		return ""
	}
	word, ok := d.words[string(raw)]
	if !ok {
		word = string(raw)
		if len(d.words) < maxWords {
			d.words[word] = word
		}
	}
	return word
}

func (d *decoder) extras() *loop.Extras {
	var extras loop.Extras
	if json.Unmarshal(d.bytes(d.length()), &extras) != nil {
		d.fail()
	}
	return &extras
}

func (d *decoder) requests(into []trial.Request) []trial.Request {
	for range d.length() {
		unknown := d.flag()
		usage := loop.Usage{
			Input: d.int(), CacheRead: d.int(), CacheWrite: d.int(), CacheWriteLong: d.int(),
			Output: d.int(), Reasoning: d.int(),
		}
		into = append(into, trial.Request{Usage: usage, Unknown: unknown})
	}
	return into
}

func (d *decoder) summary(t *trial.Summary) {
	t.Finished = d.number()
	t.Stop = loop.StopReason(d.word())
	t.Error = d.word()
	t.Elapsed = time.Duration(d.number())
	t.Wait = time.Duration(d.number())
	t.Iterations = d.int()
	t.Requests = d.requests(t.Requests)
	for range d.length() {
		use := trial.ToolUse{Tool: d.word(), Server: d.int(), Calls: d.int(), Attempts: d.int(), Errors: d.int()}
		t.Tools = append(t.Tools, use)
	}
	for range d.length() {
		t.Warnings = append(t.Warnings, d.word())
	}
	t.ShortAnswer = d.word()
	t.LongAnswer = d.flag()
}

// entry decodes into e, reusing its slices.
func (d *decoder) entry(data []byte, e *Entry) error {
	d.rest = data
	d.failed = false
	*e = Entry{
		Sequence: e.Sequence, Grades: e.Grades[:0],
		Trial: trial.Summary{
			Consumption: loop.Consumption{Requests: e.Trial.Requests[:0], Tools: e.Trial.Tools[:0]},
			Warnings:    e.Trial.Warnings[:0],
		},
	}
	e.Slot = slotOf(d.bytes(slotSize))
	e.GradesOf = uint64(d.number())
	if e.GradesOf == 0 {
		d.summary(&e.Trial)
	}
	for range d.length() {
		e.Grades = append(e.Grades, trial.Grade{
			Check:    trial.Key(d.bytes(len(trial.Key{}))),
			Outcome:  result.Outcome(d.word()),
			Score:    d.float(),
			Error:    d.word(),
			Requests: d.requests(nil),
		})
	}
	entryFields.read(d, e)
	if d.failed {
		return errGarbled
	}
	return nil
}
