//go:build unix

package process

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// stubborn prints the pid of a grandchild, and neither of them heeds SIGTERM.
const stubborn = `trap '' TERM; sleep 900 & echo $!; wait`

func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == "-be-parent" {
		child, err := Start(shell(stubborn))
		if err != nil {
			panic(err)
		}
		_, _ = io.Copy(os.Stdout, child.Stdout)
		return
	}
	os.Exit(m.Run())
}

func shell(script string) Spec { return Spec{Args: []string{"sh", "-c", script}} }

func readPID(t *testing.T, from io.Reader) int {
	t.Helper()
	var pid int
	if _, err := fmt.Fscanln(bufio.NewReader(from), &pid); err != nil {
		t.Fatal(err)
	}
	return pid
}

func wantGone(t *testing.T, pid int) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
		if syscall.Kill(pid, 0) != nil || bytes.Contains(stat, []byte(") Z ")) {
			return
		}
	}
	t.Errorf("process %d is still running", pid)
}

func TestRun(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "canary")
	spec := shell(`cat; echo "$OPENAI_API_KEY"; yes noise | head -c 1000000 >&2; echo last >&2; exit 7`)
	spec.Stdin = bytes.Repeat([]byte("x"), 1<<20)
	output, err := Run(t.Context(), spec)
	if err != nil || output.ExitCode != 7 || string(output.Stdout) != string(spec.Stdin)+"\n" {
		t.Errorf("got %d bytes, status %d, %v", len(output.Stdout), output.ExitCode, err)
	}
	if len(output.StderrTail) > TailBytes || !strings.HasSuffix(output.StderrTail, "last") {
		t.Errorf("the tail is %q", output.StderrTail)
	}
}

func TestRunEndsWithTheProgramThoughInputIsUnreadAndAChildHoldsThePipes(t *testing.T) {
	spec := shell(`sleep 900 & echo $!`)
	spec.Stdin = make([]byte, 1<<20)
	output, err := Run(t.Context(), spec)
	if err != nil || output.ExitCode != 0 {
		t.Fatal(output, err)
	}
	wantGone(t, readPID(t, bytes.NewReader(output.Stdout)))
}

func TestRunBoundsOutput(t *testing.T) {
	if _, err := Run(t.Context(), shell("yes")); !errors.Is(err, ErrTooMuchOutput) {
		t.Errorf("got %v", err)
	}
}

func TestRunKillsTheGroupWhenTheContextEnds(t *testing.T) {
	fifo := filepath.Join(t.TempDir(), "pid")
	if err := syscall.Mkfifo(fifo, 0o600); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	var pid []byte
	go func() {
		pid, _ = os.ReadFile(fifo)
		cancel()
	}()
	if _, err := Run(ctx, shell(`sleep 900 & echo $! >'`+fifo+`'; wait`)); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	wantGone(t, readPID(t, bytes.NewReader(pid)))
}

func TestProgramsAreFoundAsTheChildWouldFindThem(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "mine"), []byte("#!/bin/sh\necho found"), 0o700); err != nil {
		t.Fatal(err)
	}
	for _, spec := range []Spec{{Args: []string{"./mine"}, Dir: dir}, {Args: []string{"mine"}, Env: []string{"PATH=" + dir}}} {
		if output, err := Run(t.Context(), spec); err != nil || string(output.Stdout) != "found\n" {
			t.Errorf("%v: got %q, %v", spec.Args, output.Stdout, err)
		}
	}
	if _, err := Run(t.Context(), Spec{Args: []string{"mine"}, Dir: dir}); !errors.Is(err, exec.ErrNotFound) {
		t.Errorf("a program that is not on the PATH: %v", err)
	}
	if _, err := Run(t.Context(), Spec{}); err == nil {
		t.Error("an empty command ran")
	}
}

func TestStopEndsAStubbornGroupThatTheTerminalCannotReach(t *testing.T) {
	t.Parallel()
	child, err := Start(shell(stubborn))
	if err != nil {
		t.Fatal(err)
	}
	defer child.Stdout.Close()
	pid := readPID(t, child.Stdout)
	if group, err := syscall.Getpgid(pid); err != nil || group == syscall.Getpgrp() {
		t.Errorf("the grandchild is in our process group, which gets Ctrl-C (%v)", err)
	}
	if err := child.Stop(); err != nil || child.Status() != "signal: killed" {
		t.Errorf("stopped as %q, %v", child.Status(), err)
	}
	wantGone(t, pid)
}

func TestStopEndsADescendantThatLeftTheGroup(t *testing.T) {
	t.Parallel()
	lists, _ := filepath.Glob("/proc/self/task/*/children")
	if _, err := exec.LookPath("setsid"); err != nil || len(lists) == 0 {
		t.Skipf("this %s has no setsid, or does not list a process's children", runtime.GOOS)
	}
	child, err := Start(shell(`setsid sh -c 'echo $$; exec sleep 900' & cat`))
	if err != nil {
		t.Fatal(err)
	}
	defer child.Stdout.Close()
	pid := readPID(t, child.Stdout)
	if err := child.Stop(); err != nil {
		t.Error(err)
	}
	wantGone(t, pid)
}

func TestAGrandchildDoesNotOutliveOurBeingKilled(t *testing.T) {
	t.Parallel()
	parent := exec.Command(os.Args[0], "-be-parent")
	stdout, err := parent.StdoutPipe()
	if err == nil {
		err = parent.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	pid := readPID(t, stdout)
	if err := parent.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	_ = parent.Wait()
	wantGone(t, pid)
}
