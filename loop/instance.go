package loop

import (
	"encoding/json"
	"time"
)

// A Goal is what an instance is asked, and on whose behalf.
type Goal struct {
	Turns   []string `json:"turns"`             // the user's messages, each sent once the one before is answered
	Approve bool     `json:"approve,omitempty"` // the answer to approval requests
	// Inputs answer servers' input requests, by field name.
	Inputs map[string]json.RawMessage `json:"inputs,omitempty"`
	// Credentials map the name of a server's secret to the name of the one that takes its place.
	// The key "server.NAME" chooses the login that the server of that name is reached with: see [LoginOptions].
	Credentials map[string]string `json:"credentials,omitempty"`
	// Row is what stop_when sees as row.
	Row map[string]string `json:"row,omitempty"`
	// Cells replace {{row.NAME}} in the definition: see [Definition.Columns]. While it is nil, that is sent as text.
	Cells map[string]string `json:"cells,omitempty"`
	// History is a conversation that has already been had, which the first turn carries on.
	History []Message `json:"history,omitempty"`
	// Attachments go with the first turn.
	Attachments []Attachment `json:"attachments,omitempty"`
	// Tools are offered beside those of the agent's servers. The tool policy is not about them.
	Tools []GoalTool `json:"tools,omitempty"`
	// Files map paths to texts, which are written into the workdir of each isolated server before it starts.
	Files map[string]string `json:"files,omitempty"`
	// Tags are what a [Condition] on the finished instance sees as tags.
	Tags []string `json:"tags,omitempty"`
	// User, if set, carries the conversation on after Turns, which may then be empty.
	User *User `json:"user,omitempty"`
	// FixtureState is an object whose parts take the place of those in the servers' State.
	FixtureState json.RawMessage `json:"fixture_state,omitempty"`
	// Draw varies a simulated model's luck between repetitions. No real model sees it.
	Draw int `json:"draw,omitempty"`
}

// An Instance is one agent at work on one goal. It is plain data: between any
// two steps it can be written out as JSON and finished by another process.
type Instance struct {
	Goal   Goal       `json:"goal"`
	Steps  []Step     `json:"steps,omitempty"`
	Answer string     `json:"answer,omitempty"`
	Stop   StopReason `json:"stop_reason,omitempty"` // empty until the instance ends
	// Detail explains a stop other than StopAnswered.
	Detail string `json:"detail,omitempty"`
	// Elapsed is time spent on models and tools, without start-up, waits or failed attempts.
	Elapsed  time.Duration `json:"elapsed_ns,omitempty"`
	Warnings []string      `json:"warnings,omitempty"`
	// CallsReported is set once a command agent has said which tools it called, even if none.
	CallsReported bool `json:"calls_reported,omitempty"`
	// FixtureState is the state of its fixtures, as their tools have left it. It is nil if they keep none.
	FixtureState json.RawMessage `json:"fixture_state,omitempty"`
	// State is the conversation and the outstanding calls, in a form that only this package reads.
	State State `json:"state,omitzero"`
}

// A StopReason says why an instance ended.
type StopReason string

// The reasons for which an instance ends. All but the first three mean that it stopped short.
const (
	StopAnswered        StopReason = "answered"
	StopWhen            StopReason = "stop_when"
	StopMaxTurns        StopReason = "max_turns"
	StopMaxIterations   StopReason = "max_iterations"
	StopMaxTotalTokens  StopReason = "max_total_tokens"
	StopMaxOutputTokens StopReason = "max_output_tokens"
	StopMaxCost         StopReason = "max_cost"
	StopTimeout         StopReason = "timeout"
	StopRefusal         StopReason = "refusal"
	StopContextOverflow StopReason = "context_overflow"
	StopContract        StopReason = "contract"
	StopMalformedReply  StopReason = "malformed_reply"
)

// Short reports whether the agent ended without an answer to check.
func (r StopReason) Short() bool { return r != StopAnswered && r != StopWhen && r != StopMaxTurns }

// A StepKind says what a [Step] records.
type StepKind string

// The kinds of step.
const (
	StepUser    StepKind = "user"    // a message to the agent, which begins a turn
	StepModel   StepKind = "model"   // a round trip to the model: one iteration
	StepSummary StepKind = "summary" // a round trip that compacted the context
	StepTool    StepKind = "tool"    // a tool call
	StepFailed  StepKind = "failed"  // a request that gave no usable reply; its cost is not the agent's
	// StepUserModel is a round trip to the model that plays the user. If it has words for the agent, a StepUser follows.
	StepUserModel StepKind = "user_model"

	// StepProgram ends a metered agent's turn, with its output and the time that went on neither models nor tools.
	StepProgram StepKind = "program"
	// StepEmbedding is a metered agent's request for embeddings. It is no iteration.
	StepEmbedding StepKind = "embedding"

	StepExample StepKind = "example" // a message of the definition's history
	StepHistory StepKind = "history" // a message of the goal's history
)

// A Step is one entry of the transcript.
type Step struct {
	Kind      StepKind      `json:"kind"`
	Role      string        `json:"role,omitempty"` // of a message of history
	Text      string        `json:"text,omitempty"` // the message, reply, summary or cause of failure
	Reasoning string        `json:"reasoning,omitempty"`
	Model     string        `json:"model,omitempty"`    // the one that answered, as the reply names it
	Usage     *Usage        `json:"usage,omitempty"`    // nil if the provider reported none
	CostUSD   *float64      `json:"cost_usd,omitempty"` // at the definition's prices; nil if unknown
	Started   time.Time     `json:"started,omitzero"`
	Duration  time.Duration `json:"duration_ns,omitempty"`
	Wait      time.Duration `json:"wait_ns,omitempty"` // on rate limits and retries, before the step
	Call      *Call         `json:"call,omitempty"`
	// ByUser marks each request of a simulated user, failed or not. None of it is the agent's.
	ByUser bool `json:"by_user,omitempty"`
	// Follows is the answer before a StepUser, where that is not just the text of the replies before it.
	Follows *string `json:"follows,omitempty"`
	// ModelKey is the key of a metered agent's Models that the request named, if any: see [Definition.ForModel].
	ModelKey string `json:"model_key,omitempty"`
}

// A Call is a tool call and what came of it.
type Call struct {
	Server    string          `json:"server,omitempty"` // empty if the model named a tool that no server offers
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
	Result    string          `json:"result"` // as the model saw it
	IsError   bool            `json:"is_error,omitempty"`
	// Attempts is how often the server was called, each at the tool's price.
	// It is 0 for a call that was denied, not approved or malformed.
	Attempts int `json:"attempts"`
	// CutFrom is the result's size in bytes before max_tool_result cut it.
	CutFrom int `json:"cut_from,omitempty"`
	// Exchanges are the MCP round trips, where there was more than a plain call.
	Exchanges []Exchange `json:"exchanges,omitempty"`
}

// An Exchange is one MCP round trip within a [Call].
type Exchange struct {
	Method   string        `json:"method"`
	Outcome  string        `json:"outcome"`
	Duration time.Duration `json:"duration_ns"`
}
