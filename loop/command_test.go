package loop_test

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sweep/sweep/loop"
)

const commandAgentFlag = "-command-agent"

// actAsCommandAgent makes the test binary an agent that writes its argument, or does as that says.
func actAsCommandAgent() {
	if len(os.Args) != 3 || os.Args[1] != commandAgentFlag {
		return
	}
	input, _ := io.ReadAll(os.Stdin)
	switch os.Args[2] {
	case "mirror":
		fmt.Printf("starting up\n{\"answer\": %s}\n", quoted(string(input)))
	case "echo":
		fmt.Printf("\n<%s> %s\n", input, os.Getenv("SWEEP_PARAMS"))
	case "mcp":
		config, _ := os.ReadFile(os.Getenv("SWEEP_MCP_CONFIG"))
		fmt.Println(os.Getenv("SWEEP_MCP_CONFIG"), os.Getenv("SWEEP_MCP_URL"), string(config))
	case "crash":
		fmt.Println(`{"usage": {"input_tokens": 100, "output_tokens": 10}}`)
		fmt.Fprintln(os.Stderr, "Traceback with", os.Getenv("TOKEN"))
		syscall.Exit(2)
	case "hang":
		time.Sleep(10 * time.Minute)
	default:
		fmt.Print(os.Args[2])
	}
	syscall.Exit(0)
}

func commandAgent(t *testing.T, behaviour string) loop.Definition {
	self, err := os.Executable()
	must(t, err)
	return loop.Definition{
		Model:   loop.Model{Provider: "openai", ID: "m", Price: &loop.Price{Rates: loop.Rates{Input: 2, Output: 8}}},
		Command: &loop.Command{Args: []string{self, commandAgentFlag, behaviour}},
	}
}

func TestCommandInput(t *testing.T) {
	d := commandAgent(t, "mirror")
	d.System, d.Command.Params = "Be brief.", map[string]json.RawMessage{"depth": []byte("3")}
	in := finish(t, prepare(t, d), asked("first", "second"))
	first, id, _ := strings.Cut(in.Steps[1].Text, `,"conversation_id":`)
	same(t, first, `{"format":1,"prompt":"first","model":"m","provider":"openai","system":"Be brief.","params":{"depth":3}`)
	same(t, len(id) > 20 && strings.HasSuffix(in.Answer, id), true)
	same(t, strings.HasSuffix(finish(t, prepare(t, d), asked("first")).Answer, id), false)
	mentions(t, in.Answer, `"prompt":"second","history":[{"role":"user","content":"first"},{"role":"assistant"`)
	same(t, in.Steps[1].Usage == nil && in.Steps[1].CostUSD == nil, true)
}

func TestCommandSpeaksText(t *testing.T) {
	d := commandAgent(t, "echo")
	d.Command.IO = "text"
	d.Command.Params = map[string]json.RawMessage{"depth": []byte("3")}
	in := finish(t, prepare(t, d), asked("first", "second"))
	same(t, in.Steps[1].Text, `<first> {"depth":3}`)
	mentions(t, in.Answer, "<User: first\n\nAssistant: <first> {\"depth\":3}\n\nUser: second>")
	d.System = "Be brief."
	mentions(t, d.Validate(), "system: would never reach")
}

func TestCommandReport(t *testing.T) {
	d := commandAgent(t, `{"answer": 42,
		"usage": [{"input_tokens": 100, "output_tokens": 10}, {"input_tokens": 100, "output_tokens": 10}],
		"tool_calls": ["web/search", {"name": "add", "arguments": "{\"a\": 1}", "result": 2, "is_error": true}]}`)
	in := asked("question")
	var l ledger
	must(t, prepare(t, d).Run(t.Context(), in, loop.RunOptions{Reserve: l.reserve}))
	same(t, append(l.reserved, l.settled...), []float64{0, 2 * replyCost})
	holds(t, &d, in, `answer == "42" && iterations == 2 && input_tokens == 200 && calls[0].server == "web" && calls[1].arguments.a == 1 && calls[1].is_error`)
}

func TestCommandFailuresAreErrors(t *testing.T) {
	host := newHost(t, loop.HostOptions{Secret: secrets(map[string]string{"TOKEN": canary})})
	for behaviour, want := range map[string]string{
		"crash": "Traceback with [redacted]", "Paris": "JSON object", `{"text": "Paris"}`: `no "answer"`,
		`{"answer": "", "usage": {"prompt_tokens": 5}}`:                                            "input_tokens and output_tokens",
		`{"answer": "", "usage": {"input_tokens": 5, "output_tokens": 1, "cache_read_tokens": 9}}`: "must include",
		`{"answer": "", "tool_calls": 1000000000000}`:                                              "at most",
	} {
		d, in := commandAgent(t, behaviour), asked("question")
		d.Command.Env = map[string]string{"TOKEN": loop.Secret("TOKEN")}
		var l ledger
		mentions(t, prepareOn(t, host, d).Run(t.Context(), in, loop.RunOptions{Reserve: l.reserve}), want)
		same(t, string(in.Stop)+kindsOf(in), "user failed")
		same(t, l.settled[0] > 0, behaviour == "crash")
	}
}

func TestCommandTimeout(t *testing.T) {
	d := commandAgent(t, "hang")
	d.Timeout = loop.Duration(50 * time.Millisecond)
	same(t, runOnce(t, d).Stop, loop.StopTimeout)
}
