package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sweep/sweep/loop/testdata/fakeapi"
)

func (p *project) wantNoCanaryIn(folder string) {
	p.t.Helper()
	for name, text := range p.files() {
		if strings.HasPrefix(name, folder) && strings.Contains(text, "canary") {
			p.t.Errorf("%s holds a secret", name)
		}
	}
}

func TestInitFromAListGivesAnExperimentThatRuns(t *testing.T) {
	t.Parallel()
	p := newProject(t, "")
	p.write("here.txt", "")
	p.writeList(map[string]listedServer{
		"@acme/notes": listed("echo", map[string]string{"NOTES_TOKEN": "canary-plum-71"}, "-needs", "here.txt"),
		"none":        listed("paged", nil),
	})
	p.run(0, "init", "trial", "--from", "mcp.json").says("NOTES_TOKEN")
	wantWithin(t, "the file", p.read("trial/sweep.hcl"), `secret("NOTES_TOKEN")`)
	p.run(0, "fmt", "--check", "trial")
	p.env = append(p.env, "NOTES_TOKEN=canary-plum-71")
	e := p.apply(0, "trial")
	equal(t, "variants", len(e.Variants), 4)
	equal(t, "baseline", e.Baseline, "servers=all")
	p.wantNoCanaryIn("trial/")
	p.run(1, "init", "trial", "--from", "mcp.json").says("exists already")
	p.run(1, "init", "other", "--from", "absent.json").says("does not exist")
	p.run(1, "init", "other", "--from", "trial").says("MAVERIK")
}

func TestInitFromMaverikGivesAnExperimentThatRuns(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", func(r fakeapi.Request) fakeapi.Reply {
		if r.Model == "referee" {
			return verdict("PASS")
		}
		return yes(r)
	})
	p := newProject(t, "")
	p.write("config/llm-models.json", fmt.Sprintf(`{"defaultModelId": "tiny.1", "models": [
		{"id": "tiny.1", "provider": "openai-compatible", "model": "tiny", "endpoint": %q, "apiKey": "canary-plum-71", "inputPricePerMTok": 2, "outputPricePerMTok": 8},
		{"id": "judge", "model": "referee", "endpoint": %[1]q, "apiKey": "${KEY}", "inputPricePerMTok": null},
		{"id": "cached", "provider": "anthropic", "model": "big", "inputPricePerMTok": 3, "outputPricePerMTok": 15, "cacheReadMultiplier": 0.1}]}`, fake.URL))
	p.write("config/mcp-servers.json", `{"servers": [{"name": "the shop", "endpoint": "http://127.0.0.1:9/mcp", "headers": {"Authorization": "Bearer canary-fig"}}]}`)
	p.write("config/tool-costs.json", `{"toolCosts": [{"mcpServer": "the shop", "tool": "find", "costPerInvocation": 0.25}]}`)
	p.write("config/capability-overrides.json", `{"overrides": [{"agentId": "shopper", "mcpServer": "the shop", "tool": "find", "description": "Finds."}]}`)
	p.write("config/agents.json", `{"defaultAgent": "terse", "agents": [
		{"id": "terse", "model": "tiny.1", "systemPrompt": "Say ${little}."}, {"id": "wordy", "loopType": "parallel-tools"},
		{"id": "shopper", "model": "cached", "mcpServers": ["the shop"], "promptCaching": true, "promptCachingTtl": "1h", "maxIterations": 3}]}`)
	p.write("config/prompts/agent/wordy.md", "\ufeffSay much.\r\n")
	p.write("config/maverik-suites/basics.json", `{"id": "basics", "agents": ["terse", "wordy"], "judgeModel": "judge", "questions": [
		{"id": "a", "text": "Is ${this} %{text}?", "criterion": {"type": "exact", "expected": "YES", "caseSensitive": true}},
		{"id": "b", "text": "Well?", "criterion": {"type": "regex", "pattern": "^y\\w+$"}},
		{"id": "c", "text": "So?", "criterion": {"type": "llm-judge", "rubric": "Agrees."}},
		{"id": "d", "text": "And?", "criterion": {"type": "regex", "pattern": "(?=yes)"}}]}`)
	p.run(0, "init", "trial", "--from", "config").says(`question "d" is left out`, "TINY_1_API_KEY")
	wantWithin(t, "the file", strings.Join(strings.Fields(p.read("trial/sweep.hcl")), " "),
		"cache_read = 0.3 }", `prompt_cache = "long"`, `loop = "parallel"`, `"find" = 0.25`, `"the_shop/find" = "Finds."`, "max_iterations = 3")
	p.wantNoCanaryIn("trial/")
	p.env = append(p.env, "TINY_1_API_KEY="+fakeapi.Key)
	for _, variant := range p.apply(0, "trial").Variants {
		equal(t, variant.Name, fmt.Sprint(variant.Passed, variant.Failed), "2 1")
	}
	sent := ""
	for _, r := range fake.Requests() {
		sent += r.System + "|" + r.Last().Text + "\n"
	}
	wantWithin(t, "the requests", sent, "Say ${little}.|Is ${this} %{text}?", "Say much.")
}
