package dataset

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"path/filepath"
	"strings"
)

const jsonSpace = " \t\r\n"

// startJSON reads a list of objects, an object that holds one, or an object on each line.
func (r *Reader) startJSON(t text, opts Options) error {
	start := bytes.TrimSpace(t.peek())
	first, more := start, false
	if end := indexLineEnd(start); end >= 0 {
		first, more = bytes.TrimSpace(start[:end]), true
	}
	ext := strings.ToLower(filepath.Ext(r.path))
	namedLines := (ext == ".jsonl" || ext == ".ndjson") && len(first) > 1
	if first[0] != '[' && (namedLines || more && json.Valid(first)) {
		if opts.Sheet != "" {
			return errNoSheets(opts)
		}
		r.startJSONLines(t)
		return nil
	}
	data, err := t.whole(maxTableBytes)
	if err != nil {
		return err
	}
	if err := checkJSON(data, 1); err != nil {
		return err
	}
	return r.startJSONDocument(string(data), opts)
}

func (r *Reader) startJSONLines(t text) {
	lines, table := newLines(t), newKeyed(r)
	var fields []field
	r.next = func() (Row, error) {
		line, err := lines.next()
		if line = strings.TrimFunc(line, isPadding); err != nil || line == "" {
			return Row{}, err
		}
		if err := checkJSON([]byte(line), lines.number); err != nil {
			return Row{}, err
		}
		if fields, err = jsonFields(fields[:0], line, lines.number); err != nil {
			return Row{}, err
		}
		return table.row(lines.number, fields)
	}
}

func (r *Reader) startJSONDocument(document string, opts Options) error {
	offset, err := findJSONRows(document, opts)
	if err != nil {
		return err
	}
	table := newKeyed(r)
	line, counted := 1, 0
	list := document[offset] == '['
	if list {
		offset++
	}
	done := false
	r.next = func() (Row, error) {
		if done {
			return Row{}, io.EOF
		}
		start := skipJSON(document, offset, ',')
		if document[start] == ']' {
			return Row{}, io.EOF
		}
		offset, done = endOfJSON(document, start), !list
		line, counted = line+strings.Count(document[counted:start], "\n"), start
		fields, err := jsonFields(nil, document[start:offset], line)
		if err != nil {
			return Row{}, err
		}
		return table.row(line, fields)
	}
	return nil
}

// findJSONRows gives the offset of the list of rows, or of the only row.
func findJSONRows(document string, opts Options) (int, error) {
	start := skipJSON(document, 0, ' ')
	if document[start] != '{' {
		if opts.Sheet != "" {
			return 0, errNoSheets(opts)
		}
		return start, nil
	}
	var keys, lists []string
	offsets := map[string]int{}
	for key, value := range members(document, start) {
		if keys = append(keys, key); len(keys) > maxColumns {
			return 0, errTooManyColumns
		}
		if document[value.start] == '[' && document[skipJSON(document, value.start+1, ' ')] == '{' {
			lists, offsets[key] = append(lists, key), value.start
		}
	}
	key, err := rowsKey(keys, lists, opts)
	if key == "" {
		return start, err
	}
	return offsets[key], nil
}

// checkJSON names the place of the first mistake in data, which starts on the given line.
func checkJSON(data []byte, line int) error {
	if json.Valid(data) {
		return nil
	}
	err := json.Unmarshal(data, new(json.RawMessage))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line += lineEnds(data[:max(syntax.Offset-1, 0)])
	}
	return errorAt(line, "not valid JSON: %w (JSON has no comments, trailing commas or NaN, and JSONL has one object a line)", err)
}

// The functions below walk JSON that is known to be valid. Decoding into maps
// would lose the order of keys and hide repeated ones, and is several times slower.

func jsonFields(fields []field, object string, line int) ([]field, error) {
	if object[0] != '{' {
		return nil, errorAt(line, `a row must be an object, such as {"question": "..."}, not %.30s`, object)
	}
	for key, value := range members(object, 0) {
		if fields = append(fields, field{key, jsonCell(object[value.start:value.end])}); len(fields) > maxColumns {
			return nil, &lineError{line, errTooManyColumns}
		}
	}
	return fields, nil
}

// jsonCell keeps a number as it is written, and a list or an object as compact JSON.
func jsonCell(value string) string {
	switch value[0] {
	case 'n':
		return ""
	case '"':
		text := value[1 : len(value)-1]
		if strings.Contains(text, `\`) {
			var unquoted string
			_ = json.Unmarshal([]byte(value), &unquoted) // valid already
			return unquoted
		}
		return text
	case '[', '{':
		var compact bytes.Buffer
		_ = json.Compact(&compact, []byte(value)) // valid already
		return compact.String()
	}
	return value
}

type span struct{ start, end int }

func members(text string, object int) iter.Seq2[string, span] {
	return func(yield func(string, span) bool) {
		for i := skipJSON(text, object+1, ','); text[i] != '}'; {
			keyEnd := endOfJSON(text, i)
			start := skipJSON(text, keyEnd, ':')
			end := endOfJSON(text, start)
			if !yield(jsonCell(text[i:keyEnd]), span{start, end}) {
				return
			}
			i = skipJSON(text, end, ',')
		}
	}
}

// skipJSON passes over white space and one kind of punctuation.
func skipJSON(text string, i int, punctuation byte) int {
	for text[i] <= ' ' || text[i] == punctuation {
		i++
	}
	return i
}

// endOfJSON gives the offset just past the value that starts at i.
func endOfJSON(text string, i int) int {
	if c := text[i]; c != '"' && c != '{' && c != '[' {
		if n := strings.IndexAny(text[i:], ",]}"+jsonSpace); n >= 0 {
			return i + n
		}
		return len(text)
	}
	for depth := 0; ; {
		switch text[i] {
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		case '"':
			for i++; text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		}
		if i++; depth == 0 {
			return i
		}
	}
}
