package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/sweep/sweep/loop/testdata/fakeapi"
	"github.com/sweep/sweep/sweep/result"
)

// promptfooProject has promptfoo's variables point at a fake.
func promptfooProject(t *testing.T, respond func(fakeapi.Request) fakeapi.Reply) (*project, *fakeapi.Server) {
	t.Helper()
	fake := fakeapi.New(t, "openai", respond)
	p := newProject(t, "")
	p.env = append(p.env, "OPENAI_BASE_URL="+fake.URL, "OPENAI_API_KEY="+fakeapi.Key)
	return p, fake
}

// wantDescribedVerdicts converts and runs a configuration whose tests are named for their verdicts.
func wantDescribedVerdicts(t *testing.T, config string, trials int) *project {
	t.Helper()
	p, _ := promptfooProject(t, func(r fakeapi.Request) fakeapi.Reply {
		return fakeapi.Reply{Text: strings.TrimPrefix(r.Last().Text, "Say: ")}
	})
	p.check(os.CopyFS(p.dir+"/old", os.DirFS("testdata/promptfoo")))
	p.run(0, "init", "--from", "old/"+config)
	p.run(0, "fmt", "--check")
	p.apply(0)
	records := p.records()
	equal(t, "trials", len(records), trials)
	for _, r := range records {
		equal(t, fmt.Sprint(r.Question, r.Grades), string(r.Outcome), r.Question[:4])
	}
	return p
}

func TestConvertedAssertionsGivePromptfoosVerdicts(t *testing.T) {
	t.Parallel()
	p := wantDescribedVerdicts(t, "checks.yaml", 32)
	equal(t, "it needs Node", p.files()["promptfoo.mjs"] != "", false)
}

func TestPromptfoosPromptsAndProvidersBecomeAxes(t *testing.T) {
	t.Parallel()
	p, fake := promptfooProject(t, func(r fakeapi.Request) fakeapi.Reply {
		if r.Model == "grader" {
			return verdict(map[bool]string{true: "PASS", false: "FAIL"}[strings.Contains(r.Last().Text, "Is French")])
		}
		return yes(r)
	})
	p.write("promptfooconfig.yaml", `
prompts:
  - { label: plain, raw: "Into {{language}}: {{ text | upper }}" }
  - file://chat.json
providers:
  - { id: "openai:chat:small", label: small, prompts: [plain] }
  - { id: "openai:chat:large", config: { temperature: 0.5, stop: [END] } }
defaultTest:
  options: { provider: "openai:chat:grader" }
  assert: [{ type: llm-rubric, value: "Is {{language}}" }]
tests:
  - vars: { language: [French, German], text: "file://text.txt" }
    metadata: { topic: greeting }
`)
	p.write("chat.json", `[{"role": "system", "content": "Speak {{language}}."}, {"role": "user", "content": "Cat"},
		{"role": "assistant", "content": "Chat"}, {"role": "user", "content": {{ text | dump }} }]`)
	p.write("text.txt", "a \"b\"\n")
	p.run(0, "init", "new", "--from", ".")
	p.apply(0, "new")

	var asked []string
	for _, r := range fake.Requests() {
		if r.Model != "grader" {
			asked = append(asked, fmt.Sprintf("%s|%s|%d|%s", r.Model, r.System, len(r.Messages), r.Last().Text))
			equal(t, "its settings", strings.Contains(string(r.Body), `"stop":["END"]`), r.Model == "large")
		}
	}
	slices.Sort(asked)
	equal(t, "what was asked", strings.Join(asked, "\n"), `large|Speak French.|3|a "b"
large|Speak German.|3|a "b"
large||1|Into French: A "B"
large||1|Into German: A "B"
small||1|Into French: A "B"
small||1|Into German: A "B"`)
	for _, r := range p.records("new") {
		equal(t, r.Question+" passed", r.Outcome == result.Pass, r.Cells["language"] == "French")
	}
	p.run(0, "plan", "new", "--tag", "topic:greeting")
}

func TestWhatIsNotConvertedIsNamedAndNeverPasses(t *testing.T) {
	t.Parallel()
	p, _ := promptfooProject(t, yes)
	const key = "sk-proj-a1b2c3d4e5f6a7b8c9d0e1f2"
	p.write("promptfooconfig.yaml", `
prompts: ["{{q}}{{typo}}", "{% if q %}{{q}}{% endif %}", "file://prompt.py"]
providers:
  - { id: "openai:chat:m", config: { logprobs: true } }
  - { id: "openai:chat:other", config: { apiKey: `+key+`, tools: [] } }
  - "python:agent.py"
extensions: ["file://hook.js"]
tests:
  - { description: kept, vars: { q: a }, assert: [{ type: equals, value: "yes" }] }
  - { vars: { q: b }, assert: [{ type: equals, value: "yes" }, { type: similar, value: "no" }] }
  - { vars: { q: c } }
  - { vars: { q: d }, assert: [{ type: equals, value: "no", weight: 0 }] }
  - { vars: { q: d }, assert: [{ type: assert-set, assert: [{ type: equals, value: "no", weight: 0 }] }] }
  - { vars: { q: e }, assert: [{ type: contains, value: "{{missing}}" }] }
  - { vars: { q: f }, assert: [{ type: javascript, value: context.logProbs.length > 0 }] }
  - { vars: { q: g }, providerOutput: "no", assert: [{ type: equals, value: "yes" }] }
  - { vars: { q: h }, assert: [{ type: assert-set, assert: [{ type: equals, value: "yes" }, type: moderation] }] }
  - { vars: { q: `+key+` }, assert: [{ type: equals, value: "yes" }] }
  - file://tests.js
`)
	p.write("prompt.py", "")
	said := p.run(0, "init", "new", "--from", "promptfooconfig.yaml").says("Nunjucks logic", "prompt.py is a program",
		"logprobs is not converted", "its config has tools", `"python:agent.py" is left out`,
		"extensions is not converted", "the assertion similar", "no assertion that could fail it", "its value is empty",
		"context.logProbs", "providerOutput", "the assertion moderation", "looks like a key", "tests.js are left out",
		"the variable typo", "the suite has 1 of the 10 tests")
	p.apply(0, "new")
	records := p.records("new")
	equal(t, "what ran", fmt.Sprint(len(records), records[0].Question), "1kept")
	equal(t, "the key was shown", strings.Contains(said.stderr.String(), key), false)
	for name, text := range p.files() {
		equal(t, name+" has the key", strings.Contains(text, key), name == "promptfooconfig.yaml")
	}

	p.write("none.yaml", "prompts: [a]\ntests: [assert: [type: is-sql]]")
	p.run(1, "init", "none", "--from", "none.yaml").says("is-sql", "nothing to run yet")
	p.run(1, "plan", "none")
}
