package cluster

import (
	"encoding/json"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/execute/runner"
	"github.com/sweep/sweep/sweep/internal/trial"
)

// format is the version of all that crosses a link, definitions and instances
// included. Raise it when an older build would misread or drop any of that.
const format = 3

type kind int

// What a coordinator sends.
const (
	kindSetup   kind = iota + 1 // Setups
	kindJob                     // Attempt, Experiment, Job, Attachments
	kindPause                   // Attempt: stop at its next checkpoint
	kindCancel                  // Attempt: cut it off
	kindReply                   // Call, Refused
	kindDismiss                 // Done
)

// What a worker sends.
const (
	kindJoin       kind = iota + 20 // Text is its name
	kindReady                       // Number is its concurrency
	kindLeaving                     // it wants no more jobs
	kindBye                         // Text says why it is unfit, if it is
	kindAdmit                       // Call, Model, Number is the request's size
	kindRelease                     // Call of an admit, Usage
	kindReserve                     // Attempt, Call, USD
	kindSettle                      // Attempt, Call of a reserve, USD
	kindSpent                       // Attempt, USD: in place of the two above where there is no budget
	kindStep                        // Attempt, Step, Role
	kindLost                        // Attempt, USD
	kindCheckpoint                  // Attempt, Call, and Instance or, after that, Change
	kindSave                        // Attempt, Outcome, and Call if it waits
	kindWaiting                     // Attempt, Peer, and Text unless the wait is over
	kindEnd                         // Attempt, Done, and Text if something broke
)

// kindGone is never sent. It ends the attempts of a worker that is presumed dead.
const kindGone kind = -1

// A message is one line of a link. Its kind says which fields it has.
type message struct {
	Kind kind `json:"k"`
	// Attempt numbers one worker's try at one job.
	Attempt uint64 `json:"a,omitempty"`
	// Call numbers a message that wants a reply.
	Call uint64 `json:"c,omitempty"`

	Experiment int     `json:"experiment,omitempty"`
	Number     int     `json:"number,omitempty"`
	USD        float64 `json:"usd,omitempty"`
	Text       string  `json:"text,omitempty"`
	Peer       string  `json:"peer,omitempty"`
	Done       bool    `json:"done,omitempty"`
	Refused    bool    `json:"refused,omitempty"`

	Role   trial.Role      `json:"role,omitempty"`
	Change json.RawMessage `json:"change,omitempty"` // from a [loop.Journal]

	Setups   []setup         `json:"setups,omitempty"`
	Job      *runner.Job     `json:"job,omitempty"`
	Model    *loop.Model     `json:"model,omitempty"`
	Usage    *loop.Usage     `json:"usage,omitempty"`
	Step     *loop.Step      `json:"step,omitempty"`
	Instance *loop.Instance  `json:"instance,omitempty"`
	Outcome  *runner.Outcome `json:"outcome,omitempty"`

	Attachments [][]byte `json:"attachments,omitempty"` // those of the job's goal, in order
}

// whole reports whether a message has the fields that its kind needs.
func (m *message) whole() bool {
	switch m.Kind {
	case kindJob:
		return m.Job != nil && m.Job.Instance != nil && len(m.Attachments) == len(m.Job.Instance.Goal.Attachments)
	case kindAdmit:
		return m.Model != nil
	case kindStep:
		return m.Step != nil && m.Role >= 0 && m.Role < trial.Roles
	case kindCheckpoint:
		return m.Instance != nil || m.Change != nil
	case kindSave:
		return m.Outcome != nil
	}
	return m.Kind > 0 && m.USD >= 0
}
