//go:build integration

package page

import (
	"flag"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/sweep/sweep/sweep/internal/analysis"
	"github.com/sweep/sweep/sweep/internal/trialfile"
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

func TestBrowserFromVerdictToTranscript(t *testing.T) {
	visitFile(t, "tour", written(t, sample{systems: 4, questions: 30, repetitions: 3}.experiment(t)))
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
	const path = "../../../../shared/data/humaneval-agents/trials.csv"
	if _, err := os.Stat(path); err != nil {
		t.Skipf("the published trials are not here: %v", err)
	}
	in, err := trialfile.Read(path)
	if err != nil {
		t.Fatal(err)
	}
	within := 0.02
	in.Name, in.Goal, in.Baseline = "HumanEval", &result.Goal{Within: &within}, "zeroshot/gpt-4-0613"
	report, err := analysis.Report(in)
	if err != nil {
		t.Fatal(err)
	}
	visitFile(t, "published", written(t, Experiment{Report: &report, Input: &in}))
}

func TestBrowserOnSweepView(t *testing.T) {
	runs := map[string]Experiment{
		"":      sample{systems: 2, questions: 10, repetitions: 2, resultSize: 100_000}.experiment(t),
		"first": sample{systems: 1, questions: 4, repetitions: 1}.experiment(t),
	}
	var ended atomic.Bool // the apply ends when the visitor opens the past run
	server := httptest.NewServer(Handler(Live{
		Runs: func() ([]RunInfo, error) { return []RunInfo{{ID: "first", Experiments: []string{"support"}}}, nil },
		Load: func(run string) ([]Experiment, error) {
			ended.Store(run == "first")
			return []Experiment{runs[run]}, nil
		},
		Progress: func() (*Progress, error) {
			if ended.Load() {
				return nil, nil
			}
			return &Progress{Running: true, Done: 30, Total: 80, Errors: 1, SpendUSD: result.Known(0.25)}, nil
		},
	}))
	defer server.Close()
	node(t, "testdata/browse.js", "live", server.URL+"/")
}
