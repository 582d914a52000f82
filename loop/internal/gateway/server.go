// Package gateway lets a program that runs its own loop reach a model through sweep. It reads the program's
// requests in each provider's format, makes them fit to send, and passes the replies back.
//
// It holds no provider's key and makes no connection: an [Outgoing] is a codec for a [provider.Endpoint] to send.
package gateway

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/sweep/sweep/loop/internal/loopback"
)

// Options say what a [Server] does with the requests that carry its key.
type Options struct {
	// Serve answers a request to a model. Calls may be concurrent.
	Serve func(*Request)
	// Refused is told why a request got no further than the gateway.
	Refused func(reason string)
	// Models are the names that a program is given if it asks for a list.
	Models []string
}

// A Server is a gateway on a loopback port, with a key of its own.
type Server struct {
	URL string // with no path
	Key string

	options Options
	http    *http.Server

	mu       sync.Mutex
	closed   bool
	handlers sync.WaitGroup
}

// Start returns a gateway that is listening. Each request's context ends with ctx.
func Start(ctx context.Context, options Options) (*Server, error) {
	listener, address, err := loopback.Listen(ctx)
	if err != nil {
		return nil, err
	}
	s := &Server{URL: address, Key: "sk-sweep-" + rand.Text(), options: options}
	s.http = &http.Server{
		Handler:           s,
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: time.Minute,
		ErrorLog:          log.New(io.Discard, "", 0),
	}
	go s.http.Serve(listener) //nolint:errcheck // it ends only with Close
	return s, nil
}

// Close drops every connection, and returns once each call of Serve has.
func (s *Server) Close() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	_ = s.http.Close() // a listener has nothing to flush
	s.handlers.Wait()
}

// Variables point the providers' SDKs at the gateway.
func (s *Server) Variables() map[string]string {
	return map[string]string{
		"OPENAI_BASE_URL":        s.BaseURL(chat.provider),
		"OPENAI_API_BASE":        s.BaseURL(chat.provider),
		"OPENAI_API_KEY":         s.Key,
		"ANTHROPIC_BASE_URL":     s.URL,
		"ANTHROPIC_API_KEY":      s.Key,
		"GOOGLE_GEMINI_BASE_URL": s.URL,
		"GEMINI_API_KEY":         s.Key,
	}
}

// BaseURL is the gateway's address as a provider's SDK wants it.
func (s *Server) BaseURL(providerName string) string {
	return s.URL + formatOf(providerName).root
}

func (s *Server) enter() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.handlers.Add(1)
	}
	return !s.closed
}

func (s *Server) ServeHTTP(w http.ResponseWriter, from *http.Request) {
	if !s.enter() {
		panic(http.ErrAbortHandler)
	}
	defer s.handlers.Done()
	r := &Request{from: from, to: w}
	known := r.route()
	switch {
	case !s.hasKey(from):
		r.Refuse(http.StatusUnauthorized, "the key is not this trial's; read it from the environment, or from api_key")
		if known {
			s.options.Refused("a request came without its trial's key; the program must use the one that it is given")
		}
	case from.Method == http.MethodGet && strings.Contains(from.URL.Path+"/", "/models/"):
		r.listModels(s.options.Models)
	case !known:
		reason := fmt.Sprintf("the gateway cannot meter %.10s %.80q, so it does not pass it on", from.Method, from.URL.Path)
		r.Refuse(http.StatusNotFound, reason)
		if from.Method == http.MethodPost { // clients try a GET to see whether they can have a WebSocket
			s.options.Refused(reason)
		}
	default:
		if status, err := r.read(); err == nil {
			s.options.Serve(r)
		} else if r.Refuse(status, err.Error()); from.Context().Err() == nil {
			s.options.Refused("the gateway refused a request: " + err.Error())
		}
	}
	if r.aborted {
		panic(http.ErrAbortHandler) // the only way to tell the client that a stream is not whole
	}
}

func (s *Server) hasKey(r *http.Request) bool {
	isKey := func(given string) bool { return subtle.ConstantTimeCompare([]byte(given), []byte(s.Key)) == 1 }
	for _, name := range keyHeaders {
		if isKey(strings.TrimPrefix(r.Header.Get(name), "Bearer ")) {
			return true
		}
	}
	return isKey(r.URL.Query().Get("key"))
}
