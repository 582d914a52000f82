package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sweep/sweep/loop/testdata/fakeapi"
)

// datasetSuite declares suite s over a file, whose questions pass on "yes". more goes inside the dataset block.
func datasetSuite(file, more string) string {
	return fmt.Sprintf("suite \"s\" {\n  dataset %q {\n%s\n  }\n  check \"contains\" { value = \"yes\" }\n}\n", file, more)
}

// heard lists in order what a fake was sent, a line for each request.
func heard(fake *fakeapi.Server) string {
	var lines []string
	for _, request := range fake.Requests() {
		line := "[" + request.System + "]"
		for _, message := range request.Messages {
			line += " " + message.Role + ": " + message.Text
		}
		lines = append(lines, line)
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

func TestTemplatesTakeCells(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", yes)
	p := newProject(t, model("m", "openai", fake)+datasetSuite("q.csv", "id = row.id")+experiment(
		`system = "Speak {{ row.language }}."`, `matrix {
		  question_template = { plain = "Say {{row.input}}", hinted = "Say {{row.input}} ({{row[\"the hint\"]}})" }
		}`))
	rows := "id,Language,input,The hint,note\na,French,{{row.note}} {{prompt}},h1,n1\nb,Dutch,hello,h2,n2\n"
	p.write("q.csv", rows)
	p.apply(0)
	equal(t, "requests", heard(fake), `[Speak Dutch.] user: Say hello
[Speak Dutch.] user: Say hello (h2)
[Speak French.] user: Say {{row.note}} {{prompt}}
[Speak French.] user: Say {{row.note}} {{prompt}} (h1)`)
	p.run(0, "show", "--question", "b", "--variant", "question_template=plain").says("row.language", "Dutch", "Say hello")
	p.write("out.jsonl", p.run(0, "export", "--format", "jsonl").stdout.String())
	p.run(0, "show", "out.jsonl", "--question", "b").says("row.language", "Dutch")

	p.write("q.csv", strings.Replace(rows, "n2", "unused", 1))
	p.wantPlan(0, 0, "")
	p.write("q.csv", strings.Replace(rows, "h2", "other", 1))
	p.wantPlan(1, 0, "changed question")
	p.write("q.csv", strings.Replace(rows, "\na,", "\nc,Danish,hi,h0,n0\na,", 1))
	p.wantPlan(2, 0, "new question")
	p.apply(0)
	p.run(0, "prune", "--keep", "1", "--yes")
	p.wantPlan(0, 0, "")
}

func TestTemplatesThatWouldMislead(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", yes)
	for _, c := range []struct {
		agent, dataset string
		code           int
		says           []string
	}{
		{`question_template = "In {{language}}: {{prompt}}"`, "prompt = row.input", 0, []string{"{{row.language}}"}},
		{`system = "{{row.langage}}"`, "prompt = row.input", 1, []string{"sweep.hcl", `did you mean "language"`}},
		{`system = "{{row.language}}"`, "", 1, []string{"q.jsonl line 1 has no prompt"}},
		{`question_template = "In {{row.language}}"`, "prompt = row.input", 0, []string{"is not sent the prompt"}},
		{"", "prompt = row.chat", 0, []string{"list of messages", "history"}},
		{"", "history = row.input", 1, []string{"q.jsonl line 1", "role, content"}},
	} {
		p := newProject(t, model("m", "openai", fake)+datasetSuite("q.jsonl", c.dataset)+experiment(c.agent, ""))
		p.write("q.jsonl", `{"language": "Dutch", "input": "hi", "chat": [{"role": "user", "content": "hi"}]}`)
		ended := p.run(c.code, "validate")
		for _, text := range c.says {
			said := ended.stdout.String() + ended.stderr.String()
			if !strings.Contains(strings.ToLower(strings.Join(strings.Fields(said), " ")), strings.ToLower(text)) {
				t.Errorf("%s %s: want %q in %s", c.agent, c.dataset, text, said)
			}
		}
	}
}

func TestHistoryComesFirst(t *testing.T) {
	t.Parallel()
	for _, format := range fakeapi.Formats {
		fake := fakeapi.New(t, format, yes)
		judge := fakeapi.New(t, "openai", func(fakeapi.Request) fakeapi.Reply { return verdict("PASS") })
		p := newProject(t, model("m", format, fake)+model("j", "openai", judge)+datasetSuite("q.jsonl", `
			history = row.chat
			check "judge" {
			  model  = model.j
			  rubric = "Right"
			}`)+experiment("max_iterations = 1", `matrix {
			  history = { none = [], shot = [{ role = "user", content = "1+1" }, { role = "assistant", content = "two" }] }
			}`))
		p.write("q.jsonl", `{"chat": [{"role": "system", "content": "Be kind."}, {"from": "human", "value": "I am Ada"},`+
			`{"role": "assistant", "content": [{"type": "text", "text": "Hi"}]}, {"role": "user", "content": "Who?"}]}`)
		p.apply(0)
		equal(t, format, heard(fake), `[Be kind.] user: 1+1 assistant: two user: I am Ada assistant: Hi user: Who?
[Be kind.] user: I am Ada assistant: Hi user: Who?`)
		if asked := heard(judge); strings.Count(asked, "I am Ada") != 2 || strings.Contains(asked, "1+1") {
			t.Errorf("the judge should see the question's history and not the agent's: %s", asked)
		}
		for _, record := range p.records() {
			near(t, "iterations", record.Iterations, 1)
			equal(t, "prompt", record.Prompt, "Who?")
		}
		p.run(0, "show", "--variant", "history=shot").says("example, assistant", "history, user", "I am Ada")
	}
}

func TestParametersCanBeDescribed(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", yes)
	p := newProject(t, model("m", "openai", fake)+suite(1, "")+`
		server "shop" {
		  tool "find" {
		    parameters = { id = "string", rows = { type = "array", items = { properties = { n = { type = "integer" } } } } }
		    expr       = "1"
		  }
		}
		`+experiment(`
		servers           = [server.shop]
		tool_descriptions = { "shop/find" = "Finds.", "shop/find/id" = "The order.", "shop/find/rows/n" = "How many." }`, ""))
	p.apply(0)
	equal(t, "schema", string(fake.Requests()[0].Tools[0].Schema), `{"type":"object","properties":{`+
		`"id":{"type":"string","description":"The order."},"rows":{"items":{"properties":{`+
		`"n":{"type":"integer","description":"How many."}}},"type":"array"}},"required":["id","rows"]}`)
	p.edit("The order.", "Its number.")
	p.wantPlan(1, 0, "changed parameter description (shop/find/id)")
	p.edit("shop/find/id", "shop/find/ids")
	p.run(1, "plan").says(`has no parameter "ids"`)
}
