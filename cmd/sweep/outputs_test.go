package main

import (
	"os"
	"strings"
	"testing"

	"github.com/sweep/sweep/loop/testdata/fakeapi"
)

func watchingAll(fake *fakeapi.Server) string {
	const server = "server \"shop\" {\nwatch = [\"**\"]\ntool \"stock\" { expr = \"3\" }\n}\n"
	return model("m", "openai", fake) + server + suite(2, "") + experiment("servers = [server.shop]", "")
}

func TestWatchPassesOverWhatSweepWrites(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", yes)
	p := newProject(t, watchingAll(fake))
	p.write("e/server.txt", "one")
	p.run(0, "plan", "--db", "my.db", "--out", "next.plan")
	p.apply(0, "next.plan", "--db", "my.db", "--out-dir", "out")
	for _, command := range [][]string{
		{"apply", "--yes", "--out-dir", "out"},
		{"apply", "--yes", "--out-dir", ".", "--debug-wire=wire.log"},
		{"export", "--out", "rows.csv"},
		{"report", "--out", "page.html", "--out-dir", "again"},
		{"apply", "--yes"},
	} {
		p.run(0, append(command, "--db", "my.db")...)
		if planned := p.plan("--db", "my.db"); planned.Trials.ToRun != 0 {
			t.Fatalf("after %v, the plan has %v", command, planned.Reasons)
		}
	}
	equal(t, "requests", len(fake.Requests()), 2)
	equal(t, "a note names them", strings.Contains(p.plan("--db", "my.db").Notes[0], "what sweep wrote: again/e/"),
		true)

	p.write("e/server.txt", "two")
	equal(t, "to run once a file beside the results changes", p.plan("--db", "my.db").Trials.ToRun, 2)

	p.edit(`["**"]`, `["rows.csv"]`)
	p.apply(0, "--db", "my.db")
	p.write("rows.csv", "edited")
	equal(t, "to run once an output that is named changes", p.plan("--db", "my.db").Trials.ToRun, 2)
}

func TestAWorkerPassesOverItsCoordinatorsOutputs(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", yes)
	f := newFleet(t, watchingAll(fake))
	apply := f.coordinate("--db", "my.db", "--out-dir", "out")
	machine := f.machine()
	machine.write("sweep.hcl", f.read("sweep.hcl"))
	machine.write("my.db", "an old copy")
	f.workOn(machine, "--debug-wire=worker.log").ends(0)
	equal(t, "passed", apply.ends(0).experiment().Variants[0].Passed, 2)
}

// The release counted a log that was empty at every start, and such a project was stable.
func TestAnEmptyLogThatOnceCountedRunsNothingAgain(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", yes)
	p := newProject(t, watchingAll(fake))
	p.write("log.txt", "")
	p.apply(0)
	log, err := os.Create(p.dir + "/log.txt")
	p.check(err)
	defer log.Close()
	again := p.command("apply", "--yes")
	again.Stdout = log
	p.check(again.Run())
	equal(t, "requests", len(fake.Requests()), 2)
}
