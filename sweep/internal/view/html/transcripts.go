package html

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

const (
	transcriptRoom = 48_000 // bytes for one embedded transcript, beyond which its texts are cut
	shortestCut    = 250
	mostSteps      = 300
)

// embedTranscripts loads transcripts until the next would not fit.
func (s *section) embedTranscripts(e Experiment, most limits) ([]json.RawMessage, error) {
	embedded := []json.RawMessage{}
	if !hasTranscripts(e) || most.transcriptCount == 0 {
		return embedded, nil
	}
	room := most.transcripts
	for _, cell := range s.wantedTranscripts(e.Set, most.transcriptCount) {
		record, err := e.Set.Record(cell)
		if err != nil {
			return nil, fmt.Errorf("loading transcripts: %w", err)
		}
		if record == nil {
			continue
		}
		data, err := encodeWithin(record, transcriptRoom)
		if err != nil {
			return nil, err
		}
		room -= len(data)
		if room < 0 {
			break
		}
		embedded = append(embedded, data)
	}
	return embedded, nil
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
	r.Prompt = cut(r.Prompt, length)
	r.Cells = maps.Clone(r.Cells)
	for column, cell := range r.Cells {
		r.Cells[column] = cut(cell, length)
	}
	r.Given = displayedGiven(r.Given, length, steps)
	r.Answer = cut(r.Answer, length)
	r.Detail = cut(r.Detail, length)
	r.Error = cut(r.Error, length)
	r.UserInstructions = cut(r.UserInstructions, length)
	if len(r.State) > 0 {
		r.State, _ = json.Marshal(cut(readable(r.State), length)) // a string always encodes
	}
	r.Steps = trial.WithoutEchoes(r.Steps)
	r.Grades = slices.Clone(r.Grades)
	for i := range r.Grades {
		r.Grades[i].Reason = cut(r.Grades[i].Reason, length)
	}
	if len(r.Steps) > steps {
		r.Warnings = append(slices.Clone(r.Warnings),
			fmt.Sprintf("This file has the first %d of %d steps; sweep view has them all.", steps, len(r.Steps)))
	}
	r.Steps = slices.Clone(r.Steps[:min(len(r.Steps), steps)])
	for i := range r.Steps {
		step := &r.Steps[i]
		step.Text = cut(step.Text, length)
		step.Reasoning = cut(step.Reasoning, length)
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
	head := format.RuneStart(text, length*3/4)
	tail := len(text) - length/4
	for tail < len(text) && !utf8.RuneStart(text[tail]) {
		tail++
	}
	return fmt.Sprintf("%s\n[… %d bytes are not in this file; sweep view has them …]\n%s", text[:head], tail-head, text[tail:])
}

// displayedGiven keeps the first tools and files, and only the schemas that are short.
func displayedGiven(all *result.Given, length, most int) *result.Given {
	if all == nil {
		return nil
	}
	given := *all
	given.Files = given.Files[:min(len(given.Files), most)]
	given.Tools = slices.Clone(given.Tools[:min(len(given.Tools), most)])
	for i := range given.Tools {
		tool := &given.Tools[i]
		tool.Description = cut(tool.Description, length)
		tool.Result = ""
		if len(tool.Parameters) > length {
			tool.Parameters = nil
		}
	}
	return &given
}
