// Package result holds trials and reports as plain data.
package result

import (
	"encoding/json"
	"reflect"
	"unsafe"

	"github.com/sweep/sweep/loop"
)

// Format is the version of every JSON document that sweep writes.
const Format = 1

// An Outcome is how a trial ended.
type Outcome string

// The outcomes. An error is never counted as a pass or a failure.
const (
	Pass  Outcome = "pass"
	Fail  Outcome = "fail"
	Error Outcome = "error"
)

// A Trial is the summary of one variant answering one question once.
type Trial struct {
	Variant    string          `json:"variant"`
	Question   string          `json:"question"`
	Repetition int             `json:"repetition"` // from 1
	Outcome    Outcome         `json:"outcome"`
	StopReason loop.StopReason `json:"stop_reason"`
	Measurements
	JudgeCostUSD Number `json:"judge_cost_usd"`
	UserCostUSD  Number `json:"user_cost_usd"` // a simulated user's
	// CheckScore is set where the experiment's quality is one check's score.
	CheckScore Number `json:"check_score,omitzero"`
	// The parts of TokenCostUSD that fresh input and the cache make up; the rest is output.
	InputCostUSD Number `json:"input_cost_usd"`
	CacheCostUSD Number `json:"cache_cost_usd"`
	// WaitMS is time lost to rate limits and retries, which DurationMS leaves out.
	WaitMS   Number      `json:"wait_ms"`
	Finished int64       `json:"finished,omitempty"` // Unix time in seconds
	Tools    []ToolCalls `json:"tools,omitempty"`
	Error    string      `json:"error,omitempty"` // the cause, if the outcome is Error
}

// Measurements are what is measured of each trial. Every field is a Number.
type Measurements struct {
	Score             Number `json:"score"`
	CostUSD           Number `json:"cost_usd"` // tokens plus tools, never the judge or a simulated user
	TokenCostUSD      Number `json:"token_cost_usd"`
	ToolCostUSD       Number `json:"tool_cost_usd"`
	UncachedCostUSD   Number `json:"uncached_cost_usd"` // CostUSD, had nothing been cached
	CacheReadTokens   Number `json:"cache_read_tokens"`
	CacheWriteTokens  Number `json:"cache_write_tokens"`
	DurationMS        Number `json:"duration_ms"`
	InputTokens       Number `json:"input_tokens"`
	OutputTokens      Number `json:"output_tokens"`
	PeakContextTokens Number `json:"peak_context_tokens"`
	Iterations        Number `json:"iterations"`
	ToolCalls         Number `json:"tool_calls"`
}

// MeasurementNames lists the measurements in the order of [Measurements.All].
func MeasurementNames() []string {
	var names []string
	for field := range reflect.TypeFor[Measurements]().Fields() {
		names = append(names, field.Tag.Get("json"))
	}
	return names
}

const measurementCount = unsafe.Sizeof(Measurements{}) / unsafe.Sizeof(Number{})

// All points at each measurement, in the order of [MeasurementNames].
func (m *Measurements) All() []*Number {
	// A struct of Numbers lies as an array does. A list could leave one out, and reflection is too slow for a million trials.
	fields := (*[measurementCount]Number)(unsafe.Pointer(m))
	all := make([]*Number, measurementCount)
	for i := range all {
		all[i] = &fields[i]
	}
	return all
}

// ToolCalls counts a trial's calls of one tool.
type ToolCalls struct {
	Tool   string `json:"tool"` // "server/tool"
	Calls  int    `json:"calls"`
	Errors int    `json:"errors,omitempty"`
}

// A Record is a trial with all that was said and done in it.
type Record struct {
	Trial
	Axes     map[string]string `json:"axes,omitempty"`
	Prompt   string            `json:"prompt"`
	Cells    map[string]string `json:"cells,omitempty"` // what the variant's {{row.NAME}} stood for
	Given    *Given            `json:"given,omitempty"`
	Answer   string            `json:"answer"`
	Detail   string            `json:"detail,omitempty"` // why the agent stopped short
	Grades   []Grade           `json:"checks,omitempty"`
	Steps    []loop.Step       `json:"steps,omitempty"`
	Warnings []string          `json:"warnings,omitempty"`
	// Derived says that it was not run, but is the start of a trial at higher limits, or all of it.
	Derived bool `json:"derived,omitempty"`
	// UserInstructions are those of its simulated user, and State is that of its fixtures at the end.
	UserInstructions string          `json:"user_instructions,omitempty"`
	State            json.RawMessage `json:"state,omitempty"`
}

// Given is what a question brought beside its words.
type Given struct {
	Attachments []loop.Attachment `json:"attachments,omitempty"` // without their bytes
	Tools       []loop.GoalTool   `json:"tools,omitempty"`
	Files       []string          `json:"files,omitempty"` // their paths
}

// A Transcript is the trial that `sweep show` shows, of those that were asked for.
type Transcript struct {
	Format    int  `json:"format"`
	Simulated bool `json:"simulated"`
	*Record
	// Matches counts the trials that were asked for. It and AlsoFailed help a caller to ask for another.
	// They are not about this trial, so its JSON leaves them out.
	Matches int `json:"-"`
	// AlsoFailed lists the other questions that the variant did not always pass.
	AlsoFailed []string `json:"-"`
}

// A Grade is one check's verdict on one trial.
type Grade struct {
	Check   string  `json:"check"` // its name, or else its kind
	Outcome Outcome `json:"outcome"`
	Score   float64 `json:"score"`
	Reason  string  `json:"reason,omitempty"` // a judge's reasoning, what was expected, or the error
}
