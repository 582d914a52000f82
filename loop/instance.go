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
	Credentials map[string]string `json:"credentials,omitempty"`
	// Row is what stop_when sees as row.
	Row map[string]string `json:"row,omitempty"`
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
	// State is the conversation and the outstanding calls, in a form that only this package reads.
	State State `json:"state,omitzero"`
}

// A StopReason says why an instance ended.
type StopReason string

// The reasons for which an instance ends. All but the first two mean that it stopped short.
const (
	StopAnswered        StopReason = "answered"
	StopWhen            StopReason = "stop_when"
	StopMaxIterations   StopReason = "max_iterations"
	StopMaxTotalTokens  StopReason = "max_total_tokens"
	StopMaxOutputTokens StopReason = "max_output_tokens"
	StopMaxCost         StopReason = "max_cost"
	StopTimeout         StopReason = "timeout"
	StopRefusal         StopReason = "refusal"
	StopContextOverflow StopReason = "context_overflow"
	StopContract        StopReason = "contract"
)

// Short reports whether the agent ended without an answer to check.
func (r StopReason) Short() bool { return r != StopAnswered && r != StopWhen }

// A StepKind says what a [Step] records.
type StepKind string

// The kinds of step.
const (
	StepUser    StepKind = "user"    // a turn of the goal
	StepModel   StepKind = "model"   // a round trip to the model: one iteration
	StepSummary StepKind = "summary" // a round trip that compacted the context
	StepTool    StepKind = "tool"    // a tool call
	StepFailed  StepKind = "failed"  // a request that gave no usable reply; its cost is not the agent's
)

// A Step is one entry of the transcript.
type Step struct {
	Kind      StepKind      `json:"kind"`
	Text      string        `json:"text,omitempty"` // the message, reply, summary or cause of failure
	Reasoning string        `json:"reasoning,omitempty"`
	Usage     *Usage        `json:"usage,omitempty"`    // nil if the provider reported none
	CostUSD   *float64      `json:"cost_usd,omitempty"` // at the definition's prices; nil if unknown
	Started   time.Time     `json:"started,omitzero"`
	Duration  time.Duration `json:"duration_ns,omitempty"`
	Wait      time.Duration `json:"wait_ns,omitempty"` // on rate limits and retries, before the step
	Call      *Call         `json:"call,omitempty"`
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
