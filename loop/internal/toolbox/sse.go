package toolbox

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"

	"github.com/sweep/sweep/loop/internal/sse"
)

// An sseLink is the HTTP+SSE transport of 2024-11-05. mcp-go's drops the
// requests that a server sends, so they are picked from its stream here.
type sseLink struct {
	*transport.SSE
	tracer  *tracer
	headers map[string]string
	life    context.Context
	handler transport.RequestHandler
}

func openSSE(ctx context.Context, config Config) (*session, error) {
	life, hangUp := context.WithCancel(context.Background())
	defer context.AfterFunc(ctx, hangUp)()
	link := &sseLink{tracer: newTracer(config), headers: config.Headers, life: life}
	var err error
	// Calls bring their own deadlines.
	link.SSE, err = transport.NewSSE(config.URL,
		transport.WithHTTPClient(sameOriginClient(link)), transport.WithHeaders(config.Headers),
		transport.WithSSELogger(quiet),
		transport.WithMaxMessageBytes(maxMessageBytes), transport.WithResponseTimeout(365*24*time.Hour))
	if err != nil {
		hangUp()
		return nil, &StartError{Stage: StageConnect, Err: err}
	}
	s := &session{transport: link, wire: config.Wire, release: func() {
		hangUp()
		link.tracer.CloseIdleConnections()
	}}
	link.SetConnectionLostHandler(func(error) {
		s.lost.Store(true)
		go link.Close() // which ends the calls under way
	})
	if err = s.listen(life); err == nil {
		err = s.initialize(ctx)
	}
	if err != nil {
		return nil, s.fail(StageConnect, err)
	}
	return s, nil
}

func (l *sseLink) SetRequestHandler(handler transport.RequestHandler) { l.handler = handler }

func (l *sseLink) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := l.tracer.RoundTrip(request)
	if err == nil && request.Method == http.MethodGet {
		response.Body = struct {
			io.Reader
			io.Closer
		}{io.TeeReader(response.Body, &eventScanner{found: l.noteEvent}), response.Body}
	}
	return response, err
}

func (l *sseLink) noteEvent(data []byte) {
	var request transport.JSONRPCRequest
	if json.Unmarshal(data, &request) == nil && request.Method != "" && !request.ID.IsNil() {
		go l.answer(request)
	}
}

// answer has nobody to report a failure to; the call that waits on it times out.
func (l *sseLink) answer(request transport.JSONRPCRequest) {
	response, err := l.handler(l.life, request)
	endpoint := l.GetEndpoint()
	if err != nil || endpoint == nil {
		return
	}
	body, _ := json.Marshal(response) // its parts are JSON already
	ctx, cancel := context.WithTimeout(l.life, defaultCallTimeout)
	defer cancel()
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, endpoint.String(), bytes.NewReader(body))
	if err != nil {
		return
	}
	post.Header.Set("Content-Type", "application/json")
	for name, value := range l.headers {
		post.Header.Set(name, value)
	}
	if accepted, err := sameOriginClient(l.tracer).Do(post); err == nil {
		_ = accepted.Body.Close()
	}
}

// An eventScanner finds the data of each server-sent event written to it. The
// transport that reads the same stream bounds their size.
type eventScanner struct {
	found func(data []byte)
	line  []byte
	event sse.Parser
}

func (e *eventScanner) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		e.line = append(e.line, piece...)
		if !bytes.HasSuffix(piece, []byte("\n")) {
			break
		}
		if data := e.event.Line(bytes.TrimRight(e.line, "\r\n")); data != nil {
			e.found(data)
		}
		e.line = nil
	}
	return len(p), nil
}
