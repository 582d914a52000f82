//go:build integration

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/sweep/sweep/loop/testdata/fakeapi"
	"github.com/sweep/sweep/loop/testdata/offline"
)

var recipeFile = regexp.MustCompile("(?s)```\\w+\n# (\\S+)\n(.*?)```")

// recipe is a project with the files of one section of the manual's recipes.
func recipe(t *testing.T, title string) *project {
	t.Helper()
	p := projectWithAgents(t)
	page, err := os.ReadFile("../../docs/agent-recipes.md")
	p.check(err)
	for i, section := range strings.Split(string(page), "\n## ") {
		if i == 0 || strings.HasPrefix(section, title+"\n") {
			for _, file := range recipeFile.FindAllStringSubmatch(section, -1) {
				p.write(file[1], file[2])
			}
		}
	}
	return p
}

// projectWithAgents is an empty project with the installed agents and their libraries on its PATH.
func projectWithAgents(t *testing.T) *project {
	t.Helper()
	tools := os.Getenv("SWEEP_TEST_TOOLS")
	if tools == "" {
		t.Fatal("set SWEEP_TEST_TOOLS, and run .ci/install/agents.sh")
	}
	p := newProject(t, "")
	p.env = append(p.env, "TMPDIR="+t.TempDir(), "PATH="+strings.Join([]string{
		filepath.Join(tools, "agents", "python", "bin"), filepath.Join(tools, "agents", "npm", "node_modules", ".bin"),
		filepath.Join(tools, "node", "bin"), os.Getenv("PATH"),
	}, string(os.PathListSeparator)))
	return p
}

// A recordingModel makes a list of calls, one in each reply, and answers with their results.
// It keeps a ledger for each product that it is asked about.
type recordingModel struct {
	calls []fakeapi.Call // PRODUCT stands for the product

	mu      sync.Mutex
	ledgers map[string][]fakeapi.Usage
}

var askedProduct = regexp.MustCompile(`How many (\w+) are in stock`)

func (m *recordingModel) reply(r fakeapi.Request) fakeapi.Reply {
	asked := askedProduct.FindSubmatch(r.Body)
	if asked == nil {
		return fakeapi.Reply{Status: 400, Text: "the question did not reach the model"}
	}
	product := string(asked[1])
	var results []string
	for _, message := range r.Messages {
		for _, result := range message.Results {
			results = append(results, result.Text)
		}
	}
	// No two requests use the same, so a sum is right only if each is counted once.
	turn := len(results)
	reply := fakeapi.Reply{Usage: fakeapi.Usage{
		Input: len(r.Body)/4 + len(product), CacheRead: 16 * turn, Output: 30 + turn + len(product), Reasoning: 7,
	}}
	if turn < len(m.calls) {
		call := m.calls[turn]
		call.Arguments = strings.ReplaceAll(call.Arguments, "PRODUCT", product)
		reply.Calls = []fakeapi.Call{call}
	} else {
		reply.Text = "Found: " + strings.Join(results, "; ")
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.ledgers[product] = append(m.ledgers[product], reply.Usage)
	return reply
}

func TestRecipesAreMeteredAsTheProviderBills(t *testing.T) {
	t.Parallel()
	const instruction = "Say where you looked."
	const product = `{"product":"PRODUCT"}`
	lookUp := fakeapi.Call{Name: "look_up", Arguments: product}
	for name, c := range map[string]struct {
		title, provider string
		calls           []fakeapi.Call
		want            string // the transcript's calls
		without         string // in agent.hcl
	}{
		"openai-agents": {
			title: "OpenAI Agents SDK", provider: "openai-responses", want: "shop/look_up /add",
			calls: []fakeapi.Call{lookUp, {Name: "add", Arguments: `{"a":1,"b":2}`}},
		},
		"pydantic-ai":           {title: "Pydantic AI", provider: "openai", calls: []fakeapi.Call{lookUp}, want: "/look_up"},
		"pydantic-ai on gemini": {title: "Pydantic AI", provider: "gemini", calls: []fakeapi.Call{lookUp}, want: "/look_up"},
		"anthropic": {
			title: "Anthropic's SDK", provider: "anthropic", calls: []fakeapi.Call{lookUp}, want: "shop/look_up",
		},
		"codex": {
			title: "Codex CLI", provider: "openai-responses", want: "shop/look_up /list_agent_models",
			calls: []fakeapi.Call{{Name: "mcp__sweep__look_up", Arguments: product}, {Name: "list_agent_models"}},
		},
		"codex with scripts": {
			title: "Codex CLI", provider: "openai-responses", want: "shop/look_up /exec", without: `, "--model", "gpt-5-mini"`,
			calls: []fakeapi.Call{{
				Name: "exec", Arguments: jsonOf(map[string]string{"input": `// @exec: {"yield_time_ms": 120000}
					text(await tools.mcp__sweep__look_up({product: "PRODUCT"}))`}),
			}},
		},
		"gemini": {
			title: "Gemini CLI", provider: "gemini", want: "shop/look_up /list_directory",
			calls: []fakeapi.Call{
				{Name: "mcp_sweep_look_up", Arguments: product}, {Name: "list_directory", Arguments: `{"dir_path":"."}`},
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			offline.Run(t, func(t *testing.T) {
				m := &recordingModel{calls: c.calls, ledgers: map[string][]fakeapi.Usage{}}
				fake := fakeapi.New(t, c.provider, m.reply)
				p := recipe(t, c.title)
				p.write("model.hcl", model("main", c.provider, fake))
				agent := strings.Replace(p.read("agent.hcl"), c.without, "", 1)
				p.write("agent.hcl", strings.Replace(agent, "metered", "instructions = \""+instruction+"\"\nmetered", 1))
				defer func() { equal(t, "refusals", fmt.Sprint(fake.Refusals()), "[]") }()
				report := p.apply(0)
				equal(t, "passed", report.Variants[0].Passed, 2)
				m.compare(p, c.want)
				equal(t, "requests", len(fake.Requests()), 2*(len(c.calls)+1))
				for _, request := range fake.Requests() {
					equal(t, "times that the instruction stands", strings.Count(request.System, instruction), 1)
				}
			})
		})
	}
}

// compare holds each trial to the ledger of its question.
func (m *recordingModel) compare(p *project, wantCalls string) {
	t := p.t
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, trial := range p.records() {
		var sum fakeapi.Usage
		for _, usage := range m.ledgers[trial.Question] {
			sum.Input += usage.Input
			sum.CacheRead += usage.CacheRead
			sum.Output += usage.Output
		}
		usd := (2*float64(sum.Input-sum.CacheRead) + 0.5*float64(sum.CacheRead) + 8*float64(sum.Output)) / 1e6
		t.Logf("%s: %d requests, %d tokens in, %d out, $%.6f; warnings %q",
			trial.Question, len(m.ledgers[trial.Question]), sum.Input, sum.Output, usd, trial.Warnings)
		near(t, "input tokens", trial.InputTokens, float64(sum.Input))
		near(t, "output tokens", trial.OutputTokens, float64(sum.Output))
		near(t, "cost", trial.CostUSD, usd)
		near(t, "iterations", trial.Iterations, float64(len(m.ledgers[trial.Question])))
		near(t, "calls", trial.ToolCalls, float64(len(strings.Fields(wantCalls))))
		var calls, results []string
		for _, step := range trial.Steps {
			if call := step.Call; call != nil {
				calls = append(calls, call.Server+"/"+call.Tool)
				results = append(results, call.Result)
			}
		}
		equal(t, "the transcript's calls", strings.Join(calls, " "), wantCalls)
		equal(t, fmt.Sprintf("%q has the stock", results), slices.Contains(results, "12 of "+trial.Question), true)
		equal(t, trial.Answer+" is the model's", strings.HasPrefix(trial.Answer, "Found: "), true)
		equal(t, "warnings", fmt.Sprint(trial.Warnings), "[]")
	}
}

func TestTheRecipeThatIsNotRunLoads(t *testing.T) {
	t.Parallel()
	p := recipe(t, "Claude Code")
	p.write("model.hcl", model("main", "anthropic", fakeapi.New(t, "anthropic", yes)))
	p.wantPlan(2, 0, "first run")
}
