package toolbox

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/sweep/sweep/loop/testdata/mcpservers"
)

func TestEveryRevisionOnEveryTransport(t *testing.T) {
	t.Parallel()
	for _, version := range mcp.ValidProtocolVersions {
		server := speaking(version, mcpservers.New("echo"))
		configs := map[string]Config{"stdio": program(t, "echo", "-speak", version), "http": address(t, server)}
		if version != mcpservers.Modern {
			configs["sse"] = address(t, server.SSE())
		}
		for name, config := range configs {
			t.Run(version+"/"+name, func(t *testing.T) {
				conn := connect(t, config)
				if info := conn.Info(); info.ProtocolVersion != version || info.ServerName != "test-server" || info.ServerVersion != "1.2.3" || info.Startup <= 0 {
					t.Errorf("info is %+v", info)
				}
				wantEcho(t, conn)
				wantToolError(t, use(t, conn, "absent", ""), false, "MCP error -32602: unknown tool")
			})
		}
	}
}

func TestTheEraDoesNotDependOnHowAServerTakesTheProbe(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		args []string
		want string
	}{
		"ignores it":      {[]string{"-speak", legacy, "-on-discover", "ignore"}, legacy},
		"dies of it":      {[]string{"-speak", legacy, "-on-discover", "exit"}, legacy},
		"slow and legacy": {[]string{"-speak", legacy, "-delay", "2200ms"}, legacy},
		"slow and modern": {[]string{"-delay", "2200ms"}, mcpservers.Modern},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			conn := connect(t, program(t, "echo", test.args...))
			if got := conn.Info().ProtocolVersion; got != test.want {
				t.Errorf("speaks %s, want %s", got, test.want)
			}
			wantEcho(t, conn)
		})
	}
}

func TestAServerThatDiesOfTheProbeIsProbedOnce(t *testing.T) {
	t.Parallel()
	log := filepath.Join(t.TempDir(), "starts")
	config := program(t, "echo", "-speak", legacy, "-on-discover", "exit", "-log", log)
	connect(t, config)
	connect(t, config)
	if starts, _ := os.ReadFile(log); strings.Count(string(starts), "\n") != 3 {
		t.Errorf("started as %q, want three starts", starts)
	}
}

func TestFallingBackFromOtherAnswersToTheProbe(t *testing.T) {
	t.Parallel()
	for name, answer := range map[string]string{
		"legacy versions only": `"result":{"supportedVersions":["2025-06-18"],"capabilities":{}}`,
		"unsupported version":  `"error":{"code":-32022,"message":"no","data":{"supported":["2025-06-18"]}}`,
		"empty result":         `"result":{}`,
	} {
		t.Run(name, func(t *testing.T) {
			server := speaking(legacy, mcpservers.New("echo"))
			server.Intercept = func(c *mcpservers.Call) string {
				if c.Method == "initialize" && c.Params.ProtocolVersion != legacy {
					return mcpservers.Refusal(-32602, "unsupported protocol version")
				}
				return map[string]string{"server/discover": answer}[c.Method]
			}
			wantEcho(t, connect(t, address(t, server)))
		})
	}
}

func TestStartFailuresNameTheStageAndTheCause(t *testing.T) {
	t.Parallel()
	status := func(code int) Config {
		return address(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }))
	}
	failToConnect(t, program(t, "exit-at-start"), StageStart, "exit status 3)\nthe server's stderr ends:\nfatal: cannot start")
	failToConnect(t, Config{Command: []string{"no-such-program"}}, StageStart, "install it")
	failToConnect(t, Config{Command: mcpservers.Command("echo"), Dir: filepath.Join(t.TempDir(), "absent")}, StageStart, "the folder to run in")
	failToConnect(t, Config{}, StageStart, "no command, url or tools")
	failToConnect(t, Config{URL: "localhost/mcp"}, StageConnect, "https://host/path")
	failToConnect(t, status(http.StatusUnauthorized), StageConnect, "valid token")
	failToConnect(t, status(http.StatusNotFound), StageConnect, "HTTP 404 Not Found; check that the url")
	failToConnect(t, address(t, speaking("2031-01-01", mcpservers.New("echo"))), StageConnect, `speaks MCP "2031-01-01"`)
}

func TestASilentServerEndsAtTheDeadline(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, err := Connect(ctx, program(t, "silent"))
	wantStartError(t, err, StageConnect, "did not answer in time")
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("%v does not wrap the context's error", err)
	}
}

func TestTheContextBoundsOnlyTheStart(t *testing.T) {
	t.Parallel()
	server := speaking(legacy, mcpservers.New("counter"))
	for _, config := range []Config{program(t, "counter"), address(t, server.SSE())} {
		ctx, cancel := context.WithCancel(t.Context())
		conn, err := Connect(ctx, config)
		if err != nil {
			t.Fatal(err)
		}
		wantText(t, use(t, conn, "bump", ""), "1")
		cancel()
		if result := use(t, conn, "bump", ""); result.Text != "2" || result.Startup != 0 {
			t.Errorf("got %+v, want 2 from the same session", result)
		}
		conn.Close()
	}
}

func TestHeadersAreNotSentToAnotherAddress(t *testing.T) {
	t.Parallel()
	var reached atomic.Bool
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
	defer other.Close()
	config := address(t, http.RedirectHandler(other.URL, http.StatusTemporaryRedirect))
	config.URL += "?key=canary-plum-71"
	_, err := Connect(t.Context(), config)
	wantStartError(t, err, StageConnect, "redirects to")
	if reached.Load() || strings.Contains(err.Error(), "canary") {
		t.Errorf("followed the redirect (%v), or showed the address: %v", reached.Load(), err)
	}
}

func TestHeadersReachTheServer(t *testing.T) {
	t.Parallel()
	for _, inner := range []http.Handler{mcpservers.New("echo"), speaking(legacy, mcpservers.New("echo")).SSE()} {
		config := address(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") != "Bearer dummy" {
				t.Errorf("%s %s came without the header", r.Method, r.URL)
			}
			inner.ServeHTTP(w, r)
		}))
		config.Headers = map[string]string{"Authorization": "Bearer dummy"}
		wantEcho(t, connect(t, config))
	}
}

func TestAllPagesAreListed(t *testing.T) {
	t.Parallel()
	conn := connect(t, program(t, "paged"))
	if got := toolNames(conn); got != "tool1 tool2 tool3 tool4 tool5" {
		t.Errorf("listed %s", got)
	}
	wantText(t, use(t, conn, "tool5", ""), "tool5")
}

// paging serves pages by cursor; "first" stands for none.
func paging(t *testing.T, page func(cursor string) string) Config {
	return address(t, &mcpservers.Server{Intercept: func(c *mcpservers.Call) string {
		switch {
		case c.Method != "tools/list":
			return ""
		case c.Params.Cursor == nil:
			return page("first")
		}
		return page(*c.Params.Cursor)
	}})
}

func page(tool, next string) string {
	return `"result":{"tools":[{"name":"` + tool + `"}],"nextCursor":` + next + `}`
}

func TestOddLists(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		pages map[string]string
		want  string
	}{
		"an empty cursor leads on":     {map[string]string{"first": page("a", `""`), "": page("b", "null")}, "a b"},
		"an empty cursor starts again": {map[string]string{"first": page("a", `"2"`), "2": page("b", `""`), "": page("a", `"2"`)}, "a b"},
		"an empty cursor is refused":   {map[string]string{"first": page("a", `""`), "": mcpservers.Refusal(-32602, "bad cursor")}, "a"},
		"a name comes twice":           {map[string]string{"first": page("a", `"2"`), "2": page("a", "null")}, "a"},
		"the server has no tools":      {map[string]string{"first": mcpservers.Refusal(-32601, "no")}, ""},
	} {
		if got := toolNames(connect(t, paging(t, func(cursor string) string { return test.pages[cursor] }))); got != test.want {
			t.Errorf("%s: listed %q, want %q", name, got, test.want)
		}
	}
	failToConnect(t, paging(t, func(string) string { return page("a", `"again"`) }), StageList, "circle")
	failToConnect(t, paging(t, func(cursor string) string { return page("a", `"`+cursor+`."`) }), StageList, "more than 1000 pages")
	failToConnect(t, paging(t, func(string) string { return page("", "null") }), StageList, "no name")
	failToConnect(t, paging(t, func(string) string { return `"result":{"tools":7}` }), StageList, "malformed")
	failToConnect(t, paging(t, func(string) string { return mcpservers.Refusal(-32603, "database down") }), StageList, "database down")

	names := make([]string, maxTools+1)
	for i := range names {
		names[i] = fmt.Sprint("t", i)
	}
	failToConnect(t, address(t, mcpservers.New("named", names...)), StageList, "more than 10000 tools")
}

func TestSchemasAndArgumentsKeepTheirBytes(t *testing.T) {
	t.Parallel()
	const schema = `{"z":1, "definitions":{"a":{"maximum":9007199254740993}},"type":"object","title":"<\u00e9>"}`
	const arguments = `{"z":9007199254740993,"a":1.0}`
	conn := connect(t, address(t, &mcpservers.Server{Tools: []mcpservers.Tool{
		{Name: "raw", Schema: schema, Run: func(c *mcpservers.Call) string { return mcpservers.Text(string(c.Params.Arguments)) }},
	}}))
	if got := string(conn.Tools()[0].InputSchema); got != schema {
		t.Errorf("the schema became %s", got)
	}
	wantText(t, use(t, conn, "raw", arguments), arguments)
	wantText(t, use(t, conn, "raw", ""), "{}")
	for _, bad := range []string{`{"bin":`, `[1]`} {
		wantToolError(t, use(t, conn, "raw", bad), false, "not a JSON object")
	}
}

func TestWireSeesBothDirections(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	seen := map[string]string{}
	config := program(t, "crash")
	config.Wire = func(direction string, message []byte) {
		mu.Lock()
		defer mu.Unlock()
		seen[direction] = string(message)
	}
	conn := connect(t, config)
	wantEcho(t, conn)
	if !strings.Contains(seen["send"], `"arguments":{"text":"hello"}`) || !strings.Contains(seen["receive"], `"text":"hello"`) {
		t.Errorf("the last messages were %q", seen)
	}
	if use(t, conn, "crash", ""); seen["receive"] != `{"stderr":"fatal: crashing as asked"}` {
		t.Errorf("after a crash it saw %s", seen["receive"])
	}
}

func TestAServerGetsItsVariablesAndNoKeys(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "canary-plum-71")
	config := program(t, "secret-echo")
	config.Env = map[string]string{"LOG_LEVEL": "warn"}
	environment := use(t, connect(t, config), "environ", "").Text
	if strings.Contains(environment, "canary") || !strings.Contains(environment, "LOG_LEVEL=warn") || !strings.Contains(environment, "PATH=") {
		t.Error("the server saw the key, or lacked LOG_LEVEL or PATH")
	}
}
