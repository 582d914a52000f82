package loop

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"slices"

	"github.com/sweep/sweep/loop/internal/provider"
)

// A Journal follows the checkpoints of one instance and gives what is new in each, so that
// saving a long run takes space in proportion to its length. The zero value is ready to use.
type Journal struct {
	// These are as of the last call. The slices are shallow copies: the loop replaces what
	// a message or an open call points to, and never changes it in place.
	state    *state
	goal     Goal
	steps    int
	summary  string
	messages []provider.Message
	calls    []openCall
	fixtures json.RawMessage
}

// A change is how an instance differs from its last checkpoint.
type change struct {
	// Instance has only the new steps, and neither goal nor state. It has FixtureState if that has changed.
	Instance    Instance `json:"instance"`
	StepsBefore int      `json:"steps_before"`
	Goal        *Goal    `json:"goal,omitempty"`    // nil if it is the same
	Summary     *string  `json:"summary,omitempty"` // likewise

	// State has no open calls.
	State    state                 `json:"state"`
	Messages []piece[savedMessage] `json:"messages"`
	Calls    []piece[openCall]     `json:"calls,omitempty"`
}

// Next returns how the instance has changed since the last call, for [Instance.Apply]. It returns nil if the
// instance must be saved whole: the first time, and once it has been begun again or read back from JSON.
// If what Next gave is not saved, go on with a new Journal.
func (j *Journal) Next(in *Instance) (json.RawMessage, error) {
	s, last := in.State.state, *j
	*j = Journal{}
	if s == nil {
		return nil, nil
	}
	var encoded json.RawMessage
	if s == last.state && len(in.Steps) >= last.steps {
		var err error
		if encoded, err = json.Marshal(last.changeTo(in)); err != nil {
			return nil, err
		}
	}
	*j = Journal{
		state: s, goal: in.Goal, steps: len(in.Steps), summary: s.History.Summary,
		messages: slices.Clone(s.History.Messages), calls: slices.Clone(s.Calls), fixtures: in.FixtureState,
	}
	return encoded, nil
}

func (j *Journal) changeTo(in *Instance) *change {
	s := in.State.state
	c := &change{
		Instance: *in, StepsBefore: j.steps, State: *s,
		Messages: piecesOf(j.messages, s.History.Messages, saveMessage),
		Calls:    piecesOf(j.calls, s.Calls, same),
	}
	c.Instance.Goal = Goal{}
	c.Instance.State = State{}
	c.Instance.Steps = in.Steps[j.steps:]
	c.State.Calls = nil
	if bytes.Equal(in.FixtureState, j.fixtures) {
		c.Instance.FixtureState = nil
	}
	if !reflect.DeepEqual(&in.Goal, &j.goal) {
		c.Goal = &in.Goal
	}
	if s.History.Summary != j.summary {
		c.Summary = &s.History.Summary
	}
	return c
}

var errMisplacedChange = errors.New("the change does not follow this checkpoint of the instance")

// Apply brings a saved instance up to date with the next change that a [Journal] gave.
// After an error the instance is as it was.
func (in *Instance) Apply(encoded json.RawMessage) error {
	var c change
	if err := json.Unmarshal(encoded, &c); err != nil {
		return err
	}
	old := in.State.state
	if old == nil || c.StepsBefore != len(in.Steps) {
		return errMisplacedChange
	}
	s, err := c.stateAfter(old)
	if err != nil {
		return err
	}
	next := c.Instance
	next.Goal = in.Goal
	if c.Goal != nil {
		next.Goal = *c.Goal
	}
	if next.FixtureState == nil {
		next.FixtureState = in.FixtureState
	}
	next.Steps = append(in.Steps, next.Steps...)
	*old = s // in place, so that another Journal can follow this instance
	next.State = in.State
	*in = next
	return nil
}

func (c *change) stateAfter(old *state) (state, error) {
	s := c.State
	s.History.Summary = old.History.Summary
	if c.Summary != nil {
		s.History.Summary = *c.Summary
	}
	var err error
	if s.History.Messages, err = joinPieces(old.History.Messages, c.Messages, savedMessage.restore); err != nil {
		return s, err
	}
	if s.Calls, err = joinPieces(old.Calls, c.Calls, same); err != nil {
		return s, err
	}
	unsound := func(p piece[savedMessage]) bool { return p.New != nil && !p.New.sound() }
	if !s.sound() || slices.ContainsFunc(c.Messages, unsound) {
		return s, errDamagedState
	}
	return s, nil
}

// A piece of a list is one new element, or a range of the list as it was.
type piece[Saved any] struct {
	New  *Saved `json:"new,omitempty"`
	From int    `json:"from,omitempty"`
	To   int    `json:"to,omitempty"`
}

func same[T any](value T) T { return value }

// piecesOf describes a list by the one before it. Comparing is cheap, since unchanged texts share their memory.
func piecesOf[T, Saved any](old, list []T, save func(T) Saved) []piece[Saved] {
	var pieces []piece[Saved]
	from := 0
	for i := range list {
		at := from
		for at < len(old) && !reflect.DeepEqual(&old[at], &list[i]) {
			at++
		}
		if at == len(old) {
			pieces = append(pieces, piece[Saved]{New: new(save(list[i]))})
			continue
		}
		if last := len(pieces) - 1; last >= 0 && pieces[last].New == nil && pieces[last].To == at {
			pieces[last].To++
		} else {
			pieces = append(pieces, piece[Saved]{From: at, To: at + 1})
		}
		from = at + 1
	}
	return pieces
}

func joinPieces[T, Saved any](old []T, pieces []piece[Saved], restore func(Saved) T) ([]T, error) {
	var list []T
	for _, p := range pieces {
		switch {
		case p.New != nil:
			list = append(list, restore(*p.New))
		case 0 <= p.From && p.From < p.To && p.To <= len(old):
			list = append(list, old[p.From:p.To]...)
		default:
			return nil, errMisplacedChange
		}
	}
	return list, nil
}
