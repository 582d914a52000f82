package loop

import (
	"encoding/json"
	"slices"
	"time"
)

// A turnStart is how an instance stood when its command was sent the newest message.
type turnStart struct {
	Steps        int             `json:"steps"`
	Tokens       int             `json:"tokens"`
	CostUSD      float64         `json:"cost_usd"`
	Elapsed      time.Duration   `json:"elapsed_ns"`
	FixtureState json.RawMessage `json:"fixture_state,omitempty"`
}

// noteTurnStart is for a command, which is run anew for each message. A service may remember what it has heard.
func (r *run) noteTurnStart() {
	s := r.state
	command := r.definition.Command
	hasPaidWork := s.Asked > 1 || r.in.Goal.User != nil
	if command == nil || command.isDeployed() || !hasPaidWork {
		return
	}
	s.TurnStart = &turnStart{
		Steps: len(r.in.Steps), Tokens: s.Tokens, CostUSD: s.CostUSD, Elapsed: r.in.Elapsed,
		FixtureState: r.in.FixtureState,
	}
}

// RewindTurn may save the earlier turns of an instance that met [ErrCannotResume]. If a command agent was cut off
// in the middle of a message, it takes back what was done for that message, and returns those steps.
// Otherwise it returns nil, and the instance must begin again.
func (in *Instance) RewindTurn() []Step {
	if in.State.IsZero() {
		return nil
	}
	s := *in.State.state // a copy, so that a Journal saves the instance whole
	start := s.TurnStart
	if start == nil || s.Answered || s.Isolated != "" || start.Steps < 0 || start.Steps >= len(in.Steps) {
		return nil
	}
	undone := in.Steps[start.Steps:]
	s.Iterations = 0
	s.Tokens = start.Tokens
	s.CostUSD = start.CostUSD
	in.State.state = &s
	in.Steps = slices.Clip(in.Steps[:start.Steps])
	in.Elapsed = start.Elapsed
	in.FixtureState = start.FixtureState
	return undone
}
