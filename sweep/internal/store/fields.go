package store

import (
	"slices"

	"github.com/sweep/sweep/sweep/internal/trial"
)

// An entry ends in a tail of tagged fields: each is a tag, a length and a value. A reader skips the tags that it
// does not know. A field at its zero value is left out, so an entry of format 1 is one with an empty tail.
//
// To store another field, add a row to its record's list, with a tag which that list has never had.
var (
	entryFields = fields[Entry]{
		{tag: 1,
			write: func(e *encoder, entry *Entry) { summaryFields.write(e, &entry.Trial) },
			read:  func(d *decoder, entry *Entry) { summaryFields.read(d, &entry.Trial) }},
		listField(2, &gradeFields, func(entry *Entry) []trial.Grade { return entry.Grades }),
		{tag: 3,
			write: func(e *encoder, entry *Entry) { e.text(entry.Retry) },
			read:  func(d *decoder, entry *Entry) { entry.Retry = d.word() }},
	}
	summaryFields = fields[trial.Summary]{
		listField(1, &requestFields, func(s *trial.Summary) []trial.Request { return s.Requests }),
		listField(2, &toolUseFields, func(s *trial.Summary) []trial.ToolUse { return s.Tools }),
		{tag: 3,
			write: func(e *encoder, s *trial.Summary) { e.requests(s.UserRequests) },
			read:  func(d *decoder, s *trial.Summary) { s.UserRequests = d.requests(nil) }},
		listField(4, &requestFields, func(s *trial.Summary) []trial.Request { return s.UserRequests }),
		{tag: 5,
			write: func(e *encoder, s *trial.Summary) { e.number(int64(s.Origin)) },
			read:  func(d *decoder, s *trial.Summary) { s.Origin = uint64(d.number()) }},
	}
	gradeFields = fields[trial.Grade]{
		listField(1, &requestFields, func(g *trial.Grade) []trial.Request { return g.Requests }),
		{tag: 2,
			write: func(e *encoder, g *trial.Grade) { e.ints(int(g.Caveat)) },
			read:  func(d *decoder, g *trial.Grade) { g.Caveat = trial.Caveat(d.int()) }},
		{tag: 3,
			write: func(e *encoder, g *trial.Grade) { e.flag(g.Copied) },
			read:  func(d *decoder, g *trial.Grade) { g.Copied = d.flag() }},
	}
	requestFields = fields[trial.Request]{
		{tag: 1,
			write: func(e *encoder, r *trial.Request) { e.text(r.Model) },
			read:  func(d *decoder, r *trial.Request) { r.Model = d.word() }},
		{tag: 2,
			write: func(e *encoder, r *trial.Request) { e.text(r.Usage.ServiceTier) },
			read:  func(d *decoder, r *trial.Request) { r.Usage.ServiceTier = d.word() }},
		{tag: 3,
			write: func(e *encoder, r *trial.Request) { e.optionalFloat(r.Usage.BilledUSD) },
			read:  func(d *decoder, r *trial.Request) { r.Usage.BilledUSD = d.optionalFloat() }},
		{tag: 4,
			write: func(e *encoder, r *trial.Request) { e.extras(r.Usage.Extras) },
			read:  func(d *decoder, r *trial.Request) { r.Usage.Extras = d.extras() }},
		{tag: 5,
			write: func(e *encoder, r *trial.Request) { e.text(r.ModelKey) },
			read:  func(d *decoder, r *trial.Request) { r.ModelKey = d.word() }},
	}
	toolUseFields = fields[trial.ToolUse]{}
)

type field[T any] struct {
	tag   int
	write func(*encoder, *T)
	read  func(*decoder, *T)
}

type fields[T any] []field[T]

func (list fields[T]) write(e *encoder, record *T) {
	for _, f := range list {
		start := len(*e)
		f.write(e, record)
		e.tagFrom(start, f.tag)
	}
}

// read takes all that is left in the decoder.
func (list fields[T]) read(d *decoder, record *T) {
	d.eachTagged(func(tag int) {
		if i := slices.IndexFunc(list, func(f field[T]) bool { return f.tag == tag }); i >= 0 {
			list[i].read(d, record)
		}
	})
}

// listField holds the tails of a list's elements, each tagged with its place.
func listField[T, Element any](tag int, tail *fields[Element], elements func(*T) []Element) field[T] {
	write := func(e *encoder, record *T) {
		list := elements(record)
		for place := range list {
			start := len(*e)
			tail.write(e, &list[place])
			e.tagFrom(start, place)
		}
	}
	read := func(d *decoder, record *T) {
		list := elements(record)
		d.eachTagged(func(place int) {
			if place < 0 || place >= len(list) {
				d.fail()
				return
			}
			tail.read(d, &list[place])
		})
	}
	return field[T]{tag: tag, write: write, read: read}
}

// tagFrom puts a tag and a length before what was written from start on. Every zero value is
// encoded as zero bytes, and those are taken back instead.
func (e *encoder) tagFrom(start, tag int) {
	value := (*e)[start:]
	if !slices.ContainsFunc(value, func(b byte) bool { return b != 0 }) {
		*e = (*e)[:start]
		return
	}
	var header encoder
	header.ints(tag, len(value))
	*e = slices.Insert(*e, start, header...)
}

// eachTagged narrows the decoder to each value in turn. What visit leaves unread is skipped.
func (d *decoder) eachTagged(visit func(tag int)) {
	for len(d.rest) > 0 && !d.failed {
		tag := d.int()
		value := d.bytes(d.length())
		after := d.rest
		d.rest = value
		visit(tag)
		d.rest = after
	}
}
