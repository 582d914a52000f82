package check

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/sweep/sweep/sweep/internal/spec"
)

const (
	commandTimeout = 5 * time.Minute
	keptOutput     = 8 << 10
)

// A Setting is where a command check runs.
type Setting struct {
	Dir      string            // the project's folder
	Environ  []string          // what the program may inherit
	Workdirs map[string]string // each server's, by name
	Redact   func(string) string
}

// Run gives a program the trial's record. Exit 0 passes, 1 fails, and anything else is an error.
func Run(ctx context.Context, c spec.Check, record []byte, setting Setting) Verdict {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	var stdout, stderr tail
	cmd := exec.CommandContext(ctx, c.Command.Args[0], c.Command.Args[1:]...)
	cmd.Dir = filepath.Join(setting.Dir, filepath.FromSlash(c.Command.Dir))
	cmd.Env = append(withoutCredentials(setting.Environ), workdirVariables(setting.Workdirs)...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(record), &stdout, &stderr
	cmd.WaitDelay = time.Second
	ownGroup(cmd)
	err := cmd.Run()

	var exit *exec.ExitError
	switch {
	case ctx.Err() != nil:
		return broken(fmt.Errorf("%s did not finish within %s", c.Command.Args[0], commandTimeout))
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		err = nil
	case !errors.As(err, &exit) || exit.ExitCode() != 1:
		return broken(errors.New(setting.Redact(strings.TrimSpace(fmt.Sprintf("%s: %v\n%s", c.Command.Args[0], err, stderr.text())))))
	}
	mark, reason := readMark(stdout.text())
	if reason == "" && err != nil {
		reason = stderr.text()
	}
	return marked(c, err == nil, markOr(mark, err == nil), setting.Redact(reason))
}

// readMark reads part marks from a last line such as {"score": 0.5, "reason": "..."}.
func readMark(output string) (mark *float64, reason string) {
	var last struct {
		Score  *float64 `json:"score"`
		Reason string   `json:"reason"`
	}
	if json.Unmarshal([]byte(output[strings.LastIndexByte(output, '\n')+1:]), &last) != nil || last.Score == nil {
		return nil, output
	}
	return last.Score, last.Reason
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

// withoutCredentials keeps keys from a program that may well run what the model wrote.
func withoutCredentials(environ []string) []string {
	kept := []string{}
	for _, variable := range environ {
		name, _, _ := strings.Cut(strings.ToUpper(variable), "=")
		secret := false
		for _, word := range []string{"KEY", "TOKEN", "SECRET", "PASSWORD", "CREDENTIAL"} {
			secret = secret || strings.Contains(name, word)
		}
		if !secret {
			kept = append(kept, variable)
		}
	}
	return kept
}

// A tail keeps the end of what is written to it.
type tail struct{ kept []byte }

func (t *tail) Write(p []byte) (int, error) {
	t.kept = append(t.kept, p[max(len(p)-keptOutput, 0):]...)
	t.kept = t.kept[max(len(t.kept)-keptOutput, 0):]
	return len(p), nil
}

func (t *tail) text() string { return strings.TrimSpace(strings.ToValidUTF8(string(t.kept), "")) }
