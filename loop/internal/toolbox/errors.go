package toolbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/sweep/sweep/loop/internal/blame"
)

var (
	// ErrPaused means that Request.Pause ended the wait for a task, which runs on.
	ErrPaused = errors.New("paused while a task runs")
	// ErrCannotResume means that the server no longer knows Request.Resume's task or state.
	ErrCannotResume = errors.New("the server cannot carry on the call")

	errClosed   = errors.New("the connection to the server is closed")
	errTimedOut = errors.New("the call timed out")
)

// The stages of a StartError.
const (
	StageStart   = "start"
	StageConnect = "connect"
	StageList    = "list"
)

// A StartError says why a server could not be started or reached.
type StartError struct {
	Stage  string
	Err    error
	Stderr string // its tail
}

func (e *StartError) Error() string {
	action := e.Stage
	if e.Stage == StageList {
		action = "list tools"
	}
	text := fmt.Sprintf("cannot %s: %v", action, e.Err)
	if e.Stderr != "" {
		text += "\nthe server's stderr ends:\n" + e.Stderr
	}
	return text
}

func (e *StartError) Unwrap() error { return e.Err }

// An rpcError is a JSON-RPC error: the server is there, and said no.
type rpcError struct {
	code    int
	message string
	data    []byte
}

func newRPCError(details *mcp.JSONRPCErrorDetails) *rpcError {
	refusal := &rpcError{code: details.Code, message: details.Message}
	if details.Data != nil {
		refusal.data, _ = json.Marshal(details.Data) // it was JSON a moment ago
	}
	return refusal
}

func (e *rpcError) Error() string {
	if len(e.data) > 0 {
		return fmt.Sprintf("MCP error %d: %s %s", e.code, e.message, e.data)
	}
	return fmt.Sprintf("MCP error %d: %s", e.code, e.message)
}

// A brokenError is a connection that failed with a request perhaps under way.
type brokenError struct{ error }

func (e brokenError) Unwrap() error { return e.error }

// An unreachableError is a request that the server did not take up, or that a gateway answered in its place.
type unreachableError struct {
	error
	fault      blame.Fault
	asked      time.Duration // the wait that it asks for
	mayHaveRun bool
}

func (e unreachableError) Unwrap() error { return e.error }

// A protocolError is a reply that cannot be acted on.
type protocolError struct{ error }

func protocolErrorf(format string, args ...any) error {
	return protocolError{fmt.Errorf(format, args...)}
}

func is[E error](err error) bool {
	_, found := errors.AsType[E](err)
	return found
}
