package sweep_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	bolt "go.etcd.io/bbolt"

	"github.com/sweep/sweep/loop/testdata/fakeapi"
	"github.com/sweep/sweep/sweep"
	"github.com/sweep/sweep/sweep/result"
)

var flips = flag.Int("flips", 240, "how many bits to flip in a store, one at a time")

func sure[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A paidFor is a project with four runs: a first, a fresh generation, more repetitions and a retry.
type paidFor struct {
	t       *testing.T
	dir     string
	fake    *fakeapi.Server
	options sweep.Options
	project *sweep.Project
}

const paidTrials = 40

func newPaidFor(t *testing.T) *paidFor {
	p := &paidFor{t: t, dir: t.TempDir()}
	p.options = sweep.Options{Environ: []string{"KEY=" + fakeapi.Key}, Store: filepath.Join(p.dir, "sweep.db")}
	p.fake = fakeapi.New(t, "openai", func(fakeapi.Request) fakeapi.Reply {
		return fakeapi.Reply{Text: "yes", Usage: fakeapi.Usage{Input: 80, Output: 20}}
	})
	apply := func(repetitions int, options sweep.PlanOptions) {
		var questions string
		for q := range paidTrials / 2 {
			questions += fmt.Sprintf("question \"q%d\" { prompt = \"q%[1]d\" }\n", q)
		}
		p.write("sweep.hcl", fmt.Appendf(nil, `
model "m" {
  provider = "openai"
  id       = "m"
  base_url = %q
  api_key  = secret("KEY")
  price    = { input = 2, output = 8 }
}
agent "a" { model = model.m }
suite "s" {
  %s
  check "contains" { value = "yes" }
}
experiment "e" {
  agent       = agent.a
  suite       = suite.s
  repetitions = %d
  budget      = 100
}`, p.fake.URL, questions, repetitions))
		p.project = sure(sweep.Load(p.dir, p.options))
		sure(p.project.Apply(t.Context(), sweep.ApplyOptions{PlanOptions: options}))
	}
	apply(1, sweep.PlanOptions{})
	apply(1, sweep.PlanOptions{Fresh: true})
	apply(2, sweep.PlanOptions{})
	apply(2, sweep.PlanOptions{Retry: "question == 'q3'"})
	return p
}

func (p *paidFor) write(name string, data []byte) {
	if err := os.WriteFile(filepath.Join(p.dir, name), data, 0o644); err != nil {
		p.t.Fatal(err)
	}
}

// figures returns what each command that reads the store says, or else its error.
func (p *paidFor) figures() (said map[string]string, errs map[string]error) {
	said = map[string]string{}
	errs = map[string]error{}
	note := func(name string, value any, err error) {
		if err != nil {
			errs[name] = err
		} else {
			said[name] = string(sure(json.Marshal(value)))
		}
	}
	planned, err := p.project.Plan(p.t.Context(), sweep.PlanOptions{})
	note("plan", planned, err)
	history, err := sweep.History(p.dir, p.options)
	note("history", history, err)
	results, err := sweep.Open(p.dir, sweep.ReportOptions{Options: p.options})
	if err != nil {
		errs["report"] = err
		return said, errs
	}
	defer results.Close()
	report, err := results.Report()
	note("report", report, err)
	var rows bytes.Buffer
	err = results.Export(&rows, "jsonl")
	note("export", rows.String(), err)
	return said, errs
}

// A region is some bytes of a store, with the most trials that damage to them may cost.
type region struct{ offset, length, trials int }

// regions lists the parts of a store by kind.
func regions(file string) (kinds [][]region) {
	data := sure(os.ReadFile(file))
	db := sure(bolt.Open(file, 0, &bolt.Options{ReadOnly: true, PreLoadFreelist: true}))
	defer db.Close()
	tx := sure(db.Begin(false))
	defer tx.Rollback() //nolint:errcheck // it only reads
	size := db.Info().PageSize
	var meta, freelist, branch, root, header, element, key, value []region
	for id := 0; id < int(tx.Size())/size; id++ {
		page := sure(tx.Page(id))
		start := id * size
		switch page.Type {
		case "free":
			continue
		case "meta":
			meta = append(meta, region{start, 80, 0})
		case "freelist":
			freelist = append(freelist, region{start, 16, 0}, region{start + 16, 8 * max(page.Count, 1), 0})
		case "branch":
			branch = append(branch, region{start, 16, 0}, region{start + 16, 24 * page.Count, 0})
		case "leaf":
			header = append(header, region{start, 16, 0})
			for i := range page.Count {
				at := start + 16 + 16*i
				word := func(n int) int { return int(binary.NativeEndian.Uint32(data[at+4*n:])) }
				if word(0) != 0 { // a bucket: its element, its name and header, and any records that lie within it
					root = append(root, region{at, 16, page.Count}, region{at + word(1), word(2) + 16, 0},
						region{at + word(1) + word(2), word(3), 0})
					continue
				}
				element = append(element, region{at, 16, 1})
				key = append(key, region{at + word(1), word(2), 1})
				value = append(value, region{at + word(1) + word(2), word(3), 1})
			}
		}
		id += page.OverflowCount
	}
	return [][]region{meta, freelist, branch, root, header, element, key, value}
}

func TestNoFlippedBitGivesAWrongFigureAndRepairLosesOnlyItsRecord(t *testing.T) {
	p := newPaidFor(t)
	sound := sure(os.ReadFile(p.options.Store))
	want, errs := p.figures()
	if len(errs) > 0 {
		t.Fatal(errs)
	}
	charged := sure(p.project.Plan(t.Context(), sweep.PlanOptions{})).Experiments[0].ChargedUSD
	kinds := regions(p.options.Store)
	random := rand.New(rand.NewPCG(13, 0))
	var noticed, paid int
	for flip := range *flips {
		kind := kinds[flip%len(kinds)]
		part := kind[random.IntN(len(kind))]
		offset := part.offset + random.IntN(part.length)
		bit := random.IntN(8)
		damaged := bytes.Clone(sound)
		damaged[offset] ^= 1 << bit
		p.write("sweep.db", damaged)
		failf := func(format string, args ...any) {
			t.Helper()
			t.Fatalf("flip %d, bit %d of byte %d: %s", flip, bit, offset, fmt.Sprintf(format, args...))
		}

		said, errs := p.figures()
		for name, got := range said {
			if got != want[name] {
				failf("%s says\n%s\nnot\n%s", name, got, want[name])
			}
		}
		for name, err := range errs {
			if !strings.Contains(err.Error(), "sweep repair") {
				failf("%s names no fix: %v", name, err)
			}
		}
		repair, err := sweep.Repair(p.dir, sweep.RepairOptions{Options: p.options})
		if err != nil || len(errs) > 0 && repair.DamagedFile == "" {
			failf("after %v, repair gives %+v, %v", errs, repair, err)
		}
		if repair.DamagedFile != "" {
			noticed++
			if !bytes.Equal(sure(os.ReadFile(repair.DamagedFile)), damaged) || os.Remove(repair.DamagedFile) != nil {
				failf("the damaged file is not kept as it was")
			}
		}

		before := len(p.fake.Requests())
		report, err := p.project.Apply(t.Context(), sweep.ApplyOptions{
			Pilot: paidTrials, // which draws no chart
			Confirm: func(planned result.Plan) error {
				if got := planned.Experiments[0].ChargedUSD; got != charged {
					failf("the budget counts %v, not %v, after %+v", got, charged, repair)
				}
				return nil
			},
		})
		if err != nil {
			failf("apply after %+v: %v", repair, err)
		}
		requests := len(p.fake.Requests()) - before
		paid += requests
		if e := report.Experiments[0]; requests > min(part.trials, repair.LostTrials) || e.Variants[0].Passed != paidTrials {
			failf("apply paid for %d trials and has %d, after %+v", requests, e.Variants[0].Passed, repair)
		}
		if again, err := sweep.Repair(p.dir, sweep.RepairOptions{Options: p.options}); err != nil || len(again.Problems) > 0 {
			failf("the store is still damaged: %+v, %v", again, err)
		}
	}
	t.Logf("of %d flips, %d did damage, and %d trials were paid for again", *flips, noticed, paid)
	if noticed < *flips*3/4 || paid == 0 {
		t.Error("too few flips did any damage to test much")
	}
}

func TestRepairSavesWhatLargerDamageLeaves(t *testing.T) {
	p := newPaidFor(t)
	sound := sure(os.ReadFile(p.options.Store))
	charged := sure(p.project.Plan(t.Context(), sweep.PlanOptions{})).Experiments[0].ChargedUSD
	size := os.Getpagesize()
	starts := map[int]bool{}
	for _, kind := range regions(p.options.Store) {
		for _, part := range kind {
			starts[part.offset/size*size] = true
		}
	}
	for start := range starts {
		damaged := bytes.Clone(sound)
		clear(damaged[start : start+size])
		p.write("sweep.db", damaged)
		repair := sure(sweep.Repair(p.dir, sweep.RepairOptions{Options: p.options}))
		planned := sure(p.project.Plan(t.Context(), sweep.PlanOptions{})).Experiments[0]
		if repair.DamagedFile == "" || planned.ChargedUSD != charged || planned.Trials.ToRun > repair.LostTrials ||
			planned.Trials.ToRun == paidTrials {
			t.Errorf("with zeros at %d: %+v leaves %+v and %v charged", start, repair, planned.Trials, planned.ChargedUSD)
		}
	}
}
