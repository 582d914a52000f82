package loop_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/loop/testdata/fakeapi"
)

// wandering is a model whose reply depends on the bytes of its request and on nothing else. So if a limit
// changed a request in any way, the rest of the conversation would differ.
func wandering(r fakeapi.Request) fakeapi.Reply {
	random := rand.New(rand.NewPCG(uint64(crc32.ChecksumIEEE(r.Body)), 0))
	reply := fakeapi.Reply{
		Text:  fmt.Sprint("word ", random.IntN(1000)),
		Usage: fakeapi.Usage{Input: 50 + random.IntN(100), Output: 1 + random.IntN(50)},
	}
	switch luck := random.IntN(100); {
	case r.Model == "user" && luck < 30 && len(r.Messages) > 1:
		reply.Text += " ###STOP###"
	case len(r.Tools) == 0 || luck < 25:
	case luck < 27:
		reply.Finish = fakeapi.Refusal
	case luck < 31 && len(r.Messages) > 4:
		reply = fakeapi.Reply{Finish: fakeapi.Overflow}
	case luck < 36 && r.Last().Role != "assistant" && !strings.Contains(r.System, "trims"):
		reply.Finish = fakeapi.Paused
	default:
		for range 1 + random.IntN(3) {
			name := []string{"good", "good", "bad", "unknown"}[random.IntN(4)]
			reply.Calls = append(reply.Calls, fakeapi.Call{ID: fmt.Sprint("call_", random.Uint32()), Name: name})
		}
	}
	return reply
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// drawLimited returns an agent at high limits, and a goal.
func drawLimited(random *rand.Rand, model loop.Model) (loop.Definition, loop.Goal) {
	server := loop.Server{Name: "s", Tools: []loop.FixtureTool{{Name: "good", Expr: `"found"`}, {Name: "bad", Expr: `fail("no")`}}}
	server.ToolPrices = oneOf(random, nil, map[string]float64{"good": 0.0003, "bad": 0.0001})
	d := loop.Definition{
		Model: model, Servers: []loop.Server{server}, Loop: oneOf(random, "sequential", "parallel"),
		ToolRetries: oneOf(random, 0, 0, 2), Context: oneOf(random, "", "", "window", "compact"),
		StopWhen:      oneOf(random, "", "", "tool_calls >= 7"),
		MaxIterations: oneOf(random, 0, 4, 20), MaxTotalTokens: oneOf(random, 0, 0, 1200), MaxCost: oneOf(random, 0, 0, 0.005),
	}
	if d.Context != "" {
		d.System = "It trims."
		d.ContextKeep = 1 + random.IntN(2)
	}
	var goal loop.Goal
	for range oneOf(random, 1, 1, 3) {
		goal.Turns = append(goal.Turns, fmt.Sprint("turn ", random.Uint32()))
	}
	if random.IntN(4) == 0 {
		goal.User = &loop.User{Model: model, Instructions: "Ask.", MaxTurns: 5}
		goal.User.Model.ID = "user"
	}
	return d, goal
}

func lowerLimits(random *rand.Rand, d loop.Definition) loop.Definition {
	if random.IntN(2) == 0 {
		d.MaxIterations = 1 + random.IntN(min(cmp.Or(d.MaxIterations, loop.DefaultMaxIterations), 6))
	}
	if random.IntN(3) == 0 {
		d.MaxTotalTokens = 1 + random.IntN(1200)
	}
	if random.IntN(3) == 0 {
		d.MaxCost = 0.0001 * float64(1+random.IntN(50))
	}
	return d
}

// untimed is all that two runs of one trial have in common.
func untimed(t *testing.T, in *loop.Instance) string {
	bare := loop.Instance{Goal: in.Goal, Steps: in.Steps, Answer: in.Answer, Stop: in.Stop, Detail: in.Detail}
	encoded, err := json.Marshal(bare)
	must(t, err)
	return times.ReplaceAllString(string(encoded), "")
}

var times = regexp.MustCompile(`,"(started|duration_ns|wait_ns)":[^,}]*`)

func TestDerivedInstancesEqualThoseThatAreRun(t *testing.T) {
	t.Parallel()
	host := newHost(t, loop.HostOptions{})
	model := loop.Model{
		Name: "m", Provider: "anthropic", ID: "m", BaseURL: fakeapi.New(t, "anthropic", wandering).URL, APIKey: fakeapi.Key,
		Price: &loop.Price{Rates: loop.Rates{Input: 2, Output: 8}},
	}
	stops := map[loop.StopReason]int{}
	for seed := range uint64(80) {
		random := rand.New(rand.NewPCG(seed, 0))
		higher, goal := drawLimited(random, model)
		whole := finish(t, prepareOn(t, host, higher), &loop.Instance{Goal: goal})
		for range 4 {
			lower := lowerLimits(random, higher)
			if !lower.DerivesFrom(&higher) {
				continue
			}
			run := finish(t, prepareOn(t, host, lower), &loop.Instance{Goal: goal})
			derived := lower.Derive(&higher, whole)
			if derived == nil {
				t.Fatalf("seed %d: nothing is derived", seed)
			}
			if untimed(t, derived) != untimed(t, run) {
				definition, _ := json.Marshal(lower)
				t.Fatalf("seed %d, %s:\nderived %s\nrun     %s", seed, definition, untimed(t, derived), untimed(t, run))
			}
			stops[run.Stop]++
			if len(run.Steps) < len(whole.Steps) { // had its steps taken the same time
				timed := *whole
				timed.Steps = slices.Concat(run.Steps, whole.Steps[len(run.Steps):])
				same(t, lower.Derive(&higher, &timed).Elapsed, run.Elapsed)
			}
		}
	}
	t.Log(stops)
	for _, stop := range []loop.StopReason{
		loop.StopAnswered, loop.StopWhen, loop.StopMaxIterations, loop.StopMaxTotalTokens, loop.StopMaxCost,
	} {
		if stops[stop] < 10 {
			t.Errorf("only %d ended with %s", stops[stop], stop)
		}
	}
}

func TestWhatIsNotDerived(t *testing.T) {
	priced := []loop.Server{{ToolPrices: map[string]float64{"t": 1}}}
	for name, d := range map[string]loop.Definition{
		"a higher limit":           {MaxIterations: 11, MaxCost: 1},
		"no limit":                 {},
		"a command":                {MaxCost: 1, Command: &loop.Command{Metered: true}},
		"a fixture with a state":   {MaxCost: 1, Servers: []loop.Server{{State: json.RawMessage(`{}`)}}},
		"retries of a priced tool": {MaxCost: 1, ToolRetries: 1, Servers: priced},
	} {
		if d.DerivesFrom(&loop.Definition{MaxCost: 2}) {
			t.Errorf("%s derives", name)
		}
	}
	unreported := &loop.Instance{Stop: loop.StopAnswered, Steps: []loop.Step{{Kind: loop.StepUser}, {Kind: loop.StepModel}}}
	same(t, (&loop.Definition{MaxTotalTokens: 5}).Derive(&loop.Definition{}, unreported) == nil, true)
	same(t, (&loop.Definition{MaxIterations: 5}).Derive(&loop.Definition{}, unreported).Stop, loop.StopAnswered)
}

func TestALowerLimitComesBeforeARequestThatTimedOut(t *testing.T) {
	timedOut := &loop.Instance{Stop: loop.StopTimeout, Elapsed: time.Minute, Steps: []loop.Step{
		{Kind: loop.StepUser}, {Kind: loop.StepModel, Duration: time.Second}, {Kind: loop.StepTool},
		{Kind: loop.StepFailed}, {Kind: loop.StepFailed, Duration: time.Minute},
	}}
	higher := loop.Definition{Timeout: loop.Duration(time.Minute)}
	lower := higher
	lower.MaxIterations = 1
	derived := lower.Derive(&higher, timedOut)
	same(t, fmt.Sprint(derived.Stop, len(derived.Steps), derived.Elapsed), fmt.Sprint(loop.StopMaxIterations, 3, time.Second))
	lower.MaxIterations = 2
	same(t, saved(t, lower.Derive(&higher, timedOut)), saved(t, timedOut))
}
