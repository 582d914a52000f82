//go:build integration

package main

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sweep/sweep/loop/testdata/offline"
)

const localModelExample = "../../experiments/local-model"

// frameworkAgent has no prompt, settings or accounting of its own.
const frameworkAgent = `
import asyncio, os, sys
from agents import Agent, Runner, set_default_openai_api, set_tracing_disabled
from agents.mcp import MCPServerStreamableHttp

async def main() -> None:
    address = {"url": os.environ["SWEEP_MCP_URL"], "timeout": 120}
    async with MCPServerStreamableHttp(address, client_session_timeout_seconds=120) as files:
        print((await Runner.run(Agent(name="shop", model="any", mcp_servers=[files]), sys.stdin.read())).final_output)

set_default_openai_api("chat_completions")
set_tracing_disabled(True)
asyncio.run(main())
`

// TestLocalModel runs one variant of the example on one question, against llama.cpp and the official filesystem server:
// in the loop, and as a metered agent on openai-agents.
func TestLocalModel(t *testing.T) {
	tools := os.Getenv("SWEEP_TEST_TOOLS")
	if tools == "" {
		t.Fatal("set SWEEP_TEST_TOOLS, and run .ci/install/mcp.sh, model.sh and agents.sh")
	}
	if why, err := os.ReadFile(filepath.Join(tools, "model", "unavailable")); err == nil {
		t.Skipf("NO REAL MODEL WAS TESTED: %s", why)
	}
	offline.Run(t, func(t *testing.T) {
		address := startLlama(t, tools)
		t.Run("loop", func(t *testing.T) { readsTheToastersFile(t, localModelProject(t, tools, address)) })
		t.Run("openai-agents", func(t *testing.T) {
			p := localModelProject(t, tools, address)
			p.write("agent.py", frameworkAgent)
			command := hclList([]string{filepath.Join(tools, "agents", "python", "bin", "python"), "agent.py"})
			p.edit(`agent "shop" {`, "agent \"shop\" {\nio = \"text\"\nmetered = true\ncommand = "+command)
			readsTheToastersFile(t, p)
		})
	})
}

func localModelProject(t *testing.T, tools, address string) *project {
	p := newProject(t, "")
	p.check(os.CopyFS(p.dir, os.DirFS(localModelExample)))
	p.check(os.RemoveAll(filepath.Join(p.dir, ".sweep"))) // left by running the example in place
	p.write("questions.csv", "id,question,answer\ntoaster,How many months of warranty does the toaster have?,30\n")
	p.edit(`brief = file("prompts/brief.md"), `, "")
	p.write("sweep.hcl", regexp.MustCompile(`(?m)^ +browse +=.*\n`).ReplaceAllString(p.read("sweep.hcl"), ""))
	p.env = append(p.env,
		"SWEEP_VAR_base_url="+address+"/v1",
		"SWEEP_VAR_server_command="+hclList([]string{
			filepath.Join(tools, "node", "bin", "node"),
			filepath.Join(tools, "mcp", "node_modules", ".bin", "mcp-server-filesystem"),
		}))
	return p
}

func readsTheToastersFile(t *testing.T, p *project) {
	p.wantPlan(1, 0, "first run")
	report := p.apply(0)
	equal(t, "simulated", report.Simulated, false)
	records := p.records()
	if len(records) != 1 {
		t.Fatalf("%d trials, want 1", len(records))
	}
	trial := records[0]
	t.Logf("the model answered %q", trial.Answer)

	var input, cached, output int
	var read bool
	for _, step := range trial.Steps {
		if step.Usage != nil {
			input, cached, output = input+step.Usage.Input, cached+step.Usage.CacheRead, output+step.Usage.Output
		}
		if call := step.Call; call != nil {
			t.Logf("it called %s with %s, and got %q", call.Tool, call.Arguments, call.Result)
			read = read || call.Tool == "read_text_file" && !call.IsError && strings.Contains(p.read("data/toaster.txt"), call.Result) && call.Result != ""
		}
	}
	equal(t, "the toaster's file was read", read, true)
	if trial.Answer == "" || output == 0 || cached == 0 || cached >= input {
		t.Errorf("answer %q, %d tokens in (%d cached), %d out; want an answer, and a second request that reuses the first", trial.Answer, input, cached, output)
	}
	near(t, "input tokens", trial.InputTokens, float64(input))
	near(t, "output tokens", trial.OutputTokens, float64(output))
	near(t, "cost", trial.CostUSD, (0.05*float64(input)+0.20*float64(output))/1e6)
	equal(t, "the chart is a PNG", strings.HasPrefix(p.read("results/local-model/pareto.png"), "\x89PNG"), true)
	p.wantPlan(0, 0, "")
}

// startLlama serves the model on loopback until the test ends, and returns its address.
func startLlama(t *testing.T, tools string) string {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address := listener.Addr().String()
	_, port, _ := net.SplitHostPort(address)
	_ = listener.Close()

	var log syncBuffer
	llama := exec.CommandContext(t.Context(), filepath.Join(tools, "llama", "bin", "llama-server"),
		"--model", filepath.Join(tools, "model", "smollm2.gguf"),
		"--chat-template-file", filepath.Join(localModelExample, "smollm2.jinja"),
		"--host", "127.0.0.1", "--port", port, "--ctx-size", "2048", "--parallel", "1", "--no-warmup", "--fit", "off")
	// Threads that spin while they wait are ruinous on a busy machine.
	llama.Env = []string{"OMP_WAIT_POLICY=passive", "KMP_BLOCKTIME=0"}
	llama.Stdout, llama.Stderr = &log, &log
	if err := llama.Start(); err != nil {
		t.Fatalf("%v; run .ci/install/model.sh", err)
	}
	ended := make(chan struct{})
	go func() {
		_ = llama.Wait()
		close(ended)
	}()
	t.Cleanup(func() { <-ended })

	eventually(t, "llama-server has loaded the model", func() bool {
		select {
		case <-ended:
			t.Fatalf("llama-server ended; has .ci/install/model.sh run?\n%s", log.String())
		default:
		}
		return llamaIsReady(t, address)
	})
	return "http://" + address
}

func llamaIsReady(t *testing.T, address string) bool {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, fmt.Sprintf("http://%s/health", address), nil)
	if err != nil {
		t.Fatal(err)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return false
	}
	_ = response.Body.Close()
	return response.StatusCode == http.StatusOK
}
