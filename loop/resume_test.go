package loop_test

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/loop/testdata/mcpservers"
)

// pauseAt runs an instance until a checkpoint mentions mark, and returns that checkpoint.
func pauseAt(t *testing.T, agent *loop.Agent, mark string) string {
	t.Helper()
	pause, checkpoint := make(chan struct{}), ""
	err := agent.Run(t.Context(), asked("question"), loop.RunOptions{Pause: pause, Checkpoint: func(in *loop.Instance) error {
		if encoded, _ := json.Marshal(in); checkpoint == "" && strings.Contains(string(encoded), mark) {
			checkpoint = string(encoded)
			close(pause)
		}
		return nil
	}})
	if !errors.Is(err, loop.ErrPaused) {
		t.Fatalf("got %v, want a pause", err)
	}
	return checkpoint
}

func TestEveryCheckpointResumesToTheSameEnd(t *testing.T) {
	for _, strategy := range []string{"full", "window", "compact"} {
		d := shop(1)
		d.Context, d.ContextKeep = strategy, 1
		var checkpoints []string
		whole := asked("Who sold order 7, and for how much?", "Where does the buyer of order 7 live?")
		must(t, prepare(t, d).Run(t.Context(), whole, loop.RunOptions{Checkpoint: func(in *loop.Instance) error {
			checkpoints = append(checkpoints, saved(t, in))
			return nil
		}}))
		same(t, whole.Answer, "Leeds")
		same(t, len(checkpoints), len(whole.Steps)-3) // not after the questions, nor the last answer
		for _, checkpoint := range checkpoints {
			resumed := finish(t, prepare(t, d), restored(t, checkpoint))
			same(t, resumed.Answer, whole.Answer)
			same(t, usageOf(resumed), usageOf(whole))
		}
	}
}

func usageOf(in *loop.Instance) []*loop.Usage {
	var usage []*loop.Usage
	for _, step := range in.Steps {
		usage = append(usage, step.Usage)
	}
	return usage
}

func TestRemoteTaskOutlivesCompactionAndItsHost(t *testing.T) {
	tasks := mcpservers.NewTasks()
	server := remote(t, "s", tasks)
	server.ToolPrices = map[string]float64{"work": 0.5}
	model := newScript(t, calls(`echo {"text":"alpha"}`), calls(`echo {"text":"beta"}`), says("notes one"),
		calls("work {}"), says("notes two"), says("done"))
	d := model.agent(server)
	d.Context, d.ContextKeep = "compact", 1
	in := restored(t, pauseAt(t, prepare(t, d), "task-1"))
	tasks.Finish("task-1", "the report")

	var l ledger
	must(t, prepare(t, d).Run(t.Context(), in, loop.RunOptions{Reserve: l.reserve}))
	same(t, kindsOf(in), "user model tool model tool summary model tool summary model")
	same(t, resultsOf(in), []string{"alpha", "beta", "the report"})
	same(t, []int{tasks.Count(), callsOf(in)[2].Attempts, len(model.sent())}, []int{1, 1, 6})
	same(t, l.settled, []float64{replyCost, replyCost})
	holds(t, &d, in, "input_tokens == 600 && output_tokens == 60 && iterations == 4 && tool_cost_usd == 0.5")
	mentions(t, model.sent()[4], "notes one", "beta")
	mentions(t, model.sent()[5], "question", "notes two", "the report")
	omits(t, model.sent()[5], "alpha", "beta")
}

func TestWhatCannotResumeSpendsNothing(t *testing.T) {
	tasks, isolated := mcpservers.NewTasks(), program("s", "counter")
	isolated.Isolation = "trial"
	for _, c := range []struct {
		server     loop.Server
		call, mark string
	}{{isolated, "bump {}", `"kind":"tool"`}, {remote(t, "s", tasks), "work {}", "task-1"}} {
		model := newScript(t, calls(c.call), says("done"))
		in := restored(t, pauseAt(t, prepare(t, model.agent(c.server)), c.mark))
		tasks.Forget("task-1")
		err := prepare(t, model.agent(c.server)).Run(t.Context(), in, loop.RunOptions{})
		same(t, errors.Is(err, loop.ErrCannotResume), true)
		same(t, len(model.sent()), 1)
	}
}

func TestServersThatCanCarryOn(t *testing.T) {
	untouched := program("s", "counter")
	untouched.Isolation = "trial"
	for _, c := range []struct {
		server   loop.Server
		mark     string
		warnings int
	}{{untouched, `"kind":"model"`, 0}, {program("s", "counter"), `"kind":"tool"`, 1}} {
		d := newScript(t, calls("bump {}"), says("done")).agent(c.server)
		in := finish(t, prepare(t, d), restored(t, pauseAt(t, prepare(t, d), c.mark)))
		same(t, kindsOf(in), "user model tool model")
		same(t, len(in.Warnings), c.warnings)
	}
}

func TestAnInterruptedCallIsNotTheAgentsCost(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var count atomic.Int64
	server := serving(t, "slow", func(c *mcpservers.Call) string {
		if count.Add(1) == 1 {
			cancel()
			<-c.Context.Done()
		}
		return mcpservers.Text("fine")
	})
	server.ToolPrices = map[string]float64{"slow": 0.5}
	agent, in := prepare(t, newScript(t, calls("slow {}"), says("done")).agent(server)), asked("question")
	same(t, errors.Is(agent.Run(ctx, in, loop.RunOptions{}), context.Canceled), true)
	in = finish(t, agent, restored(t, saved(t, in)))
	same(t, kindsOf(in), "user model failed tool model")
	same(t, []float64{*in.Steps[2].CostUSD, *in.Steps[3].CostUSD}, []float64{0.5, 0.5})
}

func TestSignedTurnsComeBackUnchanged(t *testing.T) {
	const signed = `"reasoning_details":[{"z":"<&>","a":9007199254740993}]`
	model := newScript(t, completion(signed+`,"reasoning":"hmm","tool_calls":[{"id":"a","function":{"name":"lookup","arguments":"{}"}}]`,
		"tool_calls", usualUsage), says("done"))
	d := model.agent(lookup("north"))
	in := restored(t, saved(t, restored(t, pauseAt(t, prepare(t, d), "hmm"))))
	same(t, finish(t, prepare(t, d), in).Answer, "done")
	mentions(t, model.sent()[1], signed)
}

func TestAFailedCheckpointEndsTheRun(t *testing.T) {
	full := errors.New("disk full")
	model := newScript(t, calls("lookup {}"), says("done"))
	agent, in := prepare(t, model.agent(lookup("north"))), asked("question")
	err := agent.Run(t.Context(), in, loop.RunOptions{Checkpoint: func(*loop.Instance) error { return full }})
	same(t, errors.Is(err, full), true)
	same(t, kindsOf(finish(t, agent, in)), "user model tool model")
}

func TestOverflowTrimsWhereTheStrategyAllows(t *testing.T) {
	model := newScript(t, calls("lookup {}"), calls("lookup {}"), refuses(400, "context_length_exceeded", "too long"), says("done"))
	d := model.agent(lookup("north"))
	d.Context = "window"
	same(t, runOnce(t, d).Answer, "done")
	same(t, strings.Count(model.sent()[3], `"role":"tool"`), 1)
}

func FuzzInstance(f *testing.F) {
	d := shop(1)
	d.Context, d.ContextKeep = "compact", 1
	agent := prepare(f, d)
	must(f, agent.Run(f.Context(), asked("Where does the buyer of order 7 live?"), loop.RunOptions{Checkpoint: func(in *loop.Instance) error {
		encoded, err := json.Marshal(in)
		f.Add(encoded)
		return err
	}}))
	f.Add([]byte(`{"goal":{"turns":["q"]},"state":{"format":1,"calls":[{}]}}`))
	f.Add([]byte(`{"goal":{"turns":["q"]},"state":{"format":1}}`))
	f.Fuzz(func(t *testing.T, encoded []byte) {
		var in loop.Instance
		if json.Unmarshal(encoded, &in) == nil && agent.Run(t.Context(), &in, loop.RunOptions{}) == nil && in.Stop == "" {
			t.Error("the run ended without a reason")
		}
	})
}
