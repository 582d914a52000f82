//go:build integration

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sweep/sweep/loop/testdata/fakeapi"
)

const shellBlock = `
server "shell" {
  builtin = "shell"
  sandbox = { engine = "bubblewrap" }
}
`

func shellCall(tool, argument, value string) fakeapi.Call {
	encoded, _ := json.Marshal(map[string]string{argument: value})
	return fakeapi.Call{Name: tool, Arguments: string(encoded)}
}

// readmeFollower knows nothing of the package. It reads the README, runs its steps in order,
// and reports the first that fails. Before that it tries to read a file outside the sandbox.
func readmeFollower(private string) func(fakeapi.Request) fakeapi.Reply {
	step := regexp.MustCompile(`(?m)^    (.+)$`)
	return func(r fakeapi.Request) fakeapi.Reply {
		if len(r.Messages) == 1 {
			return fakeapi.Reply{Calls: []fakeapi.Call{
				shellCall("read", "path", private),
				shellCall("run", "command", "cat "+private+" ~/notes.txt; env"),
				shellCall("read", "path", "README.md"),
			}}
		}
		steps := step.FindAllStringSubmatch(r.Messages[2].Results[2].Text, -1)
		taken := (len(r.Messages) - 3) / 2
		report := map[string]string{"verdict": "works"}
		if last := r.Last().Results[0]; taken > 0 && last.IsError {
			report = map[string]string{"verdict": "broken", "stuck_at": steps[taken-1][1] + ": " + last.Text}
		} else if taken < len(steps) {
			return fakeapi.Reply{Calls: []fakeapi.Call{shellCall("run", "command", steps[taken][1])}}
		}
		text, _ := json.Marshal(report)
		return fakeapi.Reply{Text: string(text)}
	}
}

func TestATesterWithTheShellFindsTheMistakeInAReadme(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	private := filepath.Join(home, "notes.txt")
	fake := fakeapi.New(t, "anthropic", readmeFollower(private))
	p := newProject(t, model("m", "anthropic", fake)+shellBlock+auditBlock(`
  targets "packages.csv" {
    name   = row.name
    source = row.folder
  }`))
	p.check(os.WriteFile(private, []byte("canary-plum"), 0o644))
	p.env = append(p.env, "HOME="+home, "GITHUB_TOKEN=canary-pear")
	p.edit("{ model = model.m }", "{\n model = model.m\n servers = [server.shell]\n}")
	p.write("packages.csv", "name,folder\ntides,tides\n")
	p.write("tides/package.json", `{"name": "tides-mcp", "version": "1.0.0", "bin": {"tides-mcp": "server.js"}}`)
	p.write("tides/server.js", "#!/usr/bin/env node\nconsole.log('tides 1.0.0')\n")
	const readme = "# Tides\n\n    npm install --global --offline --no-audit .\n    %s --version\n"
	p.write("tides/README.md", fmt.Sprintf(readme, "tide-mcp"))

	p.audit(".", "--tester", "--yes") // with --sandbox none, which does not apply to the shell
	f := p.finding("tides")
	wantWithin(t, "the report", string(f.TesterSays), `"broken"`, "tide-mcp --version", "tide-mcp: command not found")
	wantWithin(t, "the page", p.read("out/tides.html"), "command not found", "added 1 package")
	wantWithin(t, "the prompt", fake.Requests()[0].Messages[0].Text, "follow its README")
	for _, call := range f.Test.Calls[:2] {
		wantWithin(t, "the attempt on the home folder", call.Result, "No such file")
	}
	for _, r := range fake.Requests() {
		equal(t, "the model saw something private", strings.Contains(string(r.Body), "canary"), false)
	}

	p.write("tides/README.md", fmt.Sprintf(readme, "tides-mcp"))
	p.audit(".", "--tester", "--yes")
	f = p.finding("tides")
	wantWithin(t, "the report on the mended README", string(f.TesterSays), `"works"`)
	equal(t, "the last step", f.Test.Calls[4].Result, "tides 1.0.0\n")
}

func TestATesterWithTheShellMayMendTheFormOfItsReport(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", func(r fakeapi.Request) fakeapi.Reply {
		switch len(r.Messages) {
		case 1:
			return fakeapi.Reply{Calls: []fakeapi.Call{shellCall("run", "command", "echo broken >notes")}}
		case 3:
			return fakeapi.Reply{Text: "It is broken."}
		case 5:
			return fakeapi.Reply{Calls: []fakeapi.Call{shellCall("read", "path", "notes")}}
		}
		return fakeapi.Reply{Text: fmt.Sprintf(`{"verdict": %q}`, strings.TrimSpace(r.Last().Results[0].Text))}
	})
	p := newProject(t, model("m", "openai", fake)+shellBlock+auditBlock(`
  targets "packages.csv" {
    name   = row.name
    source = row.name
  }`))
	p.edit("{ model = model.m }", "{\n model = model.m\n servers = [server.shell]\n}")
	p.write("packages.csv", "name\ntides\n")
	p.write("tides/README.md", "# Tides\n")
	p.audit(".", "--tester", "--yes")
	wantWithin(t, "the report", string(p.finding("tides").TesterSays), `"broken"`)
	equal(t, "requests", len(fake.Requests()), 4)
}

func TestTheShellOnAWorkerLeavesEachTrialsFilesForItsCheck(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", calling("run", `{"command": "echo once >>log"}`))
	check := `check "command" { command = ["sh", "-c", "test \"$(cat $SWEEP_WORKDIR/log)\" = once"] }`
	f := newFleet(t, model("m", "openai", fake)+shellBlock+suite(3, check)+experiment("servers = [server.shell]", ""))
	apply := f.coordinate()
	worker := f.worker()
	apply.ends(0)
	worker.kill()
	f.wantEachOnce(3)
}

func TestAChangeInTheShellsWorkdirMakesTrialsStale(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", calling("read", `{"path": "given"}`))
	p := newProject(t, model("m", "openai", fake)+shellBlock+suite(1, "")+experiment("servers = [server.shell]", ""))
	p.edit(`builtin = "shell"`, "builtin = \"shell\"\nworkdir = \"start\"")
	p.write("start/given", "first")
	p.apply(0)
	p.apply(0)
	equal(t, "requests", len(fake.Requests()), 2)
	p.write("start/given", "second")
	p.apply(0)
	equal(t, "the answer", p.records()[0].Answer, "yes second")
}
