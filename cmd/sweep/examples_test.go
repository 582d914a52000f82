package main

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// copyOf is a project that holds a folder's files, without what running it in place may have left.
func copyOf(t *testing.T, folder string) *project {
	t.Helper()
	p := newProject(t, "")
	p.check(fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			if name == "results" || name == ".sweep" {
				return fs.SkipDir
			}
			return err
		}
		data, err := os.ReadFile(filepath.Join(folder, name))
		p.write(name, string(data))
		return err
	}))
	return p
}

func example(t *testing.T, name string) *project {
	t.Helper()
	p := copyOf(t, filepath.Join("../../experiments", name))
	p.run(0, "fmt", "--check")
	return p
}

func TestUnusedServersCostAndChangeNothingElse(t *testing.T) {
	t.Parallel()
	p := example(t, "unused-servers")
	comparison := p.apply(0, "--concurrency", "64").Comparisons[0]
	near(t, "difference in pass rate", comparison.PassRate.Difference.Mean, 0)
	equal(t, "cost", string(comparison.CostUSD.Verdict), "worse")
	p.run(0, "report", "--details").says(`allow_tools = ["stock/count_stock"]`)
	p.run(0, "compare", "agent=lean", "agent=loaded").says("servers", "more", "simulated")
}

func TestContextStrategies(t *testing.T) {
	t.Parallel()
	report := example(t, "context-strategies").apply(0, "--concurrency", "64")
	equal(t, "winner", report.Winner, "strategy=cut-results")
	equal(t, "passes with a window of one turn", report.Variant("strategy=window-1").Passed, 0)
	equal(t, "passes when compacted", report.Variant("strategy=compact").Passed, report.Variant("strategy=full").Passed)
}

func TestToolDescriptions(t *testing.T) {
	t.Parallel()
	equal(t, "winner", example(t, "tool-descriptions").apply(0, "--concurrency", "64").Winner, "tool_descriptions=precise")
}

func TestAnExportedDefinitionRunsWithLoopAlone(t *testing.T) {
	t.Parallel()
	p := example(t, "unused-servers")
	p.apply(0, "--concurrency", "64")
	measured := p.records()[0]
	ship := exec.CommandContext(t.Context(), "go", "run", "../../experiments/ship", measured.Prompt)
	ship.Stdin = strings.NewReader(p.run(0, "export", "--definition", measured.Variant).stdout.String())
	answer, err := ship.CombinedOutput()
	equal(t, fmt.Sprint("the answer (", err, ")"), string(answer), measured.Answer+"\n")
}
