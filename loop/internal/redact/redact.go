// Package redact removes the values of secrets from text.
package redact

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unicode/utf16"
)

// Mark stands where a secret stood.
const Mark = "[redacted]"

// A Set holds the values to remove. Its zero value is empty, and it is safe for concurrent use.
type Set struct {
	mu    sync.Mutex
	known map[string]bool
	forms atomic.Pointer[[]string] // longest first, so that no secret hides part of another
}

// Add has value removed from now on, as it is and as JSON and URLs escape it.
func (s *Set) Add(value string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if value == "" || s.known[value] {
		return
	}
	if s.known == nil {
		s.known = map[string]bool{}
	}
	s.known[value] = true
	forms := []string{value, url.QueryEscape(value), url.PathEscape(value)}
	for _, once := range jsonForms(value) {
		// A tool's JSON result is escaped again in the message that carries it.
		forms = append(append(forms, once), jsonForms(once)...)
	}
	if old := s.forms.Load(); old != nil {
		forms = append(forms, *old...)
	}
	slices.SortFunc(forms, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	forms = slices.Compact(forms)
	s.forms.Store(&forms)
}

// jsonForms returns value as the encoders of Go, JavaScript, Python and PHP write it.
func jsonForms(value string) []string {
	escape := func(html bool) string {
		var text strings.Builder
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(html)
		_ = encoder.Encode(value) // a string always encodes
		return text.String()[1 : text.Len()-len("\"\n")]
	}
	plain := escape(false)
	var ascii strings.Builder
	for _, unit := range utf16.Encode([]rune(plain)) {
		if unit < 0x80 {
			ascii.WriteByte(byte(unit))
		} else {
			fmt.Fprintf(&ascii, `\u%04x`, unit)
		}
	}
	return []string{escape(true), plain, ascii.String(), strings.ReplaceAll(ascii.String(), "/", `\/`)}
}

// Text returns text without the secrets. It allocates only if it finds one.
func (s *Set) Text(text string) string {
	forms := s.forms.Load()
	if forms == nil {
		return text
	}
	for _, form := range *forms {
		if strings.Contains(text, form) {
			text = strings.ReplaceAll(text, form, Mark)
		}
	}
	return text
}

var textMember = regexp.MustCompile(`"(\w+)"\s*:\s*"((?:[^"\\]|\\.)*)"`)

// Log returns a raw message without the secrets. A stream of events may hold one in parts,
// which show only when the JSON strings of one name are joined. Such a stream is left out whole.
func (s *Set) Log(message string) string {
	message = s.Text(message)
	if s.forms.Load() == nil || !strings.Contains(message, "\ndata:") {
		return message
	}
	joined := map[string][]byte{}
	for line := range strings.Lines(message) {
		for _, member := range textMember.FindAllStringSubmatch(line, -1) {
			joined[member[1]] = append(joined[member[1]], member[2]...)
		}
	}
	for _, parts := range joined {
		if text := string(parts); s.Text(text) != text {
			return Mark + ": this stream is left out, because its parts spell a secret"
		}
	}
	return message
}

// JSON returns a document without the secrets, or fallback if removing them breaks its syntax.
func (s *Set) JSON(document, fallback json.RawMessage) json.RawMessage {
	if len(document) == 0 || s.forms.Load() == nil {
		return document
	}
	text := string(document)
	clean := s.Text(text)
	switch {
	case clean == text:
		return document
	case json.Valid([]byte(clean)):
		return json.RawMessage(clean)
	}
	return fallback
}

// Error returns err, wrapped so that its message holds no secret if it held one.
func (s *Set) Error(err error) error {
	if err == nil {
		return nil
	}
	if clean := s.Text(err.Error()); clean != err.Error() {
		return &cleanError{clean, err}
	}
	return err
}

type cleanError struct {
	message string
	cause   error
}

func (e *cleanError) Error() string { return e.message }
func (e *cleanError) Unwrap() error { return e.cause }
