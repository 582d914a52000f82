// Package spec is what experiment files declare, once evaluated: plain data
// that knows nothing of HCL.
package spec

import (
	"encoding/json"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/matrix"
	"github.com/sweep/sweep/sweep/result"
)

// A Project is the experiment files of one path.
type Project struct {
	Dir string // absolute; definitions' paths are relative to it
	// Files holds the SHA-256, in hex, of each file that loading read, except
	// .env, by its slash-separated path relative to Dir.
	Files map[string]string
	// AbsolutePaths are those of Files that were named by one.
	AbsolutePaths []string
	Vars          map[string]json.RawMessage // what expr sees as var
	Models        []loop.Model
	Servers       []loop.Server
	Agents        []Agent
	Experiments   []Experiment
	Audits        []Audit
	Warnings      []string
	// Secret looks in the environment, then .env. It also holds the credentials
	// that the files spell out, which loading replaces with references whose
	// names start with LiteralSecretPrefix.
	Secret func(name string) (string, bool)
}

// LiteralSecretPrefix starts the name of a secret that stood in a file as text.
const LiteralSecretPrefix = "literal."

// An Agent is a named definition.
type Agent struct {
	Name       string
	Definition loop.Definition
}

// An Experiment is a matrix, a suite and a number of repetitions.
type Experiment struct {
	Name     string
	Place    string   // "file.hcl line 12"
	Agents   []string // the names of its agent blocks
	Axes     []result.Axis
	Variants []matrix.Variant // at least one; definitions are normalized
	Baseline string           // a variant's name
	// BaselineIsFirst is set when nothing chose the baseline, so the first variant stands in.
	BaselineIsFirst bool
	Questions       []Question // at least one
	Repetitions     int
	Budget          *float64
	Scope           result.Scope
	Goal            *result.Goal
	Gates           []result.Gate
}

// A Question is one input with its checks, those of the suite included.
type Question struct {
	ID     string
	Place  string    // "questions.csv line 7"
	Goal   loop.Goal // Row is set for a dataset's questions
	Tags   []string
	Checks []Check
}

// A Check decides whether an answer passes. Kind says which other fields apply.
type Check struct {
	Kind   string `json:"kind"`
	Name   string `json:"name,omitempty"`
	Negate bool   `json:"negate,omitempty"`

	Value         string          `json:"value,omitempty"` // exact, contains; number, as a plain decimal
	CaseSensitive bool            `json:"case_sensitive,omitempty"`
	Tolerance     float64         `json:"tolerance,omitempty"`
	Pattern       string          `json:"pattern,omitempty"`
	Schema        json.RawMessage `json:"schema,omitempty"`
	Expr          string          `json:"expr,omitempty"`

	Tool    *ToolCheck    `json:"tool,omitempty"`
	Judge   *JudgeCheck   `json:"judge,omitempty"`
	Command *CommandCheck `json:"command,omitempty"`
}

// A ToolCheck asks for calls of a tool.
type ToolCheck struct {
	Name      string          `json:"name"`                // a glob over "server/tool", or a tool's bare name
	Arguments json.RawMessage `json:"arguments,omitempty"` // an object that the call's arguments must include
	Min       *int            `json:"min,omitempty"`       // by default 1, or 0 if Max is 0
	Max       *int            `json:"max,omitempty"`
	After     string          `json:"after,omitempty"` // only calls after a call of this tool count
}

// A JudgeCheck asks a second model.
type JudgeCheck struct {
	Rubric        string      `json:"rubric,omitempty"`
	Reference     string      `json:"reference,omitempty"`
	Model         *loop.Model `json:"model"`           // never nil; shared among checks
	Votes         int         `json:"votes,omitempty"` // 0 is one
	ShowToolCalls bool        `json:"show_tool_calls,omitempty"`
}

// A CommandCheck asks a program.
type CommandCheck struct {
	Args []string `json:"args"`
	Dir  string   `json:"dir,omitempty"` // of the declaring file, relative to the project's
}

// An Audit sends a tester agent to each of many targets.
type Audit struct {
	Name     string
	Tester   *loop.Definition
	Brief    string
	Contract json.RawMessage
	Budget   *float64
	Targets  []Target
}

// A Target is one thing to audit.
type Target struct {
	Name     string
	Server   *loop.Server // nil if the tester's own servers are all that it needs
	Task     string
	Requires []string // variables without which it is skipped
	Readme   string
}
