package loop

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/internal/toolbox"
	"github.com/sweep/sweep/loop/internal/window"
)

const stateFormat = 1

var errDamagedState = errors.New("the instance's state is damaged; start a new instance")

// State is the part of an [Instance] that only this package reads. A copy
// shares its contents; to fork an instance, pass it through JSON.
type State struct {
	state *state
}

type state struct {
	// History is the compressible context.
	History window.History `json:"-"`
	// Calls are those of the newest turn, until all have results. They are the
	// load-bearing context, which no strategy sees.
	Calls []openCall `json:"calls,omitempty"`
	// Longest is the time that the slowest of parallel Calls has added to Elapsed.
	Longest time.Duration `json:"longest_ns,omitempty"`

	Model      string `json:"model"`              // whose signatures the history holds
	Asked      int    `json:"asked"`              // turns
	Iterations int    `json:"iterations"`         // on the newest of them
	Answered   bool   `json:"answered,omitempty"` // the newest of them
	// UserLeft is set once a simulated user has ended the conversation. Its last words may be unanswered.
	UserLeft bool `json:"user_left,omitempty"`
	// Unreviewed is set from the end of an iteration until stop_when has been asked.
	Unreviewed bool `json:"unreviewed,omitempty"`

	// Tokens and CostUSD are held against the limits, with estimates where usage is unknown.
	Tokens  int     `json:"tokens"`
	CostUSD float64 `json:"cost_usd"`
	Last    request `json:"last,omitzero"`

	Conversation string `json:"conversation,omitempty"` // the id that a command agent is given
	Posted       bool   `json:"posted,omitempty"`       // a deployed agent may have the newest turn, unanswered
	// TurnStart is set where the newest turn can be taken back.
	TurnStart *turnStart `json:"turn_start,omitempty"`

	Isolated string `json:"isolated,omitempty"` // an isolated server that has been called
	Session  string `json:"session,omitempty"`  // names the isolated servers that a host keeps
	Host     string `json:"host,omitempty"`     // the host whose shared process was called
}

// An openCall is the progress of the call at the same place in the newest turn.
type openCall struct {
	Attempts  int              `json:"attempts,omitempty"`
	InFlight  bool             `json:"in_flight,omitempty"` // the latest attempt has not ended
	Approved  bool             `json:"approved,omitempty"`
	Pending   *handle          `json:"pending,omitempty"`
	Started   time.Time        `json:"started,omitzero"`
	Duration  time.Duration    `json:"duration_ns,omitempty"`
	Exchanges []Exchange       `json:"exchanges,omitempty"`
	Result    *provider.Result `json:"result,omitempty"`
	// Step waits here for the calls before it, so that the transcript keeps the model's order.
	Step *Step `json:"step,omitempty"`
}

type savedState struct {
	Format int `json:"format"`
	state
	Messages []savedMessage `json:"messages"`
	Summary  string         `json:"summary,omitempty"`
}

// A savedMessage holds its JSON in strings, which no encoder indents, escapes
// or reorders: signatures and prompt caches need the same bytes back.
type savedMessage struct {
	provider.Message
	Raw   string      `json:"raw,omitempty"`
	Calls []savedCall `json:"calls,omitempty"`
}

type savedCall struct {
	provider.Call
	Arguments string `json:"arguments"`
}

func saveMessage(message provider.Message) savedMessage {
	saved := savedMessage{Message: message, Raw: string(message.Raw)}
	for _, call := range message.Calls {
		saved.Calls = append(saved.Calls, savedCall{call, string(call.Arguments)})
	}
	return saved
}

func (m savedMessage) sound() bool {
	for _, call := range m.Calls {
		if !json.Valid([]byte(call.Arguments)) {
			return false
		}
	}
	return m.Raw == "" || json.Valid([]byte(m.Raw))
}

func (m savedMessage) restore() provider.Message {
	message := m.Message
	message.Raw = rawOrNil(m.Raw)
	for _, call := range m.Calls {
		call.Call.Arguments = rawOrNil(call.Arguments)
		message.Calls = append(message.Calls, call.Call)
	}
	return message
}

// A handle is a [toolbox.Pending] with its JSON in strings, likewise.
type handle struct {
	TaskID         string   `json:"task_id,omitempty"`
	AnsweredKeys   []string `json:"answered_keys,omitempty"`
	RequestState   string   `json:"request_state,omitempty"`
	InputResponses string   `json:"input_responses,omitempty"`
}

func handleOf(p toolbox.Pending) *handle {
	return &handle{p.TaskID, p.AnsweredKeys, string(p.RequestState), string(p.InputResponses)}
}

func (h *handle) pending() *toolbox.Pending {
	if h == nil {
		return nil
	}
	return &toolbox.Pending{
		TaskID: h.TaskID, AnsweredKeys: h.AnsweredKeys,
		RequestState: rawOrNil(h.RequestState), InputResponses: rawOrNil(h.InputResponses),
	}
}

func rawOrNil(text string) json.RawMessage {
	if text == "" {
		return nil
	}
	return json.RawMessage(text)
}

// IsZero reports whether the instance has yet to start.
func (s State) IsZero() bool { return s.state == nil }

// MarshalJSON implements [json.Marshaler].
func (s State) MarshalJSON() ([]byte, error) {
	if s.state == nil {
		return []byte("null"), nil
	}
	saved := savedState{Format: stateFormat, state: *s.state, Summary: s.state.History.Summary}
	for _, message := range s.state.History.Messages {
		saved.Messages = append(saved.Messages, saveMessage(message))
	}
	return json.Marshal(saved)
}

// UnmarshalJSON implements [json.Unmarshaler].
func (s *State) UnmarshalJSON(data []byte) error {
	var saved *savedState
	if err := json.Unmarshal(data, &saved); err != nil {
		return err
	}
	if saved == nil {
		s.state = nil
		return nil
	}
	if saved.Format != stateFormat {
		return fmt.Errorf("the instance was saved in format %d, and this version reads %d", saved.Format, stateFormat)
	}
	saved.History.Summary = saved.Summary
	for _, message := range saved.Messages {
		if !message.sound() {
			return errDamagedState
		}
		saved.History.Messages = append(saved.History.Messages, message.restore())
	}
	if !saved.sound() {
		return errDamagedState
	}
	s.state = &saved.state
	return nil
}

// sound reports whether the loop could have written s.
func (s *state) sound() bool {
	messages := s.History.Messages
	if len(messages) == 0 {
		return s.Asked == 0 && s.Answered && len(s.Calls) == 0
	}
	return s.Asked > 0 && messages[0].Role == provider.User && len(s.Calls) == len(s.newest().Calls)
}

func (s *state) newest() *provider.Message { return &s.History.Messages[len(s.History.Messages)-1] }

func (s *state) add(message provider.Message) {
	s.History.Messages = append(s.History.Messages, message)
}
