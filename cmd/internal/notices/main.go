// Command notices writes the licences of Go and of every module that is linked into sweep, for the release archives.
//
//	go run ./cmd/internal/notices FILE
package main

import (
	"bytes"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const program = "github.com/sweep/sweep/cmd/sweep"

var licenceFile = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice|patents|unlicense)`)

// A module is one that is linked, with the folder that holds its source.
type module struct{ name, dir string }

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: notices FILE")
	}
	modules, err := linked("linux", "darwin", "windows")
	if err != nil {
		log.Fatal(err)
	}
	text, err := licences(modules)
	if err == nil {
		err = os.WriteFile(os.Args[1], text, 0o644)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func linked(systems ...string) ([]module, error) {
	const row = `{{if .Standard}}Go{{"\t"}}{{.Root}}` +
		`{{else}}{{with .Module}}{{if not .Main}}{{.Path}} {{.Version}}{{"\t"}}{{.Dir}}{{end}}{{end}}{{end}}`
	var modules []module
	for _, system := range systems {
		list := exec.Command("go", "list", "-deps", "-f", row, program)
		list.Env = append(os.Environ(), "GOOS="+system, "CGO_ENABLED=0")
		list.Stderr = os.Stderr
		rows, err := list.Output()
		if err != nil {
			return nil, err
		}
		for line := range strings.Lines(string(rows)) {
			if name, dir, ok := strings.Cut(strings.TrimSpace(line), "\t"); ok {
				modules = append(modules, module{name, dir})
			}
		}
	}
	slices.SortFunc(modules, func(a, b module) int { return strings.Compare(a.name, b.name) })
	return slices.Compact(modules), nil
}

// licences fails on a module that has no licence, since nobody may then pass it on.
func licences(modules []module) ([]byte, error) {
	var text bytes.Buffer
	var missing []error
	for _, m := range modules {
		entries, err := os.ReadDir(m.dir)
		if err != nil {
			return nil, err
		}
		before := text.Len()
		for _, entry := range entries {
			if entry.IsDir() || !licenceFile.MatchString(entry.Name()) {
				continue
			}
			content, err := os.ReadFile(filepath.Join(m.dir, entry.Name()))
			if err != nil {
				return nil, err
			}
			fmt.Fprintf(&text, "======== %s: %s\n\n%s\n\n", m.name, entry.Name(), bytes.TrimSpace(content))
		}
		if text.Len() == before {
			missing = append(missing, fmt.Errorf("%s has no licence file", m.name))
		}
	}
	return text.Bytes(), errors.Join(missing...)
}
