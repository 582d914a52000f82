package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/sweep/sweep/"

// room is a package's place in the order of imports: it may import its own room and those below.
func room(path string) int {
	for rank, prefix := range []string{"loop", "matrix", "sweep/result", "sweep/internal", "", "sweep/cli", "cmd"} {
		if prefix != "" && strings.HasPrefix(path, prefix) || prefix == "" && path == "sweep" {
			return rank
		}
	}
	return 0 // stats, plots and experiments
}

func TestImportsPointOneWay(t *testing.T) {
	t.Parallel()
	listing, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, module+"...").Output()
	if err != nil {
		t.Fatal(err)
	}
	edges := 0
	for line := range strings.Lines(string(listing)) {
		imports := strings.Fields(line)
		from := strings.TrimPrefix(imports[0], module)
		top, _, _ := strings.Cut(from, "/")
		for _, path := range imports[1:] {
			to, ours := strings.CutPrefix(path, module)
			edges++
			switch {
			case ours && room(to) > room(from),
				ours && slices.Contains([]string{"loop", "stats", "plots"}, top) && !strings.HasPrefix(to, top),
				ours && strings.Contains(to, "testdata"),
				strings.Contains(path, "hashicorp/hcl") && !strings.HasPrefix(from, "sweep/internal/con"),
				strings.Contains(path, "bbolt") && from != "sweep/internal/store":
				t.Errorf("%s imports %s", from, path)
			}
		}
	}
	if edges == 0 {
		t.Error("go list showed no import")
	}
}
