// Package toolbox connects to MCP servers and calls their tools.
package toolbox

import (
	"context"
	"encoding/json"
	"time"

	"github.com/sweep/sweep/loop/internal/blame"
)

// A Config describes one server, with secrets resolved and paths absolute.
type Config struct {
	Name    string
	Command []string
	Env     map[string]string
	URL     string
	Headers map[string]string
	Fixture []FixtureTool
	Data    json.RawMessage
	Shell   bool            // the built-in one
	State   json.RawMessage // as it is declared; each Request brings its own

	Dir         string // where the process runs
	CallTimeout time.Duration
	Sandbox     *Sandbox
	Authorizer  Authorizer // nil without OAuth

	// Wire, if set, sees each raw message; direction is "send" or "receive".
	// It is called from many goroutines, and gets {"stderr": tail} when a program dies.
	Wire func(direction string, message []byte)
}

// A FixtureTool converts from loop.FixtureTool.
type FixtureTool struct {
	Name        string
	Description string
	InputSchema json.RawMessage
	Expr        string
}

// A Sandbox converts from loop.Sandbox. Its paths are absolute.
type Sandbox struct {
	Engine  string
	Image   string
	Network bool
	Read    []string
	Write   []string
}

// A Tool is as the server lists it, with its schema byte for byte.
type Tool struct {
	Name        string
	Description string
	InputSchema json.RawMessage
}

// Info is what connecting to a server taught.
type Info struct {
	ProtocolVersion string
	ServerName      string
	ServerVersion   string
	Instructions    string // for the model
	ToolsMayChange  bool
	Startup         time.Duration
}

// Pending is the load-bearing state of a call that has not ended: enough for
// another process to carry it on.
type Pending struct {
	TaskID       string   `json:"task_id,omitempty"`
	AnsweredKeys []string `json:"answered_keys,omitempty"`
	// RequestState is kept exactly as received.
	RequestState   json.RawMessage `json:"request_state,omitempty"`
	InputResponses json.RawMessage `json:"input_responses,omitempty"`
	// Spent is the call's time so far, as in [Result].
	Spent time.Duration `json:"-"`
}

// An InputRequest is a server asking the user for something.
type InputRequest struct {
	Message string
	Schema  json.RawMessage
}

// A Request is one tool call.
type Request struct {
	Tool      string
	Arguments json.RawMessage
	// State is what a fixture that has one reads and changes.
	State json.RawMessage
	// Limit, if not zero, is the time that the agent has left. It ends the call as Config.CallTimeout does.
	Limit time.Duration
	// Resume, if set, carries on a call that an earlier process began.
	Resume *Pending
	// Input answers an input request with values by field name, or declines
	// it. Defaults are filled in afterwards. Nil declines all; prefer it
	// to a function that does, since on a server of the handshake era a call with Input runs alone.
	Input func(context.Context, InputRequest) (values map[string]json.RawMessage, accept bool)
	// OnPending is told each new state before it is acted on.
	OnPending func(Pending) error
	// Pause, once closed, ends the wait for a task with ErrPaused and leaves the task running.
	Pause <-chan struct{}
}

// A Result is what a call gave, flattened for a model.
type Result struct {
	Text    string
	Images  []Image
	IsError bool
	// State is Request.State as the call left it, or nil if it is the same.
	State json.RawMessage
	// Broke is set, with IsError, when the call timed out or the connection
	// failed during it, rather than the tool reporting an error.
	Broke bool
	// Crowded is set, with Broke, if the server's program was busy with other calls meanwhile.
	Crowded bool
	// OutOfTime is set, with Broke, if Request.Limit ended the call.
	OutOfTime bool
	// Failure is set, with Broke or with an error, if the server or the network may be at fault.
	Failure *blame.Failure
	// Spent leaves out Startup, and the waits for people and for storage.
	Spent     time.Duration
	Exchanges []Exchange    // every round trip
	Startup   time.Duration // spent restarting the server or queueing for it, which is not the call's time
}

// An Image converts to provider.Image.
type Image struct {
	MIMEType string
	Base64   string
}

// An Exchange converts to loop.Exchange.
type Exchange struct {
	Method   string
	Outcome  string
	Duration time.Duration
}
