package loop_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/loop/testdata/fakeapi"
)

const puppetFlag = "-puppet"

// actAsPuppet makes the test binary a program that hands its environment to the test, and writes what that answers.
func actAsPuppet() {
	if len(os.Args) != 3 || os.Args[1] != puppetFlag {
		return
	}
	prompt, _ := io.ReadAll(os.Stdin)
	given, _ := json.Marshal(append(os.Environ(), "STDIN="+string(prompt)))
	response, err := http.Post(os.Args[2], "application/json", bytes.NewReader(given))
	if err != nil {
		syscall.Exit(9)
	}
	output, _ := io.ReadAll(response.Body)
	_ = response.Body.Close()
	if fmt.Print(string(output)); string(output) == crash {
		syscall.Exit(1)
	}
	syscall.Exit(0)
}

// crash, as a puppet's answer, has it exit with an error.
const crash = "crash"

// A client is a metered program's view of its gateway.
type client struct {
	t      *testing.T
	env    map[string]string
	killed <-chan struct{}
	beta   string // that it asks Anthropic for
}

// metered returns an agent whose program does what act does.
func metered(t *testing.T, model loop.Model, act func(c *client) string) loop.Definition {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var pairs []string
		body, _ := io.ReadAll(r.Body)
		_ = json.Unmarshal(body, &pairs)
		c := &client{t: t, env: map[string]string{}, killed: r.Context().Done()}
		for _, pair := range pairs {
			name, value, _ := strings.Cut(pair, "=")
			c.env[name] = value
		}
		fmt.Fprint(w, act(c))
	}))
	t.Cleanup(server.Close)
	self, err := os.Executable()
	must(t, err)
	return loop.Definition{
		Model: model, Command: &loop.Command{Args: []string{self, puppetFlag, server.URL}, Metered: true, IO: "text"},
	}
}

func fakeModel(t *testing.T, format string, respond func(fakeapi.Request) fakeapi.Reply) (loop.Model, *fakeapi.Server) {
	fake := fakeapi.New(t, format, respond)
	t.Cleanup(func() { same(t, fake.Refusals(), []string(nil)) })
	return loop.Model{
		Name: format, Provider: format, ID: "the-model", BaseURL: fake.URL, APIKey: fakeapi.Key,
		Price: &loop.Price{Rates: loop.Rates{Input: 2, Output: 8}},
	}, fake
}

func sayingOK(fakeapi.Request) fakeapi.Reply {
	return fakeapi.Reply{Text: "OK", Usage: fakeapi.Usage{Input: 100, Output: 10}}
}

// open sends a request as the format's SDK would.
func (c *client) open(format, body string) (*http.Response, error) {
	address, header, key := c.env["OPENAI_BASE_URL"], "Authorization", "Bearer "+c.env["OPENAI_API_KEY"]
	switch format {
	case "openai":
		address += "/chat/completions"
	case "openai-responses":
		address += "/responses"
	case "anthropic":
		address, header, key = c.env["ANTHROPIC_BASE_URL"]+"/v1/messages", "X-Api-Key", c.env["ANTHROPIC_API_KEY"]
	case "gemini":
		address, header, key = c.env["GOOGLE_GEMINI_BASE_URL"], "X-Goog-Api-Key", c.env["GEMINI_API_KEY"]
		method := "generateContent"
		if strings.Contains(body, streamed) {
			method = "streamGenerateContent?alt=sse"
		}
		address += "/v1beta/models/its-own:" + method
		body = strings.Replace(body, streamed, "", 1)
	default:
		address = c.env["ANTHROPIC_BASE_URL"] + format
	}
	request, _ := http.NewRequest(http.MethodPost, address, strings.NewReader(body))
	request.Header.Set(header, key)
	request.Header.Set("Content-Type", "application/json")
	if format == "anthropic" {
		request.Header.Set("Anthropic-Version", "2023-06-01")
		request.Header.Set("Anthropic-Beta", cmp.Or(c.beta, "something-new"))
	}
	return http.DefaultClient.Do(request)
}

// post returns the status and the body, or 0 and the error. format may be a path.
func (c *client) post(format, body string) (int, string) {
	response, err := c.open(format, body)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, err.Error()
	}
	return response.StatusCode, string(reply)
}

func (c *client) ask(format, body string) string {
	status, reply := c.post(format, body)
	if status != http.StatusOK {
		c.t.Errorf("status %d: %s", status, reply)
	}
	return reply
}

const streamed = `"stream":true,`

// hello is a request in Chat Completions, with more fields.
func hello(fields string) string {
	return `{` + fields + `"model":"its-own","messages":[{"role":"user","content":"hi"}]}`
}

// conversationIn is a request with the system prompt "Own." and a tool. With called, it has the result of a call.
func conversationIn(format, fields string, called bool) string {
	const schema = `{"type":"object","properties":{"q":{"type":"string"}}}`
	opening, rest, closing := "", "", "]}"
	switch format {
	case "openai":
		opening = `"model":"its-own","tools":[{"type":"function","function":{"name":"find","parameters":` + schema + `}}],
			"messages":[{"role":"system","content":"Own."},{"role":"user","content":"hi"}`
		rest = `,{"role":"assistant","tool_calls":[{"id":"c1","type":"function",
			"function":{"name":"find","arguments":"{\"q\":\"x\"}"}}]},{"role":"tool","tool_call_id":"c1","content":"found"}`
	case "openai-responses":
		opening = `"model":"its-own","instructions":"Own.","tools":[{"type":"function","name":"find","strict":false,
			"parameters":` + schema + `}],"input":[{"role":"user","content":"hi"}`
		rest = `,{"type":"function_call","call_id":"c1","name":"find","arguments":"{\"q\":\"x\"}"},
			{"type":"function_call_output","call_id":"c1","output":"found"}`
	case "anthropic":
		opening = `"model":"its-own","max_tokens":9000,"system":[{"type":"text","text":"Own."}],
			"tools":[{"name":"find","input_schema":` + schema + `}],"messages":[{"role":"user","content":"hi"}`
		rest = `,{"role":"assistant","content":[{"type":"tool_use","id":"c1","name":"find","input":{"q":"x"}}]},
			{"role":"user","content":[{"type":"tool_result","tool_use_id":"c1","content":"found"}]}`
	case "gemini":
		opening = `"system_instruction":{"parts":[{"text":"Own."}]},"tools":[{"functionDeclarations":[{"name":"find",
			"parametersJsonSchema":` + schema + `}]}],"contents":[{"role":"user","parts":[{"text":"hi"}]}`
		rest = `,{"role":"model","parts":[{"functionCall":{"name":"find","args":{"q":"x"}},
			"thoughtSignature":"skip_thought_signature_validator"}]},
			{"role":"user","parts":[{"functionResponse":{"name":"find","response":{"output":"found"}}}]}`
	}
	if !called {
		rest = ""
	}
	return "{" + fields + opening + rest + closing
}

// findsThenSays calls the tool of conversationIn, and then answers.
func findsThenSays(r fakeapi.Request) fakeapi.Reply {
	reply := sayingOK(r)
	if r.Last().Role == "user" {
		reply.Text = ""
		reply.Calls = []fakeapi.Call{{ID: "c1", Name: "find", Arguments: `{"q":"x"}`}}
	}
	return reply
}

func measuredAs(d loop.Definition, in *loop.Instance, name string) float64 {
	values, _ := d.Measure(nil, d.Consumption(in))
	for i, m := range loop.Measurements() {
		if m.Name == name {
			return values[i]
		}
	}
	panic(name)
}
