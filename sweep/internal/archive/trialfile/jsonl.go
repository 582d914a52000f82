package trialfile

import (
	"bytes"
	"encoding/json"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/result"
)

// jsonlFormat writes text verbatim, and the rest of the record after the columns.
type jsonlFormat struct {
	keys    [][]byte // each with the punctuation around it
	encoded bytes.Buffer
	encoder *json.Encoder
}

// details are the keys that only JSONL has.
type details struct {
	Prompt   string            `json:"prompt,omitempty"`
	Checks   []result.Grade    `json:"checks,omitempty"`
	Calls    []call            `json:"calls,omitempty"`
	Steps    []loop.Step       `json:"steps,omitempty"`
	Error    string            `json:"error,omitempty"`
	Detail   string            `json:"detail,omitempty"`
	Warnings []string          `json:"warnings,omitempty"`
	Cells    map[string]string `json:"cells,omitempty"`
	Given    *result.Given     `json:"given,omitempty"`

	UserInstructions string          `json:"user_instructions,omitempty"`
	State            json.RawMessage `json:"state,omitempty"`
}

type call struct {
	Server    string          `json:"server"`
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments"`
	Result    string          `json:"result"`
	IsError   bool            `json:"is_error"`
}

func (f *jsonlFormat) header(buf []byte, columns []string) []byte {
	f.encoder = format.JSONEncoder(&f.encoded)
	punctuation := "{"
	for _, column := range columns {
		f.keys = append(f.keys, append(f.text([]byte(punctuation), column), ':'))
		punctuation = ","
	}
	return buf
}

func (f *jsonlFormat) before(buf []byte, column int) []byte { return append(buf, f.keys[column]...) }

func (f *jsonlFormat) unknown(buf []byte) []byte { return append(buf, "null"...) }

func (f *jsonlFormat) text(buf []byte, text string) []byte {
	encoded, _ := f.encode(text) // a string always encodes
	return append(buf, encoded...)
}

func (f *jsonlFormat) end(buf []byte, record *result.Record) ([]byte, error) {
	d := details{
		Prompt: record.Prompt, Checks: record.Grades, Steps: record.Steps,
		Error: record.Error, Detail: record.Detail, Warnings: record.Warnings, Cells: record.Cells,
		UserInstructions: record.UserInstructions, State: record.State, Given: record.Given,
	}
	for _, step := range record.Steps {
		if c := step.Call; c != nil {
			d.Calls = append(d.Calls, call{c.Server, c.Tool, c.Arguments, c.Result, c.IsError})
		}
	}
	object, err := f.encode(&d)
	if err != nil {
		return buf, err
	}
	if len(object) > len("{}") {
		buf = append(buf, ',')
	}
	return append(append(buf, object[1:]...), '\n'), nil
}

// encode returns JSON that is good until the next call.
func (f *jsonlFormat) encode(value any) ([]byte, error) {
	f.encoded.Reset()
	err := f.encoder.Encode(value)
	return bytes.TrimSuffix(f.encoded.Bytes(), []byte("\n")), err
}
