// Package spec is what experiment files declare, once evaluated: plain data
// that knows nothing of HCL.
package spec

import (
	"encoding/json"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/matrix"
	"github.com/sweep/sweep/sweep/internal/check"
	"github.com/sweep/sweep/sweep/internal/trial"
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
	Quality         trial.Quality
	StopEarly       bool
	Holdout         float64 // the share of the questions that nothing is chosen on
	Sampled         bool    // the variants were drawn at random from a larger grid
	Search          bool    // a search picks which trials run
	Goal            *result.Goal
	Gates           []result.Gate
	Optimize        *Optimize // nil unless it searches for better wording
	// LabelsFile is the absolute path of people's verdicts, or empty. It need not exist, and is not among Files.
	LabelsFile string
}

// A Question is one input with its checks, those of the suite included.
type Question struct {
	ID     string
	Place  string    // "questions.csv line 7"
	Goal   loop.Goal // Row is set for a dataset's questions
	Tags   []string
	Group  string // questions of one group share a source, and are one unit of evidence
	Checks []check.Check
	// Held is set if nothing is chosen on it. An experiment's held questions are its last.
	Held bool
	// Row has every cell of its row, if a check is given them.
	Row map[string]string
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
	Source   string // a folder, relative to the project's, in a copy of which the tester's shell starts
}
