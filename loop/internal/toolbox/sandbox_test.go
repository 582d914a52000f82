//go:build unix

package toolbox

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sweep/sweep/loop/internal/sandbox"
)

func needBubblewrap(t *testing.T) {
	t.Helper()
	if _, err := sandbox.Detect(sandbox.Bubblewrap); err != nil {
		t.Skipf("bubblewrap does not work here: %v", err)
	}
}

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

func TestASandboxedServerSeesOnlyThePathsThatItWasGiven(t *testing.T) {
	needBubblewrap(t)
	home := t.TempDir()
	t.Setenv("HOME", home)
	private := plant(t, filepath.Join(home, "private.txt"), "canary-plum-71")
	project := filepath.Dir(plant(t, filepath.Join(home, "project", ".env"), "canary-plum-71"))
	data := filepath.Dir(plant(t, filepath.Join(project, "data", "facts.txt"), "facts"))
	out := filepath.Dir(plant(t, filepath.Join(data, "out", "result.txt"), ""))
	at := func(path string) string { return fmt.Sprintf(`{"path":%q,"text":"new"}`, path) }

	config := program(t, "files-in-workdir")
	config.Dir = project
	wantText(t, use(t, connect(t, config), "read", at(private)), "canary-plum-71")

	config.Sandbox = &Sandbox{Read: []string{data}, Write: []string{out}}
	conn := connect(t, config)
	wantToolError(t, use(t, conn, "read", at(private)), false, "no such file")
	wantToolError(t, use(t, conn, "read", at(".env")), false, "no such file")
	wantText(t, use(t, conn, "read", at("data/facts.txt")), "facts")
	wantToolError(t, use(t, conn, "write", at("data/facts.txt")), false, "read-only")
	wantText(t, use(t, conn, "write", at("data/out/result.txt")), "written")
	if got, _ := os.ReadFile(filepath.Join(out, "result.txt")); string(got) != "new" {
		t.Errorf("the writable file holds %q", got)
	}
}

func TestASandboxedServerSeesOnlyTheVariablesThatItWasGiven(t *testing.T) {
	needBubblewrap(t)
	t.Setenv("NOT_GIVEN", "canary-plum-71")
	t.Setenv("XDG_CONFIG_HOME", "canary-plum-71")
	config := program(t, "secret-echo")
	config.Env, config.Sandbox = map[string]string{"GIVEN": "yes"}, &Sandbox{Engine: sandbox.Bubblewrap}
	conn := connect(t, config)
	if strings.Contains(use(t, conn, "environ", "").Text, "canary") {
		t.Error("the server saw a variable that it was not given")
	}
	wantText(t, use(t, conn, "env", `{"name":"GIVEN"}`), "yes")
	wantText(t, use(t, conn, "env", `{"name":"HOME"}`), "/home/sandbox")
}

func TestAContainerIsRemovedOnClose(t *testing.T) {
	folder := t.TempDir()
	log := filepath.Join(folder, "log")
	server := program(t, "echo").Command
	plant(t, filepath.Join(folder, "podman"), fmt.Sprintf("#!/bin/sh\necho \"$1 $3\" >>'%s'\n[ $1 = rm ] || exec '%s'\n", log, strings.Join(server, "' '")))
	t.Setenv("PATH", folder)
	conn := connect(t, Config{Command: []string{"npx", "server"}, Sandbox: &Sandbox{Engine: sandbox.Podman}})
	wantEcho(t, conn)
	conn.Close()
	text, _ := os.ReadFile(log)
	if words := strings.Fields(string(text)); len(words) != 4 || words[0] != "run" || words[2] != "rm" || words[1] != words[3] {
		t.Errorf("the engine was asked to %q", text)
	}
}
