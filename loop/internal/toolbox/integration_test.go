//go:build integration && unix

package toolbox

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sweep/sweep/loop/internal/process"
	"github.com/sweep/sweep/loop/testdata/mcpservers"
)

// installed returns a path under the folder that .ci/install/mcp.sh fills.
func installed(t *testing.T, path string) string {
	t.Helper()
	path = filepath.Join(os.Getenv("SWEEP_TEST_TOOLS"), path)
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("%v; set SWEEP_TEST_TOOLS and run .ci/install/mcp.sh", err)
	}
	return path
}

func testdata(t *testing.T, name string) string {
	t.Helper()
	path, err := filepath.Abs(filepath.Join("..", "..", "testdata", "mcpservers", name))
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func npmServer(t *testing.T, name string, args ...string) Config {
	return Config{
		Name:    name,
		Command: append([]string{installed(t, "mcp/node_modules/.bin/mcp-server-"+name)}, args...),
		Env:     map[string]string{"PATH": installed(t, "node/bin") + ":" + os.Getenv("PATH")},
	}
}

// bareAndSandboxed runs a test of a server that reads one folder.
func bareAndSandboxed(t *testing.T, config Config, folder string, test func(*testing.T, *Conn)) {
	t.Run("bare", func(t *testing.T) { test(t, connect(t, config)) })
	t.Run("sandboxed", func(t *testing.T) {
		needBubblewrap(t)
		config.Sandbox = &Sandbox{Read: []string{folder}}
		test(t, connect(t, config))
	})
}

func wantPart(t *testing.T, result Result, want string) {
	t.Helper()
	if result.IsError || strings.Count(result.Text, want) != 1 {
		t.Errorf("got %q (error: %v), want %q in it once", result.Text, result.IsError, want)
	}
}

func TestOfficialFilesystemServer(t *testing.T) {
	file := plant(t, filepath.Join(t.TempDir(), "policy.txt"), "30 days")
	folder := filepath.Dir(file)
	bareAndSandboxed(t, npmServer(t, "filesystem", folder), folder, func(t *testing.T, conn *Conn) {
		if len(conn.Tools()) != 14 || conn.Info().ProtocolVersion != "2025-11-25" {
			t.Errorf("%+v lists %s", conn.Info(), toolNames(conn))
		}
		wantText(t, use(t, conn, "read_text_file", fmt.Sprintf(`{"path":%q}`, file)), "30 days")
		wantToolError(t, use(t, conn, "read_text_file", fmt.Sprintf(`{"path":%q}`, file+".absent")), false, "ENOENT")
	})
}

func TestOfficialMemoryServer(t *testing.T) {
	config := npmServer(t, "memory")
	config.Env["MEMORY_FILE_PATH"] = filepath.Join(t.TempDir(), "memory.jsonl")
	conn := connect(t, config)
	wantPart(t, use(t, conn, "create_entities", `{"entities":[{"name":"kettle","entityType":"product","observations":["boils"]}]}`), "boils")
	wantPart(t, use(t, conn, "read_graph", ""), "boils")
}

func TestNpxRunsInTheSandbox(t *testing.T) {
	needBubblewrap(t)
	config := npmServer(t, "memory")
	config.Command, config.Dir = []string{"npx", "--offline", "mcp-server-memory"}, installed(t, "mcp")
	config.Sandbox = &Sandbox{Read: []string{config.Dir}}
	wantPart(t, use(t, connect(t, config), "read_graph", ""), "entities")
}

// everythingAt starts the server on a loopback port.
func everythingAt(t *testing.T, mode, path string) Config {
	config := npmServer(t, "everything", mode)
	config.Env["PORT"], config.Env["NODE_OPTIONS"] = "0", fmt.Sprintf("--require %q", testdata(t, "loopback.cjs"))
	// It logs to stdout, which nobody reads.
	child, err := process.Start(process.Spec{Args: append([]string{"sh", "-c", `exec "$@" >/dev/null`, "sh"}, config.Command...), Env: process.Environment(config.Env)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := child.Kill(); err != nil {
			t.Error(err)
		}
		child.Stdout.Close()
	})
	var port []string
	eventually(t, "the server listens", func() bool {
		port = regexp.MustCompile(`loopback port (\d+)`).FindStringSubmatch(child.StderrTail())
		return port != nil
	})
	return Config{URL: "http://127.0.0.1:" + port[1] + path}
}

func TestOfficialEverythingServer(t *testing.T) {
	for name, config := range map[string]Config{
		"stdio": npmServer(t, "everything"), "http": everythingAt(t, "streamableHttp", "/mcp"), "sse": everythingAt(t, "sse", "/sse"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			conn := connect(t, config)
			if len(conn.Tools()) != 14 {
				t.Errorf("it lists %s", toolNames(conn))
			}
			wantText(t, use(t, conn, "echo", `{"message":"hi"}`), "Echo: hi")
			wantPart(t, use(t, conn, "get-structured-content", `{"location":"Chicago"}`), "humidity")
			wantPart(t, use(t, conn, "get-resource-links", `{"count":1}`), "[resource link demo://")
			wantPart(t, use(t, conn, "get-resource-reference", `{}`), "[resource demo://")
			if images := use(t, conn, "get-tiny-image", "").Images; len(images) != 1 {
				t.Errorf("got %d images", len(images))
			}
			wantPart(t, send(t, conn, Request{Tool: "trigger-elicitation-request", Input: answering("Ada")}), "Name: Ada")
			wantPart(t, use(t, conn, "trigger-elicitation-request", ""), "declined")
			wantPart(t, use(t, conn, "simulate-research-query", `{"topic":"kettles"}`), "Research Report: kettles")
		})
	}
}

func TestPythonSDK(t *testing.T) {
	config := Config{Command: []string{installed(t, "mcp-python/bin/python"), testdata(t, "python_server.py")}}
	bareAndSandboxed(t, config, t.TempDir(), func(t *testing.T, conn *Conn) {
		if info := conn.Info(); info.ProtocolVersion != mcpservers.Modern || info.ServerName != "python-test" {
			t.Errorf("info is %+v", info)
		}
		wantText(t, use(t, conn, "add", `{"a":2,"b":3}`), "5")
		wantText(t, use(t, conn, "split", `{"text":"a b"}`), "a\nb")
		wantToolError(t, use(t, conn, "refuse", ""), false, "not today")
	})
}

func goSDKServer() *sdk.Server {
	type pair struct{ A, B int }
	type sum struct{ Sum int }
	server := sdk.NewServer(&sdk.Implementation{Name: "go-test", Version: "1"}, &sdk.ServerOptions{PageSize: 1})
	sdk.AddTool(server, &sdk.Tool{Name: "add"}, func(_ context.Context, _ *sdk.CallToolRequest, in pair) (*sdk.CallToolResult, sum, error) {
		return nil, sum{in.A + in.B}, nil
	})
	server.AddTool(&sdk.Tool{Name: "ask", InputSchema: anyObject}, func(_ context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		answer, given := request.Params.InputResponses["who"]
		if !given {
			return &sdk.CallToolResult{InputRequests: sdk.InputRequestMap{
				"who": &sdk.ElicitParams{Message: "Who?", RequestedSchema: json.RawMessage(mcpservers.Form)},
			}}, nil
		}
		text, err := json.Marshal(answer)
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: string(text)}}}, err
	})
	return server
}

func TestGoSDK(t *testing.T) {
	server := func(*http.Request) *sdk.Server { return goSDKServer() }
	for name, test := range map[string]struct {
		handler http.Handler
		version string
	}{
		"default options": {sdk.NewStreamableHTTPHandler(server, nil), "2025-11-25"},
		"stateless":       {sdk.NewStreamableHTTPHandler(server, &sdk.StreamableHTTPOptions{Stateless: true}), mcpservers.Modern},
		"sse":             {sdk.NewSSEHandler(server, nil), "2025-11-25"},
	} {
		t.Run(name, func(t *testing.T) {
			conn := connect(t, address(t, test.handler))
			if info := conn.Info(); info.ProtocolVersion != test.version || info.ServerName != "go-test" || toolNames(conn) != "add ask" {
				t.Errorf("%+v lists %s", info, toolNames(conn))
			}
			wantText(t, use(t, conn, "add", `{"A":2,"B":3}`), `{"Sum":5}`)
			wantText(t, send(t, conn, Request{Tool: "ask", Input: answering("ada")}), accepted("ada"))
			wantToolError(t, use(t, conn, "absent", ""), false, "-32602")
		})
	}
}
