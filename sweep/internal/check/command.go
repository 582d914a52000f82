package check

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/sweep/sweep/loop"
)

const commandTimeout = 5 * time.Minute

// A Setting is where a command check runs.
type Setting struct {
	Dir      string            // the project's folder
	Environ  []string          // what the program may inherit
	Workdirs map[string]string // each server's, by name
	Redact   func(string) string
}

// Run gives a program the trial's record. Exit 0 passes, 1 fails, and anything else is an error.
func Run(ctx context.Context, c Check, record []byte, setting Setting) Verdict {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	program := loop.Program{
		Args:    c.Command.Args,
		Dir:     filepath.Join(setting.Dir, filepath.FromSlash(c.Command.Dir)),
		Inherit: setting.Environ,
		Env:     workdirVariables(setting.Workdirs),
		Stdin:   record,
	}
	ended, err := program.Run(ctx)
	if ctx.Err() != nil {
		return broken(fmt.Errorf("%s did not finish within %s", program.Args[0], commandTimeout))
	}
	if err = cmp.Or(err, exitProblem(ended.ExitCode)); err != nil {
		message := fmt.Sprintf("%s: %v\n%s", program.Args[0], err, ended.Stderr)
		return broken(errors.New(setting.Redact(strings.TrimSpace(message))))
	}
	passed := ended.ExitCode == 0
	mark, reason := readMark(ended.Stdout)
	if reason == "" && !passed {
		reason = ended.Stderr
	}
	score, err := c.scoreOf(mark, passed)
	if err != nil {
		return broken(err)
	}
	return marked(c, passed, score, setting.Redact(reason))
}

func exitProblem(code int) error {
	switch code {
	case 0, 1:
		return nil
	case -1:
		return errors.New("a signal ended it")
	}
	return fmt.Errorf("exit status %d", code)
}

// notANumber is how Python writes what JSON has no number for.
var notANumber = regexp.MustCompile(`("score":\s*)(NaN|-?Infinity)`)

// readMark reads part marks from a last line such as {"score": 0.5, "reason": "..."}.
func readMark(output string) (mark, reason string) {
	var last struct {
		Score  json.RawMessage `json:"score"`
		Reason json.RawMessage `json:"reason"`
	}
	line := notANumber.ReplaceAllString(lastLine(output), `$1"$2"`)
	if json.Unmarshal([]byte(line), &last) != nil || textOf(last.Score) == "" {
		return "", output
	}
	return textOf(last.Score), textOf(last.Reason)
}

func workdirVariables(workdirs map[string]string) []string {
	var variables []string
	for server, dir := range workdirs {
		variables = append(variables, "SWEEP_WORKDIR_"+strings.ToUpper(strings.ReplaceAll(server, "-", "_"))+"="+dir)
		if len(workdirs) == 1 {
			variables = append(variables, "SWEEP_WORKDIR="+dir)
		}
	}
	return variables
}

// A CommandCheck asks a program.
type CommandCheck struct {
	Args []string `json:"args"`
	Dir  string   `json:"dir,omitempty"` // of the declaring file, relative to the project's
	// Watch are globs of the files whose change grades again.
	Watch []string `json:"watch,omitempty"`
}

var commandKind = &Kind{
	Name: "command",
	Attributes: []*Attribute{
		{Name: "command", Type: Arguments, Required: true, store: storeCommand},
		{Name: "watch", Type: Globs, store: func(c *Check, v Value) { unshared(&c.Command).Watch = v.List }},
		scale,
	},
	Stage:    InWorkdirs,
	Version:  1,
	validate: validateCommand,
	inputs:   func(Check) Inputs { return Inputs{Record: true} },
	grade: func(ctx context.Context, c Check, subject Subject) (Verdict, error) {
		return Run(ctx, c, subject.Record(subject.Instance), subject.Setting), nil
	},
}

func storeCommand(c *Check, v Value) { unshared(&c.Command).Args = v.List }

func validateCommand(c Check) error {
	if c.Command == nil || len(c.Command.Args) == 0 || c.Command.Args[0] == "" {
		return errors.New(`the command is empty; give a program and its arguments, such as ["python3", "grade.py"]`)
	}
	for _, pattern := range c.Command.Watch {
		if pattern == "" || !doublestar.ValidatePattern(pattern) {
			return fmt.Errorf("%q in watch is not a valid glob; close each [ and {", pattern)
		}
	}
	return nil
}

// WithQuestion adds a question's row and tags to a trial's JSONL record.
func WithQuestion(record []byte, row map[string]string, tags []string) []byte {
	question := struct {
		Row  map[string]string `json:"row"`
		Tags []string          `json:"tags"`
	}{map[string]string{}, append([]string{}, tags...)}
	maps.Copy(question.Row, row)
	fields, _ := json.Marshal(question) // plain text
	return slices.Concat(bytes.TrimSuffix(record, []byte("}\n")), []byte(","), fields[1:], []byte("\n"))
}
