// Package result holds trials and reports as plain data.
package result

import "github.com/sweep/sweep/loop"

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
	// The parts of TokenCostUSD that fresh input and the cache make up; the rest is output.
	InputCostUSD Number `json:"input_cost_usd"`
	CacheCostUSD Number `json:"cache_cost_usd"`
	// WaitMS is time lost to rate limits and retries, which DurationMS leaves out.
	WaitMS   Number      `json:"wait_ms"`
	Finished int64       `json:"finished,omitempty"` // Unix time in seconds
	Tools    []ToolCalls `json:"tools,omitempty"`
	Error    string      `json:"error,omitempty"` // the cause, if the outcome is Error
}

// Measurements are what is measured of each trial.
type Measurements struct {
	Score             Number `json:"score"`
	CostUSD           Number `json:"cost_usd"` // tokens plus tools, never the judge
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
	return []string{
		"score", "cost_usd", "token_cost_usd", "tool_cost_usd", "uncached_cost_usd",
		"cache_read_tokens", "cache_write_tokens", "duration_ms", "input_tokens",
		"output_tokens", "peak_context_tokens", "iterations", "tool_calls",
	}
}

// All points at each measurement, in the order of [MeasurementNames].
func (m *Measurements) All() []*Number {
	return []*Number{
		&m.Score, &m.CostUSD, &m.TokenCostUSD, &m.ToolCostUSD, &m.UncachedCostUSD,
		&m.CacheReadTokens, &m.CacheWriteTokens, &m.DurationMS, &m.InputTokens,
		&m.OutputTokens, &m.PeakContextTokens, &m.Iterations, &m.ToolCalls,
	}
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
	Answer   string            `json:"answer"`
	Detail   string            `json:"detail,omitempty"` // why the agent stopped short
	Grades   []Grade           `json:"checks,omitempty"`
	Steps    []loop.Step       `json:"steps,omitempty"`
	Warnings []string          `json:"warnings,omitempty"`
}

// A Grade is one check's verdict on one trial.
type Grade struct {
	Check   string  `json:"check"` // its name, or else its kind
	Outcome Outcome `json:"outcome"`
	Score   float64 `json:"score"`
	Reason  string  `json:"reason,omitempty"` // a judge's reasoning, what was expected, or the error
}
