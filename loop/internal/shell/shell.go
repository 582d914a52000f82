// Package shell is the built-in server that runs commands, and reads and writes files. Each call is
// a program in a sandbox of its own: no path that a model gives is ever opened by this process.
package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/sweep/sweep/loop/internal/process"
	"github.com/sweep/sweep/loop/internal/sandbox"
	"github.com/sweep/sweep/loop/internal/workdir"
)

// defaultImage has Node, Python, git and a compiler.
const defaultImage = "node:22"

// prelude first writes one byte, which tells a command that failed from a sandbox that was never made.
// Its variables let a package be installed "globally" in the home, since the system is read-only.
const prelude = `printf .; exec 2>&1
export PATH="$HOME/.local/bin:$PATH" NPM_CONFIG_PREFIX="${NPM_CONFIG_PREFIX:-$HOME/.local}"
exec "$(command -v bash || echo /bin/sh)" -c "$@"`

// toolchains are shown although they are installed outside the system's folders.
var toolchains = []string{"bash", "git", "node", "npm", "npx", "python", "python3", "pip", "uv", "uvx"}

// A Shell is one instance's working folder, home and /tmp, which last from call to call.
type Shell struct {
	spec   sandbox.Spec
	remove func() error
}

// Open makes a shell that works in spec's Dir, and fails unless a sandbox can be made.
func Open(ctx context.Context, spec sandbox.Spec) (*Shell, error) {
	kept, remove, err := workdir.Scratch("shell")
	if err != nil {
		return nil, err
	}
	spec.Kept = kept
	spec.Image = cmp.Or(spec.Image, defaultImage)
	spec.Write = append(slices.Clone(spec.Write), spec.Dir)
	spec.Toolchains = toolchains
	s := &Shell{spec: spec, remove: remove}
	if _, err := s.execute(ctx, script{source: ":"}); err != nil {
		return nil, errors.Join(err, remove())
	}
	return s, nil
}

// Close deletes the home and /tmp. The working folder is the caller's.
func (s *Shell) Close() error { return s.remove() }

// A script is shell source, with what it is given.
type script struct {
	source string
	args   []string
	stdin  string
}

// An outcome is what a script left.
type outcome struct {
	output   excerpt
	exitCode int
}

// execute runs a script until it ends or has written too much. If ctx ends first, the output so far comes with its error.
func (s *Shell) execute(ctx context.Context, sc script) (*outcome, error) {
	// A command may have locked the folder, and the sandbox must enter it.
	if err := os.Chmod(s.spec.Dir, 0o700); err != nil {
		return nil, err
	}
	spec := s.spec
	spec.Command = slices.Concat([]string{"/bin/sh", "-c", prelude, "sh", sc.source, "sh"}, sc.args)
	launch, err := sandbox.Wrap(spec)
	if err != nil {
		return nil, err
	}
	child, err := process.Start(launch.Run)
	if err != nil {
		return nil, err
	}
	defer child.Stdout.Close()
	stop := func() {
		_ = child.Kill() // nothing more can be done
		launch.CleanUp()
	}
	defer context.AfterFunc(ctx, stop)()
	go func() {
		_, _ = io.WriteString(child.Stdin, sc.stdin) // a script need not read its input
		_ = child.Stdin.Close()
	}()

	result := &outcome{}
	began, _ := io.CopyN(io.Discard, child.Stdout, 1)
	// A failed read only means that the program is gone.
	_, _ = io.CopyN(&result.output, child.Stdout, process.MaxOutputBytes)
	if result.output.flooded() {
		stop()
	}
	<-child.Done()
	result.exitCode = child.ExitCode()
	if began == 0 && ctx.Err() == nil {
		return nil, fmt.Errorf("the shell's sandbox could not be made (%s): %s", child.Status(), child.StderrTail())
	}
	return result, ctx.Err()
}
