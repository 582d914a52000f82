//go:build integration

package html

import (
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/sweep/sweep/sweep/internal/analysis"
	"github.com/sweep/sweep/sweep/internal/archive/trialfile"
	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/result"
)

var gallery = flag.String("gallery", "", "a folder to save screenshots in, to look at")

func node(t *testing.T, args ...string) {
	t.Helper()
	command := exec.CommandContext(t.Context(), "node", args...)
	command.Env = append(os.Environ(), "NODE_PATH="+modules(t), "GALLERY="+*gallery, "HOSTILE="+hostile)
	output, err := command.CombinedOutput()
	if t.Logf("%s", output); err != nil {
		t.Fatal(err)
	}
}

func modules(t *testing.T) string {
	t.Helper()
	dir := filepath.Join(os.Getenv("SWEEP_TEST_TOOLS"), "browser", "node_modules")
	if _, err := os.Stat(dir); err != nil {
		t.Fatalf("%v: set SWEEP_TEST_TOOLS and run .ci/install/browser.sh", err)
	}
	return dir
}

func visitFile(t *testing.T, journey string, page []byte) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "report.html")
	if err := os.WriteFile(path, page, 0o600); err != nil {
		t.Fatal(err)
	}
	node(t, "testdata/browse.js", journey, "file://"+filepath.ToSlash(path))
}

func TestScriptsTypeCheck(t *testing.T) {
	node(t, filepath.Join(modules(t), "typescript", "bin", "tsc"), "--noEmit", "--project", ".")
}

func TestThePageWritesDollarsAsTheTextDoes(t *testing.T) {
	script, err := os.ReadFile("web/format.js")
	if err != nil {
		t.Fatal(err)
	}
	for _, usd := range []float64{0, 1e-9, 0.000045, 0.01235, 0.012345, 0.1, 0.5, 0.9996, 1, 1.005, 1234567.891, -0.25} {
		script = fmt.Appendf(script, "require('assert').equal(dollars(%g), %q);\n", usd, format.USD(usd))
	}
	node(t, "--eval", string(script))
}

func TestBrowserFromVerdictToTranscript(t *testing.T) {
	visitFile(t, "tour", written(t, sample{systems: 4, questions: 30, repetitions: 3}.experiment(t)))
}

func TestBrowserFromARowToItsCauses(t *testing.T) {
	visitFile(t, "causes", written(t, sample{systems: 2, questions: 30, repetitions: 3}.experiment(t)))
}

func TestBrowserShowsHostileTextAsText(t *testing.T) {
	e := sample{systems: 2, questions: 6, repetitions: 2, taint: hostile}.experiment(t)
	bare := Experiment{Report: &result.Experiment{Name: "empty"}}
	visitFile(t, "hostile", written(t, e, bare))
}

func TestBrowserOn100000Trials(t *testing.T) {
	page := written(t, sample{systems: 10, questions: 1000, repetitions: 5, resultSize: 100_000}.experiment(t))
	if len(page) > 15*megabyte {
		t.Errorf("the page has %d bytes", len(page))
	}
	visitFile(t, "large", page)
}

func TestBrowserOnPublishedResults(t *testing.T) {
	var path = filepath.Join(os.Getenv("SWEEP_TEST_DATA"), "humaneval-agents/trials.csv")
	if _, err := os.Stat(path); err != nil {
		t.Skipf("the published trials are not in $SWEEP_TEST_DATA: %v", err)
	}
	in, err := trialfile.Read(path)
	if err != nil {
		t.Fatal(err)
	}
	within := 0.02
	in.Name, in.Goal, in.Baseline = "HumanEval", &result.Goal{Within: &within}, "zeroshot/gpt-4-0613"
	report, err := analysis.Report(in, analysis.Query{})
	if err != nil {
		t.Fatal(err)
	}
	visitFile(t, "published", written(t, Experiment{Report: &report, Set: in}))
}

func TestBrowserKeepsItsStateInTheAddress(t *testing.T) {
	support := sample{systems: 2, questions: 30, repetitions: 3}.experiment(t)
	visitFile(t, "address", written(t, regression(t, analysis.Query{}), support))
}

func TestBrowserAfterAFailedGate(t *testing.T) {
	cheapest := regression(t, analysis.Query{AtLeast: new(0.5)})
	cheapest.Report.Name = "cheapest"
	visitFile(t, "regression", written(t, regression(t, analysis.Query{Volume: 100_000}), cheapest))
}

func TestBrowserOnSweepView(t *testing.T) {
	run := func(id string, resultSize int, complete bool) Experiment {
		e := sample{systems: 1, questions: 10, repetitions: 2, resultSize: resultSize}.experiment(t)
		e.Report.Run = id
		e.Report.Complete = complete
		e.Report.Gates = nil
		return e
	}
	first := run("first", 100_000, true)
	states := []struct {
		runs     []Experiment // newest first
		progress Progress
	}{
		{[]Experiment{run("first", 0, false)}, Progress{
			Version: "1", Run: "first", Running: true, Done: 30, Total: 80, Errors: 1, SpendUSD: result.Known(0.25),
		}},
		{[]Experiment{first}, Progress{Version: "2", Run: "first"}},
		{[]Experiment{run("second", 0, true), first}, Progress{Version: "3", Run: "second"}},
	}
	var now atomic.Int32
	mux := http.NewServeMux()
	mux.HandleFunc("POST /advance", func(http.ResponseWriter, *http.Request) { now.Add(1) })
	mux.Handle("/", Handler(Live{
		Runs: func() (list []RunInfo, _ error) {
			for _, e := range states[now.Load()].runs {
				list = append(list, RunInfo{ID: e.Report.Run, Experiments: []string{e.Report.Name}})
			}
			return list, nil
		},
		Load: func(id string) ([]Experiment, error) {
			runs := states[now.Load()].runs
			at := slices.IndexFunc(runs, func(e Experiment) bool { return id == "" || e.Report.Run == id })
			return runs[at : at+1], nil
		},
		Progress: func() (*Progress, error) { return &states[now.Load()].progress, nil },
	}))
	server := httptest.NewServer(mux)
	defer server.Close()
	node(t, "testdata/browse.js", "live", server.URL+"/")
}
