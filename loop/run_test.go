package loop_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/sweep/sweep/loop"
)

func TestOneTurn(t *testing.T) {
	model := newScript(t, says("Paris"))
	d := model.agent()
	d.System, d.Instructions, d.QuestionTemplate = "Be brief.", []string{"Cite."}, "Q: {{prompt}}"
	in, checkpoints, seen := asked("{{prompt}} ${secret:KEY}"), 0, 0
	must(t, prepare(t, d).Run(t.Context(), in, loop.RunOptions{
		Checkpoint: func(*loop.Instance) error { checkpoints++; return nil },
		OnStep:     func(loop.Step) { seen++ },
	}))
	same(t, []string{in.Answer, string(in.Stop), kindsOf(in)}, []string{"Paris", "answered", "user model"})
	same(t, *in.Steps[1].CostUSD, replyCost)
	same(t, in.Elapsed, in.Steps[1].Duration)
	same(t, []int{checkpoints, seen}, []int{0, 2})
	mentions(t, model.sent()[0], `Be brief.\n\nCite.`, "Q: {{prompt}} ${secret:KEY}", "8192")
}

func TestStops(t *testing.T) {
	forever := calls("lookup {}")
	for _, c := range []struct {
		want     loop.StopReason
		reply    http.HandlerFunc
		set      func(*loop.Definition)
		requests int
	}{
		{loop.StopMaxIterations, forever, func(*loop.Definition) {}, 10},
		{loop.StopMaxIterations, forever, func(d *loop.Definition) { d.MaxIterations = 2 }, 2},
		{loop.StopMaxTotalTokens, forever, func(d *loop.Definition) { d.MaxTotalTokens = 300 }, 3},
		{loop.StopMaxCost, forever, func(d *loop.Definition) { d.MaxCost = 3 * replyCost }, 3},
		{loop.StopMaxCost, forever, func(d *loop.Definition) {
			d.MaxCost, d.Servers[0].ToolPrices = 0.015, map[string]float64{"lookup": 0.01}
		}, 2},
		{loop.StopWhen, forever, func(d *loop.Definition) { d.StopWhen = `count(calls, .result == "north") == 4` }, 4},
		{loop.StopAnswered, says("done"), func(d *loop.Definition) { d.MaxTotalTokens, d.MaxIterations = 5, 1 }, 1},
		{loop.StopMaxOutputTokens, completion(`"content":"It is"`, "length", usualUsage), func(*loop.Definition) {}, 1},
		{loop.StopRefusal, completion(`"refusal":"No."`, "content_filter", usualUsage), func(*loop.Definition) {}, 1},
		{loop.StopContextOverflow, refuses(400, "context_length_exceeded", "maximum context length"), func(*loop.Definition) {}, 1},
	} {
		t.Run(string(c.want), func(t *testing.T) {
			model := newScript(t, c.reply)
			d := model.agent(lookup("north"))
			c.set(&d)
			in := runOnce(t, d)
			same(t, in.Stop, c.want)
			same(t, len(model.sent()), c.requests)
			same(t, in.Detail == "", c.want == loop.StopAnswered)
		})
	}
}

func TestTimeoutEndsARequest(t *testing.T) {
	model := newScript(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	d := model.agent()
	d.Timeout = loop.Duration(50 * time.Millisecond)
	in := runOnce(t, d)
	same(t, in.Stop, loop.StopTimeout)
	same(t, in.Elapsed >= 50*time.Millisecond, true)
	if len(model.sent()) > 0 { // on a busy machine the time can run out first
		mentions(t, in.Warnings, "cut off")
	}
}

func TestLimitsHoldWithoutUsage(t *testing.T) {
	d := newScript(t, completion(`"tool_calls":[{"id":"a","function":{"name":"lookup","arguments":"{}"}}]`, "tool_calls", "null")).agent(lookup("north"))
	d.MaxTotalTokens = 200
	in := runOnce(t, d)
	same(t, in.Stop, loop.StopMaxTotalTokens)
	same(t, in.Steps[1].Usage == nil && in.Steps[1].CostUSD == nil, true)
	mentions(t, in.Warnings, "estimate")
}

func TestFailedAttemptsAreNotTheAgents(t *testing.T) {
	busy := refuses(429, "rate_limit_exceeded", "slow down")
	in := runOnce(t, newScript(t, busy, busy, says("ok")).agent())
	same(t, kindsOf(in), "user failed failed model")
	same(t, in.Elapsed, in.Steps[3].Duration)
	same(t, *in.Steps[1].CostUSD, 0)
	same(t, in.Steps[3].Wait > 0, true)
}

func TestSpentQuotaStopsTheModelForEveryAgent(t *testing.T) {
	model := newScript(t, refuses(429, "insufficient_quota", "You exceeded your current quota"))
	host, d := newHost(t, loop.HostOptions{}), model.agent()
	var err error
	for i := range 20 {
		d.Seed = new(int64(i))
		err = prepareOn(t, host, d).Run(t.Context(), asked("question"), loop.RunOptions{})
	}
	same(t, errors.Is(err, loop.ErrModelStopped), true)
	mentions(t, err, "quota")
	same(t, len(model.sent()) < 10, true)
}

func TestTurns(t *testing.T) {
	model := newScript(t, says("one"), says("two"), says("three"))
	d := model.agent()
	d.MaxIterations, d.QuestionTemplate = 1, "Q: {{prompt}}"
	agent := prepare(t, d)
	in := finish(t, agent, finish(t, agent, asked("first", "second")))
	same(t, in.Answer, "two")
	in = restored(t, saved(t, in))
	in.Goal.Turns = append(in.Goal.Turns, "third")
	same(t, finish(t, agent, in).Answer, "three")
	mentions(t, model.sent()[2], "Q: first", "one", `"second"`, "two", `"third"`)

	d.MaxTotalTokens = 200
	same(t, finish(t, prepare(t, d), asked("a", "b", "c")).Stop, loop.StopMaxTotalTokens)
}

func TestOutputSchema(t *testing.T) {
	for reply, want := range map[string]string{
		`{"days": 30}`:                          `answered {"days": 30}`,
		"Here:\n```json\n{\"days\": 30}\n```\n": `answered {"days": 30}`,
		`{"days": "30"}`:                        `contract {"days": "30"}`,
		`{"days": 30} or so`:                    `contract {"days": 30} or so`,
		"```":                                   "contract ```",
	} {
		model := newScript(t, says(reply))
		d := model.agent()
		d.OutputSchema = json.RawMessage(`{"type": "object", "properties": {"days": {"type": "integer"}}}`)
		in := runOnce(t, d)
		same(t, string(in.Stop)+" "+in.Answer, want)
		mentions(t, model.sent()[0], "days")
	}
}

func TestWarnsOfAMisconfiguredServer(t *testing.T) {
	for text, warnings := range map[string]int{
		`{"name": "lookup", "arguments": {}}`: 1, "<tool_call>x</tool_call>": 1, "lookup(id=3)": 1,
		"I used lookup (twice).": 0, `{"arguments": ["for", "against"]}`: 0,
	} {
		same(t, len(runOnce(t, newScript(t, says(text)).agent(lookup("north"))).Warnings), warnings)
	}
	for usage, warnings := range map[string]int{"500": 1, "12000": 0} {
		model := newScript(t, completion(`"content":"ok"`, "stop", `{"completion_tokens":1,"prompt_tokens":`+usage+`}`))
		same(t, len(finish(t, prepare(t, model.agent()), asked(strings.Repeat("words ", 10_000))).Warnings), warnings)
	}
}

func TestCancelledRunSendsNothing(t *testing.T) {
	model := newScript(t, says("ok"))
	agent, in := prepare(t, model.agent()), asked("question")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	same(t, errors.Is(agent.Run(ctx, in, loop.RunOptions{}), context.Canceled), true)
	same(t, len(model.sent()), 0)
	same(t, kindsOf(finish(t, agent, in)), "user model")
}

// BenchmarkOneTurn includes the loopback server's share.
func BenchmarkOneTurn(b *testing.B) {
	agent := prepare(b, newScript(b, says("Paris")).agent())
	b.ReportAllocs()
	for b.Loop() {
		must(b, agent.Run(b.Context(), asked("What is the capital of France?"), loop.RunOptions{}))
	}
}

func BenchmarkOneTurnSimulated(b *testing.B) {
	agent := prepare(b, loop.Definition{Model: loop.Model{Provider: "simulated"}})
	finish(b, agent, asked("Load the tokenizer."))
	b.ReportAllocs()
	for b.Loop() {
		must(b, agent.Run(b.Context(), asked("What is the capital of France?"), loop.RunOptions{}))
	}
}
