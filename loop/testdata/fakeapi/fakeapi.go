// Package fakeapi stands in for the paid model APIs in tests, and refuses what
// they refuse. It shares the table of model families with the codecs that it checks, and no code.
//
// The formats are named as providers are: "openai", "openai-responses",
// "anthropic" and "gemini".
package fakeapi

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// Key is the dummy key that every fake demands.
const Key = "fake-key-for-tests"

// Formats lists the formats.
var Formats = []string{"openai", "openai-responses", "anthropic", "gemini"}

// A Request is one that the fake accepted, in no provider's format.
type Request struct {
	Model           string
	System          string
	Messages        []Message
	Tools           []Tool
	MaxOutputTokens int // 0 if there is no cap
	Stream          bool
	Body            []byte
	Header          http.Header
	Context         context.Context // done once the client has gone

	streamUsage bool
	thread      *thread
	places      map[string]toolPlace // by the tools' names
}

// Last returns the newest message.
func (r Request) Last() Message { return r.Messages[len(r.Messages)-1] }

// A Message is one turn. All the results of a turn's calls are one message.
type Message struct {
	Role      string // "user", "assistant" or "tool"
	Text      string
	Reasoning string // as it came back, its signature checked
	Calls     []Call
	Results   []Result
	// Attachments are a user's images and PDFs.
	Attachments []Image

	binding      string // the part of its signature that stands for what came before it
	hasReasoning bool   // it has reasoning_content, even if empty
}

// A Call is a tool call.
type Call struct {
	ID        string // in a Reply, made up if empty
	Name      string
	Arguments string // JSON; in a Reply it may be malformed, and is {} if empty
}

// A Result answers a [Call].
type Result struct {
	CallID  string
	Name    string
	Text    string
	Images  []Image
	IsError bool // only anthropic and gemini can say so
}

// An Image is part of a [Result], or an attachment, which may be a PDF.
type Image struct{ MIMEType, Base64 string }

// A Tool is one that the request offers.
type Tool struct {
	Name        string
	Description string
	Schema      json.RawMessage
}

// Usage is counted as sweep counts it; each format reports it in its own way.
type Usage struct {
	Input          int // cache reads and writes included
	CacheRead      int
	CacheWrite     int // both lifetimes; gemini has none
	CacheWriteLong int // only anthropic and openai-responses
	Output         int // reasoning included
	Reasoning      int
	ServiceTier    string
	BilledUSD      *float64 // only OpenAI's formats, as OpenRouter gives it
}

// The values of Reply.Finish, besides "" for an answer or calls.
const (
	Length   = "length"
	Refusal  = "refusal"
	Overflow = "overflow" // the provider's 400 for a prompt that is too long
	Paused   = "paused"   // only anthropic and gemini
)

// A Reply is what the fake answers.
type Reply struct {
	Text      string
	Calls     []Call
	Reasoning string // signed; it must come back unchanged with its calls
	Usage     Usage  // if zero, a token for every four bytes
	NoUsage   bool
	Model     string // the one that answers; if empty, the one that was asked
	Finish    string

	// Status, if 300 or more, makes the reply the provider's error, with Text as its message.
	Status  int
	Header  http.Header
	RawBody string // sent in place of the body
	Cut     bool   // drop the connection halfway through the body

	binding string
	id      string
}

// A Server is a fake on a loopback port.
type Server struct {
	URL string // the base_url, as the provider's SDK spells it

	mu       sync.Mutex
	requests []Request
	refusals []string
}

// New starts a fake that lasts as long as the test. Calls of respond may be concurrent.
func New(tb testing.TB, format string, respond func(Request) Reply) *Server {
	tb.Helper()
	s := &Server{}
	h := newHandler(format, func(r Request) Reply {
		s.mu.Lock()
		s.requests = append(s.requests, r)
		s.mu.Unlock()
		return respond(r)
	})
	h.onRefusal = func(reason string) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.refusals = append(s.refusals, reason)
	}
	server := httptest.NewServer(h)
	tb.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	s.URL = server.URL + h.format.base
	return s
}

// Requests returns those that reached respond. Requests to count tokens do not.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Refusals returns the reason for each request that the real API would have refused.
func (s *Server) Refusals() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.refusals)
}

// Handler returns a fake that keeps no record. The two OpenAI formats are served under /v1.
func Handler(format string, respond func(Request) Reply) http.Handler {
	return newHandler(format, respond)
}

// Validate returns the reason for which the provider would refuse a body, or nil.
func Validate(format string, body []byte) error {
	return formatNamed(format).read(&Request{Body: body}, false)
}
