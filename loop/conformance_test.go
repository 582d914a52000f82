//go:build integration && unix

package loop_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/loop/testdata/fakeapi"
)

// TestConformance runs the official suite's client scenarios, in every revision
// that each applies to. The suite starts this same test as its client.
func TestConformance(t *testing.T) {
	if scenario := os.Getenv("MCP_CONFORMANCE_SCENARIO"); strings.HasPrefix(scenario, "auth/") {
		actAsAuthorizingClient(t, scenario, flag.Arg(0))
		return
	} else if scenario != "" {
		actAsConformanceClient(t, scenario, flag.Arg(0))
		return
	}
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	// Left out are extensions, which have no revision, but for one.
	listed := regexp.MustCompile(`(?m)^  - ([a-z0-9_/-]+) \[([0-9,-]+)\]`)
	scenarios := listed.FindAllStringSubmatch(runConformanceSuite(t, "list", "--client"), -1)
	if len(scenarios) != 38 {
		t.Fatalf("the suite lists %d scenarios, want 38", len(scenarios))
	}
	scenarios = append(scenarios, []string{1: "auth/client-credentials-basic", 2: ""})
	allPassed := regexp.MustCompile(`Passed: [1-9]\d*/\d+, 0 failed, 0 warnings`)
	for _, scenario := range scenarios {
		for version := range strings.SplitSeq(scenario[2], ",") {
			t.Run(scenario[1]+"/"+version, func(t *testing.T) {
				t.Parallel()
				args := []string{"client", "--scenario", scenario[1], "--timeout", "300000",
					"--command", fmt.Sprintf("'%s' '-test.run=^TestConformance$'", self)}
				if version != "" {
					args = append(args, "--spec-version", version)
				}
				output := runConformanceSuite(t, args...)
				if score := allPassed.FindString(output); score != "" && !strings.Contains(output, "--- FAIL") {
					t.Log(score)
				} else {
					t.Error(output)
				}
			})
		}
	}
}

func runConformanceSuite(t *testing.T, args ...string) string {
	t.Helper()
	tools := os.Getenv("SWEEP_TEST_TOOLS")
	suite := exec.CommandContext(t.Context(), filepath.Join(tools, "node/bin/node"), append([]string{
		"--require", "./testdata/mcpservers/loopback.cjs", filepath.Join(tools, "mcp/node_modules/.bin/conformance"),
	}, args...)...)
	output, err := suite.CombinedOutput()
	if err != nil {
		t.Fatalf("%v (the suite is installed in SWEEP_TEST_TOOLS by .ci/install/mcp.sh)\n%s", err, output)
	}
	return string(output)
}

func actAsConformanceClient(t *testing.T, scenario, url string) {
	host := loop.NewHost(loop.HostOptions{Secret: func(string) (string, bool) { return fakeapi.Key, true }})
	defer host.Close()
	server := loop.Server{Name: "suite", URL: url}
	model := fakeapi.New(t, "openai", func(request fakeapi.Request) fakeapi.Reply {
		if request.Last().Role != "user" {
			return fakeapi.Reply{Text: "done"}
		}
		if scenario == "json-schema-2020-12-preservation" {
			return fakeapi.Reply{Calls: conformanceSchemaEcho(t, host, server)}
		}
		return fakeapi.Reply{Text: "calling", Calls: conformanceCalls(t, request.Tools)}
	})
	agent, err := host.Prepare(t.Context(), loop.Definition{
		Model:   loop.Model{Provider: "openai", ID: "scripted", BaseURL: model.URL, APIKey: loop.Secret("KEY")},
		Servers: []loop.Server{server},
	}, nil)
	if scenario == "json-schema-ref-no-deref" {
		// No provider can be shown a schema with a part missing, so the tool is refused by name.
		if err == nil || !strings.Contains(err.Error(), "lookup_user") {
			t.Errorf("a schema that refers to an address gave %v", err)
		}
		return
	}
	if err != nil {
		t.Fatal(err)
	}
	instance := &loop.Instance{Goal: loop.Goal{
		Turns: []string{"Use your tools."}, Inputs: map[string]json.RawMessage{"confirmed": json.RawMessage("true")},
	}}
	if err := agent.Run(t.Context(), instance, loop.RunOptions{}); err != nil || instance.Stop != loop.StopAnswered {
		t.Fatalf("stopped with %q: %v", instance.Stop, err)
	}
	for _, step := range instance.Steps {
		if step.Call != nil && step.Call.IsError {
			t.Errorf("%s failed: %s", step.Call.Tool, step.Call.Result)
		}
	}
}

// conformanceSchemaEcho sends back a schema as the host holds it, before it is adapted for a provider.
func conformanceSchemaEcho(t *testing.T, host *loop.Host, server loop.Server) []fakeapi.Call {
	info, err := host.Inspect(t.Context(), server)
	if err != nil {
		t.Error(err)
		return nil
	}
	return []fakeapi.Call{{Name: "json_schema_echo", Arguments: `{"schema":` + string(info.Tools[0].InputSchema) + `}`}}
}

// conformanceCalls makes the calls that the scenario dictates, or else calls every tool that the model is shown.
func conformanceCalls(t *testing.T, shown []fakeapi.Tool) []fakeapi.Call {
	var calls []fakeapi.Call
	var given struct {
		ToolCalls []struct {
			Name      string
			Arguments json.RawMessage
		}
	}
	if text := os.Getenv("MCP_CONFORMANCE_CONTEXT"); text != "" {
		if err := json.Unmarshal([]byte(text), &given); err != nil {
			t.Error(err)
		}
	}
	for _, call := range given.ToolCalls {
		calls = append(calls, fakeapi.Call{Name: call.Name, Arguments: string(call.Arguments)})
	}
	if calls != nil {
		return calls
	}
	for _, tool := range shown {
		arguments := "{}"
		if slices.Contains([]string{"add_numbers", "valid_tool"}, tool.Name) {
			arguments = `{"a":2,"b":3,"region":"north"}`
		}
		calls = append(calls, fakeapi.Call{Name: tool.Name, Arguments: arguments})
	}
	return calls
}
