package main

import (
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

var (
	saveAs    = regexp.MustCompile("(?i)save\\s+this\\s+as\\s+`([^`]+)`")
	exitsWith = regexp.MustCompile(`# exits (\d)`)
)

// blocksBefore gives a page's blocks as far as a heading.
func blocksBefore(t *testing.T, page, heading string) []block {
	t.Helper()
	blocks := blocksOf(t, page)
	for i, b := range blocks {
		if strings.Contains(b.lead, "\n## "+heading+"\n") {
			return blocks[:i]
		}
	}
	return blocks
}

// follow does as a reader would: it saves the listings that the prose names, and runs the shell commands.
// Their output must hold each listing of plain text, and each of the claims.
func (p *project) follow(blocks []block, claims ...string) {
	p.t.Helper()
	for _, who := range []string{"AUTHOR", "COMMITTER"} {
		p.env = append(p.env, "GIT_"+who+"_NAME=test", "GIT_"+who+"_EMAIL=test@example.com")
	}
	var said strings.Builder
	for _, b := range blocks {
		switch name := saveAs.FindStringSubmatch(b.lead); {
		case name != nil:
			p.write(name[1], b.text)
			if b.language == "hcl" {
				p.run(0, "fmt", "--check")
			}
		case b.language == "text":
			claims = append(claims, b.text)
		case b.language == "sh":
			said.WriteString(p.runListing(b.text))
		}
	}
	// A page wraps its lines at another width than the tests' terminal.
	unwrap := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	for _, claim := range claims {
		if !strings.Contains(unwrap(said.String()), unwrap(claim)) {
			p.t.Errorf("the output lacks %q:\n%s", claim, &said)
		}
	}
}

func (p *project) runListing(script string) (output string) {
	p.t.Helper()
	code := 0
	if m := exitsWith.FindStringSubmatch(script); m != nil {
		code, _ = strconv.Atoi(m[1])
	}
	shell := p.command("-ec", script)
	shell.Path, shell.Args[0] = "/bin/sh", "sh"
	p.check(shell.Start())
	shell.ends(code)
	return shell.stdout.String() + shell.stderr.String()
}

func TestTheTutorialAndGuidesWorkWordForWord(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	for page, c := range map[string]struct {
		until  string // a heading; empty for the whole page
		claims []string
	}{
		"tutorial": {claims: []string{
			"with 1 tool.", "In stock: 79", "Forecast: $1.45", "advice=careful wins", "+28 to +50", "-14 to +6",
			`"nothing_broke" passes`, `"nothing_broke" fails`,
		}},
		"questions":     {claims: []string{"33.3%", "Please translate this into French: yes"}},
		"conversations": {claims: []string{"system=careful passed 1 of 1", "check contains failed; check expr failed"}},
		"converting":    {claims: []string{"2 variants", "Wrote recorded.yaml"}},
		"ci":            {claims: []string{`"nothing_broke" passes`, `"nothing_broke" fails`, "support@main.csv"}},
		"explain":       {},
		"labels":        {until: "At a terminal", claims: []string{"Trial 1 of 20"}},
		"holdout":       {claims: []string{"37 questions", "+38.7", "finds a gain of 35 points"}},
		"racing":        {until: "Reading a raced report", claims: []string{"$2.60 on", "$5.00 on", "Racing reaches"}},
		"search":        {until: "What the report claims", claims: []string{"144 variants", "0 of 6,084 stored"}},
		"serve":         {claims: []string{"support/ask", "Days to delivery: 5"}},
		"store":         {until: "Sharing a store", claims: []string{"1,080 trials to run", "Nothing to run: 2,160"}},
	} {
		t.Run(page, func(t *testing.T) {
			t.Parallel()
			newProject(t, "").follow(blocksBefore(t, "docs/"+page+".md", c.until), c.claims...)
		})
	}
}

func TestTheOptimizeGuideWorksWordForWord(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("patch"); err != nil {
		t.Skip("patch is not installed")
	}
	blocks := blocksBefore(t, "docs/optimize.md", "The result")
	example(t, "optimize").follow(blocks, "It puts clerk at 68%", "patching file prompt.md")
}

func TestAPilotOfAProgramThatFailsSaysWhy(t *testing.T) {
	t.Parallel()
	p := newProject(t, suite(2, "")+`
		agent "mine" { command = ["sh", "-c", "echo no such module >&2; exit 1"] }
		experiment "e" {
			agent = agent.mine
			suite = suite.s
		}`)
	p.run(4, "plan", "--pilot", "1", "--yes").says("mine has 1 trial in error", "no such module", "Forecast: the cost is unknown.")
}
