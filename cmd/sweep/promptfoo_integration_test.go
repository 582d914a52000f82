//go:build integration

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/sweep/sweep/sweep/result"
)

func TestConvertedScriptsGivePromptfoosVerdicts(t *testing.T) {
	t.Parallel()
	p := wantDescribedVerdicts(t, "scripts.yaml", 19)

	p.write("old/grade.py", "import a_module_that_is_missing\n")
	p.wantPlan(0, 1, "")
	p.apply(4)
	for _, r := range p.records() {
		equal(t, r.Question+" is an error", r.Outcome == result.Error, r.Question == "pass a file")
	}
}

func TestThePromptfooRunnerTypeChecks(t *testing.T) {
	t.Parallel()
	modules := filepath.Join(os.Getenv("SWEEP_TEST_TOOLS"), "browser", "node_modules")
	output, err := exec.CommandContext(t.Context(), "node", filepath.Join(modules, "typescript", "bin", "tsc"),
		"--noEmit", "--allowJs", "--checkJs", "--strict", "--noUnusedLocals", "--skipLibCheck", "--module", "nodenext",
		"--lib", "es2022", "--types", "node", "--typeRoots", filepath.Join(modules, "@types"),
		"../../sweep/internal/config/convert/promptfoo.mjs").CombinedOutput()
	if err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}
