//go:build integration

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

func TestTheDocumentedJobsAreWellFormed(t *testing.T) {
	t.Parallel()
	var jobs []string
	for _, b := range blocksOf(t, "docs/ci.md") {
		if b.language == "yaml" {
			jobs = append(jobs, b.text)
		}
	}
	lint := exec.CommandContext(t.Context(), filepath.Join(os.Getenv("SWEEP_TEST_TOOLS"), "lint/bin/actionlint"), "-")
	lint.Stdin = strings.NewReader(jobs[0])
	if out, err := lint.CombinedOutput(); err != nil {
		t.Errorf("actionlint: %v\n%s", err, out)
	}
	var gitlab map[string]struct{ Script []string }
	if err := yaml.Unmarshal([]byte(jobs[1]), &gitlab); err != nil {
		t.Fatal(err)
	}
	script := strings.Join(gitlab["sweep"].Script, "\n")
	if out, err := exec.CommandContext(t.Context(), "sh", "-nc", script).CombinedOutput(); err != nil || !strings.Contains(script, "sweep apply") {
		t.Errorf("the GitLab script: %v\n%s\n%s", err, out, script)
	}
}
