package toolbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/sweep/sweep/loop/internal/shell"
)

const (
	// maxMessageBytes bounds one message from a server.
	maxMessageBytes = 32 << 20
	// courtesyTimeout bounds a message that nothing depends on, such as a cancellation.
	courtesyTimeout = 2 * time.Second
)

const (
	clientInfo     = `{"name":"sweep","version":"1"}`
	tasksExtension = "io.modelcontextprotocol/tasks"
)

// modernMeta is what every request carries in place of a handshake.
var modernMeta = json.RawMessage(`{"` +
	mcp.MetaKeyProtocolVersion + `":"` + mcp.ProtocolVersion20260728 + `","` +
	mcp.MetaKeyClientInfo + `":` + clientInfo + `,"` +
	mcp.MetaKeyClientCapabilities + `":{"elicitation":{"form":{}},"extensions":{"` + tasksExtension + `":{}}}}`)

// params holds the parameters of every request that we send after connecting.
type params struct {
	Meta           json.RawMessage `json:"_meta,omitempty"`
	Cursor         *string         `json:"cursor,omitempty"`
	Name           string          `json:"name,omitempty"`
	Arguments      json.RawMessage `json:"arguments,omitempty"`
	TaskID         string          `json:"taskId,omitempty"`
	Task           *struct{}       `json:"task,omitempty"` // 2025-11-25 only
	InputResponses json.RawMessage `json:"inputResponses,omitempty"`
	RequestState   json.RawMessage `json:"requestState,omitempty"`
}

// A session is one life of a server's process, or one connection to its address.
// It speaks through mcp-go's transports but not its client, which rewrites
// schemas, hides round trips and knows no tasks extension.
type session struct {
	transport transport.Interface
	child     *child       // nil unless the server is a program
	overHTTP  bool         // streamable HTTP, which has headers and cancels by hanging up
	inProcess bool         // a fixture or the shell, which never asks for input
	shell     *shell.Shell // nil unless the server is the built-in one
	release   func()       // frees what closing the transport does not
	wire      func(direction string, message []byte)

	modern bool
	info   Info
	tools  map[string]*toolTraits // read-only once calls begin

	lastID  atomic.Int64
	lost    atomic.Bool // the next call needs a new session
	suspect atomic.Bool // a call was given up on, and the server may be stuck
	asker   legacyAsker

	saidChanged  atomic.Bool // of its tools, since they were last listed
	brokenByCall atomic.Bool // a call was blamed for what may have ended it
}

// request makes one round trip. Its error is ctx's, or an *rpcError, a
// brokenError or an unreachableError.
func (s *session) request(ctx context.Context, method string, p params) (json.RawMessage, error) {
	var header http.Header
	if s.modern {
		p.Meta = modernMeta
		header = s.headers(method, p)
	}
	id := mcp.NewRequestId(s.lastID.Add(1))
	result, err := s.send(ctx, transport.JSONRPCRequest{ID: id, Method: method, Params: p, Header: header})
	if err != nil && ctx.Err() != nil {
		s.abandon(id)
	}
	return result, err
}

func (s *session) send(ctx context.Context, request transport.JSONRPCRequest) (json.RawMessage, error) {
	request.JSONRPC = mcp.JSONRPC_VERSION
	s.log("send", request)
	var trace *httpTrace
	if s.child == nil {
		ctx, trace = withTrace(ctx)
	}
	response, err := s.transport.SendRequest(ctx, request)
	if err != nil {
		neverSent := errors.Is(context.Cause(ctx), errTimedOut) && trace != nil && trace.unconnected()
		if neverSent {
			return nil, trace.explain(errTimedOut)
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return nil, s.explain(err, trace)
	}
	s.log("receive", response)
	if response.Error == nil {
		return response.Result, nil
	}
	if trace != nil && trace.turnedAway() {
		return nil, trace.explain(errors.New(response.Error.Message))
	}
	if s.forgot(trace, response.Error.Message) {
		return nil, s.explain(transport.ErrSessionTerminated, trace)
	}
	return nil, newRPCError(response.Error)
}

// forgot recognises the 400 with which many servers, once restarted, refuse a session that they do not know.
func (s *session) forgot(trace *httpTrace, message string) bool {
	return s.overHTTP && !s.modern && s.tools != nil && trace.status.Load() == http.StatusBadRequest &&
		strings.Contains(strings.ToLower(message), "session")
}

// explain turns a transport's error into one of ours.
func (s *session) explain(err error, trace *httpTrace) error {
	if s.child != nil {
		s.lost.Store(true)
		fate := s.child.fate()
		if tail := s.child.StderrTail(); tail != "" {
			s.log("receive", struct {
				Stderr string `json:"stderr"`
			}{tail})
		}
		return brokenError{fate}
	}
	if s.forgot(trace, err.Error()) {
		err = transport.ErrSessionTerminated
	}
	if errors.Is(err, transport.ErrSessionTerminated) && !s.modern {
		s.lost.Store(true)
	}
	return trace.explain(err)
}

// abandon tells the server that nobody waits for a request any more.
func (s *session) abandon(id mcp.RequestId) {
	s.suspect.Store(s.child != nil)
	s.asker.noteAbandoned()
	if s.inProcess || s.modern && s.overHTTP {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), courtesyTimeout)
	defer cancel()
	_ = s.notify(ctx, "notifications/cancelled", map[string]any{"requestId": id})
}

func (s *session) notify(ctx context.Context, method string, fields map[string]any) error {
	notification := mcp.JSONRPCNotification{JSONRPC: mcp.JSONRPC_VERSION}
	notification.Method, notification.Params.AdditionalFields = method, fields
	s.log("send", notification)
	return s.transport.SendNotification(ctx, notification)
}

// listen routes what the server sends unasked, and starts the transport.
func (s *session) listen(ctx context.Context) error {
	s.transport.SetNotificationHandler(func(notification mcp.JSONRPCNotification) {
		s.log("receive", notification)
		if notification.Method == "notifications/tools/list_changed" {
			s.saidChanged.Store(true)
		}
	})
	if both, ok := s.transport.(transport.BidirectionalInterface); ok {
		both.SetRequestHandler(s.serve)
	}
	return s.transport.Start(ctx)
}

// serve answers a request from a server of the handshake era.
func (s *session) serve(ctx context.Context, request transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
	s.log("receive", request)
	var response *transport.JSONRPCResponse
	switch request.Method {
	case "ping":
		response = transport.NewJSONRPCResultResponse(request.ID, json.RawMessage("{}"))
	case methodElicit:
		response = transport.NewJSONRPCResultResponse(request.ID, s.asker.answer(ctx, request.Params))
	default:
		response = transport.NewJSONRPCErrorResponse(request.ID, mcp.METHOD_NOT_FOUND, fmt.Sprintf("this client does not offer %s", request.Method), nil)
	}
	s.log("send", response)
	return response, nil
}

func (s *session) log(direction string, message any) {
	if s.wire == nil {
		return
	}
	if raw, err := json.Marshal(message); err == nil {
		s.wire(direction, raw)
	}
}

func (s *session) usable() bool {
	return !s.lost.Load() && (s.child == nil || !s.child.ended())
}

// close ends the session, giving a program time to leave by itself.
func (s *session) close() error {
	var err error
	if s.child != nil {
		err = s.child.Stop()
	}
	s.discard()
	return err
}

// discard ends the session at once.
func (s *session) discard() {
	s.lost.Store(true)
	if s.child != nil {
		s.child.destroy()
	}
	_ = s.transport.Close()
	if s.release != nil {
		s.release()
	}
}

// fail discards a session that did not come up, and says why.
func (s *session) fail(stage string, err error) *StartError {
	s.discard()
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("the server did not answer in time: %w", err)
	}
	failure := &StartError{Stage: stage, Err: err}
	if s.child != nil {
		failure.Stderr = s.child.StderrTail()
		if stage == StageConnect && is[brokenError](err) {
			failure.Stage = StageStart
		}
	}
	return failure
}
