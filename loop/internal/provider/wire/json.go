// Package wire holds what the codecs share: building JSON, checking settings,
// adapting schemas, and reading replies, streams and errors.
package wire

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"unicode/utf8"
)

// AppendString appends s as a JSON string. Invalid UTF-8 becomes U+FFFD.
func AppendString(b []byte, s string) []byte {
	const hex = "0123456789abcdef"
	b = append(b, '"')
	start := 0
	for i := 0; i < len(s); {
		c := s[i]
		if c >= utf8.RuneSelf {
			r, size := utf8.DecodeRuneInString(s[i:])
			if r == utf8.RuneError && size == 1 {
				b = append(append(b, s[start:i]...), "\uFFFD"...)
				start = i + 1
			}
			i += size
			continue
		}
		if i++; c >= ' ' && c != '"' && c != '\\' {
			continue
		}
		b = append(b, s[start:i-1]...)
		start = i
		switch c {
		case '"', '\\':
			b = append(b, '\\', c)
		case '\n':
			b = append(b, '\\', 'n')
		case '\t':
			b = append(b, '\\', 't')
		default:
			b = append(b, '\\', 'u', '0', '0', hex[c>>4], hex[c&0xf])
		}
	}
	return append(append(b, s[start:]...), '"')
}

// AppendField appends literal JSON, then s as a string.
func AppendField(b []byte, literal, s string) []byte { return AppendString(append(b, literal...), s) }

// Comma appends a comma, unless b has just opened an array.
func Comma(b []byte) []byte {
	if b[len(b)-1] == '[' {
		return b
	}
	return append(b, ',')
}

// String returns s as JSON.
func String(s string) json.RawMessage { return AppendString(nil, s) }

// Text returns the string that raw holds, or "" if it holds something else.
func Text(raw json.RawMessage) string {
	if len(raw) < 2 || raw[0] != '"' {
		return ""
	}
	if bytes.IndexByte(raw, '\\') < 0 && utf8.Valid(raw) {
		return string(raw[1 : len(raw)-1])
	}
	var s string
	if json.Unmarshal(raw, &s) != nil {
		return ""
	}
	return s
}

// Present reports whether raw holds a value other than null.
func Present(raw json.RawMessage) bool { return len(raw) > 0 && string(raw) != "null" }

// Array joins values into a JSON array.
func Array(values []json.RawMessage) json.RawMessage {
	b := []byte{'['}
	for _, value := range values {
		b = append(Comma(b), value...)
	}
	return append(b, ']')
}

// Elements returns the values of a JSON array, or nil if raw is something else.
func Elements(raw json.RawMessage) []json.RawMessage {
	var values []json.RawMessage
	if json.Unmarshal(raw, &values) != nil {
		return nil
	}
	return values
}

// An Object is a JSON object that keeps the order of its keys and the bytes of its values.
type Object []Member

// A Member is one entry of an [Object].
type Member struct {
	Key   string
	Value json.RawMessage
}

var errNotObject = errors.New("not a JSON object")

// ParseObject reads a JSON object.
func ParseObject(raw []byte) (Object, error) {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	if open, err := decoder.Token(); err != nil || open != json.Delim('{') || !json.Valid(raw) {
		return nil, errNotObject
	}
	object := Object{}
	for decoder.More() {
		key, err := decoder.Token()
		if err != nil {
			return nil, err
		}
		var member Member
		member.Key, _ = key.(string)
		if err := decoder.Decode(&member.Value); err != nil {
			return nil, err
		}
		object = append(object, member)
	}
	return object, nil
}

func (o Object) index(key string) int {
	return slices.IndexFunc(o, func(m Member) bool { return m.Key == key })
}

// Get returns a key's value, or nil.
func (o Object) Get(key string) json.RawMessage {
	if i := o.index(key); i >= 0 {
		return o[i].Value
	}
	return nil
}

// Set replaces a key's value in place, or adds it at the end.
func (o *Object) Set(key string, value []byte) {
	if i := o.index(key); i >= 0 {
		(*o)[i].Value = value
	} else {
		*o = append(*o, Member{key, value})
	}
}

// Take removes a key and returns its value, or nil.
func (o *Object) Take(key string) json.RawMessage {
	value := o.Get(key)
	*o = slices.DeleteFunc(*o, func(m Member) bool { return m.Key == key })
	return value
}

// JSON encodes the object.
func (o Object) JSON() json.RawMessage {
	b := []byte{'{'}
	for i, m := range o {
		if i > 0 {
			b = append(b, ',')
		}
		b = append(append(AppendString(b, m.Key), ':'), m.Value...)
	}
	return append(b, '}')
}

// Open encodes the object with one more key, and stops just inside that key's array.
func (o Object) Open(key string) []byte {
	b := append(slices.Clip(o), Member{key, []byte("[")}).JSON()
	return b[:len(b)-1]
}

func compact(raw []byte) ([]byte, error) {
	var b bytes.Buffer
	err := json.Compact(&b, bytes.ToValidUTF8(raw, []byte("\uFFFD")))
	return b.Bytes(), err
}
