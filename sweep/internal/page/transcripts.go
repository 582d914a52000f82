package page

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/result"
)

const (
	batchSize      = 200    // transcripts asked of the store at a time
	transcriptRoom = 48_000 // bytes for one embedded transcript, beyond which its texts are cut
	shortestCut    = 250
	mostSteps      = 300
)

// embedTranscripts loads transcripts until the next would not fit.
func embedTranscripts(e Experiment, entries []entry, most limits) ([]json.RawMessage, error) {
	embedded := []json.RawMessage{}
	if e.Records == nil || most.transcriptCount == 0 {
		return embedded, nil
	}
	wanted, room := failuresFirst(entries), most.transcripts
	for batch := range slices.Chunk(wanted[:min(len(wanted), most.transcriptCount)], batchSize) {
		loaded := map[trialKey]json.RawMessage{}
		err := e.Records(batch, func(record *result.Record) (err error) {
			loaded[keyOf(&record.Trial)], err = encodeWithin(record, transcriptRoom)
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("loading transcripts: %w", err)
		}
		for _, trial := range batch {
			data, found := loaded[keyOf(trial)]
			if room -= len(data); room < 0 {
				return embedded, nil
			}
			if found {
				embedded = append(embedded, data)
			}
		}
	}
	return embedded, nil
}

type trialKey struct {
	variant, question string
	repetition        int
}

func keyOf(t *result.Trial) trialKey { return trialKey{t.Variant, t.Question, t.Repetition} }

// failuresFirst puts failures and errors before passes. Within each, every cell
// has one trial before any has two, and the variants take turns.
func failuresFirst(entries []entry) []*result.Trial {
	type ranked struct {
		passed, inCell, turn int32
		trial                *result.Trial
	}
	all := make([]ranked, len(entries))
	var inCell [2]int32
	turns := map[[3]int32]int32{}
	for i, e := range entries {
		if i > 0 && (e.row != entries[i-1].row || e.column != entries[i-1].column) {
			inCell = [2]int32{}
		}
		r := ranked{trial: e.trial}
		if e.trial.Outcome == result.Pass {
			r.passed = 1
		}
		r.inCell = inCell[r.passed]
		inCell[r.passed]++
		queue := [3]int32{r.passed, r.inCell, e.column}
		r.turn = turns[queue]
		turns[queue]++
		all[i] = r
	}
	slices.SortFunc(all, func(a, b ranked) int { return int(cmp.Or(a.passed-b.passed, a.inCell-b.inCell, a.turn-b.turn)) })
	trials := make([]*result.Trial, len(all))
	for i, r := range all {
		trials[i] = r.trial
	}
	return trials
}

// encodeWithin cuts a record's texts ever shorter until it fits, or they are too short to cut.
func encodeWithin(record *result.Record, room int) (json.RawMessage, error) {
	for length := room / 3; ; length /= 2 {
		data, err := json.Marshal(displayed(record, length, mostSteps))
		if err != nil || len(data) <= room || length <= shortestCut {
			return data, err
		}
	}
}

// displayed returns a copy of a record with no text over length bytes and no more
// steps than given. Arguments become text, since a browser would round their numbers.
func displayed(record *result.Record, length, steps int) *result.Record {
	r := *record
	r.Axes, r.Tools = nil, nil
	r.Prompt, r.Answer, r.Detail, r.Error = cut(r.Prompt, length), cut(r.Answer, length), cut(r.Detail, length), cut(r.Error, length)
	r.Grades = slices.Clone(r.Grades)
	for i := range r.Grades {
		r.Grades[i].Reason = cut(r.Grades[i].Reason, length)
	}
	if len(r.Steps) > steps {
		r.Warnings = append(slices.Clone(r.Warnings), fmt.Sprintf("This file has the first %d of %d steps; sweep view has them all.", steps, len(r.Steps)))
	}
	r.Steps = slices.Clone(r.Steps[:min(len(r.Steps), steps)])
	for i := range r.Steps {
		step := &r.Steps[i]
		step.Text, step.Reasoning = cut(step.Text, length), cut(step.Reasoning, length)
		if step.Call != nil {
			step.Call = displayedCall(*step.Call, length)
		}
	}
	return &r
}

func displayedCall(call loop.Call, length int) *loop.Call {
	call.Result = cut(call.Result, length)
	call.Arguments, _ = json.Marshal(cut(readable(call.Arguments), length)) // a string always encodes
	return &call
}

// readable indents JSON that is too long for a line. What is not JSON stays as it is.
func readable(data []byte) string {
	const line, tooLong = 80, 100_000
	var indented bytes.Buffer
	if len(data) <= line || len(data) > tooLong || json.Indent(&indented, data, "", "  ") != nil {
		return string(data)
	}
	return indented.String()
}

// cut leaves out the middle of a long text, since its end often holds the answer.
func cut(text string, length int) string {
	if len(text) <= length {
		return text
	}
	head, tail := length*3/4, len(text)-length/4
	for head > 0 && !utf8.RuneStart(text[head]) {
		head--
	}
	for tail < len(text) && !utf8.RuneStart(text[tail]) {
		tail++
	}
	return fmt.Sprintf("%s\n[… %d bytes are not in this file; sweep view has them …]\n%s", text[:head], tail-head, text[tail:])
}
