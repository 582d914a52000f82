package mcpservers

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
)

// A stream is a connection on which all messages share one channel each way.
type stream struct {
	server  *Server
	write   func(message string)
	writing sync.Mutex
	cancels sync.Map // by the client's request id
	asked   sync.Map // channels for results, by our request id
	lastID  atomic.Int64
}

func (s *stream) send(message string) {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.write(message)
}

func (s *stream) receive(raw []byte) {
	var m message
	if err := json.Unmarshal(raw, &m); err != nil {
		s.send(`{"jsonrpc":"2.0","id":null,` + Refusal(-32700, err.Error()) + `}`)
		return
	}
	switch {
	case m.Method == "":
		if waiting, ok := s.asked.LoadAndDelete(string(m.ID)); ok {
			waiting.(chan json.RawMessage) <- m.Result
		}
	case m.Method == "notifications/cancelled":
		if cancel, ok := s.cancels.Load(string(m.Params.RequestID)); ok {
			cancel.(context.CancelFunc)()
		}
	case m.ID != nil:
		ctx, cancel := context.WithCancel(context.Background())
		s.cancels.Store(string(m.ID), cancel)
		go func() {
			defer s.cancels.Delete(string(m.ID))
			call := &Call{Context: ctx, Method: m.Method, Params: m.Params, Ask: s.ask, Notify: s.notify}
			response := s.server.respond(m.ID, call)
			if ctx.Err() == nil {
				s.send(response)
			}
		}()
	}
}

func (s *stream) notify(method string) { s.send(`{"jsonrpc":"2.0","method":` + quote(method) + `}`) }

func (s *stream) ask(method, params string) json.RawMessage {
	id := fmt.Sprintf(`"ask-%d"`, s.lastID.Add(1))
	result := make(chan json.RawMessage, 1)
	s.asked.Store(id, result)
	s.send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"method":%q,"params":%s}`, id, method, params))
	return <-result
}

// serveLines serves until in ends, calling after with each line before it reads the next.
func (s *Server) serveLines(in io.Reader, out io.Writer, after func(line []byte)) {
	connection := &stream{server: s, write: func(message string) { _, _ = io.WriteString(out, message+"\n") }}
	lines := bufio.NewReader(in)
	for {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return
		}
		connection.receive(line)
		after(line)
	}
}
