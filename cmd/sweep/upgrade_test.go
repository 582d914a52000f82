package main

import (
	"encoding/csv"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	bolt "go.etcd.io/bbolt"
)

// Each folder of testdata/upgrade has a store of format 1 from the first release, and that release's
// report and exports of each of its runs.
func releasedProject(t *testing.T, name string) *project {
	return storedProject(t, filepath.Join("testdata", "upgrade", name))
}

func (p *project) viewStore(view func(*bolt.Tx)) {
	db, err := bolt.Open(filepath.Join(p.dir, ".sweep", "sweep.db"), 0, &bolt.Options{ReadOnly: true})
	p.check(err)
	defer db.Close()
	p.check(db.View(func(tx *bolt.Tx) error {
		view(tx)
		return nil
	}))
}

func (p *project) storeFormat() (format string) {
	p.viewStore(func(tx *bolt.Tx) { format = string(tx.Bucket([]byte("meta")).Get([]byte("sweep-format"))) })
	return format
}

// wantKept allows for keys that later versions add and, unless exact, for sentences that they reword.
func wantKept(t *testing.T, path string, got, want any, exact bool) {
	t.Helper()
	switch want := want.(type) {
	case map[string]any:
		got, _ := got.(map[string]any)
		for key := range want {
			wantKept(t, path+"."+key, got[key], want[key], exact)
		}
	case []any:
		got, _ := got.([]any)
		equal(t, "length of "+path, len(got), len(want))
		for i := range min(len(got), len(want)) {
			wantKept(t, fmt.Sprint(path, ".", i), got[i], want[i], exact)
		}
	default:
		if text, _ := want.(string); exact || strings.Count(text, " ") < 3 {
			equal(t, path, got, want)
		}
	}
}

func (p *project) wantAsReleased(runs, reportCode int) {
	t := p.t
	reports, _ := filepath.Glob(filepath.Join(p.dir, "*.report.json.gz"))
	equal(t, "recorded runs", len(reports), runs)
	for _, file := range reports {
		run := strings.TrimSuffix(filepath.Base(file), ".report.json.gz")
		p.wantAsRecorded(run, reportCode, "--run", run)
	}
}

// wantAsRecorded compares the report and the exports that some flags pick with the files of a name.
func (p *project) wantAsRecorded(name string, reportCode int, flags ...string) {
	t := p.t
	output := func(code int, args ...string) string { return p.run(code, append(args, flags...)...).stdout.String() }
	report := output(reportCode, "report", "--json")
	wantKept(t, name, decode[any](t, report), decode[any](t, p.unzipped(name+".report.json.gz")), false)

	rows := func(jsonl string) any {
		return decode[any](t, "["+strings.ReplaceAll(strings.TrimSpace(jsonl), "\n", ",")+"]")
	}
	exported := output(0, "export", "--format", "jsonl")
	wantKept(t, name+" jsonl", rows(exported), rows(p.unzipped(name+".trials.jsonl.gz")), true)

	got, err := csv.NewReader(strings.NewReader(output(0, "export"))).ReadAll()
	p.check(err)
	want, err := csv.NewReader(strings.NewReader(p.unzipped(name + ".trials.csv.gz"))).ReadAll()
	p.check(err)
	startsWith := func(got, want []string) bool { return slices.Equal(got[:len(want)], want) }
	if !slices.EqualFunc(got, want, startsWith) {
		t.Errorf("the CSV of %s is %v, want %v", name, got, want)
	}
}

func (p *project) wantUnchangedByReading(runs, reportCode int) {
	p.wantAsReleased(runs, reportCode)
	for _, command := range []string{"plan", "history", "show"} {
		p.run(0, command)
	}
	equal(p.t, "the store is byte for byte as it was", p.read(".sweep/sweep.db") == p.unzipped("store.gz"), true)
}

func TestAReleasedStoreThatWasKilledResumesWithNothingPaidTwice(t *testing.T) {
	t.Parallel()
	p := releasedProject(t, "killed")
	p.wantUnchangedByReading(1, 4)
	p.wantPlan(4, 0, "interrupted")
	p.run(2, "apply").says("--yes")
	equal(t, "format after an apply that did not go ahead", p.storeFormat(), "1")
	before := p.report(4).Spend.ThisRun

	report := p.apply(0)
	equal(t, "format", p.storeFormat(), "2")
	equal(t, "passed", report.Variants[0].Passed+report.Variants[1].Passed, 8)
	near(t, "lost", report.Spend.LostUSD, 0)
	near(t, "the trials' cost", report.Spend.AgentUSD, before.AgentUSD.Float()+report.Spend.ThisRun.AgentUSD.Float())
	p.wantPlan(0, 0, "")
	p.viewStore(func(tx *bolt.Tx) { equal(t, "checkpoints left", tx.Bucket([]byte("checkpoints")).Stats().KeyN, 0) })
	p.wantAsReleased(1, 4)
}

func TestAReleasedStoreKeepsBothItsGenerations(t *testing.T) {
	t.Parallel()
	p := releasedProject(t, "generations")
	p.wantUnchangedByReading(2, 0)
	equal(t, "trials run after the upgrade", p.apply(0).Spend.ThisRun.Trials, 0)
	equal(t, "format", p.storeFormat(), "2")
	p.wantAsReleased(2, 0)
}
