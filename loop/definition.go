package loop

import (
	"encoding/json"
	"time"
)

// Defaults for the fields of a [Definition] whose zero value stands for one.
const (
	DefaultMaxIterations   = 10
	DefaultMaxOutputTokens = 8192
)

// Unlimited, as MaxOutputTokens, sends no cap, so a request has no worst case.
const Unlimited = -1

// A Definition is everything that makes an agent what it is, as plain data.
// A field at its zero value takes its default, or is not sent.
type Definition struct {
	Model           Model           `json:"model"`
	Temperature     *float64        `json:"temperature,omitempty"`
	TopP            *float64        `json:"top_p,omitempty"`
	Seed            *int64          `json:"seed,omitempty"`
	ReasoningEffort string          `json:"reasoning_effort,omitempty"`
	MaxOutputTokens int             `json:"max_output_tokens,omitempty"`
	PromptCache     string          `json:"prompt_cache,omitempty"` // "short" or "long"
	ServiceTier     string          `json:"service_tier,omitempty"` // "default", "flex" or "priority"
	ExtraBody       json.RawMessage `json:"extra_body,omitempty"`   // an object, merged into each request

	System           string   `json:"system,omitempty"`
	Instructions     []string `json:"instructions,omitempty"`      // appended to System, a blank line apart
	QuestionTemplate string   `json:"question_template,omitempty"` // wraps the first turn, which replaces {{prompt}}
	// ServerInstructions adds the servers' own instructions to the system prompt, after Instructions.
	ServerInstructions bool `json:"server_instructions,omitempty"`
	// History comes before each goal's own, as examples do.
	History []Message `json:"history,omitempty"`

	Servers []Server `json:"servers,omitempty"`

	// Policies are globs over "server/tool". A nil AllowTools allows every
	// tool and an empty one allows none. Deny wins.
	AllowTools       []string          `json:"allow_tools,omitzero"`
	DenyTools        []string          `json:"deny_tools,omitempty"`
	ApproveTools     []string          `json:"approve_tools,omitempty"`
	ToolDescriptions map[string]string `json:"tool_descriptions,omitempty"` // by "server/tool", or with "/parameter"

	Loop        string `json:"loop,omitempty"` // "sequential" (default) or "parallel"
	ToolRetries int    `json:"tool_retries,omitempty"`

	MaxIterations  int      `json:"max_iterations,omitempty"`
	MaxTotalTokens int      `json:"max_total_tokens,omitempty"`
	MaxCost        float64  `json:"max_cost,omitempty"` // USD
	Timeout        Duration `json:"timeout,omitempty"`
	StopWhen       string   `json:"stop_when,omitempty"` // expr, asked after each iteration

	Context       string `json:"context,omitempty"`         // "full" (default), "window" or "compact"
	ContextKeep   int    `json:"context_keep,omitempty"`    // turns
	ContextLimit  int    `json:"context_limit,omitempty"`   // tokens
	MaxToolResult int    `json:"max_tool_result,omitempty"` // bytes

	InputSchema  json.RawMessage `json:"input_schema,omitempty"`
	OutputSchema json.RawMessage `json:"output_schema,omitempty"`

	// Command, if set, is a program that runs the agent in place of the loop.
	Command *Command `json:"command,omitempty"`
}

// A Command is an agent written in another framework. For each instance it
// reads one JSON object on stdin and writes one on stdout.
type Command struct {
	Args    []string                   `json:"args"`
	Dir     string                     `json:"dir,omitempty"` // relative to the host's folder
	Env     map[string]string          `json:"env,omitempty"` // may hold secret references
	Params  map[string]json.RawMessage `json:"params,omitempty"`
	Watch   []string                   `json:"watch,omitempty"` // globs, relative to Dir
	Version string                     `json:"version,omitempty"`

	// URL, in place of Args, is a service that is posted that object, and answers with the other.
	URL     string            `json:"url,omitempty"`     // may hold secret references
	Headers map[string]string `json:"headers,omitempty"` // likewise

	// IO is "json" (default) or "text": the prompt on stdin, and the answer on stdout.
	IO string `json:"io,omitempty"`
	// Metered sends the program's requests to models through a gateway, which counts, limits and records them.
	Metered bool `json:"metered,omitempty"`
	// Models answer a metered program's requests that name their keys. The definition's Model answers the rest.
	Models map[string]Model `json:"models,omitempty"`
}

// IsMetered reports whether the agent runs its own loop, with its requests going through a gateway.
func (d *Definition) IsMetered() bool { return d.Command != nil && d.Command.Metered }

// A Duration is a length of time that JSON spells like "1m30s".
type Duration time.Duration

// MarshalText implements [encoding.TextMarshaler].
func (d Duration) MarshalText() ([]byte, error) { return []byte(time.Duration(d).String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	*d = Duration(parsed)
	return err
}

// Normalize returns d with each field that spells out its default set to
// zero, so that definitions that behave alike encode alike.
func (d Definition) Normalize() Definition {
	if !d.IsMetered() { // for which these two have other defaults
		clearDefault(&d.MaxIterations, DefaultMaxIterations)
		clearDefault(&d.MaxOutputTokens, DefaultMaxOutputTokens)
	}
	if d.Command != nil && d.Command.IO == "json" {
		d.Command = new(*d.Command)
		d.Command.IO = ""
	}
	clearDefault(&d.Loop, "sequential")
	clearDefault(&d.Context, "full")
	clearDefault(&d.QuestionTemplate, "{{prompt}}")
	if d.Context == "" {
		d.ContextKeep, d.ContextLimit = 0, 0
	}
	if string(d.ExtraBody) == "{}" {
		d.ExtraBody = nil
	}
	servers := make([]Server, len(d.Servers))
	for i, s := range d.Servers {
		clearDefault(&s.Isolation, "shared")
		clearDefault(&s.Timeout, DefaultToolTimeout)
		clearDefault(&s.Dir, ".")
		servers[i] = s
	}
	if d.Servers = nil; len(servers) > 0 {
		d.Servers = servers
	}
	return d
}

func clearDefault[T comparable](field *T, fallback T) {
	if *field == fallback {
		var zero T
		*field = zero
	}
}
