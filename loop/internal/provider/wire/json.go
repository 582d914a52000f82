// Package wire holds what the codecs share: building JSON, checking settings,
// adapting schemas, and reading replies, streams and errors.
package wire

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// longEscapes spells three control characters as requests always have. A simulated
// model's luck is a hash of the request, so another spelling would change its answers.
var longEscapes = strings.NewReplacer(`\\`, `\\`, `\r`, `\u000d`, `\b`, `\u0008`, `\f`, `\u000c`)

// AppendString appends s as a JSON string. Invalid UTF-8 becomes U+FFFD.
func AppendString(b []byte, s string) []byte {
	start := len(b)
	b, _ = jsontext.AppendQuote(b, s) // it complains only of invalid UTF-8
	if strings.Contains(s, "\r") || strings.Contains(s, "\b") || strings.Contains(s, "\f") {
		b = append(b[:start], longEscapes.Replace(string(b[start:]))...)
	}
	return b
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
	text, _ := jsontext.AppendUnquote(nil, raw) // raw has been parsed, so at worst a character becomes U+FFFD
	return string(text)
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

// lenient takes what encoding/json does.
var lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

// ParseObject reads a JSON object.
func ParseObject(raw []byte) (Object, error) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(raw), lenient...)
	if open, err := decoder.ReadToken(); err != nil || open.Kind() != '{' {
		return nil, errNotObject
	}
	object := Object{}
	for {
		token, err := decoder.ReadToken()
		if err != nil {
			return nil, errNotObject
		}
		if token.Kind() == '}' {
			break
		}
		key := token.String()
		value, err := decoder.ReadValue()
		if err != nil {
			return nil, errNotObject
		}
		object = append(object, Member{key, bytes.Clone(value)})
	}
	if _, err := decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, errNotObject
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
