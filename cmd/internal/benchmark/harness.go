package main

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/sweep/sweep/loop/testdata/offline"
)

var harnessNames = []string{"bare", "sweep", "promptfoo", "inspect"}

func (s *stage) runHarness(ctx context.Context, name string) (usage, error) {
	switch name {
	case "bare":
		args := []string{s.self(), "bare", "-url", s.origin() + "/v1", "-questions", strconv.Itoa(s.questions), "-concurrency", strconv.Itoa(s.concurrency)}
		return s.measure(ctx, nil, append(args, s.server()...)...)
	case "sweep":
		if err := s.writeExperiment(grid()); err != nil {
			return usage{}, err
		}
		return s.measure(ctx, nil, s.applyCommand()...)
	}
	if err := offline.OnlyLoopback(); err != nil {
		return usage{}, noNamespace(err)
	}
	if name == "promptfoo" {
		return s.runPromptfoo(ctx)
	}
	return s.runInspect(ctx)
}

// quoted is JSON, which HCL and YAML both read.
func quoted[T any](value T) string {
	data, _ := json.Marshal(value) // strings, and lists and structs of them
	return string(data)
}

func (s *stage) applyCommand() []string {
	return []string{s.binary(), "apply", "--yes", "--concurrency", strconv.Itoa(s.concurrency)}
}

func grid() string {
	var levels []string
	for i, system := range systems {
		levels = append(levels, fmt.Sprintf("v%d = %q", i+1, system))
	}
	return "    system = { " + strings.Join(levels, ", ") + " }\n"
}

func (s *stage) modelAndServer() string {
	server := ""
	if s.tool {
		server = `server "stock" { command = ` + quoted(s.server()) + " }\n"
	}
	return fmt.Sprintf(`model "bench" {
  provider = "openai"
  id       = "bench"
  base_url = "%s/v1"
  api_key  = secret("BENCH_API_KEY")
  price    = { input = 1, output = 5 }
}
%s`, s.origin(), server)
}

func (s *stage) writeExperiment(matrix string) error {
	servers := ""
	if s.tool {
		servers = "server.stock"
	}
	return s.write("sweep.hcl", s.modelAndServer()+fmt.Sprintf(`
agent "clerk" {
  model   = model.bench
  system  = %q
  servers = [%s]
}

suite "stock" {
  dataset "questions.csv" {
    id     = row.id
    prompt = row.question
    check "contains" { value = row.answer }
  }
}

experiment "bench" {
  agent       = agent.clerk
  suite       = suite.stock
  repetitions = %d

  matrix {
%s  }
}
`, systems[0], servers, repetitions, matrix))
}

func (b *bench) promptfoo() string {
	return filepath.Join(b.tools, "promptfoo", "node_modules", "promptfoo")
}

func (b *bench) inspect() string { return filepath.Join(b.tools, "inspect", "bin", "inspect") }

// node prefers the one among the test tools, which is new enough for promptfoo.
func (b *bench) node() string {
	if node, err := exec.LookPath(filepath.Join(b.tools, "node", "bin", "node")); err == nil {
		return node
	}
	return "node"
}

func (b *bench) findPeers() error {
	if _, err := os.Stat(b.gepaPython()); b.hasGEPA() && (err != nil || !filepath.IsAbs(b.tools)) {
		return errors.New("GEPA is not installed\nSet SWEEP_TEST_TOOLS to an absolute path and run .ci/install/benchmark.sh")
	}
	if !b.hasPeers() {
		return nil
	}
	const fix = "Set SWEEP_TEST_TOOLS to an absolute path and run .ci/install/benchmark.sh, or pass -harnesses bare,sweep"
	if !filepath.IsAbs(b.tools) {
		return errors.New("there is no folder of peers\n" + fix)
	}
	for name, path := range map[string]string{"promptfoo": b.promptfoo(), "inspect": b.inspect()} {
		if _, err := os.Stat(path); err != nil && slices.Contains(b.harnesses, name) {
			return fmt.Errorf("%s is not installed: %w\n%s", name, err, fix)
		}
	}
	return nil
}

// label names a harness, with the version that is installed.
func (b *bench) label(name string) string {
	switch name {
	case "bare":
		return "bare client"
	case "promptfoo":
		var manifest struct{ Version string }
		data, _ := os.ReadFile(filepath.Join(b.promptfoo(), "package.json"))
		_ = json.Unmarshal(data, &manifest) // the name alone will do
		return "promptfoo " + manifest.Version
	case "inspect":
		found, _ := filepath.Glob(filepath.Join(b.tools, "inspect", "lib", "*", "site-packages", "inspect_ai-*.dist-info"))
		if len(found) == 0 {
			return "Inspect AI"
		}
		return "Inspect AI " + strings.TrimSuffix(strings.TrimPrefix(filepath.Base(found[0]), "inspect_ai-"), ".dist-info")
	}
	return name
}

const promptfooNote = "With a tool call, promptfoo speaks Anthropic's format: its OpenAI provider never sends the tool's result back to the model."

func (s *stage) runPromptfoo(ctx context.Context) (usage, error) {
	provider := fmt.Sprintf(`{id: "openai:chat:bench", config: {apiBaseUrl: "%s/v1", apiKey: %q}}`, s.origin(), key)
	if server := s.server(); server != nil {
		provider = fmt.Sprintf(`{id: "anthropic:messages:bench", config: {apiBaseUrl: %q, apiKey: %q, mcp: {enabled: true, server: {command: %s, args: %s}}}}`,
			s.origin(), key, quoted(server[0]), quoted(server[1:]))
	}
	var prompts []string
	for _, system := range systems {
		prompts = append(prompts, fmt.Sprintf(`[{"role": "system", "content": %q}, {"role": "user", "content": "{{question}}"}]`, system))
	}
	config := fmt.Sprintf("providers: [%s]\nprompts: %s\ntests: file://questions.csv\ndefaultTest: {assert: [{type: icontains, value: '{{answer}}'}]}\n", provider, quoted(prompts))
	if err := s.write("promptfooconfig.yaml", config); err != nil {
		return usage{}, err
	}
	env := []string{"PROMPTFOO_FAILED_TEST_EXIT_CODE=0"}
	for _, feature := range []string{"TELEMETRY", "UPDATE", "SHARING", "REMOTE_GENERATION", "DEBUG_LOG"} {
		env = append(env, "PROMPTFOO_DISABLE_"+feature+"=1")
	}
	return s.measure(ctx, env, s.node(), filepath.Join(s.promptfoo(), "dist", "src", "entrypoint.js"), "eval", "--no-cache", "--no-table",
		"--no-progress-bar", "--repeat", strconv.Itoa(repetitions), "--max-concurrency", strconv.Itoa(s.concurrency))
}

//go:embed inspect_tasks.py
var inspectTasks string

func (s *stage) runInspect(ctx context.Context) (usage, error) {
	settings := quoted(struct {
		Systems     []string `json:"systems"`
		Server      []string `json:"server"`
		Repetitions int      `json:"repetitions"`
		Concurrency int      `json:"concurrency"`
	}{systems[:], s.server(), repetitions, s.concurrency})
	if err := errors.Join(s.write("tasks.py", inspectTasks), s.write("settings.json", settings)); err != nil {
		return usage{}, err
	}
	return s.measure(ctx, []string{"BENCH_BASE_URL=" + s.origin() + "/v1"}, filepath.Join(filepath.Dir(s.inspect()), "python"), "tasks.py")
}
