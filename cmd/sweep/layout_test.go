package main

import (
	"maps"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/sweep/sweep/"

// ranks lists the families from the lowest. A package may import its own family, and those of a lower rank.
var ranks = [][]string{
	{"loop", "stats", "plots", "experiments"},
	{"matrix"},
	{"sweep/result"},
	{"sweep/internal/format", "sweep/internal/fileio"},
	{"sweep/internal/dataset", "sweep/internal/trial"},
	{"sweep/internal/where", "sweep/internal/check"},
	{"sweep/internal/config", "sweep/internal/store"},
	{"sweep/internal/archive"},
	{"sweep/internal/analysis"},
	{"sweep/internal/plan", "sweep/internal/view"},
	{"sweep/internal/execute"},
	{"sweep/internal/audit"},
	{"sweep"},
	{"sweep/internal/mcpserver"},
	{"sweep/cli"},
	{"cmd", "experiments/ship"},
}

// onlyFor lists the families that alone may import something.
var onlyFor = map[string][]string{
	"github.com/hashicorp/hcl":      {"sweep/internal/config"},
	"go.etcd.io/bbolt":              {"sweep/internal/store"},
	module + "sweep/internal/store": {"sweep/internal/archive", "sweep/internal/plan", "sweep/internal/execute", "sweep/internal/audit", "sweep"},
}

// familyOf returns a rank of -1 for a package that has none.
func familyOf(path string) (family string, rank int) {
	rank = -1
	for r, families := range ranks {
		for _, name := range families {
			within := path == name || name != "sweep" && strings.HasPrefix(path, name+"/")
			if within && len(name) > len(family) {
				family, rank = name, r
			}
		}
	}
	return family, rank
}

func importsOf(t *testing.T) map[string][]string {
	t.Helper()
	format := `{{.ImportPath}} {{join .Imports " "}}`
	listing, err := exec.CommandContext(t.Context(), "go", "list", "-f", format, module+"...").Output()
	if err != nil {
		t.Fatal(err)
	}
	imports := map[string][]string{}
	for line := range strings.Lines(string(listing)) {
		words := strings.Fields(line)
		imports[strings.TrimPrefix(words[0], module)] = words[1:]
	}
	if len(imports["sweep/cli"]) == 0 {
		t.Fatal("go list showed no import")
	}
	return imports
}

func TestImportsPointOneWay(t *testing.T) {
	t.Parallel()
	for from, imports := range importsOf(t) {
		family, rank := familyOf(from)
		if rank < 0 {
			t.Errorf("%s is in no family; give it a rank here and in docs/architecture.md", from)
			continue
		}
		for _, path := range imports {
			if to, ours := strings.CutPrefix(path, module); ours {
				shipsTestCode := strings.Contains(to, "testdata") && from != "cmd/internal/benchmark"
				if other, above := familyOf(to); other != family && above >= rank || shipsTestCode {
					t.Errorf("%s imports %s, which is not of a lower rank", from, to)
				}
			}
			for prefix, allowed := range onlyFor {
				if strings.HasPrefix(path, prefix) && !slices.Contains(allowed, family) && module+family != prefix {
					t.Errorf("%s imports %s, which is only for %v", from, path, allowed)
				}
			}
		}
	}
}

func TestTheCommandLineStandsOnTheLibrary(t *testing.T) {
	t.Parallel()
	imports := importsOf(t)
	for from, most := range map[string]int{"sweep/cli": 4, "sweep/internal/mcpserver": 3} {
		families := map[string]bool{}
		for _, path := range imports[from] {
			if strings.HasPrefix(path, module+"sweep/internal/") {
				family, _ := familyOf(strings.TrimPrefix(path, module))
				families[family] = true
			}
		}
		if len(families) > most {
			t.Errorf("%s imports %v; what a command does belongs in the library", from, slices.Sorted(maps.Keys(families)))
		}
	}
}
