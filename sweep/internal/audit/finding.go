package audit

import (
	"encoding/json"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/audit/catalogue"
	"github.com/sweep/sweep/sweep/result"
)

// An Outcome is how far the audit of one target got.
type Outcome string

// The outcomes.
const (
	Measured Outcome = "measured"
	Tested   Outcome = "tested"
	Skipped  Outcome = "skipped"
	Failed   Outcome = "failed"
)

// A Report is the findings of one audit, in the order of its targets.
type Report struct {
	Format   int           `json:"format"`
	Name     string        `json:"name"`
	Findings []*Finding    `json:"servers"`
	SpentUSD result.Number `json:"spent_usd"` // by this command
	Warnings []string      `json:"warnings"`
}

// A Finding is what was learned of one target. All but TesterSays comes from the host.
type Finding struct {
	Format  int      `json:"format"`
	Name    string   `json:"name"`
	File    string   `json:"file"` // the name of its files, without an extension
	Outcome Outcome  `json:"outcome"`
	Stage   string   `json:"stage,omitempty"` // config, install, setup, start, connect or list
	Cause   string   `json:"cause,omitempty"`
	Missing []string `json:"missing_variables,omitempty"`
	// NeedsLogin is set for a server that uses OAuth, if sweep has no token that it takes.
	NeedsLogin bool `json:"needs_login,omitempty"`

	Sandbox         string        `json:"sandbox,omitempty"` // the engine or "none", for a program
	Network         *bool         `json:"network,omitempty"`
	StartupMS       result.Number `json:"startup_ms"` // any installing included
	ProtocolVersion string        `json:"protocol_version,omitempty"`
	ServerName      string        `json:"server_name,omitempty"`
	ServerVersion   string        `json:"server_version,omitempty"`

	CatalogueTokens *int             `json:"catalogue_tokens"` // nil if the tools could not be listed
	TokenBasis      string           `json:"token_basis,omitempty"`
	Costs           []catalogue.Cost `json:"costs,omitempty"`
	Tools           []catalogue.Tool `json:"tools"`

	Test *Test `json:"test,omitempty"`
	// TesterSays is the model's answer, which fits the contract.
	TesterSays json.RawMessage `json:"tester_says,omitempty"`
}

// A Test is what the host saw of the tester at work.
type Test struct {
	Model     string          `json:"model"`
	Simulated bool            `json:"simulated"`
	Stop      loop.StopReason `json:"stop_reason,omitempty"` // empty if it has not finished
	// Problem says why there is no answer.
	Problem      string        `json:"problem,omitempty"`
	Iterations   int           `json:"iterations"`
	ToolCalls    int           `json:"tool_calls"`
	ToolErrors   int           `json:"tool_errors"`
	InputTokens  result.Number `json:"input_tokens"`
	OutputTokens result.Number `json:"output_tokens"`
	CostUSD      result.Number `json:"cost_usd"`
	DurationMS   float64       `json:"duration_ms"`
	Calls        []loop.Call   `json:"calls"`
	Warnings     []string      `json:"warnings,omitempty"`
}

// Verdict is the tester's, if its contract has one.
func (f *Finding) Verdict() string {
	var says struct{ Verdict string }
	_ = json.Unmarshal(f.TesterSays, &says) // another contract has none
	return says.Verdict
}

// Count is how many findings have an outcome.
func (r *Report) Count(outcome Outcome) (n int) {
	for _, f := range r.Findings {
		if f.Outcome == outcome {
			n++
		}
	}
	return n
}

// Simulated reports whether any tester was.
func (r *Report) Simulated() bool {
	for _, f := range r.Findings {
		if f.Test != nil && f.Test.Simulated {
			return true
		}
	}
	return false
}
