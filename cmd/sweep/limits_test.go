package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sweep/sweep/loop/testdata/fakeapi"
)

const simulatedModel = "model \"m\" {\n  provider = \"simulated\"\n  price = { input = 1, output = 5 }\n}\n"

func repeated(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format+"\n", i)
	}
	return text.String()
}

// Each of these is within the limits on its parts, and would take gigabytes as a whole.
func TestWhatWouldNotFitInMemoryIsRefused(t *testing.T) {
	t.Parallel()
	another := "experiment \"e%d\" {\nagent = agent.a\nsuite = suite.s\nrepetitions = 900000\n}"
	rows := "dataset \"rows.csv\" {\nprompt = %s\n}\n"
	checks := repeated(1000, `check "contains" { value = "%d" }`)
	for want, hcl := range map[string]string{
		"make 2000001 trials, and the limit is 2000000":     suite(1, "") + experiment("", "repetitions = 2000001"),
		"the experiments before this one have 1800001 more": suite(1, "") + experiment("", "") + repeated(3, another),
		"make 10010000 grades":                              suite(1, checks) + experiment("", "repetitions = 10000"),
		"limit of 1000000 checks":                           suite(0, fmt.Sprintf(rows, "row.q")+checks) + experiment("", ""),
	} {
		p := newProject(t, simulatedModel+hcl)
		p.write("rows.csv", "q\n"+repeated(3000, "q%d"))
		p.run(1, "plan").says(want)
	}
}

// Transcripts would not fit in memory. A damaged one stops whatever reads it, which shows who does.
func TestReportAndPlanReadNoTranscript(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", func(r fakeapi.Request) fakeapi.Reply {
		reply := yes(r)
		reply.Text += strings.Repeat(" transcript", 10_000)
		return reply
	})
	p := newProject(t, model("m", "openai", fake)+suite(5, "")+experiment("", ""))
	p.apply(0)
	p.write(".sweep/sweep.db", strings.ReplaceAll(p.read(".sweep/sweep.db"), "yes transcript", "not transcript"))
	equal(t, "passed", p.report(0).Variants[0].Passed, 5)
	p.wantPlan(0, 0, "")
	p.run(1, "export").says("checksum", "sweep repair")
}

func TestResultsBeyondTheLimitAreRefusedByLine(t *testing.T) {
	t.Parallel()
	p := newProject(t, "")
	p.write("trials.csv", "variant,question,pass\n"+strings.Repeat("a,q,1\n", 2_100_000))
	p.run(1, "report", "trials.csv").says("line 2000002: more than 2000000 trials")
}

func TestALineOnStdinBeyondTheLimitIsRefused(t *testing.T) {
	t.Parallel()
	p := newProject(t, simulatedModel+suite(1, "")+experiment("", ""))
	line := strings.Repeat("x", 32<<20+1) + "\n"
	for _, command := range []string{"serve", "mcp", "chat"} {
		run := p.command(command)
		run.Stdin = strings.NewReader(line)
		p.check(run.Start())
		run.ends(1).says("longer than the limit of 32 MiB")
	}
}

func TestASavedFileBeyondTheLimitIsRefused(t *testing.T) {
	t.Parallel()
	p := newProject(t, simulatedModel+suite(1, "")+experiment("", ""))
	p.write("saved.json", "")
	p.check(os.Truncate(filepath.Join(p.dir, "saved.json"), 256<<20+1))
	p.run(1, "apply", "saved.json").says("limit of 256 MiB")
	p.run(1, "chat", "--resume", "saved.json").says("limit of 256 MiB")
}
