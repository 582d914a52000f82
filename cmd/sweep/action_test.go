//go:build unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sweep/sweep/loop/testdata/fakeapi"
)

func TestAPullRequestReusesTheTrialsOfThePushToItsBase(t *testing.T) {
	t.Parallel()
	bash, err := exec.LookPath("bash")
	if _, noGit := exec.LookPath("git"); err != nil || noGit != nil {
		t.Skip("the action needs bash and git")
	}
	fake := fakeapi.New(t, "openai", func(r fakeapi.Request) fakeapi.Reply {
		reply := yes(r)
		if r.System == "worse" {
			reply.Text = "no"
		}
		return reply
	})
	// A local server's identity depends on the revision, so a plain apply on the base branch would not do.
	p := newProject(t, model("m", "openai", fake)+server("local", "echo", "")+suite(8, "")+experiment(
		"system = \"good\"\nservers = [server.local]", "repetitions = 3\ngate \"nothing_broke\" { max_broken = 0 }"))
	temp := t.TempDir()
	summary := filepath.Join(temp, "summary.md")
	script, err := filepath.Abs("../../.github/actions/gate/gate.sh")
	p.check(err)
	p.env = append(p.env, "RUNNER_TEMP="+temp, "GITHUB_STEP_SUMMARY="+summary, "SWEEP_PATH=.", "SWEEP_EXPERIMENT=",
		"SWEEP_BUDGET=5", "GATE="+script)
	shell := func(code int, text string) string {
		run := p.command("-ec", text)
		run.Path = bash
		p.check(run.Start())
		return run.ends(code).stdout.String()
	}
	const commit = "git add -A; git -c user.name=test -c user.email=test@example.com commit -qm change"

	shell(0, "git init -q; "+commit+"; git update-ref refs/remotes/origin/main HEAD")
	pushed := shell(0, `bash "$GATE" name; bash "$GATE" apply`)
	before := len(fake.Requests())

	p.edit(`"good"`, `"worse"`)
	asked := shell(3, commit+`; export GITHUB_BASE_REF=main; bash "$GATE" name; bash "$GATE" apply`)
	equal(t, "the cache's name and base", asked, pushed)
	equal(t, "requests of the pull request", len(fake.Requests())-before, 24)
	report, err := os.ReadFile(summary)
	p.check(err)
	equal(t, "the summary names the gate", strings.Contains(string(report), "broke"), true)
	shell(1, `GITHUB_BASE_REF=absent bash "$GATE" name`)
}
