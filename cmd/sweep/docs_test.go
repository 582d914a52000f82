package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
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

func TestTheTutorialWorksWordForWord(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	p := newProject(t, "")
	p.env = append(p.env, "GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com", "GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.com")
	saveAs, exitsWith := regexp.MustCompile("(?i)save this as `([^`]+)`"), regexp.MustCompile(`# exits (\d)`)
	var said strings.Builder
	for _, b := range blocksOf(t, "docs/tutorial.md") {
		if b.language == "hcl" {
			p.write(saveAs.FindStringSubmatch(b.lead)[1], b.text)
			p.run(0, "fmt", "--check")
			continue
		}
		code := 0
		if m := exitsWith.FindStringSubmatch(b.text); m != nil {
			code, _ = strconv.Atoi(m[1])
		}
		shell := p.command("-ec", b.text)
		shell.Path, shell.Args[0] = "/bin/sh", "sh"
		p.check(shell.Start())
		said.WriteString(shell.ends(code).stdout.String())
	}
	for _, claim := range []string{"In stock: ", "advice=careful wins", "advice=careful answers better", "advice=polite is not shown", "nothing_broke"} {
		equal(t, fmt.Sprintf("the output has %q", claim), strings.Contains(said.String(), claim), true)
	}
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
	newProject(t, blocks[1].text+suite(1, "")+"experiment \"e\" {\n agent = agent.mine\n suite = suite.s\n}").run(0, "validate")
	newProject(t, blocks[2].text).run(0, "validate").says("4 variants")
}
