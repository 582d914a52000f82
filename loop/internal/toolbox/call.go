package toolbox

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	jsonv1 "github.com/go-json-experiment/json/v1"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/sweep/sweep/loop/internal/blame"
)

// maxInputRounds bounds how often one call may be sent back for input.
const maxInputRounds = 32

// A call is one Request on its way through a session.
type call struct {
	Request
	session   *session
	stopwatch *blame.Stopwatch
	ctx       context.Context // for Input, when the server asks by a request of its own
	alone     bool            // it is to have the server to itself

	// These are of its last attempt.
	company
	spent, suspended time.Duration

	mu        sync.Mutex // such requests arrive on other goroutines
	exchanges []Exchange
	waited    time.Duration
	newState  json.RawMessage
}

type callKey struct{}

func callOf(ctx context.Context) *call {
	found, _ := ctx.Value(callKey{}).(*call)
	return found
}

// A reply is the result of tools/call or tasks/get, whatever its type.
type reply struct {
	ResultType string `json:"resultType"`
	toolResult

	InputRequests map[string]inputRequest `json:"inputRequests"`
	RequestState  json.RawMessage         `json:"requestState"`

	TaskID         string                   `json:"taskId"`
	Status         string                   `json:"status"`
	StatusMessage  string                   `json:"statusMessage"`
	PollIntervalMS *float64                 `json:"pollIntervalMs"`
	Result         json.RawMessage          `json:"result"`
	Error          *mcp.JSONRPCErrorDetails `json:"error"`

	LegacyTask struct {
		TaskID string `json:"taskId"`
	} `json:"task"`
}

// A callerError comes from the caller's own OnPending.
type callerError struct{ error }

// Call calls a tool. It is safe for concurrent use.
//
// What the model should hear of is a Result with IsError: tool errors, JSON-RPC
// errors, timeouts and crashes. The error is ctx's, OnPending's, ErrPaused,
// ErrCannotResume, or says that the server cannot be restarted or reached; the
// Result then still has the Exchanges, and any Failure.
func (c *Conn) Call(ctx context.Context, request Request) (Result, error) {
	if arguments := bytes.TrimSpace(request.Arguments); len(arguments) == 0 || string(arguments) == "null" {
		request.Arguments = json.RawMessage("{}")
	} else if arguments[0] != '{' || !json.Valid(arguments) {
		return Result{Text: "the arguments are not a JSON object", IsError: true}, nil
	}
	k := &call{Request: request}
	began := time.Now()
	result, err := c.attempt(ctx, k)
	if c.mayBeAnothersFault(ctx, k, err) {
		k.startOver(began)
		result, err = c.attempt(ctx, k)
	}
	if errors.Is(err, transport.ErrSessionTerminated) && len(k.exchanges) == 1 {
		// The server had forgotten the session, so it did not run the call.
		result, err = c.attempt(ctx, k)
	}
	if err != nil {
		result, err = c.judge(ctx, k, err)
	}
	result.Spent = k.spent
	if result.Broke && result.Failure == nil {
		k.session.brokenByCall.Store(true)
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	result.Exchanges, result.Startup = k.exchanges, k.waited
	if err == nil && !result.IsError {
		result.State = k.newState
	}
	result.Crowded = result.Broke && k.crowded
	return result, err
}

// attempt finds the call a session, and runs it against the clock.
func (c *Conn) attempt(ctx context.Context, k *call) (Result, error) {
	if err := ctx.Err(); err != nil {
		return Result{}, err
	}
	release, err := c.takeTurn(ctx, k)
	if err != nil {
		return Result{}, err
	}
	defer release()
	s, waited, err := c.session(ctx)
	k.addWait(waited)
	if err != nil {
		return Result{}, err
	}
	ctx, cancel := context.WithCancelCause(context.WithValue(ctx, callKey{}, k))
	defer cancel(nil)
	k.session = s
	k.ctx = ctx
	limit := min(c.config.CallTimeout, cmp.Or(k.Limit, c.config.CallTimeout))
	k.stopwatch = blame.Start(limit, func() { cancel(errTimedOut) })
	if !s.modern && k.Input != nil {
		defer s.asker.serve(k)()
	}
	leave := c.traffic.enter(c.config.CallTimeout)
	var result Result
	if s.shell != nil {
		result, err = c.callShell(ctx, k)
	} else {
		result, err = k.run(ctx)
	}
	k.spent, k.suspended = k.stopwatch.Stop()
	if k.company = leave(err == nil); s.child == nil {
		k.company = company{}
	}
	if errors.Is(err, context.Canceled) && errors.Is(context.Cause(ctx), errTimedOut) {
		err = errTimedOut
	}
	return result, err
}

// run sends the call, and sends it again for as long as the server wants input.
func (k *call) run(ctx context.Context) (Result, error) {
	var pending Pending
	if k.Resume != nil {
		pending = *k.Resume
	}
	resuming := pending.TaskID != "" || pending.RequestState != nil || pending.InputResponses != nil
	switch traits := k.session.tools[k.Tool]; {
	case resuming && !k.session.modern:
		return Result{}, fmt.Errorf("%w: it now speaks MCP %s", ErrCannotResume, k.session.info.ProtocolVersion)
	case pending.TaskID != "":
		return k.followTask(ctx, pending, nil)
	case traits != nil && traits.legacyTask:
		return k.runLegacyTask(ctx)
	}
	for round := range maxInputRounds {
		answer, err := k.exchange(ctx, "tools/call", params{
			Name: k.Tool, Arguments: k.Arguments, InputResponses: pending.InputResponses, RequestState: pending.RequestState,
		})
		if resuming && round == 0 && is[*rpcError](err) {
			return Result{}, fmt.Errorf("%w: %w", ErrCannotResume, err)
		}
		if err != nil {
			return Result{}, err
		}
		switch answer.ResultType {
		case "", "complete":
			return answer.flatten(), nil
		case "task":
			return k.followTask(ctx, Pending{TaskID: answer.TaskID}, answer)
		case "input_required":
			if pending, err = k.prepareRetry(ctx, answer, round); err != nil {
				return Result{}, err
			}
		default:
			return Result{}, protocolErrorf("the server's result is of the unknown type %q", answer.ResultType)
		}
	}
	return Result{}, protocolErrorf("the server still wanted input after %d rounds", maxInputRounds)
}

func (k *call) prepareRetry(ctx context.Context, answer *reply, round int) (Pending, error) {
	responses, err := k.respond(ctx, answer.InputRequests)
	if err != nil {
		return Pending{}, err
	}
	pending := Pending{InputResponses: responses}
	if string(answer.RequestState) != "null" {
		pending.RequestState = answer.RequestState
	}
	if err := k.tell(pending); err != nil {
		return Pending{}, err
	}
	if responses == nil { // the server asked for nothing but time
		err = sleep(ctx, min(minPollInterval<<round, 2*time.Second), nil)
	}
	return pending, err
}

func (k *call) tell(pending Pending) error {
	if k.OnPending == nil {
		return nil
	}
	defer k.stopwatch.Hold()()
	pending.Spent, _ = k.stopwatch.Read()
	if err := k.OnPending(pending); err != nil {
		return callerError{err}
	}
	return nil
}

// exchange makes one round trip and records it.
func (k *call) exchange(ctx context.Context, method string, p params) (*reply, error) {
	began := time.Now()
	raw, err := k.session.request(ctx, method, p)
	answer := &reply{}
	if err == nil {
		err = decodeReply(raw, answer)
	}
	k.record(method, outcome(ctx, answer, err), began)
	return answer, err
}

func decodeReply(raw json.RawMessage, answer *reply) error {
	if len(raw) == 0 || raw[0] != '{' {
		return protocolErrorf("the server's result is not a JSON object")
	}
	// Results may have fields of their own under the names that tasks use, so a mismatch of type is let pass.
	if err := jsonv1.Unmarshal(raw, answer); err != nil && !is[*jsonv1.UnmarshalTypeError](err) {
		return protocolErrorf("the server's result is malformed: %w", err)
	}
	return nil
}

func outcome(ctx context.Context, answer *reply, err error) string {
	switch {
	case err != nil && errors.Is(context.Cause(ctx), errTimedOut):
		return "timeout"
	case err != nil:
		return "error"
	case answer.ResultType != "" && answer.ResultType != "complete":
		return answer.ResultType
	case answer.TaskID != "" && answer.Status != "":
		return answer.Status
	}
	return "complete"
}

func (k *call) record(method, outcome string, began time.Time) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.exchanges = append(k.exchanges, Exchange{Method: method, Outcome: outcome, Duration: time.Since(began)})
}

func (k *call) addWait(wait time.Duration) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.waited += wait
}
