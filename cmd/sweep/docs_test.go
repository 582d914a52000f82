package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// A block is a fenced piece of a page, with the prose that leads up to it.
type block struct{ lead, language, text string }

var fence = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")

func blocksOf(t *testing.T, page string) []block {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("../..", page))
	if err != nil {
		t.Fatal(err)
	}
	var blocks []block
	text, end := string(data), 0
	for _, m := range fence.FindAllStringSubmatchIndex(text, -1) {
		blocks, end = append(blocks, block{text[end:m[0]], text[m[2]:m[3]], text[m[4]:m[5]]}), m[1]
	}
	return blocks
}

func TestTheChecksPageLoads(t *testing.T) {
	t.Parallel()
	var checks string
	for _, b := range blocksOf(t, "docs/checks.md") {
		checks += b.text
	}
	newProject(t, "model \"m\" { provider = \"simulated\" }\n"+suite(1, checks)+experiment("", "")).run(0, "validate").says("valid")
}

func TestEveryLinkInTheDocsLeadsSomewhere(t *testing.T) {
	t.Parallel()
	pages, _ := filepath.Glob("../../docs/*.md")
	examples, _ := filepath.Glob("../../experiments/*/README.md")
	link, heading := regexp.MustCompile(`\]\(([^):#]*)(#[^)]+)?\)`), regexp.MustCompile(`(?m)^#+ (.*)$`)
	for _, page := range append(append(pages, examples...), "../../README.md", "../../CONTRIBUTING.md") {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, m := range link.FindAllStringSubmatch(fence.ReplaceAllString(string(text), ""), -1) {
			target := page
			if m[1] != "" {
				target = filepath.Join(filepath.Dir(page), m[1])
			}
			_, err := os.Stat(target)
			found := err == nil && m[2] == ""
			if m[2] != "" {
				content, _ := os.ReadFile(target)
				for _, h := range heading.FindAllStringSubmatch(string(content), -1) {
					found = found || "#"+strings.NewReplacer(" ", "-", "`", "", ",", "", ".", "", "'", "").Replace(strings.ToLower(h[1])) == m[2]
				}
			}
			equal(t, page+" has a working link "+m[0], found, true)
		}
	}
}

func TestTheReadmesExperimentLoads(t *testing.T) {
	t.Parallel()
	blocks := blocksOf(t, "README.md")
	newProject(t, blocks[1].text+blocks[2].text).run(0, "validate").says("4 variants")
}

func TestTheCommandsPageHasEveryCommandAndFlag(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../docs/commands.md")
	if err != nil {
		t.Fatal(err)
	}
	recorded, err := os.ReadFile("testdata/commands.txt")
	if err != nil {
		t.Fatal(err)
	}
	words := regexp.MustCompile(`[\w-]+`)
	written := words.FindAllString(string(page), -1)
	for _, word := range words.FindAllString(string(recorded), -1) {
		equal(t, "the page has "+word, slices.Contains(written, word), true)
	}
}
