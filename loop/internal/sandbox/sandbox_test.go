//go:build unix

package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sweep/sweep/loop/internal/process"
)

func plant(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

// install makes the PATH hold only these programs, which fail if they are run.
func install(t *testing.T, programs ...string) {
	folder := t.TempDir()
	for _, name := range programs {
		plant(t, filepath.Join(folder, name), "#!/bin/sh\necho 'no namespaces' >&2; exit 1")
	}
	t.Setenv("PATH", folder)
}

func inBubblewrap(t *testing.T, spec Spec) string {
	t.Helper()
	if _, err := Detect(Bubblewrap); err != nil {
		t.Skipf("bubblewrap does not work here: %v", err)
	}
	spec.Engine = Bubblewrap
	launch, err := Wrap(spec)
	if err != nil {
		t.Fatal(err)
	}
	output, err := process.Run(t.Context(), launch.Run)
	if err != nil || output.ExitCode != 0 {
		t.Fatalf("status %d, %v: %s", output.ExitCode, err, output.StderrTail)
	}
	return strings.TrimSpace(string(output.Stdout))
}

func TestDetect(t *testing.T) {
	install(t, "bwrap", "podman")
	if engine, err := Detect(Auto); engine != Podman || err != nil {
		t.Errorf("with a bubblewrap that fails: %q, %v", engine, err)
	}
	install(t)
	for engine, want := range map[string]string{Auto: "no sandbox works here", Docker: "install it", "jail": "unknown sandbox engine"} {
		if _, err := Wrap(Spec{Engine: engine, Command: []string{"npx"}}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", engine, err, want)
		}
	}
}

func TestNetworkIsAsSet(t *testing.T) {
	ours, _ := os.Readlink("/proc/self/ns/net")
	for _, network := range []bool{false, true} {
		if theirs := inBubblewrap(t, Spec{Network: network, Command: []string{"readlink", "/proc/self/ns/net"}}); (theirs == ours) != network {
			t.Errorf("network %v: the server is in %s, and we are in %s", network, theirs, ours)
		}
	}
}

func TestTheHomeIsScratch(t *testing.T) {
	for range 2 {
		if got := inBubblewrap(t, Spec{Command: []string{"sh", "-c", `ls -A ~; touch ~/mark && echo written`}}); got != "written" {
			t.Errorf("got %q", got)
		}
	}
}

func TestAnInstallationIsShownButNotWhatLiesBesideIt(t *testing.T) {
	root := t.TempDir()
	t.Setenv("HOME", root)
	notes, settings := plant(t, root+"/notes.txt", ""), plant(t, root+"/tools/etc/npmrc", "")
	library := plant(t, root+"/tools/lib/node_modules/dependency/index.js", "")
	neighbour := plant(t, root+"/bin/other", "")
	plant(t, root+"/runtime/bin/interpret", "#!/bin/sh\nexec sh \"$@\"")
	script := plant(t, root+"/tools/lib/node_modules/server/cli", "#!/usr/bin/env interpret\nfor f; do [ ! -e $f ] || echo $f; done")
	plant(t, root+"/tools/bin/unused", "")
	for link, target := range map[string]string{root + "/tools/bin/server": "../lib/node_modules/server/cli", root + "/bin/server": root + "/tools/bin/server"} {
		if err := os.Symlink(target, link); err != nil {
			t.Fatal(err)
		}
	}
	env := map[string]string{"PATH": root + "/bin:" + root + "/runtime/bin:" + os.Getenv("PATH")}
	for _, command := range [][]string{{"server"}, {"sh", script}} {
		if got := inBubblewrap(t, Spec{Env: env, Command: append(command, notes, settings, library, neighbour)}); got != library {
			t.Errorf("%s saw %q, want its library alone", command, got)
		}
	}
}

func TestAnArgumentThatIsNoScriptIsNotShown(t *testing.T) {
	root := t.TempDir()
	notes, script := plant(t, root+"/notes.txt", "private"), plant(t, root+"/server.py", "pass")
	for file, want := range map[string]bool{notes: false, script: true} {
		needs := installation{dir: root, links: map[string]string{}}
		needs.addCommand("/usr/bin/python3", []string{"-u", filepath.Base(file)})
		if got := covered(file, needs.paths); got != want {
			t.Errorf("%s is shown: %v", file, got)
		}
	}
}

func TestContainerCommandLines(t *testing.T) {
	install(t, Docker, Podman)
	for _, name := range localeVariables {
		t.Setenv(name, "")
		os.Unsetenv(name)
	}
	t.Setenv("NOT_GIVEN", "canary")
	root := t.TempDir()
	out := filepath.Dir(plant(t, root+"/a,b/file", ""))
	users := map[string]string{Docker: fmt.Sprintf(" --user %d:%d", os.Getuid(), os.Getgid())}
	if os.Getuid() > 0 {
		users[Podman] = " --userns keep-id"
	}
	for _, engine := range []string{Docker, Podman} {
		launch, err := Wrap(Spec{
			Engine: engine, Read: []string{root}, Write: []string{out}, Dir: root,
			Command: []string{"npx", "-y", "server"}, Env: map[string]string{"TOKEN": "dummy", "DOCKER_CONFIG": "theirs"},
		})
		if err != nil {
			t.Fatal(err)
		}
		name := launch.Run.Args[3]
		want := engine + " run --name " + name + " --rm --interactive --init --read-only" +
			" --cap-drop ALL --security-opt no-new-privileges --pids-limit 1024" +
			" --tmpfs /home/sandbox:rw,exec,mode=1777 --tmpfs /tmp:rw,exec,mode=1777 --network none" + users[engine] +
			" --mount type=bind,source=" + root + ",target=" + root + ",readonly" +
			` --mount type=bind,"source=` + out + `","target=` + out + `"` +
			" --env DOCKER_CONFIG=theirs --env HOME=/home/sandbox --env TMPDIR=/tmp --env TOKEN" +
			" --workdir " + root + " --entrypoint npx node:22-slim -y server"
		if got := strings.Join(launch.Run.Args, " "); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
		if env := launch.Run.Env; !slices.Contains(env, "TOKEN=dummy") || slices.Contains(env, "DOCKER_CONFIG=theirs") || slices.Contains(env, "NOT_GIVEN=canary") {
			t.Errorf("%s's own environment is wrong", engine)
		}
		if !slices.Equal(launch.Remove.Args, []string{engine, "rm", "--force", name}) {
			t.Errorf("removed by %q", launch.Remove.Args)
		}
	}
}

func TestNetworkSettingsComeInWithTheNetworkButWithoutPasswords(t *testing.T) {
	t.Setenv("HTTP_PROXY", "http://proxy.example")
	t.Setenv("HTTPS_PROXY", "http://user:dummy@proxy.example")
	with, without := variables(Spec{Network: true}, nil), variables(Spec{}, nil)
	if with["HTTP_PROXY"] == "" || with["HTTPS_PROXY"] != "" || without["HTTP_PROXY"] != "" {
		t.Error("the wrong proxies were passed on")
	}
}

func TestWhatIsMissingIsNamed(t *testing.T) {
	install(t, Docker)
	for want, spec := range map[string]Spec{
		"set the sandbox's image": {Command: []string{"./server"}},
		"create it":               {Command: []string{"npx"}, Read: []string{t.TempDir() + "/absent"}},
	} {
		if _, err := Wrap(spec); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzInterpreters(f *testing.F) {
	for _, line := range []string{"#!/bin/sh\n", "#! /usr/bin/env -S A=1 node --flag\n", "#!", "\x7fELF"} {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		for _, name := range interpreters(line) {
			if name == "" || !strings.HasPrefix(line, "#!") || !strings.Contains(line, name) {
				t.Errorf("%q runs %q", line, name)
			}
		}
	})
}
