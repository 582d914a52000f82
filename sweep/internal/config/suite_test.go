package config

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/check"
	"github.com/sweep/sweep/sweep/internal/config/spec"
)

func withSuite(body, csv string) files {
	f := with("suite \"s\" {\n" + body + "\n}\nexperiment \"e\" {\nagent = agent.support\nsuite = suite.s\n}")
	f["q.csv"] = csv
	return f
}

func withDataset(body, csv string) files { return withSuite("dataset \"q.csv\" {\n"+body+"\n}", csv) }

func (f files) questions(t *testing.T) []spec.Question {
	t.Helper()
	return f.load(t, Options{}).Experiments[0].Questions
}

func TestEveryCheck(t *testing.T) {
	f := withSuite(`
judge = model.small
check "expr" { expr = "tool_calls <= 5" }
question "q" {
  turns       = ["One", "Two"]
  tags        = ["a"]
  approve     = true
  inputs      = { n = 2 }
  credentials = { TOKEN = secret("ALICE") }
  check "exact" {
    value          = 1.50
    case_sensitive = true
  }
  check "contains" {
    name   = "polite"
    value  = "no"
    negate = true
  }
  check "regex" { pattern = "^a" }
  check "number" {
    value     = 1e3
    tolerance = 0.5
  }
  check "json_schema" { schema = { type = "object" } }
  check "tool" {
    name      = "files/read"
    arguments = { path = "a" }
    max       = 2
    after     = "ls"
  }
  check "judge" { rubric = "Kind." }
  check "judge" {
    reference = "R"
    model     = model.local
    votes     = 3
  }
  check "command" { command = ["grade", 1] }
}`, "")
	f["tickets.hcl"] = `server "private" { url = "http://127.0.0.1/${secret("TOKENS")}" }`
	if said := f.mistakes(t, Options{}).Error(); !strings.Contains(said, `No server or agent uses secret("TOKEN")`) {
		t.Errorf("a credential that replaces nothing: %s", said)
	}
	f["tickets.hcl"] = strings.Replace(f["tickets.hcl"], "TOKENS", "TOKEN", 1)
	project := f.load(t, Options{})
	same(t, project.Experiments[0].Questions, []spec.Question{{
		ID: "q", Place: "main.hcl line 5", Tags: []string{"a"},
		Goal: loop.Goal{Turns: []string{"One", "Two"}, Approve: true, Inputs: map[string]json.RawMessage{"n": []byte("2")}, Credentials: map[string]string{"TOKEN": "ALICE"}},
		Checks: []check.Check{
			{Kind: "exact", Value: "1.50", CaseSensitive: true},
			{Kind: "contains", Name: "polite", Value: "no", Negate: true},
			{Kind: "regex", Pattern: "^a"},
			{Kind: "number", Value: "1000", Tolerance: 0.5},
			{Kind: "json_schema", Schema: []byte(`{"type":"object"}`)},
			{Kind: "tool", Tool: &check.ToolCheck{Name: "files/read", Arguments: []byte(`{"path":"a"}`), Max: new(2), After: "ls"}},
			{Kind: "judge", Judge: &check.JudgeCheck{Rubric: "Kind.", Model: &project.Models[0]}},
			{Kind: "judge", Judge: &check.JudgeCheck{Reference: "R", Model: &project.Models[1], Votes: 3}},
			{Kind: "command", Command: &check.CommandCheck{Args: []string{"grade", "1"}}},
			{Kind: "expr", Expr: "tool_calls <= 5"},
		},
	}})
}

func TestDatasetTextStaysText(t *testing.T) {
	const prompt = "${file(\"x\")} %{ if } ${secret:KEY} e\u0301, =SUM(A1)\nnext"
	csv := "\uFEFFQuestion Text,Answer \r\n\"" + strings.ReplaceAll(prompt, `"`, `""`) + "\",0042\r\n"
	q := withDataset(`prompt = "Q: ${row["question text"]}"
tags = [lower(row.answer)]
check "exact" { value = row.answer }`, csv).questions(t)[0]
	same(t, q.Goal, loop.Goal{Turns: []string{"Q: " + prompt}})
	same(t, q.Checks[0].Value, "0042")
	same(t, q.Tags, []string{"0042"})
	same(t, q.Place, "q.csv line 2")
}

func TestRowsHaveTheirOwnChecksAndIDs(t *testing.T) {
	questions := withDataset(`prompt = row.q
check "number" { value = row.n }
check "judge" {
  model = model.small
  reference = row.q
}`, "q;n\na;1,5\nb;12345678901234567890\n").questions(t)
	same(t, []string{questions[0].ID, questions[1].ID}, []string{"ca978112ca1b", "3e23e8160039"})
	same(t, []string{questions[0].Checks[0].Value, questions[1].Checks[0].Value}, []string{"1.5", "12345678901234567890"})
	same(t, []string{questions[0].Checks[1].Judge.Reference, questions[1].Checks[1].Judge.Reference}, []string{"a", "b"})
}

func TestWherePicksRowsAndExprKeepsOnlyItsColumns(t *testing.T) {
	for _, condition := range []string{`"row.topic == 'x' && int(row.n) > 1"`, `row.topic == "x" && row.n > 1`} {
		questions := withDataset("where = "+condition+"\nprompt = row.q\ncheck \"expr\" { expr = \"answer == row.n\" }", "q,Topic,N\na,x,1\nb,x,2\n,y,3\n").questions(t)
		same(t, len(questions), 1)
		same(t, questions[0].Goal, loop.Goal{Turns: []string{"b"}, Row: map[string]string{"n": "2"}})
	}
}

func TestStopWhenKeepsItsColumns(t *testing.T) {
	f := withDataset("prompt = row.q\ncheck \"regex\" { pattern = \"a\" }", "q,n\na,1\n")
	f["main.hcl"] = strings.Replace(f["main.hcl"], "suite = suite.s", "suite = suite.s\nmatrix { stop_when = { on = \"answer == row.n\" } }", 1)
	same(t, f.questions(t)[0].Goal.Row, map[string]string{"n": "1"})
}

func TestListsInJSONL(t *testing.T) {
	f := withSuite("dataset \"q.jsonl\" {\nturns = row.turns\ntags = row.tags\ncheck \"regex\" { pattern = \"a\" }\n}", "")
	f["q.jsonl"] = "{\"turns\": [\"a\u2028b\", \"c\"], \"tags\": [\"x\", \"y\"]}\n\n"
	q := f.questions(t)[0]
	same(t, q.Goal.Turns, []string{"a\u2028b", "c"})
	same(t, q.Tags, []string{"x", "y"})
}

func TestSkipSuitesReadsNoDataset(t *testing.T) {
	project := withSuite(`dataset "absent.csv" {}`, "").load(t, Options{SkipSuites: true})
	same(t, project.Experiments[0].Questions, nil)
}

func TestAuditTargets(t *testing.T) {
	f := with(`audit "a" {
  tester  = agent.support
  servers = [server.files]
  targets "t.csv" {
    name     = row.name
    command  = row.command
    url      = row.url
    requires = row.needs
  }
}`)
	f["t.csv"] = "name,command,url,needs\n@x/y,run 'a b' C:\\d,,A B\nweb,,http://127.0.0.1:1,\nplain,,,\n"
	project := f.load(t, Options{})
	same(t, encoded(t, project.Audits[0].Targets), encoded(t, []spec.Target{
		{Name: "files", Server: &project.Servers[0]},
		{Name: "@x/y", Server: &loop.Server{Name: "_x_y", Command: []string{"run", "a b", `C:\d`}}, Requires: []string{"A", "B"}},
		{Name: "web", Server: &loop.Server{Name: "web", URL: "http://127.0.0.1:1"}, Requires: []string{}},
		{Name: "plain", Requires: []string{}},
	}))
}

func FuzzSplitWords(f *testing.F) {
	f.Add(`npx -y "a b" 'c'`)
	f.Fuzz(func(t *testing.T, line string) {
		words, closed := splitWords(line)
		if utf8.ValidString(line) && !strings.ContainsAny(line, `"'`) && (!closed || !slices.Equal(words, strings.Fields(line))) {
			t.Errorf("%q gives %q", line, words)
		}
	})
}

func BenchmarkDataset(b *testing.B) {
	var csv strings.Builder
	csv.WriteString("id,question,answer\n")
	for i := range 200_000 {
		fmt.Fprintf(&csv, "q%d,What is the number that follows %[1]d in the usual order?,%d\n", i, i+1)
	}
	for name, value := range map[string]string{"cells": "row.answer", "functions": "lower(trimspace(row.answer))"} {
		b.Run(name, func(b *testing.B) {
			benchmarkLoad(b, withDataset("id = row.id\nprompt = row.question\ncheck \"exact\" { value = "+value+" }", csv.String()))
		})
	}
}
