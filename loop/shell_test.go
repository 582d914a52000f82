package loop_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sweep/sweep/loop"
)

func shellServer(t *testing.T) loop.Server {
	t.Helper()
	if _, err := loop.SandboxEngine("bubblewrap"); err != nil {
		t.Skipf("bubblewrap does not work here: %v", err)
	}
	return loop.Server{Name: "shell", Builtin: "shell"}
}

func runs(command string) string { return `run {"command":` + quoted(command) + `}` }

func reads(path string) string { return `read {"path":` + quoted(path) + `}` }

func writes(path, content string) string {
	return fmt.Sprintf(`write {"path":%s,"content":%s}`, quoted(path), quoted(content))
}

func useShell(t *testing.T, server loop.Server, list ...string) []string {
	t.Helper()
	return resultsOf(runOnce(t, newScript(t, calls(list...), says("done")).agent(server)))
}

func TestTheShellKeepsFilesBetweenCallsAndNotBetweenInstances(t *testing.T) {
	server := shellServer(t)
	server.Workdir = t.TempDir()
	must(t, os.WriteFile(filepath.Join(server.Workdir, "given.txt"), []byte("given\n"), 0o600))
	work := calls(
		runs("ls . ~; ls /tmp/note"), writes("a b/-c.txt", "one\n"), writes("~/two", "two\n"),
		writes("/tmp/note", "three\n"), runs("cat given.txt 'a b/-c.txt' ~/two /tmp/note; chmod 0 ."),
		reads("a b/-c.txt"), runs("echo said >&2; exit 3"), runs("touch /elsewhere"),
	)
	agent := prepare(t, newScript(t, work, says("done"), work, says("done")).agent(server))
	for range 2 {
		in := asked("question")
		var folder string
		must(t, agent.Run(t.Context(), in, loop.RunOptions{BeforeCleanup: func(workdirs map[string]string) {
			folder = workdirs["shell"]
			left, err := os.ReadFile(filepath.Join(folder, "a b", "-c.txt"))
			must(t, err)
			same(t, string(left), "one\n")
		}}))
		results := resultsOf(in)
		mentions(t, results[0], "given.txt", "No such file")
		omits(t, results[0], "a b", "two")
		same(t, results[4:7], []string{"given\none\ntwo\nthree\n", "one\n", "said\n[exit status 3]"})
		mentions(t, results[7], "Read-only")
		if _, err := os.Stat(folder); err == nil {
			t.Errorf("%s was left behind", folder)
		}
	}
}

func TestNoToolOfTheShellLeavesTheSandbox(t *testing.T) {
	server := shellServer(t)
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("OPENAI_API_KEY", "canary-plum")
	private := filepath.Join(home, "private.txt")
	must(t, os.WriteFile(private, []byte("canary-plum"), 0o600))
	server.Env = map[string]string{"GIVEN": "kept"}
	results := useShell(t, server,
		runs("cat "+private), reads(private), runs("ln -s "+private+" link"), reads("link"),
		runs("env"), writes("link", "changed"), writes(private, "changed"),
	)
	omits(t, strings.Join(results, "\n"), "canary")
	mentions(t, results[3], "No such file")
	mentions(t, results[4], "GIVEN=kept")
	left, err := os.ReadFile(private)
	must(t, err)
	same(t, string(left), "canary-plum")
}

func TestTheShellHasTheNetworkOnlyIfAsked(t *testing.T) {
	server := shellServer(t)
	if _, err := exec.LookPath("bash"); err != nil {
		t.Skip("it needs bash")
	}
	ours := httptest.NewServer(http.NotFoundHandler())
	defer ours.Close()
	connect := runs(": </dev/tcp/" + strings.Replace(ours.Listener.Addr().String(), ":", "/", 1) + " && echo reached")
	omits(t, useShell(t, server, connect)[0], "reached")
	server.Sandbox = &loop.Sandbox{Network: true}
	same(t, useShell(t, server, connect)[0], "reached\n")
}

func TestTheShellBoundsOutputAndRefusesBadArguments(t *testing.T) {
	results := useShell(t, shellServer(t),
		runs("seq 20000 | tee long"), reads("long"), `read {"path":"long","start_line":19999}`, runs("yes"),
		reads("."), reads("/bin/sh"), `run {}`, `write {"path":"a"}`, `run {"command":["ls"]}`,
	)
	mentions(t, results[0], "1\n2\n", "bytes left out", "\n20000\n")
	mentions(t, results[1], "\n6775\n[the next part has start_line 6776]")
	same(t, results[2], "19999\n20000\n")
	for i, want := range []string{
		"stopped after 32 MiB", "is a folder", "not a text file", "command is required", "content is required", "schema",
	} {
		mentions(t, results[3+i], want)
	}
	for _, result := range results {
		same(t, len(result) < 33<<10, true)
	}
}

func TestTheShellStopsACommandAtItsTimeout(t *testing.T) {
	server := shellServer(t)
	server.Timeout = loop.Duration(50 * time.Millisecond)
	in := runOnce(t, newScript(t, calls(runs("sleep 1000 & sleep 1000")), says("done")).agent(server))
	same(t, resultsOf(in), []string{"[stopped after 50ms]"})
	same(t, len(in.Warnings), 0)
}

func TestTheShellDoesNotStartWithoutItsSandbox(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	_, err := newHost(t, loop.HostOptions{}).Inspect(t.Context(), loop.Server{Name: "shell", Builtin: "shell"})
	mentions(t, err, "no sandbox works here")
}

func TestTheShellRefusesFoldersThatWouldShowTooMuch(t *testing.T) {
	server := shellServer(t)
	above := t.TempDir()
	inner := filepath.Join(above, "experiment")
	must(t, os.Mkdir(inner, 0o700))
	host := newHost(t, loop.HostOptions{Dir: inner})
	server.Workdir = ".."
	_, err := host.Inspect(t.Context(), server)
	mentions(t, err, "above the experiment's folder")

	server.Workdir = ""
	server.Sandbox = &loop.Sandbox{Read: []string{inner}, Write: []string{above}}
	_, err = host.Inspect(t.Context(), server)
	mentions(t, err, "lies within a path that the sandbox may write")
}
