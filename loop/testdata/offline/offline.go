// Package offline runs a test, or a command, in a network namespace that has only loopback.
// It is for programs and libraries of others, which may call home or look for credentials.
package offline

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"
)

// insideVariable holds the name of the test that a process was started to run.
const insideVariable = "SWEEP_TEST_OFFLINE"

// keptVariables say where programs and test data are.
var keptVariables = []string{"PATH", "GORACE", "SWEEP_TEST_TOOLS", "SWEEP_TEST_DATA"}

// Run runs body in a new process of the test binary, with only loopback, a scratch home and a bare environment.
// The calling test runs again there from its start, so its servers belong in body. Where no namespace can be made,
// the test is skipped.
func Run(t *testing.T, body func(t *testing.T)) {
	t.Helper()
	if os.Getenv(insideVariable) == t.Name() {
		if err := RaiseLoopback(); err != nil {
			t.Skipf("no loopback-only network namespace: %v", err)
		}
		body(t)
		return
	}
	command := again(t)
	var output bytes.Buffer
	command.Stdout, command.Stderr = &output, &output
	err := Isolate(command)
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		t.Skipf("no loopback-only network namespace: %v", err)
	}
	err = command.Wait()
	// Unmarked, its lines would be read as those of this process's tests.
	shown := "| " + strings.ReplaceAll(strings.TrimSpace(output.String()), "\n", "\n| ")
	switch {
	case err != nil:
		t.Fatalf("offline: %v\n%s", err, shown)
	case strings.Contains(output.String(), "--- SKIP: "+t.Name()+" ("):
		t.Skip(shown)
	case !strings.Contains(output.String(), "--- PASS: "+t.Name()+" ("):
		t.Fatalf("the test did not run offline:\n%s", shown)
	}
	t.Log(shown)
}

// again returns the command that runs t alone.
func again(t *testing.T) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	command := exec.CommandContext(t.Context(), self, "-test.v", "-test.run="+pattern)
	if deadline, ok := t.Deadline(); ok {
		// It times out first, so that its stacks are shown.
		command.Args = append(command.Args, "-test.timeout="+(time.Until(deadline)*9/10).String())
	}
	command.WaitDelay = time.Minute
	command.Env = []string{insideVariable + "=" + t.Name(), "HOME=" + t.TempDir(), "LANG=C.UTF-8"}
	for _, name := range keptVariables {
		if value, ok := os.LookupEnv(name); ok {
			command.Env = append(command.Env, name+"="+value)
		}
	}
	return command
}

// OnlyLoopback returns an error if this process can reach another network.
// It allows the idle tunnel devices that some kernels put in every namespace.
func OnlyLoopback() error {
	interfaces, err := net.Interfaces()
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 {
			return fmt.Errorf("the interface %s is up", i.Name)
		}
	}
	return err
}
