package loop_test

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/loop/testdata/mcpservers"
)

func TestMain(m *testing.M) {
	mcpservers.Main()
	actAsCommandAgent()
	actAsPuppet()
	os.Exit(m.Run())
}

// A script is a model that gives its replies in order, and then repeats the last.
type script struct {
	url string

	mu       sync.Mutex
	requests []string
}

// replyCost is what 100 tokens in and 10 out cost at the price of script.agent.
const replyCost = 0.00028

func newScript(t testing.TB, replies ...http.HandlerFunc) *script {
	s := &script{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		reply := replies[min(len(s.requests), len(replies)-1)]
		s.requests = append(s.requests, string(body))
		s.mu.Unlock()
		w.Header().Set("Content-Type", "application/json")
		reply(w, r)
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

func (s *script) agent(servers ...loop.Server) loop.Definition {
	price := &loop.Price{Rates: loop.Rates{Input: 2, Output: 8}}
	return loop.Definition{Model: loop.Model{Provider: "openai", ID: "m", BaseURL: s.url, Price: price}, Servers: servers}
}

func (s *script) sent() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return append([]string(nil), s.requests...)
}

func quoted(text string) string {
	encoded, _ := json.Marshal(text)
	return string(encoded)
}

const usualUsage = `{"prompt_tokens":100,"completion_tokens":10}`

func completion(message, finish, usage string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"choices":[{"message":{"role":"assistant",%s},"finish_reason":%q}],"usage":%s}`, message, finish, usage)
	}
}

func says(text string) http.HandlerFunc {
	return completion(`"content":`+quoted(text), "stop", usualUsage)
}

// calls takes each call as a tool's name, a space and its arguments.
func calls(list ...string) http.HandlerFunc {
	for i, call := range list {
		name, arguments, _ := strings.Cut(call, " ")
		list[i] = fmt.Sprintf(`{"id":"c%d","type":"function","function":{"name":%q,"arguments":%s}}`, i, name, quoted(arguments))
	}
	return completion(`"tool_calls":[`+strings.Join(list, ",")+`]`, "tool_calls", usualUsage)
}

func refuses(status int, code, message string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After-Ms", "5")
		w.WriteHeader(status)
		fmt.Fprintf(w, `{"error":{"code":%q,"message":%q}}`, code, message)
	}
}

func newHost(t testing.TB, options loop.HostOptions) *loop.Host {
	if options.Secret == nil {
		options.Secret = secrets(nil)
	}
	host := loop.NewHost(options)
	t.Cleanup(func() { must(t, host.Close()) })
	return host
}

func secrets(values map[string]string) func(string) (string, bool) {
	return func(name string) (string, bool) {
		value, ok := values[name]
		return value, ok
	}
}

func prepareOn(t testing.TB, host *loop.Host, d loop.Definition) *loop.Agent {
	t.Helper()
	agent, err := host.Prepare(t.Context(), d, nil)
	must(t, err)
	return agent
}

// prepare uses a host of its own, which stands for another process.
func prepare(t testing.TB, d loop.Definition) *loop.Agent {
	t.Helper()
	return prepareOn(t, newHost(t, loop.HostOptions{}), d)
}

func asked(turns ...string) *loop.Instance { return &loop.Instance{Goal: loop.Goal{Turns: turns}} }

func finish(t testing.TB, agent *loop.Agent, in *loop.Instance) *loop.Instance {
	t.Helper()
	must(t, agent.Run(t.Context(), in, loop.RunOptions{}))
	return in
}

func runOnce(t testing.TB, d loop.Definition) *loop.Instance {
	t.Helper()
	return finish(t, prepare(t, d), asked("question"))
}

func program(name, kind string, args ...string) loop.Server {
	return loop.Server{Name: name, Command: mcpservers.Command(kind, args...)}
}

func remote(t testing.TB, name string, handler http.Handler) loop.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return loop.Server{Name: name, URL: server.URL}
}

// lookup is a server whose one tool returns the server's name.
func lookup(name string) loop.Server {
	return loop.Server{Name: name, Tools: []loop.FixtureTool{{Name: "lookup", Description: "Looks in " + name + ".", Expr: quoted(name)}}}
}

func callsOf(in *loop.Instance) []loop.Call {
	var made []loop.Call
	for _, step := range in.Steps {
		if step.Call != nil {
			made = append(made, *step.Call)
		}
	}
	return made
}

func resultsOf(in *loop.Instance) []string {
	var results []string
	for _, call := range callsOf(in) {
		results = append(results, call.Result)
	}
	return results
}

func kindsOf(in *loop.Instance) string {
	var kinds []string
	for _, step := range in.Steps {
		kinds = append(kinds, string(step.Kind))
	}
	return strings.Join(kinds, " ")
}

func saved(t testing.TB, in *loop.Instance) string {
	t.Helper()
	encoded, err := json.MarshalIndent(in, "", " ")
	must(t, err)
	return string(encoded)
}

func restored(t testing.TB, encoded string) *loop.Instance {
	t.Helper()
	in := new(loop.Instance)
	must(t, json.Unmarshal([]byte(encoded), in))
	return in
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t testing.TB, got, want T) {
	t.Helper()
	near := cmp.Comparer(func(a, b float64) bool { return a == b || math.Abs(a-b) < 1e-12 })
	if diff := cmp.Diff(want, got, near); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func mentions(t testing.TB, text any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(text), part) {
			t.Errorf("%q is not in: %.2000s", part, fmt.Sprint(text))
		}
	}
}

func omits(t testing.TB, text any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(fmt.Sprint(text), part) {
			t.Errorf("%q is in: %.2000s", part, fmt.Sprint(text))
		}
	}
}
