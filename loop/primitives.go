package loop

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/agext/levenshtein"
	"github.com/expr-lang/expr/ast"

	"github.com/sweep/sweep/loop/internal/credential"
	"github.com/sweep/sweep/loop/internal/exprlimit"
	"github.com/sweep/sweep/loop/internal/loopback"
	"github.com/sweep/sweep/loop/internal/process"
	"github.com/sweep/sweep/loop/internal/retryafter"
	"github.com/sweep/sweep/loop/internal/workdir"
)

// This file exports what a program that is built on the loop must do in the same way as the loop does.
// Nothing here is needed to define or run an agent.

// NamesCredential reports whether the name of a variable, header or setting is surely a credential's.
// It goes by the last word: GITHUB_TOKEN is, MAX_TOKENS and TOKEN_FILE are not. Its answers never change.
func NamesCredential(name string) bool { return credential.Certain(name) }

// HasCredentialWord is true of more names than [NamesCredential]: any whole word counts, as in TOKEN_FILE.
// Use it to find the values that may be secrets in another tool's settings.
func HasCredentialWord(name string) bool { return credential.HasWord(name) }

// MayNameCredential is true of more names than [HasCredentialWord]: part of a word counts, as in MYTOKENS.
// Use it to decide what to hide.
func MayNameCredential(name string) bool { return credential.Possible(name) }

// IsLoopback reports whether a host, without its port, is localhost or a loopback address, so that
// what is sent to it stays on this machine. It looks up no name.
func IsLoopback(host string) bool { return loopback.Is(host) }

// RetryAfter returns the wait that a response asks for in Retry-After-Ms or Retry-After, or 0.
func RetryAfter(header http.Header) time.Duration {
	wait, _ := retryafter.Parse(header)
	return wait
}

// Nearest returns the candidate that name most likely misspells, or "". It is for "did you mean" in errors.
func Nearest(name string, candidates []string) string {
	if len(name) > 200 {
		return ""
	}
	best := ""
	limit := min(3, len(name)/4+1)
	name = strings.ToLower(name)
	for _, candidate := range candidates {
		lower := strings.ToLower(candidate)
		distance := levenshtein.Distance(name, lower, nil)
		if distance == 2 && sortedBytes(name) == sortedBytes(lower) {
			distance = 1 // two letters swapped
		}
		if distance <= limit {
			best = candidate
			limit = distance - 1
		}
	}
	return best
}

func sortedBytes(text string) string {
	letters := []byte(text)
	slices.Sort(letters)
	return string(letters)
}

// An ExprMeter bounds one run of an expr that [MeterExpr] has rewritten. The two are for a program
// that compiles its own exprs, and wants the limits that a [Condition] has.
type ExprMeter struct{ meter exprlimit.Meter }

// MeterExpr rewrites a parsed expr so that each turn of a loop, and each function that builds text, takes a step.
// root must be an *ast.Node of github.com/expr-lang/expr. It is not declared so, in order that
// this package's API does not depend on that module's.
func MeterExpr(root any) { exprlimit.Instrument(root.(*ast.Node)) }

// Start puts the meter in the environment of a run, which then fails past either limit.
func (m *ExprMeter) Start(env map[string]any, maxSteps, maxTextBytes int) {
	m.meter = exprlimit.Meter{MaxSteps: maxSteps, MaxTextBytes: maxTextBytes}
	env[exprlimit.Name] = m.meter.Step
}

// Steps returns the steps taken, and an error if a limit was passed.
func (m *ExprMeter) Steps() (int, error) { return m.meter.Steps, m.meter.Err }

// A Program is a command that is run as a local server is: out of reach of the
// terminal's Ctrl-C, and with whatever it started killed when it or its parent ends.
type Program struct {
	Args []string // the program, and then its arguments
	Dir  string   // its working folder
	// Inherit is an environment, as from [os.Environ]. The program gets it without its credentials.
	Inherit []string
	Env     []string // further NAME=value pairs, passed as they are
	Stdin   []byte
}

// A ProgramResult is how a [Program] ended. It holds the last few KiB of each stream, trimmed of space.
type ProgramResult struct {
	ExitCode int // -1 if a signal ended it
	Stdout   string
	Stderr   string
}

// Run runs the program to its end. An exit code other than 0 is no error.
func (p Program) Run(ctx context.Context) (ProgramResult, error) {
	output, err := process.Run(ctx, process.Spec{
		Args:     p.Args,
		Dir:      p.Dir,
		Env:      append(process.WithoutCredentials(p.Inherit), p.Env...),
		Stdin:    p.Stdin,
		TailOnly: true,
	})
	return ProgramResult{ExitCode: output.ExitCode, Stdout: string(output.Stdout), Stderr: output.StderrTail}, err
}

// TempDir makes a temporary folder with purpose in its name, which remove deletes.
// If the process is killed first, a later [NewHost] deletes it.
func TempDir(purpose string) (dir string, remove func() error, err error) {
	return workdir.Scratch(purpose)
}
