package main

import (
	"crypto/rand"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/sweep/sweep/loop/testdata/fakeapi"
)

// runWithin lets no file grow beyond a size, which is how a full disk looks to a process.
func (p *project) runWithin(bytes, code int, args ...string) *process {
	p.t.Helper()
	shell, err := exec.LookPath("sh")
	p.check(err)
	run := p.command(args...)
	run.Path, run.Args = shell, append([]string{"sh", "-c", fmt.Sprintf(`ulimit -f %d && exec "$@"`, bytes/512), "sh"}, run.Args...)
	p.check(run.Start())
	return run.ends(code)
}

// bulky answers rightly, in so many bytes that do not compress.
func bulky(bytes int) func(fakeapi.Request) fakeapi.Reply {
	return func(r fakeapi.Request) fakeapi.Reply {
		var text strings.Builder
		for text.Len() < bytes {
			text.WriteString(rand.Text() + " ")
		}
		reply := yes(r)
		reply.Text += " " + text.String()
		return reply
	}
}

func TestAFullDiskLosesNothingThatWasStored(t *testing.T) {
	t.Parallel()
	const trials = 60
	fake := fakeapi.New(t, "openai", bulky(20_000))
	p := newProject(t, model("m", "openai", fake)+suite(trials, "")+experiment("", ""))
	p.runWithin(600_000, 1, "apply", "--yes", "--concurrency", "1").says("cannot write the store", "Free some space")
	asked, left := len(fake.Requests()), p.plan().Trials.ToRun
	if left == 0 || left == trials || asked > trials-left+2 {
		t.Fatalf("%d of %d trials are left after %d requests", left, trials, asked)
	}
	equal(t, "passed", p.apply(0).Variants[0].Passed, trials)
	equal(t, "requests", len(fake.Requests()), asked+left)

	p.apply(0)
	results := p.read("results/e/trials.csv")
	p.runWithin(100_000, 1, "prune", "--keep", "1", "--yes").says("cannot write the store")
	p.runWithin(1000, 1, "report", "--out-dir", "results").says("cannot write")
	equal(t, "trials.csv is as it was", p.read("results/e/trials.csv") == results, true)
	p.wantPlan(0, 0, "")
}
