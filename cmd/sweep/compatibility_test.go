package main

import (
	"compress/gzip"
	"encoding/csv"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func (p *project) unzipped(name string) string {
	p.t.Helper()
	reader, err := gzip.NewReader(strings.NewReader(p.read(name)))
	p.check(err)
	data, err := io.ReadAll(reader)
	p.check(err)
	return string(data)
}

// storedProject copies a folder of experiment files, and unpacks the store that it has for them.
func storedProject(t *testing.T, folder string) *project {
	p := copyOf(t, folder)
	p.write(".sweep/sweep.db", p.unzipped("store.gz"))
	return p
}

// Each fixture holds experiment files, the store that one version wrote for them, and what it exported.
func TestAStoreOfFormat1OpensWhole(t *testing.T) {
	t.Parallel()
	fixtures, _ := filepath.Glob("testdata/format-1/*/store.gz")
	equal(t, "there are fixtures", len(fixtures) >= 3, true)
	for _, fixture := range fixtures {
		p := storedProject(t, filepath.Dir(fixture))
		want, err := csv.NewReader(strings.NewReader(p.unzipped("trials.csv.gz"))).ReadAll()
		p.check(err)
		got, err := csv.NewReader(strings.NewReader(p.run(0, "export").stdout.String())).ReadAll()
		p.check(err)
		if len(got) != len(want) {
			t.Fatalf("%s: %d rows, want %d", fixture, len(got), len(want))
		}
		for column, name := range want[0] { // later versions may have more
			for row := range want {
				equal(t, fixture+" "+name, got[row][slices.Index(got[0], name)], want[row][column])
			}
		}
		for _, record := range p.records() {
			equal(t, fixture+" has a transcript", len(record.Steps) >= 2, true)
		}
		if filepath.Base(filepath.Dir(fixture)) == "everything" {
			planned := p.plan()
			equal(t, "a trial was put away", planned.Trials.ToRun > 0 && strings.Contains(p.run(0, "plan").stdout.String(), "interrupted"), true)
			near(t, "lost in carrying on", p.apply(0).Spend.LostUSD, 0)
		}
		p.wantPlan(0, 0, "")
	}
}
