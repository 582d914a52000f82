package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sweep/sweep/loop/testdata/fakeapi"
)

func TestPruningKeepsWhatTheLatestRunsNeed(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", yes)
	p := newProject(t, model("m", "openai", fake)+suite(3, "")+experiment("", `matrix { system = ["kept", "old"] }`+"\nbudget = 1"))
	first := p.apply(0)
	p.edit(`"old"`, `"new"`)
	p.edit(`value = "yes"`, `value = "ye"`)
	p.apply(0)
	before := p.run(0, "export", "--json").stdout.String()

	p.run(2, "prune", "--keep", "1").says("--yes")
	p.run(0, "prune", "--keep", "1", "--yes").says("1 run and 3 trials")
	equal(t, "export", p.run(0, "export", "--json").stdout.String(), before)
	p.wantPlan(0, 0, "")
	near(t, "charged to the budget", p.plan().ChargedUSD, 9*costOfYes)
	p.run(0, "history").says(first.Run)
	p.run(1, "report", "--run", first.Run)
	p.edit(`"new"`, `"old"`)
	equal(t, "passed", p.apply(0).Variant("system=old").Passed, 3)
	equal(t, "requests", len(fake.Requests()), 12)
}

func TestADamagedStoreIsRefusedByEveryCommand(t *testing.T) {
	t.Parallel()
	p := newProject(t, model("m", "openai", fakeapi.New(t, "openai", yes))+suite(40, "")+experiment("", ""))
	p.apply(0)
	cut := p.read(".sweep/sweep.db")[:20_000]
	p.write(".sweep/sweep.db", cut)
	for _, command := range []string{"plan", "apply --yes", "report", "export", "history", "prune --yes"} {
		p.run(1, strings.Fields(command)...).says("not a whole sweep store", "untouched")
	}
	equal(t, "the file is as it was", p.read(".sweep/sweep.db") == cut, true)
}

func TestAClosedStdoutIsAnErrorThatLosesNothing(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", yes)
	p := newProject(t, model("m", "openai", fake)+suite(2, "")+experiment("", ""))
	reader, writer, err := os.Pipe()
	p.check(err)
	p.check(reader.Close())
	defer writer.Close()
	run := p.command("apply", "--yes", "--json")
	run.Stdout = writer
	p.check(run.Start())
	run.ends(1).says("cannot write to standard output")
	p.wantPlan(0, 0, "")
}

func TestAnOutputFolderThatCannotBeWrittenIsFoundFirst(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", yes)
	p := newProject(t, model("m", "openai", fake)+suite(2, "")+experiment("", ""))
	p.write("results", "a file in the way")
	p.run(1, "apply", "--yes").says("cannot write")
	p.run(1, "apply", "--yes", "--db", "results/sweep.db").says("cannot write the store")
	equal(t, "requests", len(fake.Requests()), 0)
	p.apply(0, "--out-dir", "elsewhere")
	_, err := os.Stat(filepath.Join(p.dir, "elsewhere/e/pareto.png"))
	p.check(err)
}
