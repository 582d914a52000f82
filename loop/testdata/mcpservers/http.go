package mcpservers

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
)

// ServeHTTP serves streamable HTTP, with JSON responses and no sessions.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost {
		w.WriteHeader(http.StatusMethodNotAllowed)
		return
	}
	var m message
	body, _ := io.ReadAll(r.Body) // to the end, so that a hang-up is noticed
	if err := json.Unmarshal(body, &m); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if m.ID == nil || m.Method == "" {
		w.WriteHeader(http.StatusAccepted)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	if s.version() == Modern && !headersMatch(r.Header, m) {
		w.WriteHeader(http.StatusBadRequest)
		_, _ = fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,%s}`, m.ID, Refusal(-32020, "the headers do not match the body"))
		return
	}
	_, _ = io.WriteString(w, s.respond(m.ID, &Call{Context: r.Context(), Method: m.Method, Params: m.Params}))
}

func headersMatch(header http.Header, m message) bool {
	name := header.Get("Mcp-Name")
	return header.Get("Mcp-Protocol-Version") == Modern && header.Get("Mcp-Method") == m.Method &&
		(name == m.Params.Name+m.Params.TaskID || strings.HasPrefix(name, "=?base64?"))
}

// SSE serves the HTTP+SSE transport of 2024-11-05. The server needs a Version before Modern.
func (s *Server) SSE() http.Handler {
	var streams sync.Map
	var lastID atomic.Int64
	mux := http.NewServeMux()
	mux.HandleFunc("GET /", func(w http.ResponseWriter, r *http.Request) {
		id := strconv.FormatInt(lastID.Add(1), 10)
		messages := make(chan string)
		streams.Store(id, &stream{server: s, write: func(message string) {
			select {
			case messages <- message:
			case <-r.Context().Done():
			}
		}})
		defer streams.Delete(id)
		w.Header().Set("Content-Type", "text/event-stream")
		for event, data := "endpoint", "/messages/"+id; ; event = "message" {
			_, _ = fmt.Fprintf(w, "event: %s\ndata: %s\n\n", event, data)
			_ = http.NewResponseController(w).Flush()
			select {
			case data = <-messages:
			case <-r.Context().Done():
				return
			}
		}
	})
	mux.HandleFunc("POST /messages/{id}", func(w http.ResponseWriter, r *http.Request) {
		connection, ok := streams.Load(r.PathValue("id"))
		if !ok {
			http.NotFound(w, r)
			return
		}
		body, _ := io.ReadAll(r.Body)
		connection.(*stream).receive(body)
		w.WriteHeader(http.StatusAccepted)
	})
	return mux
}
