// Package process runs other people's programs: with a minimal environment,
// out of reach of the terminal's Ctrl-C, and leaving nothing behind.
package process

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"
)

const (
	// grace is how long a child is given at each step of Stop.
	grace = 2 * time.Second
	// drain is how long output is awaited after the group has ended. Only a
	// program that left the group can keep the pipes open so long.
	drain = 2 * time.Second
)

// A Spec describes a program to run.
type Spec struct {
	Args  []string
	Dir   string
	Env   []string // nil means Environment(nil)
	Stdin []byte   // for Run only
	// TailOnly has Run keep just the end of stdout, which may then be of any length.
	TailOnly bool
}

// A Child is a running program and the process group that it leads. When the
// program exits, the rest of the group is killed.
type Child struct {
	Stdin  io.WriteCloser
	Stdout io.ReadCloser // the caller closes it

	cmd    *exec.Cmd
	group  *group
	stderr tail
	exited chan struct{}
	done   chan struct{}
}

// Start starts a program. The caller must end it with Stop or Kill.
func Start(spec Spec) (*Child, error) {
	cmd, err := command(spec)
	if err != nil {
		return nil, err
	}
	// exec's own pipes would close at Wait, with output unread.
	inRead, inWrite, inErr := os.Pipe()
	outRead, outWrite, outErr := os.Pipe()
	errRead, errWrite, errErr := os.Pipe()
	defer closeAll(inRead, outWrite, errWrite)
	cmd.Stdin = inRead
	cmd.Stdout = outWrite
	cmd.Stderr = errWrite
	child := &Child{Stdin: inWrite, Stdout: outRead, cmd: cmd, exited: make(chan struct{}), done: make(chan struct{})}
	if err = errors.Join(inErr, outErr, errErr); err == nil {
		child.group, err = startGroup(cmd)
	}
	if err != nil {
		closeAll(inWrite, outRead, errRead)
		return nil, err
	}
	go child.supervise(outRead, errRead)
	return child, nil
}

func command(spec Spec) (*exec.Cmd, error) {
	if len(spec.Args) == 0 || spec.Args[0] == "" {
		return nil, errors.New("the command is empty; name a program")
	}
	if spec.Env == nil {
		spec.Env = Environment(nil)
	}
	if spec.Dir != "" {
		if _, err := os.Stat(spec.Dir); err != nil {
			return nil, fmt.Errorf("the folder to run in: %w", err)
		}
	}
	path, err := LookPath(spec.Args[0], spec.Dir, spec.Env)
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(path, spec.Args[1:]...)
	cmd.Dir = spec.Dir
	cmd.Env = spec.Env
	return cmd, nil
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}

func (c *Child) supervise(stdout, stderr *os.File) {
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		_, _ = io.Copy(&c.stderr, stderr)
	}()
	_ = c.cmd.Wait() // ProcessState has the outcome
	c.group.release()
	close(c.exited)
	_ = c.Stdin.Close()
	_ = stdout.SetReadDeadline(time.Now().Add(drain))
	closedWithin(drained, drain)
	_ = stderr.Close()
	close(c.done)
}

// Done is closed once the program has exited and its stderr has been read.
func (c *Child) Done() <-chan struct{} { return c.done }

// StderrTail returns up to TailBytes from the end of the program's stderr.
func (c *Child) StderrTail() string { return c.stderr.String() }

// Status says how the program ended, as in "exit status 3", or "" if it runs.
func (c *Child) Status() string {
	select {
	case <-c.exited:
		return c.cmd.ProcessState.String()
	default:
		return ""
	}
}

// ExitCode is that of a program that is done, or -1 if a signal ended it.
func (c *Child) ExitCode() int { return c.cmd.ProcessState.ExitCode() }

// Stop closes the program's stdin, after two seconds asks its group to
// terminate, and after two more kills it. It returns within six seconds.
func (c *Child) Stop() error {
	c.group.noteDescendants()
	_ = c.Stdin.Close()
	if !closedWithin(c.exited, grace) {
		c.group.terminate()
		closedWithin(c.exited, grace)
	}
	return c.Kill()
}

// Kill ends the program and its group at once. It returns within two seconds.
func (c *Child) Kill() error {
	c.group.noteDescendants()
	c.group.kill()
	if !closedWithin(c.done, grace) && c.Status() == "" {
		return fmt.Errorf("process %d is still there after being killed", c.cmd.Process.Pid)
	}
	return nil
}

func closedWithin(signal <-chan struct{}, limit time.Duration) bool {
	select {
	case <-signal:
		return true
	case <-time.After(limit):
		return false
	}
}
