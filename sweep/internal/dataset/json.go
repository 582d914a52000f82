package dataset

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sweep/sweep/sweep/internal/format"
)

// lenientJSON lets a cell keep repeated keys, and reads half a surrogate pair as U+FFFD.
var lenientJSON = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

// NewJSONDecoder reads the tokens of whatever encoding/json takes as valid.
func NewJSONDecoder(r io.Reader) *jsontext.Decoder { return jsontext.NewDecoder(r, lenientJSON...) }

// startJSON reads a list of objects, an object that holds one, or an object on each line.
func (r *Reader) startJSON(t text, opts Options) error {
	start := bytes.TrimSpace(t.peek())
	first, more := start, false
	if end := indexLineEnd(start); end >= 0 {
		first = bytes.TrimSpace(start[:end])
		more = true
	}
	ext := Extension(r.path)
	namedLines := (ext == ".jsonl" || ext == ".ndjson") && len(first) > 1
	if first[0] != '[' && (namedLines || more && CheckJSON(first, 1) == nil) {
		if opts.Sheet != "" {
			return errNoSheets(opts)
		}
		r.startJSONLines(t)
		return nil
	}
	// A large file that starts wrong is refused before it is held in memory.
	if err := CheckJSON(t.peek(), 1); err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
		return err
	}
	data, err := t.whole(maxTableBytes)
	if err != nil {
		return err
	}
	if err := CheckJSON(data, 1); err != nil {
		return err
	}
	return r.startJSONDocument(data, opts)
}

func (r *Reader) startJSONLines(t text) {
	lines := newLines(t)
	table := newKeyed(r)
	var objects objectReader
	r.next = func() (Row, error) {
		line, err := lines.next()
		if err != nil {
			return Row{}, err
		}
		line = strings.TrimFunc(line, isPadding)
		if line == "" {
			return Row{}, nil
		}
		fields, err := objects.fields(line, lines.number)
		if err != nil {
			return Row{}, err
		}
		return table.row(lines.number, fields)
	}
}

// startJSONDocument takes valid JSON.
func (r *Reader) startJSONDocument(document []byte, opts Options) error {
	offset, err := findJSONRows(document, opts)
	if err != nil {
		return err
	}
	rows := NewJSONDecoder(bytes.NewBuffer(document[offset:]))
	if rows.PeekKind() == '[' {
		if _, err := rows.ReadToken(); err != nil {
			return err
		}
	}
	table := newKeyed(r)
	var objects objectReader
	line := 1
	counted := 0 // the offset up to which lines are counted
	r.next = func() (Row, error) {
		if rows.PeekKind() == ']' {
			return Row{}, io.EOF
		}
		object, err := rows.ReadValue()
		if err != nil {
			return Row{}, err
		}
		start := offset + int(rows.InputOffset()) - len(object)
		line += lineEnds(document[counted:start])
		counted = start
		fields, err := objects.fields(string(object), line)
		if err != nil {
			return Row{}, err
		}
		return table.row(line, fields)
	}
	return nil
}

// findJSONRows gives the offset of the list of rows, or of the only row.
func findJSONRows(document []byte, opts Options) (int, error) {
	decoder := NewJSONDecoder(bytes.NewBuffer(document))
	if decoder.PeekKind() != '{' {
		if opts.Sheet != "" {
			return 0, errNoSheets(opts)
		}
		return 0, nil
	}
	var keys, lists []string
	offsets := map[string]int{}
	err := EachJSONMember(decoder, func(key string, value jsontext.Value) error {
		keys = append(keys, key)
		if len(keys) > maxColumns {
			return errTooManyColumns
		}
		if value.Kind() == '[' && value[1:].Kind() == '{' {
			lists = append(lists, key)
			offsets[key] = int(decoder.InputOffset()) - len(value)
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	key, err := rowsKey(keys, lists, opts)
	if key == "" {
		return 0, err
	}
	return offsets[key], nil
}

// EachJSONMember visits the members of the object that comes next, in order and with any repeated keys,
// both of which a map would lose. A value is good only until visit returns.
func EachJSONMember(decoder *jsontext.Decoder, visit func(key string, value jsontext.Value) error) error {
	if decoder.PeekKind() != '{' {
		return errors.New("not a JSON object")
	}
	if _, err := decoder.ReadToken(); err != nil {
		return err
	}
	for {
		token, err := decoder.ReadToken()
		if err != nil || token.Kind() == '}' {
			return err
		}
		key := token.String()
		value, err := decoder.ReadValue()
		if err != nil {
			return err
		}
		if err := visit(key, value); err != nil {
			return err
		}
	}
}

// CheckJSON names the place of the first mistake in data, which starts on the given line.
func CheckJSON(data []byte, line int) error {
	decoder := NewJSONDecoder(bytes.NewBuffer(data))
	_, err := decoder.ReadValue()
	offset := int(decoder.InputOffset())
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		offset = int(syntax.ByteOffset)
		err = syntax.Err
	}
	switch rest := bytes.TrimLeft(data[offset:], " \t\r\n"); {
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		return errorAt(line+lineEnds(bytes.TrimRightFunc(data, unicode.IsSpace)),
			"not valid JSON: %w (close each quote and bracket; JSONL has one object a line)", io.ErrUnexpectedEOF)
	case err == nil && len(rest) == 0:
		return nil
	case err == nil:
		offset = len(data) - len(rest)
		err = errors.New("text follows the end of the value")
	}
	return errorAt(line+lineEnds(data[:offset]),
		"not valid JSON: %w (JSON has no comments, trailing commas or NaN, and JSONL has one object a line)", err)
}

// An objectReader splits JSON objects into fields, and reuses its memory from one to the next.
type objectReader struct {
	decoder jsontext.Decoder
	buffer  bytes.Buffer
	last    []field
}

func (o *objectReader) fields(object string, line int) ([]field, error) {
	o.buffer.Reset()
	o.buffer.WriteString(object)
	o.decoder.Reset(&o.buffer, lenientJSON...)
	o.last = o.last[:0]
	err := EachJSONMember(&o.decoder, func(key string, value jsontext.Value) error {
		if len(o.last) == maxColumns {
			return errTooManyColumns
		}
		end := int(o.decoder.InputOffset())
		o.last = append(o.last, field{key, jsonCell(object[end-len(value) : end])})
		return nil
	})
	if err == nil && int(o.decoder.InputOffset()) == len(object) {
		return o.last, nil
	}
	if errors.Is(err, errTooManyColumns) {
		return nil, &lineError{line, err}
	}
	if err := CheckJSON([]byte(object), line); err != nil {
		return nil, err
	}
	return nil, errorAt(line, `a row must be an object, such as {"question": "..."}, not %s`, format.Clip(object, 30))
}

// jsonCell keeps a number as it is written, and a list or an object as compact JSON. The value is valid.
func jsonCell(value string) string {
	switch value[0] {
	case 'n':
		return ""
	case '"':
		if !strings.Contains(value, `\`) {
			return value[1 : len(value)-1]
		}
		text, _ := jsontext.AppendUnquote(nil, value) // it complains only of half a surrogate pair
		return string(text)
	case '[', '{':
		compact := jsontext.Value(value)
		_ = compact.Compact()
		return string(compact)
	}
	return value
}
