package main

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/sweep/sweep/loop/testdata/fakeapi"
	"github.com/sweep/sweep/loop/testdata/mcpservers"
)

func (p *project) git(args ...string) string {
	p.t.Helper()
	git := exec.CommandContext(p.t.Context(), "git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	git.Dir, git.Env = p.dir, p.env
	out, err := git.CombinedOutput()
	if err != nil {
		p.t.Fatalf("git %v: %v\n%s", args, err, out)
	}
	return string(out)
}

func (p *project) commit() {
	p.t.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		p.t.Skip("git is not installed")
	}
	p.git("init", "-q")
	p.git("add", ".")
	p.git("commit", "-qm", "As it stands")
}

func TestEachWayThatAPromptChangeCanEnd(t *testing.T) {
	t.Parallel()
	p := example(t, "prompt-change")
	p.commit()
	prompt, against := p.read("prompt.md"), []string{"--against", "HEAD", "--concurrency", "64"}

	p.write("prompt.md", prompt+"Be polite.\n")
	report := p.apply(0, against...)
	equal(t, "baseline", report.Baseline, "clerk@HEAD")
	equal(t, "verdict", string(report.Gates[0].Verdict), "pass")
	p.run(0, "compare", "clerk@HEAD", "clerk").says("system", "Be polite.")
	p.run(0, append([]string{"plan", "--var", "questions=5"}, against...)...).says("never pass")
	p.apply(5, append(against, "--var", "questions=5")...)
	down := fakeapi.New(t, "openai", func(fakeapi.Request) fakeapi.Reply { return unavailable() })
	p.run(4, append([]string{"apply", "--yes", "--var", "base_url=" + down.URL}, against...)...).
		says("Run the rest (add the same --against and --var): sweep apply")

	p.write("prompt.md", "You answer questions about a warehouse.\n")
	p.run(3, append([]string{"apply", "--yes", "--format", "markdown"}, against...)...).says("FAIL: no_regression on clerk", "`clerk@HEAD`")
	equal(t, "what git sees", p.git("status", "--porcelain", "--untracked-files=no"), " M prompt.md\n")
	p.run(1, "apply", "--yes", "--against", "no-such-ref").says("no such git ref")
}

func TestAChangeToAServersCodeAloneIsCaught(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", func(r fakeapi.Request) fakeapi.Reply {
		reply := calling("env", fmt.Sprintf(`{"name":%q}`, r.Messages[0].Text))(r)
		reply.Text = strings.TrimPrefix(reply.Text, "yes ")
		return reply
	})
	p := newProject(t, model("m", "openai", fake)+"server \"mine\" {\ncommand = [\"sh\", \"serve.sh\"]\n#more\n}\n"+suite(3, "")+
		experiment("servers = [server.mine]", "repetitions = 3\ngate \"g\" { max_broken = 0 }"))
	code := "export q1=yes q2=yes q3=yes\nexec '" + strings.Join(mcpservers.Command("secret-echo"), "' '") + "'\n"
	p.write("serve.sh", code)
	p.commit()
	p.apply(0)

	p.write("serve.sh", "# tidied\n"+code)
	equal(t, "trials for a harmless change", p.apply(0, "--against", "HEAD").Spend.ThisRun.Trials, 18)
	equal(t, "trials to ask again", p.plan("--against", "HEAD").Trials.ToRun, 0)
	p.write("serve.sh", strings.Replace(code, "q2=yes", "q2=no", 1))
	report := p.apply(3, "--against", "HEAD")
	equal(t, "broken", fmt.Sprint(report.Comparisons[0].Broken.IDs), "[q2]")
	equal(t, "trials, with the ref's stored", report.Spend.ThisRun.Trials, 9)

	p.edit("#more", `watch = ["serve.sh"]`)
	p.commit()
	p.write("README", "not the server's code")
	equal(t, "trials when watch shows no change", p.apply(0, "--against", "HEAD").Spend.ThisRun.Trials, 9)
}

func TestAnUnchangedAgentPassesEvenATinySuitesMargin(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", yes)
	p := newProject(t, model("m", "openai", fake)+suite(3, "")+experiment("", "gate \"g\" {\nmargin = 0.05\nmax_cost_increase = 0.1\n}"))
	p.commit()
	equal(t, "verdict", string(p.apply(0, "--against", "HEAD").Gates[0].Verdict), "pass")
	equal(t, "requests", len(fake.Requests()), 3)
}

func TestAgainstAFileNeedsNoStore(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", func(r fakeapi.Request) fakeapi.Reply {
		if r.System == "worse" && r.Last().Text == "q3" {
			return fakeapi.Reply{Text: "no"}
		}
		return yes(r)
	})
	p := newProject(t, model("m", "openai", fake)+suite(4, "")+experiment(`system = "good"`, "repetitions = 2\ngate \"g\" { max_broken = 0 }"))
	p.apply(0)
	p.run(0, "export", "--out", "main.csv")
	p.edit(`"good"`, `"fine"`)
	p.apply(0, "--against", "main.csv", "--db", "one.db")
	p.edit(`"fine"`, `"worse"`)
	p.apply(3, "--against", "main.csv", "--db", "two.db")
	equal(t, "broken, as reported later", fmt.Sprint(p.report(3, "--db", "two.db").Comparisons[0].Broken.IDs), "[q3]")
	equal(t, "requests", len(fake.Requests()), 24)
	p.edit(`question "q`, `question "other`)
	p.run(1, "plan", "--against", "main.csv").says("no trial of any question")
}
