package toolbox

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/sweep/sweep/loop/testdata/mcpservers"
)

const legacy = "2025-06-18"

func TestMain(m *testing.M) {
	mcpservers.Main()
	os.Exit(m.Run())
}

func program(t *testing.T, kind string, args ...string) Config {
	return Config{Name: t.Name(), Command: mcpservers.Command(kind, args...)}
}

func address(t *testing.T, handler http.Handler) Config {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return Config{Name: t.Name(), URL: server.URL}
}

func speaking(version string, server *mcpservers.Server) *mcpservers.Server {
	server.Version = version
	return server
}

func connect(t testing.TB, config Config) *Conn {
	t.Helper()
	conn, err := Connect(context.Background(), config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := conn.Close(); err != nil {
			t.Error(err)
		}
	})
	return conn
}

func failToConnect(t *testing.T, config Config, stage, want string) {
	t.Helper()
	conn, err := Connect(t.Context(), config)
	if err == nil {
		conn.Close()
	}
	wantStartError(t, err, stage, want)
}

func wantStartError(t *testing.T, err error, stage, want string) {
	t.Helper()
	if failure, ok := errors.AsType[*StartError](err); !ok || failure.Stage != stage || !strings.Contains(err.Error(), want) {
		t.Fatalf("got %v, want a failure at %s with %q", err, stage, want)
	}
}

func send(t testing.TB, conn *Conn, request Request) Result {
	t.Helper()
	result, err := conn.Call(t.Context(), request)
	if err != nil {
		t.Errorf("calling %s: %v", request.Tool, err)
	}
	return result
}

func use(t testing.TB, conn *Conn, tool, arguments string) Result {
	t.Helper()
	return send(t, conn, Request{Tool: tool, Arguments: json.RawMessage(arguments)})
}

// hurried makes one call with a short timeout. No other call may be starting.
func hurried(t *testing.T, conn *Conn, request Request) Result {
	t.Helper()
	defer func(usual time.Duration) { conn.config.CallTimeout = usual }(conn.config.CallTimeout)
	conn.config.CallTimeout = 100 * time.Millisecond
	return send(t, conn, request)
}

func wantText(t testing.TB, result Result, want string) {
	t.Helper()
	if result.IsError || result.Text != want {
		t.Errorf("got %.200q (error: %v), want %.200q", result.Text, result.IsError, want)
	}
}

func wantToolError(t *testing.T, result Result, broke bool, want string) {
	t.Helper()
	if !result.IsError || result.Broke != broke || !strings.Contains(result.Text, want) {
		t.Errorf("got %.200q (error: %v, broke: %v), want an error with %q (broke: %v)", result.Text, result.IsError, result.Broke, want, broke)
	}
}

func wantEcho(t *testing.T, conn *Conn) {
	t.Helper()
	wantText(t, use(t, conn, "echo", `{"text":"hello"}`), "hello")
}

func trail(result Result) string {
	var steps []string
	for _, exchange := range result.Exchanges {
		steps = append(steps, exchange.Method+" "+exchange.Outcome)
	}
	return strings.Join(steps, ", ")
}

func toolNames(conn *Conn) string {
	var names []string
	for _, tool := range conn.Tools() {
		names = append(names, tool.Name)
	}
	return strings.Join(names, " ")
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func answering(name string) func(context.Context, InputRequest) (map[string]json.RawMessage, bool) {
	return func(context.Context, InputRequest) (map[string]json.RawMessage, bool) {
		return map[string]json.RawMessage{"name": json.RawMessage(`"` + name + `"`), "unasked": json.RawMessage("1")}, true
	}
}

func accepted(name string) string {
	return `{"action":"accept","content":{"colour":"green","name":"` + name + `"}}`
}
